// compute_at makes, in each iteration of a consumer's loop, the elements that it reads.
// RUN: %apply_schedules %s | filecheck %s

// SCHEDULE: {do: compute_at, stage: t, loop: out.i}
func.func @window(%out: memref<64xi32>, %x: i32) {
  %t = memref.alloc() : memref<65xi32>
  affine.for %p = 0 to 65 { affine.store %x, %t[%p] : memref<65xi32> }
  affine.for %i = 0 to 64 {
    %left = affine.load %t[%i] : memref<65xi32>
    %right = affine.load %t[%i + 1] : memref<65xi32>
    %sum = arith.addi %left, %right : i32
    affine.store %sum, %out[%i] : memref<64xi32>
  }
  return
}
// CHECK-LABEL: @window
// CHECK-DAG:   %[[T:.+]] = memref.alloc() : memref<2xi32>
// CHECK-DAG:   %[[C0:.+]] = arith.constant 0 : index
// CHECK-DAG:   %[[C1:.+]] = arith.constant 1 : index
// CHECK-DAG:   %[[C2:.+]] = arith.constant 2 : index
// CHECK:       scf.for %[[I:.+]] =
// CHECK:         %[[END:.+]] = arith.addi %[[I]], %[[C2]] :
// CHECK:         scf.for %{{.+}} = %[[I]] to %[[END]] step
// CHECK:           memref.store %x, %[[T]][
// CHECK:         memref.load %[[T]][%[[C0]]]
// CHECK-NEXT:    memref.load %[[T]][%[[C1]]]

// -----

// SCHEDULE: {do: tile, loops: [out.i], sizes: [8]}
// SCHEDULE: {do: compute_at, stage: t}
func.func @by_tile(%out: memref<64xi32>, %x: i32) {
  %t = memref.alloc() : memref<64xi32>
  affine.for %p = 0 to 64 { affine.store %x, %t[%p] : memref<64xi32> }
  affine.for %i = 0 to 64 {
    %y = affine.load %t[%i] : memref<64xi32>
    affine.store %y, %out[%i] : memref<64xi32>
  }
  return
}
// With no loop named, it is the loop over tiles.
// CHECK-LABEL: @by_tile
// CHECK-NEXT:  memref.alloc() : memref<8xi32>

// -----

// SCHEDULE: {do: compute_at, stage: t}
// CHECK: error: cannot compute_at(t): its buffer must be a local one that exactly one other stage reads
func.func @argument(%t: memref<8xi32>, %out: memref<8xi32>, %x: i32) {
  affine.for %p = 0 to 8 { affine.store %x, %t[%p] : memref<8xi32> }
  affine.for %i = 0 to 8 {
    %y = affine.load %t[%i] : memref<8xi32>
    affine.store %y, %out[%i] : memref<8xi32>
  }
  return
}

// -----

// SCHEDULE: {do: compute_at, stage: t}
// CHECK: error: cannot compute_at(t): the producer must write one buffer and do nothing else
func.func @two_products(%a: memref<8xi32>, %t: memref<8xi32>, %x: i32) {
  affine.for %p = 0 to 8 {
    affine.store %x, %a[%p] : memref<8xi32>
    affine.store %x, %t[%p] : memref<8xi32>
  }
  return
}

// -----

// SCHEDULE: {do: compute_at, stage: t}
// CHECK: error: cannot compute_at(t): the producer must compute each element anew
func.func @strided(%out: memref<8xi32>, %x: i32) {
  %t = memref.alloc() : memref<16xi32>
  affine.for %p = 0 to 8 { affine.store %x, %t[%p * 2] : memref<16xi32> }
  affine.for %i = 0 to 8 {
    %y = affine.load %t[%i * 2] : memref<16xi32>
    affine.store %y, %out[%i] : memref<8xi32>
  }
  return
}

// -----

// SCHEDULE: {do: compute_at, stage: t}
// CHECK: error: cannot compute_at(t): a writes what t reads or writes
func.func @in_place(%a: memref<8xi32>) {
  %t = memref.alloc() : memref<8xi32>
  affine.for %p = 0 to 8 {
    %x = affine.load %a[7 - %p] : memref<8xi32>
    affine.store %x, %t[%p] : memref<8xi32>
  }
  affine.for %i = 0 to 8 {
    %y = affine.load %t[%i] : memref<8xi32>
    affine.store %y, %a[%i] : memref<8xi32>
  }
  return
}

// -----

// SCHEDULE: {do: compute_at, stage: t, loop: out.j}
// CHECK: error: cannot compute_at(t, out.j): not every read of its buffer is inside out.j
func.func @read_outside(%out: memref<8x8xi32>, %x: i32) {
  %t = memref.alloc() : memref<8xi32>
  affine.for %p = 0 to 8 { affine.store %x, %t[%p] : memref<8xi32> }
  affine.for %i = 0 to 8 {
    %y = affine.load %t[%i] : memref<8xi32>
    affine.for %j = 0 to 8 { affine.store %y, %out[%i, %j] : memref<8x8xi32> }
  }
  return
}

// -----

// SCHEDULE: {do: tile, loops: [t.p], sizes: [4]}
// SCHEDULE: {do: compute_at, stage: t, loop: out.i}
func.func @tiled(%out: memref<8x8xi32>, %x: i32) {
  %t = memref.alloc() : memref<64xi32>
  affine.for %p = 0 to 64 { affine.store %x, %t[%p] : memref<64xi32> }
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to 8 {
      %y = affine.load %t[%i * 8 + %j] : memref<64xi32>
      affine.store %y, %out[%i, %j] : memref<8x8xi32>
    }
  }
  return
}
// CHECK-LABEL: @tiled
// CHECK-NEXT:  memref.alloc() : memref<8xi32>
// CHECK:       scf.for %i =
// CHECK:         scf.for %p_outer = {{.*}} step %c4
// CHECK:           scf.for %p_inner = %c0 to %c4
