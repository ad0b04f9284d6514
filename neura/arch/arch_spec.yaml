# The default array: 4x4, with counters and every unit, and memory on the west and south edges.
# Copy this file to describe your own. Every key is optional; docs/architecture-file.md has them all.

# true: counters step through a whole loop nest in one launch.
# false: a kernel holds one innermost loop, and the host runs the loops around it.
support_counter: true

per_cgra_defaults:
  rows: 4
  columns: 4
  ctrl_mem_items: 20   # the largest initiation interval
  base_topology: mesh  # or king_mesh, torus, ring

tile_defaults:
  num_registers: 32    # in files of 8
  fu_types: [
    # Integers and control.
    add, mul, div, logic, shift, cmp, sel, type_conv, counter, return,
    # Floats.
    fadd, fmul, fdiv, fmul_fadd, fadd_fadd,
    # One unit for each function.
    sqrt, cbrt, exp, exp2, expm1, log, log2, log10, log1p, erf,
    sin, cos, tan, asin, acos, atan, atan2, sinh, cosh, tanh, asinh, acosh, atanh,
    floor, ceil, trunc, round, roundeven, copysign, fma, powf, fpowi, ipowi, ctlz, cttz, ctpop,
    # Only graphs from other compilers ask for these.
    grant, phi, constant, alloca, loop_control, extract_predicate, vfmul]

# x is the column and grows east; y is the row and grows north.
# An override's fu_types replaces the list above, so the memory tiles repeat it.
tile_overrides:
  - tile_x: 0
    tile_y: 0
    fu_types: &with_memory [
      mem, mem_indexed,
      add, mul, div, logic, shift, cmp, sel, type_conv, counter, return,
      fadd, fmul, fdiv, fmul_fadd, fadd_fadd,
      sqrt, cbrt, exp, exp2, expm1, log, log2, log10, log1p, erf,
      sin, cos, tan, asin, acos, atan, atan2, sinh, cosh, tanh, asinh, acosh, atanh,
      floor, ceil, trunc, round, roundeven, copysign, fma, powf, fpowi, ipowi, ctlz, cttz, ctpop,
      grant, phi, constant, alloca, loop_control, extract_predicate, vfmul]
  # The rest of the west edge.
  - {tile_x: 0, tile_y: 1, fu_types: *with_memory}
  - {tile_x: 0, tile_y: 2, fu_types: *with_memory}
  - {tile_x: 0, tile_y: 3, fu_types: *with_memory}
  # The rest of the south edge.
  - {tile_x: 1, tile_y: 0, fu_types: *with_memory}
  - {tile_x: 2, tile_y: 0, fu_types: *with_memory}
  - {tile_x: 3, tile_y: 0, fu_types: *with_memory}
  # To remove a tile and its links:
  # - {tile_x: 3, tile_y: 3, existence: false}

link_defaults:
  latency: 1

# Each entry adds, slows or removes one link, in one direction.
link_overrides:
  # - {src_tile_x: 0, src_tile_y: 0, dst_tile_x: 3, dst_tile_y: 3, latency: 2}

# An op takes one cycle unless its unit is here. A fused unit with a slow part takes the sum of
# its parts.
fu_latencies:
  # fdiv: 4

# Cycles spent outside the array.
cycle_costs:
  host_op: 1
  host_loop_iteration: 1
  launch: 4
  launch_per_value: 1  # each value passed in or out
  config_per_slot: 1   # each tile slot in use, when a kernel is not resident
