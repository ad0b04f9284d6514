// apply-schedule runs a schedule and records it, and on a system adds the transfers.
// Each directive has a file of its own in ../directives.
// RUN: %apply_schedules %s | filecheck %s

// SCHEDULE: {do: unroll, loop: a.i, factor: 2}
// SCHEDULE: {do: hoist, stage: a, when: false}
// CHECK:      neura.schedule = "{{.*}}{do: unroll, loop: a.i, factor: 2}\0A"}
func.func @recorded(%a: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.store %x, %a[%i] : memref<8xi32> }
  return
}

// -----

// ARCHITECTURE: scratchpad_4x4
// OPTIONS: schedule=none
func.func @transfers(%a: memref<?xi32>, %b: memref<16xi32>, %first: i32) -> i32 {
  %total = affine.for %i = 0 to 16 iter_args(%sum = %first) -> i32 {
    %v = affine.load %a[%i + 4] : memref<?xi32>
    %next = arith.addi %sum, %v : i32
    affine.store %next, %b[%i] : memref<16xi32>
    affine.yield %next : i32
  }
  return %total : i32
}
// Stores fill %b, so it does not come in.
// CHECK-LABEL: @transfers
// CHECK:       %[[A:.+]] = neura.local array 0 : memref<16xi32>
// CHECK-NEXT:  %[[B:.+]] = neura.local array 0 : memref<16xi32>
// CHECK-DAG:   %[[C4:.+]] = arith.constant 4 : index
// CHECK-DAG:   %[[C16:.+]] = arith.constant 16 : index
// CHECK:       neura.transfer_in [%[[C4]]] [%[[C16]]] %a, %[[A]] :
// CHECK-NOT:   neura.transfer_in
// CHECK:       %[[TOTAL:.+]] = neura.on array 0 {
// CHECK:       neura.transfer_out [%{{.+}}] [%[[C16]]] %b, %[[B]] :
// CHECK-NEXT:  return %[[TOTAL]] :

// -----

// OPTIONS: schedule=auto
// CHECK: neura.schedule = "{{.*}}{do: {{.*}}a.i
func.func @searched(%a: memref<1024xi32>, %x: i32) {
  affine.for %i = 0 to 1024 { affine.store %x, %a[%i] : memref<1024xi32> }
  return
}

// -----

// CHECK:      error: a schedule is for one function
// CHECK-NEXT: help: run inline first
func.func @first() { return }
func.func @second() { return }

// -----

// OPTIONS: params=width=2
// CHECK: error: the schedule has no parameter 'width'
func.func @no_parameter() { return }

// -----

// SCHEDULE: {do: unrol, loop: a.i}
// CHECK:      schedule.yaml:[[# @LINE - 1]]:1: error: there is no directive 'unrol'
// CHECK-NEXT: help: did you mean 'unroll'?
func.func @no_directive() { return }
