// keep_accumulators carries an element that the iterations update, unless another access may see it.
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

// -----

// SCHEDULE: {do: keep_accumulators, stage: last}
func.func @may_not_be_there(%last: memref<?xi32>, %x: i32, %flag: i1) {
  affine.for %i = 0 to 8 {
    scf.if %flag { affine.store %x, %last[0] : memref<?xi32> }
  }
  return
}
// The new accesses fault only if an old one would have.
// CHECK-LABEL: @may_not_be_there
// CHECK:       %[[THERE:.+]] = arith.cmpi ult
// CHECK:       scf.if %[[THERE]]
// CHECK-NEXT:    memref.load %last
// CHECK:       %[[VALUE:.+]], %[[TOUCHED:.+]] = scf.for
// CHECK-NOT:     memref.store
// CHECK:       scf.if %[[TOUCHED]] {
// CHECK-NEXT:    memref.store %[[VALUE]], %last

// -----

// SCHEDULE: {do: keep_accumulators, stage: a}
func.func @apart_only_under_its_guard(%a: memref<8xi32>, %b: memref<8xi32>, %x: i32) {
  affine.for %k = 0 to 8 {
    affine.for %i = 0 to 8 {
      affine.if affine_set<(d) : (d - 4 >= 0)>(%k) { affine.store %x, %a[%k] : memref<8xi32> }
      %y = affine.load %b[%i] : memref<8xi32>
      affine.store %y, %a[%i floordiv 2] : memref<8xi32>
    }
  }
  return
}
// CHECK-LABEL: @apart_only_under_its_guard
// CHECK-NOT:   iter_args
// CHECK:       return
