// keep_recurrences carries a stored value to the iteration that would load it, up to 4 iterations on.
// RUN: %apply_schedules %s | filecheck %s

// SCHEDULE: {do: keep_recurrences, stage: a}
func.func @carried(%a: memref<16xi32>, %x: i32) {
  affine.for %i = 1 to 16 {
    %old = affine.load %a[%i - 1] : memref<16xi32>
    %new = arith.addi %old, %x : i32
    affine.store %new, %a[%i] : memref<16xi32>
  }
  return
}
// CHECK-LABEL: @carried
// CHECK:       %[[C0:.+]] = arith.constant 0 : index
// CHECK:       %[[FIRST:.+]] = memref.load %a[%[[C0]]]
// CHECK:       scf.for {{.*}} iter_args(%[[OLD:.+]] = %[[FIRST]])
// CHECK-NEXT:    %[[NEW:.+]] = arith.addi %[[OLD]], %x :
// CHECK-NEXT:    memref.store %[[NEW]], %a
// CHECK-NEXT:    scf.yield %[[NEW]] :

// -----

// SCHEDULE: {do: keep_recurrences, stage: a}
func.func @too_far(%a: memref<16xi32>) {
  affine.for %i = 5 to 16 {
    %old = affine.load %a[%i - 5] : memref<16xi32>
    affine.store %old, %a[%i] : memref<16xi32>
  }
  return
}
// CHECK-LABEL: @too_far
// CHECK-NOT:   iter_args
// CHECK:       return

// -----

// SCHEDULE: {do: keep_recurrences, stage: b}
func.func @only_loads(%a: memref<9xi32>, %b: memref<8xi32>) {
  affine.for %i = 0 to 8 {
    %left = affine.load %a[%i] : memref<9xi32>
    %right = affine.load %a[%i + 1] : memref<9xi32>
    %sum = arith.addi %left, %right : i32
    affine.store %sum, %b[%i] : memref<8xi32>
  }
  return
}
// That is for keep_windows.
// CHECK-LABEL: @only_loads
// CHECK-NOT:   iter_args
// CHECK:       return
