// spill puts in memory the values that pass between the loops of a nest.
// RUN: %apply_schedules %s | filecheck %s

// The sum lives in the element that it ends in.
// SCHEDULE: {do: spill, loop: b.i}
func.func @in_place(%a: memref<8x8xi32>, %b: memref<8xi32>, %x: i32) {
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
// CHECK-LABEL: @in_place
// CHECK-NOT:   memref.alloc
// CHECK:       memref.store %x, %b[%i]
// CHECK-NOT:   iter_args
// CHECK:       memref.load %b[%i]
// CHECK:       memref.store %{{.+}}, %b[%i]

// -----

// The loop reads that element, so the sum needs a buffer.
// SCHEDULE: {do: spill, loop: b.i}
func.func @read_meanwhile(%b: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 {
    %sum = affine.for %j = 0 to 8 iter_args(%s = %x) -> i32 {
      %v = affine.load %b[%j] : memref<8xi32>
      %t = arith.addi %s, %v : i32
      affine.yield %t : i32
    }
    affine.store %sum, %b[%i] : memref<8xi32>
  }
  return
}
// CHECK-LABEL: @read_meanwhile
// CHECK:       %[[SUMS:.+]] = memref.alloc() : memref<8xi32>
// CHECK:       memref.store %x, %[[SUMS]][%i]
// CHECK-NOT:   iter_args

// -----

// SCHEDULE: {do: spill, loop: a.i}
// CHECK: error: cannot spill(a.i): no value passes from one of its loops to another
func.func @nothing(%a: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.store %x, %a[%i] : memref<8xi32> }
  return
}
