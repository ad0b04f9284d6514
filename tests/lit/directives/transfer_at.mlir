// transfer_at moves the data of each iteration of a loop at once.
// RUN: %apply_schedules %s | filecheck %s

// ARCHITECTURE: scratchpad_4x4
// SCHEDULE: {do: transfer_at, loop: a.i}
func.func @by_row(%a: memref<8x10xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.for %j = 0 to 10 {
    affine.store %x, %a[%i, %j] : memref<8x10xi32>
  } }
  return
}
// CHECK-LABEL: @by_row
// CHECK-DAG:   neura.local array 0 : memref<1x10xi32>
// CHECK-DAG:   %[[C0:.+]] = arith.constant 0 : index
// CHECK-DAG:   %[[C1:.+]] = arith.constant 1 : index
// CHECK-DAG:   %[[C10:.+]] = arith.constant 10 : index
// CHECK:       scf.for %[[I:.+]] =
// CHECK:         neura.transfer_out [%[[I]], %[[C0]]] [%[[C1]], %[[C10]]] %a,

// -----

// ARCHITECTURE: scratchpad_4x4
// SCHEDULE: {do: transfer_at, loop: a.i}
// CHECK: error: cannot transfer_at(a.i): an iteration of a.i needs 32,768 bytes, and the array has 16,384
func.func @long_rows(%a: memref<8x8192xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.for %j = 0 to 8192 {
    affine.store %x, %a[%i, %j] : memref<8x8192xi32>
  } }
  return
}

// -----

// ARCHITECTURE: scratchpad_4x4
// SCHEDULE: {do: transfer_at, loop: a.i}
// SCHEDULE: {do: tile, loops: [a.i], sizes: [4]}
// CHECK: error: cannot transfer_at(a.i): the stage ends up with no loop a.i
func.func @loop_is_gone(%a: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.store %x, %a[%i] : memref<8xi32> }
  return
}

// -----

// ARCHITECTURE: scratchpad_4x4
// SCHEDULE: {do: on_host, stage: a}
// SCHEDULE: {do: transfer_at, loop: a.i}
// CHECK: error: cannot transfer_at(a.i): transfer_at and on_host are for one stage
func.func @host_stage(%a: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.store %x, %a[%i] : memref<8xi32> }
  return
}
