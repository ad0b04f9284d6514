// overlap cuts a stage and the next into tiles, and runs them in one loop on two arrays.
// RUN: %apply_schedules %s | filecheck %s

// ARCHITECTURE: quad_4x4
// SCHEDULE: {do: on_array, stage: a, arrays: [0]}
// SCHEDULE: {do: on_array, stage: b, arrays: [1]}
// SCHEDULE: {do: overlap, stage: a, tiles: 4}
func.func @pipelined(%a: memref<64xi32>, %b: memref<64xi32>, %x: i32) {
  affine.for %i = 0 to 64 { affine.store %x, %a[%i] : memref<64xi32> }
  affine.for %i = 0 to 64 {
    %y = affine.load %a[%i] : memref<64xi32>
    affine.store %y, %b[%i] : memref<64xi32>
  }
  return
}
// A step fetches the tile that array 0 made in the step before, and then starts both arrays.
// CHECK-LABEL: @pipelined
// CHECK:       scf.for
// CHECK:         neura.transfer_in {{.*}} %a, %[[TILE:.+]] : memref<64xi32>, memref<16xi32>
// CHECK:         neura.on array 0 {
// CHECK:           memref.store %x, %a[
// CHECK:         neura.on array 1 {
// CHECK:           memref.load %[[TILE]][

// -----

// ARCHITECTURE: quad_4x4
// SCHEDULE: {do: on_array, stage: a, arrays: [0]}
// SCHEDULE: {do: on_array, stage: b, arrays: [1]}
// SCHEDULE: {do: overlap, stage: a, tiles: 4}
// CHECK: error: cannot overlap(a, 4): the next stage does not follow it through their buffers in the same order
func.func @reads_backwards(%a: memref<64xi32>, %b: memref<64xi32>, %x: i32) {
  affine.for %i = 0 to 64 { affine.store %x, %a[%i] : memref<64xi32> }
  affine.for %i = 0 to 64 {
    %y = affine.load %a[63 - %i] : memref<64xi32>
    affine.store %y, %b[%i] : memref<64xi32>
  }
  return
}

// -----

// ARCHITECTURE: quad_4x4
// SCHEDULE: {do: on_array, stage: a, arrays: [0]}
// SCHEDULE: {do: on_array, stage: b, arrays: [1]}
// SCHEDULE: {do: overlap, stage: a, tiles: 4}
// CHECK: error: cannot overlap(a, 4): each stage must be one loop of fixed length
func.func @open_length(%a: memref<?xi32>, %b: memref<?xi32>, %x: i32, %n: index) {
  affine.for %i = 0 to %n { affine.store %x, %a[%i] : memref<?xi32> }
  affine.for %i = 0 to %n { affine.store %x, %b[%i] : memref<?xi32> }
  return
}

// -----

// SCHEDULE: {do: overlap, stage: a, tiles: 4}
// CHECK: error: cannot overlap(a, 4): a and b must each have one array of their own
func.func @one_array(%a: memref<64xi32>, %b: memref<64xi32>, %x: i32) {
  affine.for %i = 0 to 64 { affine.store %x, %a[%i] : memref<64xi32> }
  affine.for %i = 0 to 64 { affine.store %x, %b[%i] : memref<64xi32> }
  return
}

// -----

// SCHEDULE: {do: overlap, stage: a, tiles: 4}
// CHECK: error: cannot overlap(a, 4): it needs a next stage
func.func @last_stage(%a: memref<64xi32>, %x: i32) {
  affine.for %i = 0 to 64 { affine.store %x, %a[%i] : memref<64xi32> }
  return
}
