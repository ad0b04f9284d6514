// flatten makes one loop of a nest, and works the indices out from its count.
// RUN: %apply_schedules %s | filecheck %s

// SCHEDULE: {do: flatten, loop: a.i}
func.func @flat(%a: memref<8x10xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.for %j = 0 to 10 {
    affine.store %x, %a[%i, %j] : memref<8x10xi32>
  } }
  return
}
// CHECK-LABEL: @flat
// CHECK:       %[[C80:.+]] = arith.constant 80 : index
// CHECK:       scf.for %[[COUNT:.+]] = %{{.+}} to %[[C80]] step
// CHECK-NOT:     scf.for
// CHECK:         neura.mod %[[COUNT]],
// CHECK:         arith.floordivsi %[[COUNT]],
// CHECK-NOT:     scf.for
// CHECK:         memref.store

// -----

// SCHEDULE: {do: flatten, loop: a.i}
// CHECK: error: cannot flatten(a.i): the bounds of a.j change within the nest
func.func @triangle(%a: memref<8x8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.for %j = 0 to affine_map<(d) -> (d)>(%i) {
    affine.store %x, %a[%i, %j] : memref<8x8xi32>
  } }
  return
}

// -----

// SCHEDULE: {do: flatten, loop: a.i}
// CHECK: error: cannot flatten(a.i): a.k follows a.j, and is not inside it
func.func @siblings(%a: memref<8x8xi32>, %x: i32) {
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to 4 { affine.store %x, %a[%i, %j] : memref<8x8xi32> }
    affine.for %k = 4 to 8 { affine.store %x, %a[%i, %k] : memref<8x8xi32> }
  }
  return
}

// -----

// SCHEDULE: {do: flatten, loop: a.i}
// CHECK: error: cannot flatten(a.i): a.j is under a condition in a.i
func.func @guarded(%a: memref<8x8xi32>, %x: i32, %p: i1) {
  affine.for %i = 0 to 8 {
    scf.if %p { affine.for %j = 0 to 8 { affine.store %x, %a[%i, %j] : memref<8x8xi32> } }
  }
  return
}

// -----

// SCHEDULE: {do: flatten, loop: a.i}
// CHECK: error: cannot flatten(a.i): the code beside a.j needs its trips known
func.func @maybe_empty(%a: memref<8x?xi32>, %b: memref<8xi32>, %x: i32, %n: index) {
  affine.for %i = 0 to 8 {
    affine.store %x, %b[%i] : memref<8xi32>
    affine.for %j = 0 to %n { affine.store %x, %a[%i, %j] : memref<8x?xi32> }
  }
  return
}

// -----

// SCHEDULE: {do: flatten, loop: cell.i}
// CHECK: error: cannot flatten(cell.i): it holds an op that the array cannot run
func.func @allocates(%x: i32) {
  affine.for %i = 0 to 8 {
    %cell = memref.alloca() : memref<8xi32>
    affine.for %j = 0 to 8 { affine.store %x, %cell[%j] : memref<8xi32> }
  }
  return
}

// -----

// SCHEDULE: {do: flatten, loop: a.i}
// SCHEDULE: {do: unroll, loop: a.j, factor: 4}
// CHECK:      error: cannot unroll(a.j, 4): a.i is flattened, and then
// CHECK-NEXT: help: put flatten last
func.func @not_last(%a: memref<8x10xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.for %j = 0 to 10 {
    affine.store %x, %a[%i, %j] : memref<8x10xi32>
  } }
  return
}
