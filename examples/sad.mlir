// The sum of the absolute differences of two blocks of pixels.
func.func @sad(%a: memref<256xi32>, %b: memref<256xi32>) -> i32 {
  %zero = arith.constant 0 : i32
  %total = affine.for %i = 0 to 256 iter_args(%sum = %zero) -> (i32) {
    %x = affine.load %a[%i] : memref<256xi32>
    %y = affine.load %b[%i] : memref<256xi32>
    %high = arith.maxsi %x, %y : i32
    %low = arith.minsi %x, %y : i32
    %gap = arith.subi %high, %low : i32
    %next = arith.addi %sum, %gap : i32
    affine.yield %next : i32
  }
  return %total : i32
}
