format_version: 1
directives:
  - {do: on_array, stage: sums, arrays: [1]}
