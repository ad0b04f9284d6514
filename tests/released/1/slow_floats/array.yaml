format_version: 1
support_counter: true
per_cgra_defaults:
  rows: 4
  columns: 4
  ctrl_mem_items: 20
  base_topology: mesh
tile_defaults:
  num_registers: 64
  fu_types: [add, mul, div, logic, shift, cmp, sel, type_conv, fadd, fmul, fdiv, fmul_fadd, fadd_fadd, mem, mem_indexed, counter, return, sqrt, cbrt, exp, exp2, expm1, log, log2, log10, log1p, erf, sin, cos, tan, asin, acos, atan, atan2, sinh, cosh, tanh, asinh, acosh, atanh, floor, ceil, trunc, round, roundeven, copysign, fma, powf, fpowi, ipowi, ctlz, cttz, ctpop, grant, phi, constant, alloca, loop_control, extract_predicate, vfmul]
link_defaults:
  latency: 1
fu_latencies: {fadd: 4, fmul: 4}
cycle_costs:
  host_op: 1
  host_loop_iteration: 1
  launch: 4
  launch_per_value: 1
  config_per_slot: 1
