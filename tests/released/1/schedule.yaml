format_version: 1
parameters:
  width: {type: int, value: 1}
estimates: {a: [4, 6]}
directives:
  - {do: unroll, loop: sums.j, factor: width * 2, when: width > 0}
  - {do: forward, stage: sums}
