# Compiled II: 1
# Format version: 1
# arg0: index
# arg1: memref<?x6xi32>
# arg2: index
# arg3: memref<2xi32>
# arg4: i32
# arg5: index
# arg6: i1
# arg7: i32

PE(1,0):
{
  LOAD_INDEXED, [arg1], [arg2], [NORTH, RED; first arg5], [EAST, RED; first arg6] -> [NORTH, RED] (t=2, inv_iters=2)  # i32, guarded, at [x0, x1]
} (idx_per_ii=0)

PE(2,0):
{
  EXIT, [NORTH, RED] (t=2, inv_iters=2)  # i1
  DATA_MOV, [NORTH, RED] -> [WEST, RED] (t=2, inv_iters=2)
} (idx_per_ii=0)

PE(0,1):
{
  MUL, [EAST, RED], [NORTH, RED] -> [NORTH, RED] (t=4, inv_iters=4)  # i32
} (idx_per_ii=0)

PE(1,1):
{
  DIVU, [EAST, RED; first arg5], [#2] -> [NORTH, RED] (t=1, inv_iters=1)  # index
  DATA_MOV, [EAST, RED] -> [SOUTH, RED] (t=2, inv_iters=2)
  DATA_MOV, [SOUTH, RED] -> [WEST, RED] (t=3, inv_iters=3)
} (idx_per_ii=0)

PE(2,1):
{
  ICMP_SLT, [NORTH, RED], [arg0] -> [SOUTH, RED], [NORTH, RED] (t=1, inv_iters=1)  # i1
  DATA_MOV, [NORTH, RED] -> [WEST, RED] (t=1, inv_iters=1)
} (idx_per_ii=0)

PE(0,2):
{
  ADD, [$0; first arg7], [SOUTH, RED] -> [$0], [NORTH, RED] (t=5, inv_iters=5)  # i32
  DATA_MOV, [EAST, RED] -> [SOUTH, RED] (t=3, inv_iters=3)
} (idx_per_ii=0)

PE(1,2):
{
  LOAD_INDEXED, [arg3], [NORTH, RED; first arg5], [SOUTH, RED], [EAST, RED; first arg6] -> [WEST, RED] (t=2, inv_iters=2)  # i32, guarded, at [x0 + -2*x1]
  DATA_MOV, [EAST, RED] -> [NORTH, RED] (t=3, inv_iters=3)
} (idx_per_ii=0)

PE(2,2):
{
  ADD, [$0; first arg5], [#1] -> [$0], [SOUTH, RED], [NORTH, RED] (t=0, inv_iters=0)  # index
  DATA_MOV, [SOUTH, RED] -> [WEST, RED] (t=2, inv_iters=2)
} (idx_per_ii=0)

PE(0,3):
{
  SEL, [$16; first arg6], [SOUTH, RED], [$0; first arg4] -> [$0], [result0] (t=6, inv_iters=6)  # i32
  DATA_MOV, [EAST, RED] -> [$8] (t=5, inv_iters=5)
  DATA_MOV, [$8] -> [$16] (t=6, inv_iters=6)
} (idx_per_ii=0)

PE(1,3):
{
  DATA_MOV, [EAST, RED] -> [SOUTH, RED] (t=2, inv_iters=2)
  DATA_MOV, [SOUTH, RED] -> [WEST, RED] (t=4, inv_iters=4)
} (idx_per_ii=0)

PE(2,3):
{
  DATA_MOV, [SOUTH, RED] -> [WEST, RED] (t=1, inv_iters=1)
} (idx_per_ii=0)
