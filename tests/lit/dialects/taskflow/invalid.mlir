// RUN: neura-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: i32) {
  taskflow.task @T : () -> () {
    // expected-error @below {{uses %x from outside the 'taskflow.task'}}
    %y = arith.addi %x, %x : i32
  }
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @below {{the body's arguments must have types (i32), not ()}}
  taskflow.task @T value_inputs(%x : i32) : (i32) -> () {}
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @below {{must list its reads, writes and values}}
  taskflow.task @T value_inputs(%x : i32) : () -> () {}
  return
}

// -----

func.func @f() {
  // expected-error @below {{the yielded values must have types (i32), not ()}}
  %r = taskflow.task @T : () -> i32 {}
  return
}

// -----

func.func @f(%a: memref<i8>, %b: memref<i8>) {
  // expected-error @below {{yield the memrefs it writes, in their order}}
  %r:2 = taskflow.task @T write_memrefs(%a, %b : memref<i8>, memref<i8>)
      : (memref<i8>, memref<i8>) -> (memref<i8>, memref<i8>) {
  ^bb0(%p: memref<i8>, %q: memref<i8>):
    taskflow.yield writes(%q, %p : memref<i8>, memref<i8>)
  }
  return
}

// -----

func.func @f() {
  // expected-error @below {{'after' must be a list of task names}}
  taskflow.task @T {after = "U"} : () -> () {}
  return
}

// -----

func.func @f() {
  // expected-error @below {{needs an integer 'upper_bound'}}
  %i = taskflow.counter attributes {lower_bound = 0 : index, step = 1 : index} : index
  return
}

// -----

func.func @f() {
  // expected-error @below {{the step must be positive}}
  %i = taskflow.counter attributes {lower_bound = 0, upper_bound = 4, step = 0} : index
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{its parent must be a 'taskflow.counter'}}
  %i = taskflow.counter parent(%n : index) from %n to %n step %n : index
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{must come from a 'taskflow.counter'}}
  "taskflow.hyperblock"(%n) <{operandSegmentSizes = array<i32: 1, 0>}> ({
  ^bb0(%i: index):
    taskflow.hyperblock.yield
  }) : (index) -> ()
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @below {{'iter_args_next' must have types (i32)}}
  "taskflow.hyperblock"(%x) <{operandSegmentSizes = array<i32: 0, 1>}> ({
  ^bb0(%acc: i32):
    taskflow.hyperblock.yield
  }) : (i32) -> ()
  return
}

// -----

func.func @out_of_order() {
  // expected-error @below {{Task_0 must follow Task_1, which does not come before it}}
  taskflow.task @Task_0 {after = [@Task_1]} : () -> () { taskflow.yield }
  taskflow.task @Task_1 : () -> () { taskflow.yield }
  return
}
