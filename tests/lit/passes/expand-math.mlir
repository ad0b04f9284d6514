// expand-math writes out a function that has no unit, where the array is quicker than the host.
// RUN: neura-opt %s --architecture-spec counter_4x4 --expand-math=approximate=true | filecheck %s
// RUN: neura-opt %s --architecture-spec counter_4x4 --expand-math | filecheck %s --check-prefix EXACT

// The sine and the cosine share a table and its look-ups.
// CHECK:       memref.global "private" constant @[[TABLE:.+]] : memref<256x2xf64>
// CHECK-LABEL: @expanded
// CHECK:       memref.get_global @[[TABLE]]
// CHECK:       memref.load
// CHECK:       memref.load
// CHECK-NOT:   memref.load
// CHECK-NOT:   math.
// CHECK:       return
// EXACT-LABEL: @expanded
// EXACT:       math.sin
// EXACT-NEXT:  math.cos
// EXACT-NOT:   math.sqrt
// EXACT:       return
func.func @expanded(%a: memref<3x256xf32>) {
  affine.for %i = 0 to 256 {
    %x = affine.load %a[0, %i] : memref<3x256xf32>
    %s = math.sin %x : f32
    %c = math.cos %x : f32
    affine.store %s, %a[0, %i] : memref<3x256xf32>
    affine.store %c, %a[1, %i] : memref<3x256xf32>
  }
  affine.for %i = 0 to 256 {
    %x = affine.load %a[2, %i] : memref<3x256xf32>
    %r = math.sqrt %x : f32
    affine.store %r, %a[2, %i] : memref<3x256xf32>
  }
  return
}

// CHECK-LABEL: @left_to_the_host
// CHECK:       %outer = math.sqrt
// CHECK:       %invariant = math.sqrt
// CHECK:       %carried = math.sqrt
// CHECK:       %through_memory = math.sqrt
// CHECK:       %few = math.sqrt
func.func @left_to_the_host(%a: memref<257xf32>, %b: memref<257xf32>) {
  affine.for %i = 0 to 256 {
    %x = affine.load %a[%i] : memref<257xf32>
    %outer = math.sqrt %x : f32
    %last = affine.for %j = 0 to 256 iter_args(%h = %outer) -> f32 {
      %y = affine.load %a[%i] : memref<257xf32>
      %invariant = math.sqrt %y : f32
      %sum = arith.addf %h, %invariant : f32
      %carried = math.sqrt %sum : f32
      affine.yield %carried : f32
    }
    affine.store %last, %b[%i] : memref<257xf32>
  }
  affine.for %i = 0 to 256 {
    %x = affine.load %a[%i] : memref<257xf32>
    %through_memory = math.sqrt %x : f32
    affine.store %through_memory, %a[%i + 1] : memref<257xf32>
  }
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<257xf32>
    %few = math.sqrt %x : f32
    affine.store %few, %a[%i] : memref<257xf32>
  }
  return
}

// CHECK-LABEL: @beside_a_function_with_no_formula
// CHECK:       math.sqrt
func.func @beside_a_function_with_no_formula(%a: memref<256xf32>) {
  affine.for %i = 0 to 256 {
    %x = affine.load %a[%i] : memref<256xf32>
    %y = math.sqrt %x : f32
    %z = math.atan %y : f32
    affine.store %z, %a[%i] : memref<256xf32>
  }
  return
}
