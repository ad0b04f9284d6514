// insert-transfers carries out a task's arrays and its loops' tilings, and removes them.
// RUN: echo 'multi_cgra_defaults: {rows: 1, columns: 2}' > %t.yaml
// RUN: echo 'scratchpad: {bytes: 512}' >> %t.yaml
// RUN: neura-opt %s --split-input-file --verify-diagnostics --architecture-spec=%t.yaml --insert-transfers | filecheck %s

// CHECK-LABEL: @tiles
// CHECK-NOT:   arrays =
// CHECK:       %[[TILE:.+]] = neura.local array 1 : memref<24xi32>
// CHECK-NOT:   neura.local
// CHECK:       scf.for
// CHECK:       neura.transfer_out {{.*}}, %[[TILE]] :
// CHECK:       neura.transfer_in {{.*}}, %[[TILE]] :
// CHECK:       neura.on array 1
// CHECK:       memref.load %[[TILE]]
// CHECK-NOT:   tiling =
func.func @tiles(%a: memref<256xi32>) {
  %0 = taskflow.task @T read_memrefs(%a : memref<256xi32>) write_memrefs(%a : memref<256xi32>) {arrays = array<i64: 1>} : (memref<256xi32>, memref<256xi32>) -> (memref<256xi32>) {
  ^bb0(%in: memref<256xi32>, %out: memref<256xi32>):
    affine.for %i = 1 to 256 {
      %v = affine.load %in[%i] : memref<256xi32>
      %w = arith.muli %v, %v : i32
      affine.store %w, %out[%i] : memref<256xi32>
    } {tiling = #taskflow.tiling<tiles [24] single>}
    taskflow.yield writes(%out : memref<256xi32>)
  }
  return
}

// -----

// Without a tiling it plans one.
// CHECK-LABEL: @planned
// CHECK:       neura.on array 0
// CHECK:       neura.on array 1
func.func @planned(%a: memref<256xi32>) {
  %0 = taskflow.task @T read_memrefs(%a : memref<256xi32>) write_memrefs(%a : memref<256xi32>) {arrays = array<i64: 0, 1>} : (memref<256xi32>, memref<256xi32>) -> (memref<256xi32>) {
  ^bb0(%in: memref<256xi32>, %out: memref<256xi32>):
    affine.for %i = 1 to 256 {
      %v = affine.load %in[%i] : memref<256xi32>
      %w = arith.muli %v, %v : i32
      affine.store %w, %out[%i] : memref<256xi32>
    }
    taskflow.yield writes(%out : memref<256xi32>)
  }
  return
}

// -----

// CHECK-LABEL: @host
// CHECK-NOT:   neura.local
// CHECK:       neura.on host
func.func @host(%a: memref<256xi32>) {
  %0 = taskflow.task @T read_memrefs(%a : memref<256xi32>) write_memrefs(%a : memref<256xi32>) {on_host} : (memref<256xi32>, memref<256xi32>) -> (memref<256xi32>) {
  ^bb0(%in: memref<256xi32>, %out: memref<256xi32>):
    affine.for %i = 1 to 256 {
      %v = affine.load %in[%i] : memref<256xi32>
      %w = arith.muli %v, %v : i32
      affine.store %w, %out[%i] : memref<256xi32>
    }
    taskflow.yield writes(%out : memref<256xi32>)
  }
  return
}

// -----

func.func @too_large(%a: memref<256xi32>) {
  %0 = taskflow.task @T read_memrefs(%a : memref<256xi32>) write_memrefs(%a : memref<256xi32>) {arrays = array<i64: 1>} : (memref<256xi32>, memref<256xi32>) -> (memref<256xi32>) {
  ^bb0(%in: memref<256xi32>, %out: memref<256xi32>):
    // expected-error @below {{cannot carry out the tiling 'whole': it needs 1,024 bytes, and the array has 512}}
    affine.for %i = 1 to 256 {
      %v = affine.load %in[%i] : memref<256xi32>
      %w = arith.muli %v, %v : i32
      affine.store %w, %out[%i] : memref<256xi32>
    } {tiling = #taskflow.tiling<whole>}
    taskflow.yield writes(%out : memref<256xi32>)
  }
  return
}

// -----

func.func @recurrence_on_two_arrays(%a: memref<256xi32>) {
  // expected-error @below {{it has no loop whose iterations write apart}}
  %0 = taskflow.task @T read_memrefs(%a : memref<256xi32>) write_memrefs(%a : memref<256xi32>) {arrays = array<i64: 0, 1>} : (memref<256xi32>, memref<256xi32>) -> (memref<256xi32>) {
  ^bb0(%in: memref<256xi32>, %out: memref<256xi32>):
    affine.for %i = 1 to 256 {
      %v = affine.load %in[%i - 1] : memref<256xi32>
      %w = arith.muli %v, %v : i32
      affine.store %w, %out[%i] : memref<256xi32>
    }
    taskflow.yield writes(%out : memref<256xi32>)
  }
  return
}

// -----

func.func @recurrence_spread(%a: memref<256xi32>) {
  %0 = taskflow.task @T read_memrefs(%a : memref<256xi32>) write_memrefs(%a : memref<256xi32>) {arrays = array<i64: 0, 1>} : (memref<256xi32>, memref<256xi32>) -> (memref<256xi32>) {
  ^bb0(%in: memref<256xi32>, %out: memref<256xi32>):
    // expected-error @below {{cannot carry out the tiling 'tiles [8] single spread': it would break a dependence}}
    affine.for %i = 1 to 256 {
      %v = affine.load %in[%i - 1] : memref<256xi32>
      %w = arith.muli %v, %v : i32
      affine.store %w, %out[%i] : memref<256xi32>
    } {tiling = #taskflow.tiling<tiles [8] single spread>}
    taskflow.yield writes(%out : memref<256xi32>)
  }
  return
}

// -----

func.func @no_size() {
  // expected-error @below {{'tiles' takes 1 or 2 positive sizes}}
  affine.for %i = 0 to 8 {} {tiling = #taskflow.tiling<tiles [0] single>}
  return
}

// -----

func.func @no_inner_loop(%a: memref<64xi32>, %x: i32) {
  %0 = taskflow.task @T write_memrefs(%a : memref<64xi32>) value_inputs(%x : i32) {arrays = array<i64: 1>} : (memref<64xi32>, i32) -> (memref<64xi32>) {
  ^bb0(%m: memref<64xi32>, %v: i32):
    // expected-error @below {{cannot carry out the tiling 'inside': there is no loop inside this one}}
    affine.for %i = 0 to 64 { affine.store %v, %m[%i] : memref<64xi32> } {tiling = #taskflow.tiling<inside>}
    taskflow.yield writes(%m : memref<64xi32>)
  }
  return
}

// -----

func.func @against_transfer_at(%a: memref<64xi32>, %x: i32) {
  %0 = taskflow.task @T write_memrefs(%a : memref<64xi32>) value_inputs(%x : i32) {stage = "a", arrays = array<i64: 1>, transfer_at = ["a.i"]} : (memref<64xi32>, i32) -> (memref<64xi32>) {
  ^bb0(%m: memref<64xi32>, %v: i32):
    // expected-error @below {{the task's 'transfer_at' asks for 'iterations' here}}
    affine.for %i = 0 to 64 { affine.store %v, %m[%i] : memref<64xi32> } {tiling = #taskflow.tiling<whole>}
    taskflow.yield writes(%m : memref<64xi32>)
  }
  return
}

// -----

func.func @contradiction() {
  // expected-error @below {{transfer_at and on_host are for one stage}}
  taskflow.task @T {on_host, transfer_at = ["a.i"]} : () -> () { taskflow.yield }
  return
}

// -----

func.func @too_late() {
  // expected-error @below {{T has its transfers already}}
  taskflow.task @T {on_host} : () -> () {
    neura.on array 1 { neura.on_yield }
    taskflow.yield
  }
  return
}

// -----

func.func @misspelled() {
  // expected-warning @below {{the attribute 'onhost' has no effect}}
  taskflow.task @T {onhost} : () -> () { taskflow.yield }
  return
}

// -----

// Blocks of all three loops run as one pipeline. A's block stays for a row of them.
// CHECK-LABEL: @blocks
// CHECK-DAG:   %[[A:.+]] = neura.local array 0 : memref<4x2xi32>
// CHECK-DAG:   neura.local array 0 : memref<4x8xi32>
// CHECK:       scf.for
// CHECK-NOT:   scf.for
// CHECK:       neura.on array 0
// CHECK:       neura.transfer_in {{.*}}, %[[A]] :
func.func @blocks(%a: memref<16x16xi32>, %b: memref<16x16xi32>, %c: memref<16x16xi32>) {
  %0 = taskflow.task @T read_memrefs(%a, %b : memref<16x16xi32>, memref<16x16xi32>) write_memrefs(%c : memref<16x16xi32>) {arrays = array<i64: 0>} : (memref<16x16xi32>, memref<16x16xi32>, memref<16x16xi32>) -> (memref<16x16xi32>) {
  ^bb0(%A: memref<16x16xi32>, %B: memref<16x16xi32>, %C: memref<16x16xi32>):
    affine.for %i = 0 to 16 {
      affine.for %k = 0 to 16 {
        affine.for %j = 0 to 16 {
          %x = affine.load %A[%i, %k] : memref<16x16xi32>
          %y = affine.load %B[%k, %j] : memref<16x16xi32>
          %z = affine.load %C[%i, %j] : memref<16x16xi32>
          %p = arith.muli %x, %y : i32
          %s = arith.addi %z, %p : i32
          affine.store %s, %C[%i, %j] : memref<16x16xi32>
        }
      }
    } {tiling = #taskflow.tiling<blocks [2, 4, 8] of [1, 0, 2] double>}
    taskflow.yield writes(%C : memref<16x16xi32>)
  }
  return
}
