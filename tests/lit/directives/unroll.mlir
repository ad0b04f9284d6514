// unroll repeats a loop's body, and runs the iterations that are left over after it.
// RUN: %apply_schedules %s | filecheck %s

// SCHEDULE: {do: unroll, loop: a.i}
func.func @wholly(%a: memref<2xi32>, %x: i32) {
  affine.for %i = 0 to 2 { affine.store %x, %a[%i] : memref<2xi32> }
  return
}
// CHECK-LABEL: @wholly
// CHECK-NEXT:  %[[C0:.+]] = arith.constant 0 : index
// CHECK-NEXT:  memref.store %x, %a[%[[C0]]]
// CHECK-NEXT:  %[[C1:.+]] = arith.constant 1 : index
// CHECK-NEXT:  memref.store %x, %a[%[[C1]]]
// CHECK-NEXT:  return

// -----

// SCHEDULE: {do: unroll, loop: a.i, factor: 2}
func.func @one_left_over(%a: memref<7xi32>, %x: i32) {
  affine.for %i = 0 to 7 { affine.store %x, %a[%i] : memref<7xi32> }
  return
}
// CHECK-LABEL: @one_left_over
// CHECK-DAG:   %[[C1:.+]] = arith.constant 1 : index
// CHECK-DAG:   %[[C2:.+]] = arith.constant 2 : index
// CHECK-DAG:   %[[C6:.+]] = arith.constant 6 : index
// CHECK:       scf.for %[[I:.+]] = %{{.+}} to %[[C6]] step %[[C2]] {
// CHECK-NEXT:    memref.store %x, %a[%[[I]]]
// CHECK-NEXT:    %[[NEXT:.+]] = arith.addi %[[I]], %[[C1]] :
// CHECK-NEXT:    memref.store %x, %a[%[[NEXT]]]
// CHECK-NEXT:  }
// CHECK-NEXT:  memref.store %x, %a[%[[C6]]]

// -----

// SCHEDULE: {do: unroll, loop: a.i, factor: 2}
func.func @open_length(%a: memref<?xi32>, %x: i32, %n: index) {
  affine.for %i = 0 to %n { affine.store %x, %a[%i] : memref<?xi32> }
  return
}
// CHECK-LABEL:   @open_length
// CHECK:         %[[C2:.+]] = arith.constant 2 : index
// CHECK:         scf.for {{.*}} step %[[C2]] {
// CHECK-COUNT-2:   memref.store
// CHECK:         %[[DONE:.+]] = arith.muli %{{.+}}, %[[C2]] {no_wrap} :
// CHECK:         scf.for %[[I:.+]] = %[[DONE]] to %n step
// CHECK-NEXT:      memref.store %x, %a[%[[I]]]
// CHECK-NEXT:    }

// -----

// SCHEDULE: {do: unroll, loop: a.i}
// CHECK:      error: cannot unroll(a.i): its trip count is not a constant
// CHECK-NEXT: help: give a factor
func.func @open_length_wholly(%a: memref<?xi32>, %x: i32, %n: index) {
  affine.for %i = 0 to %n { affine.store %x, %a[%i] : memref<?xi32> }
  return
}

// -----

// SCHEDULE: {do: unroll, loop: a.i}
// CHECK: error: cannot unroll(a.i): the loop would pass 20,000 ops
func.func @too_long(%a: memref<30000xi32>, %x: i32) {
  affine.for %i = 0 to 30000 { affine.store %x, %a[%i] : memref<30000xi32> }
  return
}

// -----

// SCHEDULE: {do: unroll, loop: cell.i}
// CHECK: error: cannot unroll(cell.i): it holds 'memref.alloca', which cannot be copied
func.func @allocates(%x: i32) {
  affine.for %i = 0 to 2 {
    %cell = memref.alloca() : memref<i32>
    affine.store %x, %cell[] : memref<i32>
  }
  return
}

// -----

// SCHEDULE: {do: unroll, loop: a.k}
// CHECK:      error: cannot unroll(a.k): there is no loop a.k
// CHECK-NEXT: help: did you mean 'a.i'?
func.func @misnamed(%a: memref<2xi32>, %x: i32) {
  affine.for %i = 0 to 2 { affine.store %x, %a[%i] : memref<2xi32> }
  return
}
