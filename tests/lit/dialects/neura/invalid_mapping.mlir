// RUN: neura-opt %s --split-input-file --verify-diagnostics

func.func @f(%m: memref<8xi32>, %i: index) {
  // expected-error @below {{'time' must be an integer of at least 0, not "soon"}}
  %x = neura.load %m, %i {time = "soon", tile = array<i64: 0, 0>} : (memref<8xi32>, index) -> i32
  return
}

// -----

func.func @f(%m: memref<8xi32>, %i: index) {
  // expected-error @below {{'time' must be an integer of at least 0, not -1}}
  %x = neura.load %m, %i {time = -1, tile = array<i64: 0, 0>} : (memref<8xi32>, index) -> i32
  return
}

// -----

func.func @f(%m: memref<8xi32>, %i: index) {
  // expected-error @below {{'tile' must be array<i64: X, Y>}}
  %x = neura.load %m, %i {time = 0, tile = array<i64: 0, 0, 1>} : (memref<8xi32>, index) -> i32
  return
}

// -----

func.func @f(%m: memref<8xi32>, %i: index) {
  // expected-error @below {{'tile' must be array<i64: X, Y>}}
  %x = neura.load %m, %i {time = 0, tile = array<f32: 0.0, 1.0>} : (memref<8xi32>, index) -> i32
  return
}

// -----

func.func @f(%m: memref<8xi32>, %i: index) {
  // expected-error @below {{it needs both 'tile' and 'time', or neither}}
  %x = neura.load %m, %i {time = 0} : (memref<8xi32>, index) -> i32
  return
}

// -----

func.func @f(%m: memref<8xi32>, %i: index) {
  // expected-error @below {{'routes' must be a list of array<i64: X, Y, REGISTER, ...>}}
  %x = neura.load %m, %i {routes = array<i64: 0, 0, -1>} : (memref<8xi32>, index) -> i32
  return
}

// -----

func.func @f(%m: memref<8xi32>, %i: index) {
  // expected-error @below {{'routes' must be a list of array<i64: X, Y, REGISTER, ...>}}
  %x = neura.load %m, %i {routes = [array<i64: 0, 0, -1, 1>]} : (memref<8xi32>, index) -> i32
  return
}

// -----

func.func @f(%m: memref<8xi32>, %i: index) {
  // expected-error @below {{'id' must be an integer of at least 0}}
  %x = neura.load %m, %i {id = @store} : (memref<8xi32>, index) -> i32
  return
}

// -----

func.func @f(%m: memref<8xi32>, %i: index) {
  // expected-error @below {{'after' must be a list of array<i64: ID, DISTANCE>}}
  %x = neura.load %m, %i {after = [array<i64: 3, -1>]} : (memref<8xi32>, index) -> i32
  return
}

// -----

func.func @f(%m: memref<8xi32>, %i: index) {
  // expected-error @below {{'after' must be a list of array<i64: ID, DISTANCE>}}
  %x = neura.load %m, %i {after = [3, 1]} : (memref<8xi32>, index) -> i32
  return
}

// -----

func.func @counter() {
  neura.kernel {
    // expected-error @below {{'time' must be an integer of at least 0, not "soon"}}
    %i = neura.counter {lower_bound = 0 : index, upper_bound = 8 : index, step = 1 : index, tile = array<i64: 0, 0>, time = "soon"} : index
    neura.yield
  }
  return
}

// -----

func.func @ii() {
  // expected-error @below {{'ii' must be an integer of at least 1, not 0}}
  neura.kernel attributes {ii = 0} {
    neura.yield
  }
  return
}
