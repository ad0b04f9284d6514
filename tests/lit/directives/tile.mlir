// tile splits each loop in two, and moves the loops over one tile inside.
// RUN: %apply_schedules %s | filecheck %s

// SCHEDULE: {do: tile, loops: [a.i, a.j], sizes: [2, 4]}
func.func @tiled(%a: memref<8x10xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.for %j = 0 to 10 {
    affine.store %x, %a[%i, %j] : memref<8x10xi32>
  } }
  return
}
// 4 does not divide 10, so the last tile of a row is short.
// CHECK-LABEL: @tiled
// CHECK-DAG:   %[[C2:.+]] = arith.constant 2 : index
// CHECK-DAG:   %[[C4:.+]] = arith.constant 4 : index
// CHECK-DAG:   %[[C8:.+]] = arith.constant 8 : index
// CHECK-DAG:   %[[C10:.+]] = arith.constant 10 : index
// CHECK:       scf.for %[[TOP:.+]] = %{{.+}} to %[[C8]] step %[[C2]] {
// CHECK-NEXT:    scf.for %[[LEFT:.+]] = %{{.+}} to %[[C10]] step %[[C4]] {
// CHECK:           %[[FULL:.+]] = arith.addi %[[LEFT]], %[[C4]] :
// CHECK:           %[[RIGHT:.+]] = arith.minsi %[[FULL]], %[[C10]] :
// CHECK:           scf.for %[[ROW:.+]] = %{{.+}} to %[[C2]] step
// CHECK:             %[[I:.+]] = arith.addi %[[TOP]], %[[ROW]] :
// CHECK:             scf.for %[[J:.+]] = %[[LEFT]] to %[[RIGHT]] step
// CHECK-NEXT:          memref.store %x, %a[%[[I]], %[[J]]]

// -----

// SCHEDULE: {do: tile, loops: [a.i, a.j], sizes: [2, 2]}
// CHECK: error: cannot tile(a.i, a.j, 2, 2): it would reverse the dependence on %a
func.func @diagonal(%a: memref<8x8xi32>) {
  affine.for %i = 1 to 8 { affine.for %j = 0 to 7 {
    %x = affine.load %a[%i - 1, %j + 1] : memref<8x8xi32>
    affine.store %x, %a[%i, %j] : memref<8x8xi32>
  } }
  return
}

// -----

// SCHEDULE: {do: tile, loops: [a.i], sizes: [2, 2]}
// CHECK: error: cannot tile(a.i, 2, 2): it needs one size for each of its different loops
func.func @too_many_sizes(%a: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.store %x, %a[%i] : memref<8xi32> }
  return
}

// -----

// SCHEDULE: {do: tile, loops: [a.i], sizes: [0]}
// CHECK:      error: 'sizes' is 0
// CHECK-NEXT: help: make it at least 1
func.func @empty_tile(%a: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.store %x, %a[%i] : memref<8xi32> }
  return
}
