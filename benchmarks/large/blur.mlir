// Separable 3x3 box blur of a 512x512 image of 12-bit pixels: a horizontal stage into a temporary,
// then a vertical stage.
module {
  func.func @blur3x3(%img: memref<512x512xi16>, %out: memref<510x510xi16>) {
    %c3_i16 = arith.constant 3 : i16
    %rows = memref.alloc() : memref<512x510xi16>
    affine.for %y = 0 to 512 {
      affine.for %x = 0 to 510 {
        %0 = affine.load %img[%y, %x] : memref<512x512xi16>
        %1 = affine.load %img[%y, %x + 1] : memref<512x512xi16>
        %2 = arith.addi %0, %1 : i16
        %3 = affine.load %img[%y, %x + 2] : memref<512x512xi16>
        %4 = arith.addi %2, %3 : i16
        %5 = arith.divui %4, %c3_i16 : i16
        affine.store %5, %rows[%y, %x] : memref<512x510xi16>
      }
    }
    affine.for %y = 0 to 510 {
      affine.for %x = 0 to 510 {
        %6 = affine.load %rows[%y, %x] : memref<512x510xi16>
        %7 = affine.load %rows[%y + 1, %x] : memref<512x510xi16>
        %8 = arith.addi %6, %7 : i16
        %9 = affine.load %rows[%y + 2, %x] : memref<512x510xi16>
        %10 = arith.addi %8, %9 : i16
        %11 = arith.divui %10, %c3_i16 : i16
        affine.store %11, %out[%y, %x] : memref<510x510xi16>
      }
    }
    memref.dealloc %rows : memref<512x510xi16>
    return
  }
}
