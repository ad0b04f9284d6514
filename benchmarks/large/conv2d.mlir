// 3x3 convolution without padding: out[i][j] = sum_kl w[k][l] * img[i + k][j + l], 480x480 outputs.
module {
  func.func @conv2d(%img: memref<482x482xi32>, %w: memref<3x3xi32>, %out: memref<480x480xi32>) {
    %c0_i32 = arith.constant 0 : i32
    affine.for %i = 0 to 480 {
      affine.for %j = 0 to 480 {
        %0 = affine.for %k = 0 to 3 iter_args(%acc = %c0_i32) -> (i32) {
          %1 = affine.for %l = 0 to 3 iter_args(%acc_1 = %acc) -> (i32) {
            %2 = affine.load %w[%k, %l] : memref<3x3xi32>
            %3 = affine.load %img[%i + %k, %j + %l] : memref<482x482xi32>
            %4 = arith.muli %2, %3 : i32
            %5 = arith.addi %acc_1, %4 : i32
            affine.yield %5 : i32
          }
          affine.yield %1 : i32
        }
        affine.store %0, %out[%i, %j] : memref<480x480xi32>
      }
    }
    return
  }
}
