# Compiled II: 1
# Format version: 1
# arg0: memref<256xf32>
# arg1: f32
# arg2: f32
# Counter 0: from #0 to #256 step #1

PE(1,1):
{
  COUNTER -> [EAST, RED] (t=0, inv_iters=0)  # index, level 0
} (idx_per_ii=0)

PE(2,1):
{
  LOAD_INDEXED, [arg0], [WEST, RED] -> [NORTH, RED] (t=1, inv_iters=1)  # f32, at [x0]
  DATA_MOV, [WEST, RED] -> [EAST, RED] (t=1, inv_iters=1)
} (idx_per_ii=0)

PE(3,1):
{
  DATA_MOV, [WEST, RED] -> [NORTH, RED] (t=2, inv_iters=2)
} (idx_per_ii=0)

PE(2,2):
{
  FMUL_FADD, [$0; first arg2], [arg1], [SOUTH, RED] -> [$0], [EAST, RED] (t=2, inv_iters=2)  # f32
} (idx_per_ii=0)

PE(3,2):
{
  STORE_INDEXED, [WEST, RED], [arg0], [SOUTH, RED] (t=3, inv_iters=3)  # f32, at [x0]
} (idx_per_ii=0)
