// store_at sizes a producer's buffer for a loop further out than the one it is computed in.
// RUN: %apply_schedules %s | filecheck %s

// SCHEDULE: {do: compute_at, stage: t, loop: out.j}
// SCHEDULE: {do: store_at, stage: t, loop: out.i}
func.func @one_row(%out: memref<4x6xi32>, %x: i32) {
  %t = memref.alloc() : memref<4x6xi32>
  affine.for %p = 0 to 4 { affine.for %q = 0 to 6 {
    affine.store %x, %t[%p, %q] : memref<4x6xi32>
  } }
  affine.for %i = 0 to 4 { affine.for %j = 0 to 6 {
    %y = affine.load %t[%i, %j] : memref<4x6xi32>
    affine.store %y, %out[%i, %j] : memref<4x6xi32>
  } }
  return
}
// compute_at alone would leave one element.
// CHECK-LABEL: @one_row
// CHECK-DAG:   %[[T:.+]] = memref.alloc() : memref<1x6xi32>
// CHECK-DAG:   %[[C0:.+]] = arith.constant 0 : index
// CHECK:       %[[Y:.+]] = memref.load %[[T]][%[[C0]], %[[J:.+]]] :
// CHECK-NEXT:  memref.store %[[Y]], %out[%{{.+}}, %[[J]]]

// -----

// SCHEDULE: {do: compute_at, stage: t, loop: out.i}
// SCHEDULE: {do: store_at, stage: t, loop: out.j}
// CHECK:      error: cannot store_at(t, out.j): the producer is not computed inside out.j
// CHECK-NEXT: help: choose a loop further out
func.func @further_in(%out: memref<4x6xi32>, %x: i32) {
  %t = memref.alloc() : memref<6xi32>
  affine.for %p = 0 to 6 { affine.store %x, %t[%p] : memref<6xi32> }
  affine.for %i = 0 to 4 { affine.for %j = 0 to 6 {
    %y = affine.load %t[%j] : memref<6xi32>
    affine.store %y, %out[%i, %j] : memref<4x6xi32>
  } }
  return
}

// -----

// SCHEDULE: {do: store_at, stage: t, loop: out.i}
// CHECK:      error: cannot store_at(t, out.i): the stage is not computed inside that loop
// CHECK-NEXT: help: put a compute_at before it
func.func @alone(%out: memref<8xi32>, %x: i32) {
  %t = memref.alloc() : memref<8xi32>
  affine.for %p = 0 to 8 { affine.store %x, %t[%p] : memref<8xi32> }
  affine.for %i = 0 to 8 {
    %y = affine.load %t[%i] : memref<8xi32>
    affine.store %y, %out[%i] : memref<8xi32>
  }
  return
}
