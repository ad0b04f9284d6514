// RUN: neura-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: i32) {
  %r = neura.kernel {
    // expected-error @below {{from outside the 'neura.kernel'}}
    neura.yield results(%x : i32)
  } : i32
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @below {{the body's arguments must have types (i32), not ()}}
  neura.kernel inputs(%x : i32) {}
  return
}

// -----

func.func @f() {
  // expected-error @below {{the yielded results must have types (f32), not ()}}
  %r = neura.kernel {} : f32
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{expects parent op 'neura.kernel'}}
  %i = neura.counter from %n : index to %n : index step %n : index -> index
  return
}

// -----

func.func @f() {
  neura.kernel {
    // expected-error @below {{'counter_type' must be}}
    %i = neura.counter {counter_type = "top", lower_bound = 0, step = 1, upper_bound = 4} : index
  }
  return
}

// -----

func.func @f() {
  neura.kernel attributes {dataflow_mode = "predicate"} {
    %i = neura.counter {lower_bound = 0, step = 1, upper_bound = 4} : !neura.data<index, i1>
    // expected-note @below {{from before the kernel was lowered}}
    // expected-error @below {{'neura.phi' is not part of a straight-line counter kernel}}
    %j = "neura.phi"(%i, %i) : (!neura.data<index, i1>, !neura.data<index, i1>) -> !neura.data<index, i1>
    neura.yield
  }
  return
}

// -----

func.func @f() {
  neura.kernel attributes {dataflow_mode = "predicate"} {
    // expected-error @below {{it has no counter}}
    neura.yield
  }
  return
}

// -----

func.func @types(%x: i32) {
  // expected-error @below {{'neura.fadd' does not exist for (i32, i32) -> i32}}
  %y = neura.fadd %x, %x : (i32, i32) -> i32
  return
}

// -----

func.func @guard(%x: i32, %p: i1) {
  // expected-error @below {{only a load, a store or a division can have a guard}}
  %y = neura.add %x, %x if %p : (i32, i32, i1) -> i32
  return
}

// -----

func.func @subscripts(%m: memref<8x8xi32>) {
  // expected-error @below {{needs a map with 2 subscripts}}
  %y = neura.load_indexed %m : (memref<8x8xi32>) -> i32
  return
}
