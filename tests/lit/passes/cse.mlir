// cse merges equal operations, but not loads with a store between them.
// RUN: neura-opt %s --cse | filecheck %s

func.func @equal(%x: f32, %y: f32) -> (f32, f32) {
  %a = arith.addf %x, %y : f32
  %b = arith.addf %x, %y : f32
  return %a, %b : f32, f32
}
// CHECK-LABEL: @equal
// CHECK-NEXT:  %[[SUM:.+]] = arith.addf
// CHECK-NEXT:  return %[[SUM]], %[[SUM]] :

func.func @zeros() -> (f32, f32) {
  %plus = arith.constant 0.0 : f32
  %minus = arith.constant -0.0 : f32
  return %plus, %minus : f32, f32
}
// CHECK-LABEL: @zeros
// CHECK-NEXT:  arith.constant 0.0
// CHECK-NEXT:  arith.constant -0.0

func.func @store_between(%a: memref<i32>, %x: i32) -> (i32, i32) {
  %before = affine.load %a[] : memref<i32>
  affine.store %x, %a[] : memref<i32>
  %after = affine.load %a[] : memref<i32>
  return %before, %after : i32, i32
}
// CHECK-LABEL: @store_between
// CHECK:       affine.store
// CHECK-NEXT:  affine.load
