# silicon_4x4 with the least area times run time that neura-explore found for the classic programs.
support_counter: true

per_cgra_defaults:
  rows: 4
  columns: 4
  ctrl_mem_items: 16
  base_topology: mesh
  counter_depth: 4
  pipeline_stages: 16
  launch_values: 31

tile_defaults:
  num_registers: 8
  fu_types: [add, mul, logic, shift, cmp, sel, fadd, fmul, counter, return]
  data_width: 32
  constants: 12
  operands: 3
  initial_values: 1
  kept_values: 3
  address_width: 16
  float_remainder: false

tile_overrides:
  # The middle of each side has memory, in place of multipliers and a counter.
  - {tile_x: 1, tile_y: 0, fu_types: &memory [add, logic, shift, cmp, sel, fadd, return, mem_indexed]}
  - {tile_x: 2, tile_y: 0, fu_types: *memory}
  - {tile_x: 0, tile_y: 1, fu_types: *memory}
  - {tile_x: 3, tile_y: 1, fu_types: *memory}
  - {tile_x: 0, tile_y: 2, fu_types: *memory}
  - {tile_x: 3, tile_y: 2, fu_types: *memory}
  - {tile_x: 1, tile_y: 3, fu_types: *memory}
  - {tile_x: 2, tile_y: 3, fu_types: *memory}
  # The large units are in the centre: one of each divider, and two converters.
  - tile_x: 1
    tile_y: 1
    fu_types: [add, mul, logic, shift, cmp, sel, fadd, fmul, counter, return, div, type_conv]
  - tile_x: 2
    tile_y: 1
    fu_types: [add, mul, logic, shift, cmp, sel, fadd, fmul, counter, return, fdiv]
  - tile_x: 2
    tile_y: 2
    fu_types: [add, mul, logic, shift, cmp, sel, fadd, fmul, counter, return, type_conv]

fu_latencies: {mem_indexed: 3, mul: 2, fadd: 3, fmul: 3, type_conv: 2, div: 16, fdiv: 14}

scratchpad:
  bytes: 4096
  banks: 16
  transfer_latency: 8
  transfer_bytes_per_cycle: 16

buses:
  control_width: 64
  data_width: 128
