// RUN: neura-opt %s --split-input-file --mlir-print-op-generic | neura-opt --split-input-file | filecheck %s

// CHECK-LABEL: func.func @scale
// CHECK-NEXT:    %out, %sum = taskflow.task @Scale read_memrefs(%a : memref<8xi32>) write_memrefs(%b : memref<8xi32>) value_inputs(%k, %n : i32, index) [original_read_memrefs(%a : memref<8xi32>), original_write_memrefs(%b : memref<8xi32>)] : (memref<8xi32>, memref<8xi32>, i32, index) -> (memref<8xi32>, i32) {
// CHECK-NEXT:    ^bb0(%from: memref<8xi32>, %to: memref<8xi32>, %init: i32, %size: index):
// CHECK-NEXT:      %row = taskflow.counter attributes {lower_bound = 0 : index, step = 2 : index, upper_bound = 8 : index} : index
// CHECK:           %column = taskflow.counter parent(%row : index) from %one to %size step %one attributes {counter_type = "leaf"} : index
// CHECK-NEXT:      %r = "taskflow.hyperblock"(%column, %init) <{operandSegmentSizes = array<i32: 1, 1>}> ({
// CHECK:             taskflow.hyperblock.yield iter_args_next(%acc : i32) results(%acc : i32)
// CHECK-NEXT:      }) : (index, i32) -> i32
// CHECK-NEXT:      taskflow.yield writes(%to : memref<8xi32>) values(%r : i32)
// CHECK:         taskflow.task @Idle {after = [@Scale]} : () -> () {
// CHECK-NEXT:      taskflow.yield
func.func @scale(%a: memref<8xi32>, %b: memref<8xi32>, %k: i32, %n: index) {
  %out, %sum = taskflow.task @Scale
      read_memrefs(%a : memref<8xi32>) write_memrefs(%b : memref<8xi32>)
      value_inputs(%k, %n : i32, index)
      [original_read_memrefs(%a : memref<8xi32>), original_write_memrefs(%b : memref<8xi32>)]
      : (memref<8xi32>, memref<8xi32>, i32, index) -> (memref<8xi32>, i32) {
  ^bb0(%from: memref<8xi32>, %to: memref<8xi32>, %init: i32, %size: index):
    %row = taskflow.counter attributes {upper_bound = 8 : index, lower_bound = 0 : index, step = 2 : index} : index
    %one = arith.constant 1 : index
    %column = taskflow.counter parent(%row : index) from %one to %size step %one attributes {counter_type = "leaf"} : index
    %r = "taskflow.hyperblock"(%column, %init) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%i: index, %acc: i32):
      taskflow.hyperblock.yield iter_args_next(%acc : i32) results(%acc : i32)
    }) : (index, i32) -> i32
    taskflow.yield writes(%to : memref<8xi32>) values(%r : i32)
  }
  taskflow.task @Idle {after = [@Scale]} : () -> () {
  }
  return
}

// -----

// A result for every read, and constant bounds as operands.
// CHECK-LABEL: func.func @every_read
// CHECK-NEXT:    %x = taskflow.task @T read_memrefs(%a, %b : memref<f32>, memref<i8>) : (memref<f32>, memref<i8>) -> (index) {
// CHECK-NEXT:    ^bb0
// CHECK-NEXT:      %i = taskflow.counter attributes {lower_bound = 1 : index, step = 1 : index, upper_bound = 5 : index} : index
// CHECK-NEXT:      taskflow.yield values(%i : index)
// CHECK:         return %b : memref<i8>
func.func @every_read(%a: memref<f32>, %b: memref<i8>) -> memref<i8> {
  %seen:2, %x = taskflow.task @T dependency_read_in(%a, %b : memref<f32>, memref<i8>)
      : (memref<f32>, memref<i8>) -> (memref<f32>, memref<i8>, index) {
  ^bb0(%p: memref<f32>, %q: memref<i8>):
    %c1 = arith.constant 1 : index
    %c5 = arith.constant 5 : index
    %i = taskflow.counter from %c1 to %c5 step %c1 : index
    taskflow.yield reads(%p, %q : memref<f32>, memref<i8>) values(%i : index)
  }
  return %seen#1 : memref<i8>
}

// -----

// A result for only some reads, and the other names of a counter's class.
// CHECK-LABEL: func.func @some_reads
// CHECK-NEXT:    %done = taskflow.task @T read_memrefs(%a, %b : memref<i8>, memref<i8>) write_memrefs(%c : memref<i8>)
// CHECK:           taskflow.counter from %n to %n step %n attributes {counter_type = "root"} : index
// CHECK-NEXT:      taskflow.yield writes(%r : memref<i8>)
// CHECK:         return %b, %done
func.func @some_reads(%a: memref<i8>, %b: memref<i8>, %c: memref<i8>, %k: index) -> (memref<i8>, memref<i8>) {
  %seen, %done = taskflow.task @T will_reads(%a, %b : memref<i8>, memref<i8>)
      will_writes(%c : memref<i8>) value_inputs(%k : index)
      : (memref<i8>, memref<i8>, memref<i8>, index) -> (memref<i8>, memref<i8>) {
  ^bb0(%p: memref<i8>, %q: memref<i8>, %r: memref<i8>, %n: index):
    %i = taskflow.counter from %n to %n step %n attributes {counter_dynamism = "symbol_bound", counter_hierarchy = "root"} : index
    taskflow.yield done_reads(%q : memref<i8>) done_writes(%r : memref<i8>)
  }
  return %seen, %done : memref<i8>, memref<i8>
}
