// RUN: neura-opt %s | neura-opt | filecheck %s

// CHECK-LABEL: func.func @pool
// CHECK: affine.for %n = 0 to 1
// CHECK-NEXT: affine.for %w = 0 to 3
// CHECK-NEXT: affine.for %c = 0 to 2
// CHECK-NEXT: affine.for %x = 0 to 2
// CHECK-NEXT: %[[IN:.+]] = affine.load %a[%n, %w * 2 + %x * 3, %c]
// CHECK-NEXT: %[[OLD:.+]] = affine.load %out[%n, %w, %c]
// CHECK-NEXT: %[[NEW:.+]] = arith.maxsi %[[OLD]], %[[IN]]
// CHECK-NEXT: affine.store %[[NEW]], %out[%n, %w, %c]
func.func @pool(%a: memref<1x8x2xi8>, %window: memref<2xi8>, %out: memref<1x3x2xi8>) {
  "linalg.pooling_nwc_max"(%a, %window, %out) <{
    dilations = dense<3> : tensor<1xi64>, strides = dense<2> : vector<1xi64>,
    operandSegmentSizes = array<i32: 2, 1>
  }> ({
  ^bb0(%in: i8, %unused: i8, %old: i8):
    %new = "arith.maxsi"(%old, %in) : (i8, i8) -> i8
    "linalg.yield"(%new) : (i8) -> ()
  }) : (memref<1x8x2xi8>, memref<2xi8>, memref<1x3x2xi8>) -> ()
  return
}

// CHECK-LABEL: func.func @iota
// CHECK: %[[N:.+]] = memref.dim %v
// CHECK-NEXT: affine.for %i = 0 to %[[N]]
// CHECK-NEXT: affine.store %i, %v[%i]
func.func @iota(%v: memref<?xindex>) {
  "linalg.generic"(%v) <{
    indexing_maps = [affine_map<(d0) -> (d0)>], iterator_types = [#linalg.iterator_type<parallel>],
    operandSegmentSizes = array<i32: 0, 1>
  }> ({
  ^bb0(%old: index):
    %index = "linalg.index"() <{dim = 0 : i64}> : () -> index
    "linalg.yield"(%index) : (index) -> ()
  }) : (memref<?xindex>) -> ()
  return
}
