// unroll_masked unrolls and jams, and switches off the copies that fall outside their bounds.
// RUN: %apply_schedules %s | filecheck %s

// SCHEDULE: {do: unroll_masked, loop: a.i, factor: 2}
func.func @open_length(%a: memref<?xi32>, %x: i32, %n: index) {
  affine.for %i = 0 to %n { affine.store %x, %a[%i] : memref<?xi32> }
  return
}
// CHECK-LABEL: @open_length
// CHECK:       scf.for %i =
// CHECK:         memref.store %x, %a[%i]
// CHECK:         scf.if
// CHECK-NEXT:      memref.store
// CHECK-NOT:   scf.for

// -----

// The rows share the longer one's loop. The load is in bounds for both, and needs no mask.
// SCHEDULE: {do: unroll_masked, loop: a.i, factor: 2}
// SCHEDULE: {do: forward, stage: a}
func.func @triangle(%a: memref<8x8xi32>, %b: memref<8xi32>) {
  affine.for %i = 0 to 8 { affine.for %j = 0 to affine_map<(d) -> (d)>(%i) {
    %x = affine.load %b[%j] : memref<8xi32>
    affine.store %x, %a[%i, %j] : memref<8x8xi32>
  } }
  return
}
// CHECK-LABEL: @triangle
// CHECK:       %[[NEXT:.+]] = arith.addi %i,
// CHECK:       scf.for %j = %{{.+}} to %[[NEXT]] step
// CHECK:         %[[X:.+]] = memref.load %b[%j]
// CHECK:         scf.if
// CHECK-NEXT:      memref.store %[[X]], %a[%i, %j]
// CHECK-NEXT:    }
// CHECK-NEXT:    memref.store %[[X]], %a[%[[NEXT]], %j]

// -----

// SCHEDULE: {do: unroll_masked, loop: a.i, factor: 2}
// CHECK: error: cannot unroll_masked(a.i, 2): it would reverse the dependence on %a
func.func @backwards(%a: memref<8x9xi32>) {
  affine.for %i = 1 to 8 { affine.for %j = 0 to affine_map<(d) -> (d)>(%i) {
    %x = affine.load %a[%i - 1, %j + 1] : memref<8x9xi32>
    affine.store %x, %a[%i, %j] : memref<8x9xi32>
  } }
  return
}
