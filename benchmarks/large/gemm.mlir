// Matrix product C += A B, 128x128x128, with the sum carried through memory.
module {
  func.func @gemm(%A: memref<128x128xi32>, %B: memref<128x128xi32>, %C: memref<128x128xi32>) {
    affine.for %i = 0 to 128 {
      affine.for %j = 0 to 128 {
        affine.for %k = 0 to 128 {
          %0 = affine.load %A[%i, %k] : memref<128x128xi32>
          %1 = affine.load %B[%k, %j] : memref<128x128xi32>
          %2 = arith.muli %0, %1 : i32
          %3 = affine.load %C[%i, %j] : memref<128x128xi32>
          %4 = arith.addi %3, %2 : i32
          affine.store %4, %C[%i, %j] : memref<128x128xi32>
        }
      }
    }
    return
  }
}
