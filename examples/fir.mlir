// A 16-tap FIR filter over 128 outputs: y[i] = the sum over j of h[j] * x[i + j].
func.func @fir(%x: memref<143xi32>, %h: memref<16xi32>, %y: memref<128xi32>) {
  %zero = arith.constant 0 : i32
  affine.for %i = 0 to 128 {
    %sum = affine.for %j = 0 to 16 iter_args(%partial = %zero) -> (i32) {
      %tap = affine.load %h[%j] : memref<16xi32>
      %sample = affine.load %x[%i + %j] : memref<143xi32>
      %product = arith.muli %tap, %sample : i32
      %next = arith.addi %partial, %product : i32
      affine.yield %next : i32
    }
    affine.store %sum, %y[%i] : memref<128xi32>
  }
  return
}
