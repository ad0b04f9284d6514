// on_host keeps one stage off the arrays.
// RUN: %apply_schedules %s | filecheck %s

// SCHEDULE: {do: on_host, stage: sum}
func.func @first_of_two(%b: memref<8xi32>, %x: i32) {
  %sum = affine.for %i = 0 to 8 iter_args(%s = %x) -> i32 {
    %next = arith.addi %s, %x : i32
    affine.yield %next : i32
  }
  affine.for %i = 0 to 8 { affine.store %sum, %b[%i] : memref<8xi32> }
  return
}
// CHECK-LABEL: @first_of_two
// CHECK:       %[[SUM:.+]] = neura.on host {
// CHECK:         %[[LAST:.+]] = scf.for
// CHECK:         neura.on_yield %[[LAST]] :
// CHECK-NOT:   neura.on host
// CHECK:       store %[[SUM]], %b

// -----

// SCHEDULE: {do: on_array, stage: a}
// SCHEDULE: {do: on_host, stage: a}
// CHECK: error: cannot on_host(a): on_array(a) and on_host(a) are for one stage
func.func @both_places(%a: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.store %x, %a[%i] : memref<8xi32> }
  return
}

// -----

// SCHEDULE: {do: compute_at, stage: t}
// SCHEDULE: {do: on_host, stage: t}
// CHECK:      error: cannot on_host(t): it is computed inside out, and goes where that goes
// CHECK-NEXT: help: name out instead
func.func @producer(%out: memref<8xi32>, %x: i32) {
  %t = memref.alloc() : memref<8xi32>
  affine.for %p = 0 to 8 { affine.store %x, %t[%p] : memref<8xi32> }
  affine.for %i = 0 to 8 {
    %y = affine.load %t[%i] : memref<8xi32>
    affine.store %y, %out[%i] : memref<8xi32>
  }
  return
}
