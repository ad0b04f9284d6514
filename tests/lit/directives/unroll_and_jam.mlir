// unroll_and_jam unrolls an outer loop, and the copies share the loop inside.
// RUN: %apply_schedules %s | filecheck %s

// SCHEDULE: {do: unroll_and_jam, loop: a.i, factor: 2}
func.func @jammed(%a: memref<8x6xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.for %j = 0 to 6 {
    affine.store %x, %a[%i, %j] : memref<8x6xi32>
  } }
  return
}
// CHECK-LABEL: @jammed
// CHECK-DAG:   %[[C1:.+]] = arith.constant 1 : index
// CHECK-DAG:   %[[C2:.+]] = arith.constant 2 : index
// CHECK:       scf.for %[[I:.+]] = {{.*}} step %[[C2]] {
// CHECK:         %[[NEXT:.+]] = arith.addi %[[I]], %[[C1]] :
// CHECK:         scf.for %[[J:.+]] =
// CHECK-NEXT:      memref.store %x, %a[%[[I]], %[[J]]]
// CHECK-NEXT:      memref.store %x, %a[%[[NEXT]], %[[J]]]
// CHECK-NOT:   scf.for

// -----

// SCHEDULE: {do: unroll_and_jam, loop: a.i, factor: 2}
// CHECK: error: cannot unroll_and_jam(a.i, 2): it would reverse the dependence on %a {{.*}} at distance (1, -1)
func.func @diagonal(%a: memref<8x8xi32>) {
  affine.for %i = 1 to 8 { affine.for %j = 0 to 7 {
    %x = affine.load %a[%i - 1, %j + 1] : memref<8x8xi32>
    affine.store %x, %a[%i, %j] : memref<8x8xi32>
  } }
  return
}

// -----

// SCHEDULE: {do: unroll_and_jam, loop: a.i, factor: 2}
// CHECK: error: cannot unroll_and_jam(a.i, 2): the bounds of the loops inside change with it
func.func @triangle(%a: memref<8x8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.for %j = 0 to affine_map<(d) -> (d)>(%i) {
    affine.store %x, %a[%i, %j] : memref<8x8xi32>
  } }
  return
}

// -----

// SCHEDULE: {do: unroll_and_jam, loop: sum.i, factor: 2}
// CHECK: error: cannot unroll_and_jam(sum.i, 2): it carries a value from one iteration to the next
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

// SCHEDULE: {do: unroll_and_jam, loop: total.i, factor: 2}
func.func @carried_past_the_inner_loop(%x: f32) -> f32 {
  %total = affine.for %i = 0 to 8 iter_args(%t = %x) -> f32 {
    %row = affine.for %j = 0 to 8 iter_args(%s = %x) -> f32 {
      %next = arith.addf %s, %x : f32
      affine.yield %next : f32
    }
    %more = arith.addf %t, %row : f32
    affine.yield %more : f32
  }
  return %total : f32
}
// CHECK-LABEL: @carried_past_the_inner_loop
// CHECK:       iter_args(%[[T:.+]] = %x)
// CHECK-NEXT:    %[[FIRST:.+]], %[[SECOND:.+]] = scf.for
// CHECK:         %[[HALF:.+]] = arith.addf %[[T]], %[[FIRST]] :
// CHECK-NEXT:    arith.addf %[[HALF]], %[[SECOND]] :
