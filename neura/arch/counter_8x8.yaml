# The tiles of counter_4x4, four times as many.
support_counter: true

per_cgra_defaults:
  rows: 8
  columns: 8
  ctrl_mem_items: 20
  base_topology: mesh

tile_defaults:
  num_registers: 32
  fu_types: [add, mul, div, fadd, fmul, fdiv, logic, cmp, sel, shift, type_conv,
             fadd_fadd, fmul_fadd, grant, loop_control, phi, constant, return,
             alloca, mem, mem_indexed, counter, extract_predicate]
