format_version: 1
support_counter: true
per_cgra_defaults:
  rows: 4
  columns: 4
  ctrl_mem_items: 20
  base_topology: mesh
tile_defaults:
  num_registers: 32
  fu_types: [add, mul, div, logic, shift, cmp, sel, type_conv, fadd, fmul, fdiv, fmul_fadd, fadd_fadd, mem, mem_indexed, counter, return, grant, phi, constant, alloca, loop_control, extract_predicate]
link_defaults:
  latency: 1
fu_latencies: {}
cycle_costs:
  host_op: 1
  host_loop_iteration: 1
  launch: 4
  launch_per_value: 1
  config_per_slot: 1
