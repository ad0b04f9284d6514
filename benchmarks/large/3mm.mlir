// G = E F, with E = A B and F = C D.
module {
  func.func @three_mm(%E: memref<88x88xf64>, %A: memref<88x88xf64>, %B: memref<88x88xf64>, %F: memref<88x88xf64>, %C: memref<88x88xf64>, %D: memref<88x88xf64>, %G: memref<88x88xf64>) {
    %cst = arith.constant 0.0 : f64
    affine.for %i = 0 to 88 {
      affine.for %j = 0 to 88 {
        affine.store %cst, %E[%i, %j] : memref<88x88xf64>
        affine.for %k = 0 to 88 {
          %0 = affine.load %A[%i, %k] : memref<88x88xf64>
          %1 = affine.load %B[%k, %j] : memref<88x88xf64>
          %2 = arith.mulf %0, %1 : f64
          %3 = affine.load %E[%i, %j] : memref<88x88xf64>
          %4 = arith.addf %3, %2 : f64
          affine.store %4, %E[%i, %j] : memref<88x88xf64>
        }
      }
    }
    affine.for %i = 0 to 88 {
      affine.for %j = 0 to 88 {
        affine.store %cst, %F[%i, %j] : memref<88x88xf64>
        affine.for %k = 0 to 88 {
          %5 = affine.load %C[%i, %k] : memref<88x88xf64>
          %6 = affine.load %D[%k, %j] : memref<88x88xf64>
          %7 = arith.mulf %5, %6 : f64
          %8 = affine.load %F[%i, %j] : memref<88x88xf64>
          %9 = arith.addf %8, %7 : f64
          affine.store %9, %F[%i, %j] : memref<88x88xf64>
        }
      }
    }
    affine.for %i = 0 to 88 {
      affine.for %j = 0 to 88 {
        affine.store %cst, %G[%i, %j] : memref<88x88xf64>
        affine.for %k = 0 to 88 {
          %10 = affine.load %E[%i, %k] : memref<88x88xf64>
          %11 = affine.load %F[%k, %j] : memref<88x88xf64>
          %12 = arith.mulf %10, %11 : f64
          %13 = affine.load %G[%i, %j] : memref<88x88xf64>
          %14 = arith.addf %13, %12 : f64
          affine.store %14, %G[%i, %j] : memref<88x88xf64>
        }
      }
    }
    return
  }
}
