// Integer smoothing, a float gain, then an integer threshold, over 4096 samples.
func.func @mixed(%x: memref<4098xi32>, %gain: f32, %y: memref<4096xi32>) {
  %limit = arith.constant 1000 : i32
  %smooth = memref.alloc() : memref<4096xi32>
  %scaled = memref.alloc() : memref<4096xi32>
  affine.for %i = 0 to 4096 {
    %a = affine.load %x[%i] : memref<4098xi32>
    %b = affine.load %x[%i + 1] : memref<4098xi32>
    %c = affine.load %x[%i + 2] : memref<4098xi32>
    %ab = arith.addi %a, %b : i32
    %bc = arith.addi %b, %c : i32
    %sum = arith.addi %ab, %bc : i32
    affine.store %sum, %smooth[%i] : memref<4096xi32>
  }
  affine.for %i = 0 to 4096 {
    %v = affine.load %smooth[%i] : memref<4096xi32>
    %f = arith.sitofp %v : i32 to f32
    %g = arith.mulf %f, %gain : f32
    %r = arith.fptosi %g : f32 to i32
    affine.store %r, %scaled[%i] : memref<4096xi32>
  }
  affine.for %i = 0 to 4096 {
    %v = affine.load %scaled[%i] : memref<4096xi32>
    %old = affine.load %y[%i] : memref<4096xi32>
    %low = arith.minsi %v, %limit : i32
    %new = arith.addi %old, %low : i32
    affine.store %new, %y[%i] : memref<4096xi32>
  }
  return
}
