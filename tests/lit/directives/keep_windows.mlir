// keep_windows carries a loaded value to the iteration that would load it again.
// RUN: %apply_schedules %s | filecheck %s

// SCHEDULE: {do: keep_windows, stage: b}
func.func @sliding(%a: memref<9xi32>, %b: memref<8xi32>) {
  affine.for %i = 0 to 8 {
    %left = affine.load %a[%i] : memref<9xi32>
    %right = affine.load %a[%i + 1] : memref<9xi32>
    %gap = arith.subi %left, %right : i32
    affine.store %gap, %b[%i] : memref<8xi32>
  }
  return
}
// CHECK-LABEL: @sliding
// CHECK:       %[[C0:.+]] = arith.constant 0 : index
// CHECK:       %[[FIRST:.+]] = memref.load %a[%[[C0]]]
// CHECK:       scf.for {{.*}} iter_args(%[[LEFT:.+]] = %[[FIRST]])
// CHECK:         %[[RIGHT:.+]] = memref.load %a
// CHECK-NEXT:    arith.subi %[[LEFT]], %[[RIGHT]] :
// CHECK:         scf.yield %[[RIGHT]] :

// -----

// SCHEDULE: {do: keep_windows, stage: a}
func.func @may_be_overwritten(%a: memref<9xi32>, %k: index) {
  affine.for %i = 0 to 8 {
    %left = affine.load %a[%i] : memref<9xi32>
    %right = affine.load %a[%i + 1] : memref<9xi32>
    %gap = arith.subi %left, %right : i32
    memref.store %gap, %a[%k] : memref<9xi32>
  }
  return
}
// CHECK-LABEL: @may_be_overwritten
// CHECK-NOT:   iter_args
// CHECK:       return
