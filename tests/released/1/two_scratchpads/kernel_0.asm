# Compiled II: 1
# Format version: 1
# Array: 1
# arg0: index
# arg1: memref<4x5xi32>
# arg2: index
# arg3: memref<2xi32>
# arg4: i32
# Counter 0: from #0 to arg0 step #1

PE(0,0):
{
  COUNTER -> [NORTH, RED], [EAST, RED] (t=0, inv_iters=0)  # index, level 0
} (idx_per_ii=0)

PE(1,0):
{
  DIVU, [WEST, RED], [#2] -> [NORTH, RED] (t=1, inv_iters=1)  # index
} (idx_per_ii=0)

PE(0,1):
{
  LOAD_INDEXED, [arg1], [arg2], [SOUTH, RED] -> [NORTH, RED] (t=1, inv_iters=1)  # i32, at [x0, x1]
  DATA_MOV, [SOUTH, RED] -> [EAST, RED] (t=1, inv_iters=1)
} (idx_per_ii=0)

PE(1,1):
{
  LOAD_INDEXED, [arg3], [WEST, RED], [SOUTH, RED] -> [NORTH, RED] (t=2, inv_iters=2)  # i32, at [x0 + -2*x1]
} (idx_per_ii=0)

PE(0,2):
{
  DATA_MOV, [SOUTH, RED] -> [EAST, RED] (t=2, inv_iters=2)
} (idx_per_ii=0)

PE(1,2):
{
  MUL, [WEST, RED], [SOUTH, RED] -> [EAST, RED] (t=3, inv_iters=3)  # i32
} (idx_per_ii=0)

PE(2,2):
{
  ADD, [$0; first arg4], [WEST, RED] -> [$0], [result0] (t=4, inv_iters=4)  # i32
} (idx_per_ii=0)
