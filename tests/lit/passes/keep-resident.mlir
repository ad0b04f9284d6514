// keep-resident marks the buffers that stay on the chip, and insert-transfers then leaves them there.
// RUN: echo 'scratchpad: {bytes: 4096}' > %t.yaml
// RUN: neura-opt %s --split-input-file --architecture-spec=%t.yaml --convert-affine-to-taskflow --place-tasks --keep-resident -o %t.mlir
// RUN: filecheck %s --input-file %t.mlir
// RUN: neura-opt %t.mlir --split-input-file --architecture-spec=%t.yaml --insert-transfers | filecheck %s --check-prefix=MOVED

// An intermediate never reaches the host's memory.
// CHECK-LABEL: @chain
// CHECK:       taskflow.task @Task_0 {{.*}}resident = array<i64: 1>
// CHECK:       taskflow.task @Task_1 {{.*}}resident = array<i64: 0>
// MOVED-LABEL: @chain
// MOVED:       neura.local array 0 : memref<256xi32>
// MOVED:       taskflow.task @Task_0
// MOVED-NOT:   neura.transfer_out
// MOVED:       taskflow.task @Task_1
// MOVED-NOT:   neura.transfer_in
// MOVED:       memref.dealloc
func.func @chain(%a: memref<256xi32>, %b: memref<256xi32>) {
  %t = memref.alloc() : memref<256xi32>
  affine.for %i = 0 to 256 {
    %v = affine.load %a[%i] : memref<256xi32>
    %w = arith.muli %v, %v : i32
    affine.store %w, %t[%i] : memref<256xi32>
  }
  affine.for %i = 0 to 256 {
    %v = affine.load %t[255 - %i] : memref<256xi32>
    %w = arith.muli %v, %v : i32
    affine.store %w, %b[%i] : memref<256xi32>
  }
  return
}

// -----

// It is larger than the scratchpad.
// CHECK-LABEL: @too_large
// CHECK-NOT:   resident =
func.func @too_large(%a: memref<2048xi32>, %b: memref<2048xi32>) {
  %t = memref.alloc() : memref<2048xi32>
  affine.for %i = 0 to 2048 {
    %v = affine.load %a[%i] : memref<2048xi32>
    %w = arith.muli %v, %v : i32
    affine.store %w, %t[%i] : memref<2048xi32>
  }
  affine.for %i = 0 to 2048 {
    %v = affine.load %t[2047 - %i] : memref<2048xi32>
    %w = arith.muli %v, %v : i32
    affine.store %w, %b[%i] : memref<2048xi32>
  }
  return
}
