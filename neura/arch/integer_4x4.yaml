# counter_4x4 with no floating point.
support_counter: true

per_cgra_defaults:
  rows: 4
  columns: 4
  ctrl_mem_items: 20
  base_topology: mesh

tile_defaults:
  num_registers: 32
  fu_types: [add, mul, div, logic, cmp, sel, shift, type_conv, grant, loop_control, phi,
             constant, return, alloca, mem, mem_indexed, counter, extract_predicate]
