// interleave makes one while loop of any nest.
// RUN: %apply_schedules %s | filecheck %s

// Two rows at a time, and each step takes three of a row's elements.
// SCHEDULE: {do: interleave, loop: sums.i, sizes: [2, 3]}
func.func @rows(%ends: memref<8xindex>, %a: memref<?xi32>, %sums: memref<8xi32>, %x: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  affine.for %i = 0 to 8 {
    %end = affine.load %ends[%i] : memref<8xindex>
    %sum = scf.for %j = %c0 to %end step %c1 iter_args(%s = %x) -> i32 {
      %v = memref.load %a[%j] : memref<?xi32>
      %t = arith.addi %s, %v : i32
      scf.yield %t : i32
    }
    affine.store %sum, %sums[%i] : memref<8xi32>
  }
  return
}
// CHECK-LABEL:   @rows
// CHECK-NOT:     scf.for
// CHECK:         scf.while
// CHECK-COUNT-3:   memref.load %a
// CHECK-NOT:       memref.load %a
// CHECK:           memref.store
// CHECK-COUNT-3:   memref.load %a
// CHECK:           memref.store
// CHECK-NOT:       scf.for
// CHECK:         attributes {idles}

// -----

// A while loop has a name too. Rows that share an element cannot run side by side.
// SCHEDULE: {do: unroll, loop: a.while_k, factor: 2}
// SCHEDULE: {do: interleave, loop: a.i, sizes: [2]}
// CHECK: error: cannot interleave(a.i, 2): it would reverse the dependence on %a
func.func @chase(%a: memref<8xindex>) {
  %c0 = arith.constant 0 : index
  affine.for %i = 0 to 8 {
    %root = scf.while (%k = %i) : (index) -> index {
      %more = arith.cmpi ne, %k, %c0 : index
      scf.condition(%more) %k : index
    } do {
    ^bb0(%at: index):
      %next = memref.load %a[%at] : memref<8xindex>
      scf.yield %next : index
    }
    affine.store %root, %a[%i] : memref<8xindex>
  }
  return
}

// -----

// SCHEDULE: {do: tile, loops: [n.while_k], sizes: [2]}
// CHECK: error: cannot tile(n.while_k, 2): n.while_k is a while loop
func.func @not_counted(%start: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %n = scf.while (%k = %start) : (i32) -> i32 {
    %more = arith.cmpi ugt, %k, %c1 : i32
    scf.condition(%more) %k : i32
  } do {
  ^bb0(%at: i32):
    %half = arith.shrui %at, %c1 : i32
    scf.yield %half : i32
  }
  return %n : i32
}
