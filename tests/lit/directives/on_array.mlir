// on_array puts a stage on the array that it names, or splits it among several.
// RUN: %apply_schedules %s | filecheck %s

// ARCHITECTURE: quad_4x4
// SCHEDULE: {do: on_array, stage: b, arrays: [3]}
func.func @far_array(%a: memref<8xi32>, %b: memref<8xi32>) {
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<8xi32>
    affine.store %x, %b[%i] : memref<8xi32>
  }
  return
}
// CHECK-LABEL: @far_array
// CHECK:       neura.transfer_in {{.*}} %a, %[[A:.+]] : memref
// CHECK:       neura.on array 3 {
// CHECK:         %[[X:.+]] = memref.load %[[A]][
// CHECK-NEXT:    memref.store %[[X]], %[[B:\w+]][
// CHECK:       neura.transfer_out {{.*}} %b, %[[B]] :

// -----

// ARCHITECTURE: quad_4x4
// SCHEDULE: {do: on_array, stage: a, arrays: [1, 2]}
func.func @split(%a: memref<64xi32>, %x: i32) {
  affine.for %i = 0 to 64 { affine.store %x, %a[%i] : memref<64xi32> }
  return
}
// CHECK-LABEL: @split
// CHECK-DAG:   neura.local array 1 : memref<32xi32>
// CHECK-DAG:   neura.local array 2 : memref<32xi32>
// CHECK-DAG:   neura.on array 1 {
// CHECK-DAG:   neura.on array 2 {

// -----

// ARCHITECTURE: quad_4x4
// SCHEDULE: {do: on_array, stage: a, arrays: [1, 2]}
// CHECK: error: cannot on_array(a, 1, 2): it has no loop whose iterations write apart
func.func @serial(%a: memref<64xi32>) {
  affine.for %i = 1 to 64 {
    %x = affine.load %a[%i - 1] : memref<64xi32>
    affine.store %x, %a[%i] : memref<64xi32>
  }
  return
}

// -----

// ARCHITECTURE: quad_4x4
// SCHEDULE: {do: on_array, stage: a, arrays: [4]}
// CHECK:      error: cannot on_array(a, 4): there is no array 4
// CHECK-NEXT: help: choose from 0 to 3
func.func @no_such_array(%a: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.store %x, %a[%i] : memref<8xi32> }
  return
}

// -----

// ARCHITECTURE: quad_4x4
// SCHEDULE: {do: on_array, stage: a, arrays: [1, 1]}
// CHECK: error: cannot on_array(a, 1, 1): it names an array twice
func.func @twice(%a: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.store %x, %a[%i] : memref<8xi32> }
  return
}

// -----

// SCHEDULE: {do: on_array, stage: a}
// CHECK: error: cannot on_array(a): array 0 cannot run '{{[a-z]+}}.tanh' on line {{[0-9]+}}: no tile has the 'tanh' unit
func.func @no_unit(%a: memref<8xf32>) {
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<8xf32>
    %y = math.tanh %x : f32
    affine.store %y, %a[%i] : memref<8xf32>
  }
  return
}

// -----

// ARCHITECTURE: scratchpad_4x4
// SCHEDULE: {do: on_array, stage: a}
// CHECK: error: cannot on_array(a): its data needs {{[0-9,]+}} bytes, and the array has {{[0-9,]+}}
func.func @large_table(%a: memref<8xindex>, %table: memref<8192xindex>) {
  affine.for %i = 0 to 8 {
    %key = affine.load %a[%i] : memref<8xindex>
    %x = memref.load %table[%key] : memref<8192xindex>
    affine.store %x, %a[%i] : memref<8xindex>
  }
  return
}
