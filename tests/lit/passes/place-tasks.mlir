// place-tasks writes each task's arrays and each loop's tiling, and changes no code.
// RUN: echo 'multi_cgra_defaults: {rows: 1, columns: 2}' > %t.yaml
// RUN: echo 'scratchpad: {bytes: 4096}' >> %t.yaml
// RUN: neura-opt %s --split-input-file --verify-diagnostics --architecture-spec=%t.yaml --convert-affine-to-taskflow --place-tasks | filecheck %s

// CHECK-LABEL: @sizes
// Too short to pay for a launch and its transfers.
// CHECK:       taskflow.task @Task_0
// CHECK:       {{tiling<host>|on_host}}
// Larger than a scratchpad, and its iterations are independent.
// CHECK:       taskflow.task @Task_1 {{.*}}arrays = array<i64: 0, 1>
// CHECK-NOT:   neura.
// CHECK:       affine.for
// CHECK:       tiling = #taskflow.tiling<tiles [{{[0-9]+}}] double{{.*}} spread>
func.func @sizes(%a: memref<2xi32>, %b: memref<65536xi32>, %x: i32) {
  affine.for %i = 0 to 2 { affine.store %x, %a[%i] : memref<2xi32> }
  affine.for %i = 0 to 65536 {
    %v = affine.load %b[%i] : memref<65536xi32>
    %w = arith.muli %v, %v : i32
    affine.store %w, %b[%i] : memref<65536xi32>
  }
  return
}

// -----

// CHECK-LABEL: @given
// CHECK:       taskflow.task @Given {{.*}}arrays = array<i64: 1>
// CHECK:       tiling = #taskflow.tiling<whole>
func.func @given(%a: memref<64xi32>, %x: i32) {
  %0 = taskflow.task @Given write_memrefs(%a : memref<64xi32>) value_inputs(%x : i32) {arrays = array<i64: 1>, as_written} : (memref<64xi32>, i32) -> (memref<64xi32>) {
  ^bb0(%m: memref<64xi32>, %v: i32):
    affine.for %i = 0 to 64 { affine.store %v, %m[%i] : memref<64xi32> }
    taskflow.yield writes(%m : memref<64xi32>)
  }
  return
}

// -----

func.func @absent() {
  // expected-error @below {{Far cannot run: there is no array 2}}
  taskflow.task @Far {arrays = array<i64: 2>} : () -> () { taskflow.yield }
  return
}

// -----

func.func @malformed() {
  // expected-error @below {{'arrays' must be the arrays' numbers, such as array<i64: 0, 1>}}
  taskflow.task @Listed {arrays = [1]} : () -> () { taskflow.yield }
  return
}

// -----

func.func @twice() {
  // expected-error @below {{'arrays' must be different numbers from 0}}
  taskflow.task @Twice {arrays = array<i64: 1, 1>} : () -> () { taskflow.yield }
  return
}
