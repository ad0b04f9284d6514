memref.global "private" constant @scale : memref<2xi32> = dense<[3, -5]>
func.func @scaled_sums(%a: memref<?x6xi32>, %sums: memref<4xi32>) -> i32 {
  %zero = arith.constant 0 : i32
  %scale = memref.get_global @scale : memref<2xi32>
  %total = affine.for %i = 0 to 4 iter_args(%all = %zero) -> i32 {
    %row = affine.for %j = 0 to affine_map<(d) -> (d + 2)>(%i) iter_args(%s = %zero) -> i32 {
      %x = affine.load %a[%i, %j] : memref<?x6xi32>
      %k = affine.load %scale[%j mod 2] : memref<2xi32>
      %p = arith.muli %x, %k : i32
      %t = arith.addi %s, %p : i32
      affine.yield %t : i32
    }
    affine.store %row, %sums[%i] : memref<4xi32>
    %next = arith.addi %all, %row : i32
    affine.yield %next : i32
  }
  return %total : i32
}
