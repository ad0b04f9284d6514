// normalize-loops turns parallel loops, copies and narrow loops into for loops over index.
// RUN: neura-opt %s --normalize-loops | filecheck %s

func.func @affine_parallel(%a: memref<2x3xi8>) -> i8 {
  %r = affine.parallel (%i, %j) = (0, 0) to (2, 3) reduce ("maxs") -> i8 {
    %x = affine.load %a[%i, %j] : memref<2x3xi8>
    affine.yield %x : i8
  }
  return %r : i8
}
// CHECK-LABEL: @affine_parallel
// CHECK-NEXT:  %[[LEAST:.+]] = arith.constant -128 : i8
// CHECK-NEXT:  affine.for %[[I:.+]] = 0 to 2 iter_args(%[[ROWS:.+]] = %[[LEAST]])
// CHECK-NEXT:    affine.for %[[J:.+]] = 0 to 3 iter_args(%[[SO_FAR:.+]] = %[[ROWS]])
// CHECK-NEXT:      %[[X:.+]] = affine.load %a[%[[I]], %[[J]]]
// CHECK-NEXT:      arith.maxsi %[[SO_FAR]], %[[X]] :

func.func @scf_parallel(%a: memref<?x?xi8>, %x: i8, %low: index, %m: index, %n: index, %step: index) {
  scf.parallel (%i, %j) = (%low, %low) to (%m, %n) step (%step, %step) {
    memref.store %x, %a[%i, %j] : memref<?x?xi8>
    scf.reduce
  }
  return
}
// CHECK-LABEL: @scf_parallel
// CHECK-NEXT:  scf.for %[[I:.+]] = %low to %m step %step {
// CHECK-NEXT:    scf.for %[[J:.+]] = %low to %n step %step {
// CHECK-NEXT:      memref.store %x, %a[%[[I]], %[[J]]]

func.func @copy(%a: memref<4xi8>, %b: memref<4xi8>) {
  memref.copy %a, %b : memref<4xi8> to memref<4xi8>
  return
}
// CHECK-LABEL: @copy
// CHECK-NEXT:  affine.for %[[I:.+]] = 0 to 4 {
// CHECK-NEXT:    %[[X:.+]] = affine.load %a[%[[I]]]
// CHECK-NEXT:    affine.store %[[X]], %b[%[[I]]]

func.func @narrow(%a: memref<i32>, %low: i32, %high: i32, %step: i32) {
  scf.for %i = %low to %high step %step : i32 { memref.store %i, %a[] : memref<i32> }
  return
}
// CHECK-LABEL: @narrow
// CHECK:       %[[HIGH:.+]] = arith.index_cast %high : i32 to index
// CHECK:       scf.for %[[I:.+]] = %{{.+}} to %[[HIGH]] step
// CHECK-NEXT:    %[[NARROW:.+]] = arith.index_cast %[[I]] : index to i32
// CHECK-NEXT:    memref.store %[[NARROW]], %a[]

func.func @metadata(%a: memref<4x?xi8>) -> (index, index, index) {
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %a
      : memref<4x?xi8> -> memref<i8>, index, index, index, index, index
  return %sizes#0, %sizes#1, %strides#0 : index, index, index
}
// CHECK-LABEL: @metadata
// CHECK-NEXT:  %[[ROWS:.+]] = arith.constant 4
// CHECK-NEXT:  %[[ONE:.+]] = arith.constant 1
// CHECK-NEXT:  %[[COLUMNS:.+]] = memref.dim %a, %[[ONE]]
// CHECK-NEXT:  %[[ZERO:.+]] = arith.constant 0
// CHECK-NEXT:  %[[STRIDE:.+]] = neura.stride %a, %[[ZERO]]
// CHECK-NEXT:  return %[[ROWS]], %[[COLUMNS]], %[[STRIDE]]

func.func @independent(%a: memref<8xi8>, %at: memref<2x4xindex>, %x: i8) {
  affine.for %i = 0 to 2 {
    affine.for %j = 0 to 4 {
      %own = memref.alloca() : memref<i8>
      memref.store %x, %own[] : memref<i8>
      %k = affine.load %at[%i, %j] : memref<2x4xindex>
      memref.store %x, %a[%k] : memref<8xi8>
      memref.store %x, %a[%k] {ordered} : memref<8xi8>
    } {independent}
  }
  return
}
// CHECK-LABEL: @independent
// CHECK:       memref.store %x, %own[] :
// CHECK-NEXT:  affine.load %at[%i, %j] :
// CHECK-NEXT:  memref.store %x, %a[%k] {iterations = [{loop = 0 : i64, point = affine_map<(d0, d1) -> (d0, d1)>}]} :
// CHECK-NEXT:  memref.store %x, %a[%k] :
// CHECK-NEXT:  } {axis = 1 : i64}
// CHECK-NEXT:  } {axis = 0 : i64}
