// fuse joins neighbouring loops with equal bounds, in one stage or in two.
// RUN: %apply_schedules %s | filecheck %s

// SCHEDULE: {do: fuse, loops: [a.i, b.i]}
func.func @two_stages(%a: memref<8xi32>, %b: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.store %x, %a[%i] : memref<8xi32> }
  affine.for %i = 0 to 8 {
    %y = affine.load %a[%i] : memref<8xi32>
    affine.store %y, %b[%i] : memref<8xi32>
  }
  return
}
// CHECK-LABEL: @two_stages
// CHECK:       scf.for %[[I:.+]] =
// CHECK-NEXT:    memref.store %x, %a[%[[I]]]
// CHECK-NEXT:    %[[Y:.+]] = memref.load %a[%[[I]]]
// CHECK-NEXT:    memref.store %[[Y]], %b[%[[I]]]
// CHECK-NEXT:  }
// CHECK-NEXT:  return

// -----

// SCHEDULE: {do: fuse, loops: [b.j, b.k]}
func.func @one_stage(%a: memref<8x8xi32>, %b: memref<8x8xi32>, %x: i32) {
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to 8 { affine.store %x, %a[%i, %j] : memref<8x8xi32> }
    affine.for %k = 0 to 8 { affine.store %x, %b[%i, %k] : memref<8x8xi32> }
  }
  return
}
// CHECK-LABEL: @one_stage
// CHECK:       scf.for %[[I:.+]] =
// CHECK-NEXT:    scf.for %[[J:.+]] =
// CHECK-NEXT:      memref.store %x, %a[%[[I]], %[[J]]]
// CHECK-NEXT:      memref.store %x, %b[%[[I]], %[[J]]]

// -----

// SCHEDULE: {do: fuse, loops: [a.i, b.i]}
// CHECK: error: cannot fuse(a.i, b.i): it would reverse the dependence on %a {{.*}} at distance (-1)
func.func @reads_ahead(%a: memref<9xi32>, %b: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.store %x, %a[%i] : memref<9xi32> }
  affine.for %i = 0 to 8 {
    %y = affine.load %a[%i + 1] : memref<9xi32>
    affine.store %y, %b[%i] : memref<8xi32>
  }
  return
}

// -----

// SCHEDULE: {do: fuse, loops: [a.i, b.i]}
// CHECK: error: cannot fuse(a.i, b.i): their bounds differ
func.func @unequal(%a: memref<8xi32>, %b: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.store %x, %a[%i] : memref<8xi32> }
  affine.for %i = 0 to 7 { affine.store %x, %b[%i] : memref<8xi32> }
  return
}

// -----

// SCHEDULE: {do: fuse, loops: [b.i, a.i]}
// CHECK:      error: cannot fuse(b.i, a.i): b does not come before a
// CHECK-NEXT: help: swap the names
func.func @backwards(%a: memref<8xi32>, %b: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.store %x, %a[%i] : memref<8xi32> }
  affine.for %i = 0 to 8 { affine.store %x, %b[%i] : memref<8xi32> }
  return
}

// -----

// SCHEDULE: {do: fuse, loops: [a.i, b.i]}
// CHECK: error: cannot fuse(a.i, b.i): it would reverse a dependence between a and the code on line
func.func @read_between(%a: memref<8xi32>, %b: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.store %x, %a[%i] : memref<8xi32> }
  %last = affine.load %a[7] : memref<8xi32>
  affine.for %i = 0 to 8 { affine.store %last, %b[%i] : memref<8xi32> }
  return
}

// -----

// SCHEDULE: {do: fuse, loops: [sum.i, b.i]}
// CHECK: error: cannot fuse(sum.i, b.i): b needs a result of sum
func.func @needs_result(%b: memref<8xi32>, %x: i32) {
  %sum = affine.for %i = 0 to 8 iter_args(%s = %x) -> i32 {
    %next = arith.addi %s, %x : i32
    affine.yield %next : i32
  }
  affine.for %i = 0 to 8 { affine.store %sum, %b[%i] : memref<8xi32> }
  return
}

// -----

// SCHEDULE: {do: fuse, loops: [a.j, a.k]}
// CHECK: error: cannot fuse(a.j, a.k): there is other code between the loops
func.func @store_between(%a: memref<8x8xi32>, %x: i32) {
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to 8 { affine.store %x, %a[%i, %j] : memref<8x8xi32> }
    affine.store %x, %a[%i, 0] : memref<8x8xi32>
    affine.for %k = 0 to 8 { affine.store %x, %a[%i, %k] : memref<8x8xi32> }
  }
  return
}

// -----

// SCHEDULE: {do: fuse, loops: [a.i, a.j]}
// CHECK: error: cannot fuse(a.i, a.j): a.j does not follow a.i in one block
func.func @nested(%a: memref<8x8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.for %j = 0 to 8 {
    affine.store %x, %a[%i, %j] : memref<8x8xi32>
  } }
  return
}

// -----

// SCHEDULE: {do: fuse, loops: [a.i, a.i]}
// CHECK: error: cannot fuse(a.i, a.i): it needs two different loops
func.func @itself(%a: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.store %x, %a[%i] : memref<8xi32> }
  return
}
