// D = alpha A B C + beta D, through tmp = alpha A B.
module {
  func.func @two_mm(%alpha: f64, %beta: f64, %tmp: memref<100x100xf64>, %A: memref<100x100xf64>, %B: memref<100x100xf64>, %C: memref<100x100xf64>, %D: memref<100x100xf64>) {
    %cst = arith.constant 0.0 : f64
    affine.for %i = 0 to 100 {
      affine.for %j = 0 to 100 {
        affine.store %cst, %tmp[%i, %j] : memref<100x100xf64>
        affine.for %k = 0 to 100 {
          %0 = affine.load %A[%i, %k] : memref<100x100xf64>
          %1 = arith.mulf %alpha, %0 : f64
          %2 = affine.load %B[%k, %j] : memref<100x100xf64>
          %3 = arith.mulf %1, %2 : f64
          %4 = affine.load %tmp[%i, %j] : memref<100x100xf64>
          %5 = arith.addf %4, %3 : f64
          affine.store %5, %tmp[%i, %j] : memref<100x100xf64>
        }
      }
    }
    affine.for %i = 0 to 100 {
      affine.for %j = 0 to 100 {
        %6 = affine.load %D[%i, %j] : memref<100x100xf64>
        %7 = arith.mulf %6, %beta : f64
        affine.store %7, %D[%i, %j] : memref<100x100xf64>
        affine.for %k = 0 to 100 {
          %8 = affine.load %tmp[%i, %k] : memref<100x100xf64>
          %9 = affine.load %C[%k, %j] : memref<100x100xf64>
          %10 = arith.mulf %8, %9 : f64
          %11 = affine.load %D[%i, %j] : memref<100x100xf64>
          %12 = arith.addf %11, %10 : f64
          affine.store %12, %D[%i, %j] : memref<100x100xf64>
        }
      }
    }
    return
  }
}
