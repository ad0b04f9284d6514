#set = affine_set<(d0, d1) : (d1 - d0 >= 0)>
module {
  memref.global "private" constant @bias : memref<4xi32> = dense<[5, -6, 7, -8]>
  func.func private @narrow(%arg0: i32) -> i32 {
    %0 = arith.trunci %arg0 : i32 to i8
    %1 = arith.extsi %0 : i8 to i32
    return %1 : i32
  }
  func.func @tour(%arg0: memref<?xi32>, %arg1: memref<1x2x2xf32>, %arg2: memref<1x2x2xf32>, %arg3: index) -> (f32, i32, i32, f32) {
    %idx0 = index.constant 0
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c0_i32 = arith.constant 0 : i32
    %cst = arith.constant -1.000000e+02 : f32
    %assume_align = memref.assume_alignment %arg0, 4 : memref<?xi32>
    %0 = memref.get_global @bias : memref<4xi32>
    %expand_shape = memref.expand_shape %arg0 [[0, 1]] output_shape [%arg3, 4] : memref<?xi32> into memref<?x4xi32>
    affine.for %arg4 = 0 to %arg3 {
      affine.for %arg5 = 0 to 4 {
        affine.if #set(%arg4, %arg5) {
          %3 = affine.load %expand_shape[%arg4, %arg5] : memref<?x4xi32>
          %4 = affine.load %0[%arg5] : memref<4xi32>
          %5 = arith.muli %3, %4 : i32
          %6 = func.call @narrow(%5) : (i32) -> i32
          affine.store %6, %expand_shape[%arg4, %arg5] : memref<?x4xi32>
        }
      }
    }
    linalg.batch_matmul ins(%arg1, %arg1 : memref<1x2x2xf32>, memref<1x2x2xf32>) outs(%arg2 : memref<1x2x2xf32>)
    %1:2 = affine.parallel (%arg4) = (0) to (2) reduce ("mulf", "ori") -> (f32, i32) {
      %3 = affine.load %arg2[0, %arg4, %arg4] : memref<1x2x2xf32>
      %4 = affine.load %arg0[%arg4] : memref<?xi32>
      affine.yield %3, %4 : f32, i32
    }
    %2:2 = scf.parallel (%arg4) = (%idx0) to (%c4) step (%c1) init (%c0_i32, %cst) -> (i32, f32) {
      %3 = index.add %c1, %c1
      %4:2 = affine.delinearize_index %arg4 into (%3, %3) : index, index
      %5 = memref.load %arg0[%arg4] : memref<?xi32>
      %6 = memref.load %arg1[%idx0, %4#0, %4#1] : memref<1x2x2xf32>
      %7 = arith.shrsi %5, %c0_i32 : i32
      scf.reduce(%7, %6 : i32, f32) {
      ^bb0(%arg5: i32, %arg6: i32):
        %8 = arith.addi %arg5, %arg6 : i32
        scf.reduce.return %8 : i32
      }, {
      ^bb0(%arg5: f32, %arg6: f32):
        %8 = arith.maximumf %arg5, %arg6 : f32
        scf.reduce.return %8 : f32
      }
    }
    return %1#0, %1#1, %2#0, %2#1 : f32, i32, i32, f32
  }
}
