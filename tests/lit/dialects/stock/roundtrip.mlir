// RUN: neura-opt %s --split-input-file --mlir-print-op-generic | neura-opt --split-input-file | filecheck %s

// CHECK-LABEL: func.func @scalars
func.func @scalars(%i: i32, %x: f32, %n: index) {
  // CHECK: arith.addi %i, %i overflow<nsw{{, ?}}nuw> : i32
  %0 = arith.addi %i, %i overflow<nsw, nuw> : i32
  // CHECK: arith.remf %x, %x fastmath<nnan> : f32
  %1 = arith.remf %x, %x fastmath<nnan> : f32
  // CHECK: arith.index_castui %i : i32 to index
  %2 = arith.index_castui %i : i32 to index
  // CHECK: arith.cmpf olt, %x, %x fastmath<fast> : f32
  %3 = arith.cmpf olt, %x, %x fastmath<fast> : f32
  // CHECK: arith.extf %x : f32 to f64
  %4 = arith.extf %x fastmath<contract> : f32 to f64
  // CHECK: arith.truncf %{{.+}} : f64 to f32
  %5 = arith.truncf %4 to_nearest_even : f64 to f32
  // CHECK: arith.addui_extended %n, %n : index, i1
  %6:2 = arith.addui_extended %n, %n : index, i1
  // CHECK: math.fpowi %x, %i : f32, i32
  %7 = math.fpowi %x, %i : f32, i32
  // CHECK: arith.constant 0 : i32
  %8 = llvm.mlir.undef : i32
  // CHECK: arith.constant 0.000000e+00 : f64
  %9 = ub.poison : f64
  // CHECK: arith.constant false
  %10 = llvm.mlir.poison : i1
  return
}

// CHECK-LABEL: func.func @control
func.func @control(%n: index, %x: f32, %k: i32, %c: i1) {
  // CHECK: scf.for %i = %k to %k step %k iter_args(%a = %x) -> (f32) : i32 {
  %0 = scf.for %i = %k to %k step %k iter_args(%a = %x) -> f32 : i32 {
    scf.yield %a : f32
  }
  // CHECK: scf.while () : () -> () {
  scf.while : () -> () {
    scf.condition(%c)
  } do {
    scf.yield
  }
  // CHECK: scf.parallel (%p) = (%n) to (%n) step (%n) init (%x, %k) -> (f32, i32) {
  %1:2 = scf.parallel (%p) = (%n) to (%n) step (%n) init (%x, %k) -> (f32, i32) {
    // CHECK-NEXT: scf.reduce(%x, %k : f32, i32) {
    scf.reduce(%x, %k : f32, i32) {
    ^bb0(%l: f32, %r: f32):
      scf.reduce.return %l : f32
    // CHECK: }, {
    }, {
    ^bb0(%l: i32, %r: i32):
      scf.reduce.return %r : i32
    }
  }
  return
}

// CHECK-LABEL: func.func @switch
// CHECK-NEXT:    %[[TWO:.+]] = arith.constant 2 : index
// CHECK-NEXT:    %[[IS_TWO:.+]] = arith.cmpi eq, %n, %[[TWO]]
// CHECK-NEXT:    %[[FIVE:.+]] = arith.constant 5 : index
// CHECK-NEXT:    %[[IS_FIVE:.+]] = arith.cmpi eq, %n, %[[FIVE]]
// CHECK-NEXT:    scf.if %[[IS_TWO]] -> (i32) {
// CHECK-NEXT:      scf.yield %a
// CHECK-NEXT:    } else {
// CHECK-NEXT:      scf.if %[[IS_FIVE]] -> (i32) {
// CHECK-NEXT:        scf.yield %b
// CHECK-NEXT:      } else {
// CHECK-NEXT:        scf.yield %c
func.func @switch(%n: index, %a: i32, %b: i32, %c: i32) -> i32 {
  %r = scf.index_switch %n -> i32
  case 2 { scf.yield %a : i32 }
  case 5 { scf.yield %b : i32 }
  default {
    %inner = scf.execute_region -> i32 { scf.yield %c : i32 }
    scf.yield %inner : i32
  }
  return %r : i32
}

// CHECK: memref.global "private" constant @table : memref<2x2xi8> = dense<{{\[}}[1, -2], [3, 4]]> {alignment = 64 : i64}
memref.global "private" constant @table : memref<2x2xi8> = dense<[[1, -2], [3, 4]]> {alignment = 64}
// CHECK: memref.global @scratch : memref<f32> = uninitialized
memref.global @scratch : memref<f32> = uninitialized

// CHECK-LABEL: func.func @views
func.func @views(%m: memref<4x6xf32>, %d: memref<?x6xf32>, %s: memref<1xindex>, %n: index) {
  // CHECK: memref.copy %m, %d : memref<4x6xf32> to memref<?x6xf32>
  memref.copy %m, %d : memref<4x6xf32> to memref<?x6xf32>
  // CHECK: memref.cast %m : memref<4x6xf32> to memref<?x?xf32>
  %0 = memref.cast %m : memref<4x6xf32> to memref<?x?xf32>
  // CHECK: memref.rank %m : memref<4x6xf32>
  %1 = memref.rank %m : memref<4x6xf32>
  // CHECK: memref.subview %m[%n, 1] [1, 3] [1, 2] : memref<4x6xf32> to memref<3xf32, strided<[2], offset: ?>>
  %2 = memref.subview %m[%n, 1] [1, 3] [1, 2] : memref<4x6xf32> to memref<3xf32, affine_map<(d0)[s0] -> (d0 * 2 + s0)>>
  // CHECK: memref.collapse_shape %d {{\[}}[0, 1]] : memref<?x6xf32> into memref<?xf32>
  %3 = memref.collapse_shape %d [[0, 1]] : memref<?x6xf32> into memref<?xf32>
  // CHECK: memref.expand_shape %d {{\[}}[0], [1, 2]] output_shape [%n, 2, 3] : memref<?x6xf32> into memref<?x2x3xf32>
  %4 = memref.expand_shape %d [[0], [1, 2]] output_shape [%n, 2, 3] : memref<?x6xf32> into memref<?x2x3xf32>
  // CHECK: memref.reshape %m(%s) : (memref<4x6xf32>, memref<1xindex>) -> memref<24xf32>
  %5 = memref.reshape %m(%s) : (memref<4x6xf32>, memref<1xindex>) -> memref<24xf32>
  // CHECK: memref.reinterpret_cast %m to offset: [2], sizes: [5], strides: [%n]
  %6 = memref.reinterpret_cast %m to offset: [2], sizes: [5], strides: [%n] : memref<4x6xf32> to memref<5xf32, strided<[?], offset: 2>>
  // CHECK: memref.collapse_shape %{{.+}} [] : memref<1xindex> into memref<index>
  %7 = memref.collapse_shape %s [] : memref<1xindex> into memref<index>
  // CHECK: memref.alloc(%n) {alignment = 16 : i64} : memref<?xi16>
  %8 = memref.alloc(%n) {alignment = 16} : memref<?xi16, 3>
  // CHECK-NEXT: memref.get_global @table
  memref.assume_alignment %m, 16 : memref<4x6xf32>
  %9 = memref.get_global @table : memref<2x2xi8>
  return
}

// -----

// CHECK: module attributes {dlti.dl_spec = #dlti.dl_spec<#dlti.dl_entry<i64, dense<64> : vector<2xi64>>>, "polygeist.target-cpu" = "x86-64"} {
module attributes {dlti.dl_spec = #dlti.dl_spec<#dlti.dl_entry<i64, dense<64> : vector<2xi64>>>, "polygeist.target-cpu" = "x86-64"} {
  // CHECK: func.func @attributes(%x: i32 {llvm.noundef}) attributes {llvm.linkage = #llvm.linkage<external>} {
  func.func @attributes(%x: i32 {llvm.noundef}) attributes {llvm.linkage = #llvm.linkage<external>} {
    // CHECK-NEXT: {{^ +}}call @declared(%x) : (i32) -> ()
    func.call @declared(%x) : (i32) -> ()
    // CHECK-NEXT: {{^ +}}return
    func.return
  }
  func.func private @declared(i32)
}
