# An array after HyCUBE: a value crosses up to four links in a cycle, and the west column has memory.
# docs/architecture-file.md gives the sources, and says where this differs from them.
support_counter: true

per_cgra_defaults:
  rows: 4
  columns: 4
  ctrl_mem_items: 16
  base_topology: mesh
  counter_depth: 4
  pipeline_stages: 16
  launch_values: 31

link_defaults:
  hops_per_cycle: 4

tile_defaults:
  num_registers: 8
  fu_types: [add, mul, logic, shift, cmp, sel, fadd, fmul, counter, return]
  data_width: 32
  constants: 16
  operands: 3
  initial_values: 1
  kept_values: 3
  address_width: 16
  float_remainder: false

tile_overrides:
  - tile_x: 0
    tile_y: 0
    fu_types: &memory [add, mul, logic, shift, cmp, sel, fadd, fmul, counter, return, mem_indexed]
  - {tile_x: 0, tile_y: 1, fu_types: *memory}
  - {tile_x: 0, tile_y: 2, fu_types: *memory}
  - {tile_x: 0, tile_y: 3, fu_types: *memory}
  # The large units are in the centre: one of each divider, and a converter.
  - tile_x: 1
    tile_y: 1
    fu_types: [add, mul, logic, shift, cmp, sel, fadd, fmul, counter, return, div]
  - tile_x: 2
    tile_y: 1
    fu_types: [add, mul, logic, shift, cmp, sel, fadd, fmul, counter, return, fdiv]
  - tile_x: 2
    tile_y: 2
    fu_types: [add, mul, logic, shift, cmp, sel, fadd, fmul, counter, return, type_conv]

fu_latencies: {mem_indexed: 3, mul: 2, fadd: 3, fmul: 3, type_conv: 2, div: 16, fdiv: 14}

scratchpad:
  bytes: 65536
  banks: 16
  transfer_latency: 8
  transfer_bytes_per_cycle: 16

buses:
  control_width: 64
  data_width: 128
