// specialize keeps a plain copy of a stage for short loops; later directives change the other.
// RUN: %apply_schedules %s | filecheck %s

// SCHEDULE: {do: specialize, stage: a, trips: 16}
// SCHEDULE: {do: unroll, loop: a.i, factor: 2}
func.func @open_length(%a: memref<?xi32>, %x: i32, %n: index) {
  affine.for %i = 0 to %n { affine.store %x, %a[%i] : memref<?xi32> }
  return
}
// CHECK-LABEL: @open_length
// CHECK-DAG:   %[[C1:.+]] = arith.constant 1 : index
// CHECK-DAG:   %[[C2:.+]] = arith.constant 2 : index
// CHECK-DAG:   %[[C16:.+]] = arith.constant 16 : index
// CHECK-DAG:   %[[LONG:.+]] = arith.cmpi sge, %n, %[[C16]] :
// CHECK:       scf.if %[[LONG]] {
// CHECK:         scf.for {{.*}} step %[[C2]] {
// CHECK:       } else {
// CHECK-NEXT:    scf.for %[[I:.+]] = %{{.+}} to %n step %[[C1]] {
// CHECK-NEXT:      memref.store %x, %a[%[[I]]]
// CHECK-NEXT:    }

// -----

// SCHEDULE: {do: specialize, stage: a, trips: 16}
func.func @fixed_length(%a: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.store %x, %a[%i] : memref<8xi32> }
  return
}
// CHECK-LABEL: @fixed_length
// CHECK-NOT:   scf.if

// -----

// SCHEDULE: {do: specialize, stage: cell, trips: 16}
// CHECK: error: cannot specialize(cell, 16): it holds an op that cannot be copied
func.func @allocates(%x: i32, %n: index) {
  affine.for %i = 0 to %n {
    %cell = memref.alloca() : memref<i32>
    affine.store %x, %cell[] : memref<i32>
  }
  return
}
