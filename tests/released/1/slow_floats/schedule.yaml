format_version: 1
directives:
  - {do: forward, stage: x}
  - {do: keep_accumulators, stage: x}
  - {do: forward, stage: x}
  - {do: hoist, stage: x}
  - {do: fuse_units, stage: x}
