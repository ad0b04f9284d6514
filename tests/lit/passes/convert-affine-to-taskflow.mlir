// convert-affine-to-taskflow puts each top-level nest in a task, which names what it reads and writes.
// RUN: neura-opt %s --convert-affine-to-taskflow | filecheck %s

func.func @copy(%a: memref<4x6xi32>, %b: memref<6xi32>) {
  affine.for %i = 0 to 4 { affine.for %k = 0 to 6 {
    %x = affine.load %a[%i, %k] : memref<4x6xi32>
    affine.store %x, %b[%k] : memref<6xi32>
  } }
  return
}
// CHECK-LABEL: @copy
// CHECK:       taskflow.task @Task_0 read_memrefs(%a : memref<4x6xi32>) write_memrefs(%b : memref<6xi32>)
// CHECK-NEXT:  ^bb0(%[[A:.+]]: memref<4x6xi32>, %[[B:.+]]: memref<6xi32>):
// CHECK:         affine.load %[[A]][
// CHECK:         taskflow.yield writes(%[[B]] : memref<6xi32>)

func.func @values(%a: memref<?xi32>, %n: index, %z: i32) -> i32 {
  %r = affine.for %i = 0 to %n iter_args(%s = %z) -> i32 {
    %x = affine.load %a[%i] : memref<?xi32>
    %t = arith.addi %s, %x : i32
    affine.yield %t : i32
  }
  return %r : i32
}
// CHECK-LABEL: @values
// CHECK:       %[[R:.+]] = taskflow.task @Task_0 read_memrefs(%a : memref<?xi32>) value_inputs(%n, %z : index, i32)
// CHECK:       return %[[R]]

func.func @order(%a: memref<4xi32>, %b: memref<4xi32>, %x: i32) {
  memref.copy %a, %b : memref<4xi32> to memref<4xi32>
  affine.for %i = 0 to 4 { affine.store %x, %a[%i] : memref<4xi32> }
  affine.for %i = 0 to 4 { affine.store %x, %b[%i] : memref<4xi32> }
  return
}
// A write follows a write by its operand, and follows a read by `after`.
// CHECK-LABEL: @order
// CHECK:       %[[B:.+]] = taskflow.task @Task_0
// CHECK:       taskflow.task @Task_1 write_memrefs(%a : {{.*}} {after = [@Task_0]}
// CHECK:       taskflow.task @Task_2 write_memrefs(%[[B]] : {{.*}} [original_write_memrefs(%b : memref<4xi32>)] :

func.func @no_loop(%a: memref<i32>, %x: i32) {
  affine.store %x, %a[] : memref<i32>
  return
}
// CHECK-LABEL: @no_loop
// CHECK-NEXT:  affine.store
