// interchange puts nested loops in a given order, unless a dependence or a bound forbids it.
// RUN: %apply_schedules %s | filecheck %s

// SCHEDULE: {do: interchange, loops: [a.j, a.i]}
func.func @swapped(%a: memref<8x6xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.for %j = 0 to 6 {
    affine.store %x, %a[%i, %j] : memref<8x6xi32>
  } }
  return
}
// CHECK-LABEL: @swapped
// CHECK-DAG:   %[[C6:.+]] = arith.constant 6 : index
// CHECK-DAG:   %[[C8:.+]] = arith.constant 8 : index
// CHECK:       scf.for %[[J:.+]] = %{{.+}} to %[[C6]] step
// CHECK-NEXT:    scf.for %[[I:.+]] = %{{.+}} to %[[C8]] step
// CHECK-NEXT:      memref.store %x, %a[%[[I]], %[[J]]]

// -----

// SCHEDULE: {do: interchange, loops: [a.j, a.i]}
// CHECK: error: cannot interchange(a.j, a.i): it would reverse the dependence on %a from the store on line {{[0-9]+}} to the load on line {{[0-9]+}}, at distance (1, -1)
func.func @diagonal(%a: memref<8x8xi32>) {
  affine.for %i = 1 to 8 { affine.for %j = 0 to 7 {
    %x = affine.load %a[%i - 1, %j + 1] : memref<8x8xi32>
    affine.store %x, %a[%i, %j] : memref<8x8xi32>
  } }
  return
}

// -----

// SCHEDULE: {do: interchange, loops: [a.j, a.i]}
// CHECK-LABEL: @triangle
// CHECK:       scf.for %j = %{{.+}} to %c7 step
// CHECK:         %[[NEXT:.+]] = arith.addi %j,
// CHECK:         scf.for %i = %[[NEXT]] to %c8 step
func.func @triangle(%a: memref<8x8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.for %j = 0 to affine_map<(d) -> (d)>(%i) {
    affine.store %x, %a[%i, %j] : memref<8x8xi32>
  } }
  return
}

// -----

// SCHEDULE: {do: interchange, loops: [a.j, a.i]}
// CHECK:      error: cannot interchange(a.j, a.i): the loops are not nested with nothing between them
// CHECK-NEXT: help: distribute first
func.func @imperfect(%a: memref<8x8xi32>, %b: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 {
    affine.store %x, %b[%i] : memref<8xi32>
    affine.for %j = 0 to 8 { affine.store %x, %a[%i, %j] : memref<8x8xi32> }
  }
  return
}

// -----

// SCHEDULE: {do: interchange, loops: [sum.j, sum.i]}
// CHECK: error: cannot interchange(sum.j, sum.i): a loop carries a value from one iteration to the next
func.func @carried(%x: f32) -> f32 {
  %sum = affine.for %i = 0 to 8 iter_args(%s = %x) -> f32 {
    %row = affine.for %j = 0 to 8 iter_args(%t = %s) -> f32 {
      %next = arith.addf %t, %x : f32
      affine.yield %next : f32
    }
    affine.yield %row : f32
  }
  return %sum : f32
}

// -----

// SCHEDULE: {do: interchange, loops: [b.i, a.i]}
// CHECK: error: cannot interchange(b.i, a.i): its loops are in different stages
func.func @two_stages(%a: memref<8xi32>, %b: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.store %x, %a[%i] : memref<8xi32> }
  affine.for %i = 0 to 8 { affine.store %x, %b[%i] : memref<8xi32> }
  return
}
