// RUN: neura-opt %s --split-input-file --mlir-print-op-generic | neura-opt --split-input-file | filecheck %s

#tile = affine_map<(d0)[s0] -> (d0 + 4, s0)>
#band = affine_set<(d0, d1)[s0] : (d0 - d1 >= 0, d0 <= s0, d1 mod 2 == 0)>

// CHECK-LABEL: func.func @loops
func.func @loops(%m: memref<?x8xf32>, %n: index, %zero: f32) -> f32 {
  // CHECK: affine.for %i = -2 to %n step 4 iter_args(%sum = %zero) -> (f32) {
  %total = affine.for %i = -2 to %n step 4 iter_args(%sum = %zero) -> f32 {
    // CHECK: affine.for %j = max affine_map<(d0) -> (d0, 0)>(%i) to min affine_map<(d0)[s0] -> (d0 + 4, s0)>(%i)[%n] {
    affine.for %j = max affine_map<(d0) -> (d0, 0)>(%i) to min #tile(%i)[%n] {
      // CHECK-NEXT: affine.store %sum, %m[symbol(%n) - %j - 1, (%i - %j * 3) mod 8] : memref<?x8xf32>
      affine.store %sum, %m[symbol(%n) - %j - 1, (%i - 3 * %j) mod 8] : memref<?x8xf32>
    // CHECK-NEXT: } {unroll = 2 : i64}
    } {unroll = 2}
    // CHECK: affine.load %m[(-%i) floordiv 2, 7] : memref<?x8xf32>
    %x = affine.load %m[-%i floordiv 2, 3 + 4] : memref<?x8xf32>
    // CHECK: affine.yield %x : f32
    affine.yield %x : f32
  }
  return %total : f32
}

// CHECK-LABEL: func.func @conditions
func.func @conditions(%i: index, %j: index, %n: index) -> index {
  // CHECK: affine.if affine_set<(d0, d1)[s0] : (d0 - d1 >= 0, s0 - d0 >= 0, d1 mod 2 == 0)>(%i, %j)[%n] -> index {
  %r = affine.if #band(%i, %j)[%n] -> index {
    // CHECK: affine.apply affine_map<(d0)[s0] -> (d0 * s0 + d0 ceildiv s0)>(%i)[%n]
    %a = affine.apply affine_map<(i)[n] -> (i * n + i ceildiv n)>(%i)[%n]
    affine.yield %a : index
  // CHECK: } else {
  } else {
    // CHECK: affine.min affine_map<(d0)[s0] -> (d0 + 4, s0)>(%i)[%n]
    %low = affine.min #tile(%i)[%n]
    // CHECK: affine.max affine_map<(d0)[s0] -> (d0 + 4, s0)>(%low)[%n]
    %high = affine.max #tile(%low)[%n]
    affine.yield %high : index
  }
  return %r : index
}

// CHECK-LABEL: func.func @parallel
func.func @parallel(%n: index, %x: f32, %k: i32) {
  // CHECK: affine.parallel (%i, %j) = (0, max(%n, 2)) to (min(symbol(%n) + 1, 9), 8) step (1, 2) reduce ("maximumf", "addi") -> (f32, i32) {
  %r:2 = affine.parallel (%i, %j) = (0, max(%n, 2)) to (min(symbol(%n) + 1, 9), 8) step (1, 2)
      reduce ("maximumf", "addi") -> (f32, i32) {
    affine.yield %x, %k : f32, i32
  }
  return
}

// CHECK-LABEL: func.func @shorthands
func.func @shorthands(%m: memref<8xi32>, %i: index, %n: index) -> (index, index) {
  // CHECK-NEXT: %[[C:.+]] = affine.apply affine_map<(d0) -> (d0 mod 3)>(%i)
  // CHECK-NEXT: %[[REST:.+]] = affine.apply affine_map<(d0) -> (d0 floordiv 3)>(%i)
  // CHECK-NEXT: %[[B:.+]] = affine.apply affine_map<(d0)[s0] -> (d0 mod s0)>(%[[REST]])[%n]
  // CHECK-NEXT: %[[A:.+]] = affine.apply affine_map<(d0)[s0] -> (d0 floordiv s0)>(%[[REST]])[%n]
  %p:3 = affine.delinearize_index %i into (2, %n, 3) : index, index, index
  // CHECK-NEXT: %[[FLAT:.+]] = affine.apply affine_map<(d0, d1) -> (d0 * 5 + d1)>(%[[C]], %[[B]])
  %flat = affine.linearize_index disjoint [%p#2, %p#1] by (5) : index
  affine.prefetch %m[%p#0], read, locality<3>, data : memref<8xi32>
  // CHECK-NEXT: return %[[A]], %[[FLAT]]
  return %p#0, %flat : index, index
}
