// wavefront makes one outermost loop of the loops that it names.
// RUN: %apply_schedules %s | filecheck %s

// Forward substitution, by columns in place of rows. The division comes first in its front.
// SCHEDULE: {do: wavefront, loops: [x.i, x.j]}
func.func @solve(%l: memref<8x8xf32>, %x: memref<8xf32>) {
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to affine_map<(d) -> (d)>(%i) {
      %a = affine.load %l[%i, %j] : memref<8x8xf32>
      %b = affine.load %x[%j] : memref<8xf32>
      %c = affine.load %x[%i] : memref<8xf32>
      %p = arith.mulf %a, %b : f32
      %d = arith.subf %c, %p : f32
      affine.store %d, %x[%i] : memref<8xf32>
    }
    %s = affine.load %x[%i] : memref<8xf32>
    %t = affine.load %l[%i, %i] : memref<8x8xf32>
    %q = arith.divf %s, %t : f32
    affine.store %q, %x[%i] : memref<8xf32>
  }
  return
}
// CHECK-LABEL: @solve
// CHECK:       scf.for %i_front =
// CHECK:         arith.divf
// CHECK:         %[[NEXT:.+]] = arith.addi %i_front,
// CHECK:         scf.for %i = %[[NEXT]] to
// CHECK:           memref.load %l[%i, %i_front]

// -----

// SCHEDULE: {do: wavefront, loops: [a.i, a.j]}
// CHECK: error: cannot wavefront(a.i, a.j): it would reverse the dependence on %a
func.func @backwards(%a: memref<8x8xi32>) {
  affine.for %i = 1 to 8 { affine.for %j = 0 to 7 {
    %x = affine.load %a[%i - 1, %j + 1] : memref<8x8xi32>
    affine.store %x, %a[%i, %j] : memref<8x8xi32>
  } }
  return
}

// -----

// SCHEDULE: {do: wavefront, loops: [b.i, b.j]}
// CHECK:      error: cannot wavefront(b.i, b.j): b.j carries a value
// CHECK-NEXT: help: put a spill before it
func.func @carried(%a: memref<8x8xi32>, %b: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 {
    %sum = affine.for %j = 0 to 8 iter_args(%s = %x) -> i32 {
      %v = affine.load %a[%i, %j] : memref<8x8xi32>
      %t = arith.addi %s, %v : i32
      affine.yield %t : i32
    }
    affine.store %sum, %b[%i] : memref<8xi32>
  }
  return
}
