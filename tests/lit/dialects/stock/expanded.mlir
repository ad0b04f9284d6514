// Operations that are only read become ones that mlir-opt reads too.
// RUN: neura-opt %s | filecheck %s

// CHECK-LABEL: @hints
// CHECK-NEXT:  memref.copy %a, %b
func.func @hints(%a: memref<4xi32>, %b: memref<4xi32>, %i: index) {
  %aligned = memref.assume_alignment %a, 16 : memref<4xi32>
  %x, %y = memref.distinct_objects %aligned, %b : memref<4xi32>, memref<4xi32>
  memref.prefetch %x[%i], read, locality<3>, data : memref<4xi32>
  memref.copy %x, %y : memref<4xi32> to memref<4xi32>
  return
}

// CHECK-LABEL: @indices
// CHECK-NEXT:  %[[Q:.+]] = arith.ceildivui %m, %n : index
// CHECK-NEXT:  arith.cmpi ult, %[[Q]], %n : index
func.func @indices(%m: index, %n: index) -> i1 {
  %q = index.ceildivu %m, %n
  %less = index.cmp ult(%q, %n)
  return %less : i1
}

// CHECK-LABEL: @forall
// CHECK:       scf.parallel (%[[I:[^,]+]], %[[J:[^)]+]]) = ({{.+}}) to (%n, %{{.+}}) step
// CHECK-NEXT:    %[[OLD:.+]] = memref.load %a[%[[I]], %[[J]]]
// CHECK-NEXT:    %[[NEW:.+]] = arith.maximumf %[[OLD]], %x
// CHECK-NEXT:    memref.store %[[NEW]], %a[%[[I]], %[[J]]]
func.func @forall(%a: memref<?x4xf32>, %x: f32, %n: index) {
  scf.forall (%i, %j) in (%n, 4) {
    %old = memref.atomic_rmw maximumf %x, %a[%i, %j] : (f32, memref<?x4xf32>) -> f32
  }
  return
}

// CHECK-LABEL: @transpose
// CHECK-NEXT:  memref.reinterpret_cast %a to offset: [0], sizes: [3, 2], strides: [1, 3]
func.func @transpose(%a: memref<2x3xi8>) {
  %t = memref.transpose %a (i, j) -> (j, i) : memref<2x3xi8> to memref<3x2xi8, strided<[1, 3]>>
  return
}

// For mlir-opt, a size that a loop changes is no symbol, and so can bound no affine loop.
// CHECK-LABEL: @tiles
// CHECK:       affine.for %k
// CHECK:         affine.for
// CHECK-NEXT:      affine.store %x, %fixed
// CHECK:         %[[SIZE:.+]] = memref.dim %growing
// CHECK:         scf.for %[[I:.+]] = %{{.+}} to %[[SIZE]]
// CHECK-NEXT:      memref.store %x, %growing[%[[I]]]
func.func @tiles(%x: i32, %n: index) {
  affine.for %k = 0 to 4 {
    %fixed = memref.alloc(%n) : memref<?xi32>
    linalg.fill ins(%x : i32) outs(%fixed : memref<?xi32>)
    %growing = memref.alloc(%k) : memref<?xi32>
    linalg.fill ins(%x : i32) outs(%growing : memref<?xi32>)
  }
  return
}

// CHECK-LABEL: @basis
// CHECK:       affine.apply {{.+}}[%n]
// CHECK-NEXT:  %[[ROWS:.+]] = arith.muli %k, %k
// CHECK-NEXT:  arith.addi %[[ROWS]], %n
func.func @basis(%n: index) {
  affine.for %k = 1 to 4 {
    %fixed = affine.linearize_index [%k, %k] by (4, %n) : index
    %growing = affine.linearize_index [%k, %n] by (4, %k) : index
  }
  return
}
