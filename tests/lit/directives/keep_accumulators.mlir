// keep_accumulators carries an element that every iteration updates, unless another access may see it.
// RUN: %apply_schedules %s | filecheck %s

// SCHEDULE: {do: keep_accumulators, stage: sum}
func.func @carried(%sum: memref<i32>, %x: i32) {
  affine.for %i = 0 to 8 {
    %old = affine.load %sum[] : memref<i32>
    %new = arith.addi %old, %x : i32
    affine.store %new, %sum[] : memref<i32>
  }
  return
}
// CHECK-LABEL: @carried
// CHECK:       %[[FIRST:.+]] = memref.load %sum[]
// CHECK:       %[[LAST:.+]] = scf.for {{.*}} iter_args(%[[OLD:.+]] = %[[FIRST]])
// CHECK-NEXT:    %[[NEW:.+]] = arith.addi %[[OLD]], %x :
// CHECK-NEXT:    scf.yield %[[NEW]] :
// CHECK-NEXT:  }
// CHECK-NEXT:  memref.store %[[LAST]], %sum[]

// -----

// SCHEDULE: {do: keep_accumulators, stage: a}
func.func @also_read(%a: memref<8xi32>) {
  affine.for %i = 0 to 8 {
    %old = affine.load %a[3] : memref<8xi32>
    %x = affine.load %a[%i] : memref<8xi32>
    %new = arith.addi %old, %x : i32
    affine.store %new, %a[3] : memref<8xi32>
  }
  return
}
// CHECK-LABEL: @also_read
// CHECK-NOT:   iter_args
// CHECK:       return
