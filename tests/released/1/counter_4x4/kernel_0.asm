# Compiled II: 1
# Format version: 1
# arg0: index
# arg1: memref<?x6xi32>
# arg2: index
# arg3: memref<2xi32>
# arg4: i32
# Counter 0: from #0 to arg0 step #1

PE(0,0):
{
  LOAD_INDEXED, [arg3], [EAST, RED], [NORTH, RED] -> [EAST, RED] (t=2, inv_iters=2)  # i32, at [x0 + -2*x1]
} (idx_per_ii=0)

PE(1,0):
{
  MUL, [EAST, RED], [WEST, RED] -> [EAST, RED] (t=3, inv_iters=3)  # i32
  DATA_MOV, [NORTH, RED] -> [WEST, RED] (t=1, inv_iters=1)
} (idx_per_ii=0)

PE(2,0):
{
  ADD, [$0; first arg4], [WEST, RED] -> [$0], [result0] (t=4, inv_iters=4)  # i32
  DATA_MOV, [NORTH, RED] -> [WEST, RED] (t=2, inv_iters=2)
} (idx_per_ii=0)

PE(0,1):
{
  DIVU, [EAST, RED], [#2] -> [SOUTH, RED] (t=1, inv_iters=1)  # index
} (idx_per_ii=0)

PE(1,1):
{
  COUNTER -> [EAST, RED], [WEST, RED], [SOUTH, RED] (t=0, inv_iters=0)  # index, level 0
} (idx_per_ii=0)

PE(2,1):
{
  LOAD_INDEXED, [arg1], [arg2], [WEST, RED] -> [SOUTH, RED] (t=1, inv_iters=1)  # i32, at [x0, x1]
} (idx_per_ii=0)
