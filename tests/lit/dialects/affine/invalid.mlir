// RUN: neura-opt %s --split-input-file --verify-diagnostics

func.func @f() {
  // expected-error @below {{the step must be a positive}}
  affine.for %i = 0 to 4 step 0 {}
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @below {{needs 'min' before it}}
  affine.for %i = 0 to affine_map<()[s0] -> (s0, 4)>()[%n] {}
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @below {{the yielded values must have types (i32), not ()}}
  %r = affine.for %i = 0 to 4 iter_args(%a = %x) -> i32 {}
  return
}

// -----

func.func @f(%m: memref<4x4xi32>, %i: index) {
  // expected-error @below {{takes 2 subscripts, not 1}}
  %x = affine.load %m[%i] : memref<4x4xi32>
  return
}

// -----

func.func @f(%m: memref<4xi32>, %i: i32) {
  // expected-error @below {{%i has type i32, but is used as index}}
  %x = affine.load %m[%i] : memref<4xi32>
  return
}

// -----

func.func @f(%m: memref<4xi32>, %x: f32) {
  // expected-error @below {{holds i32, not f32}}
  "affine.store"(%x, %m) <{map = affine_map<() -> (0)>}> : (f32, memref<4xi32>) -> ()
  return
}

// -----

func.func @f(%i: index) {
  // expected-error @below {{the divisor of 'mod' must be positive}}
  %x = affine.apply affine_map<(d0) -> (d0 mod 0)>(%i)
  return
}

// -----

func.func @f(%i: index) {
  // expected-error @below {{must have one result, not 2}}
  %x = affine.apply affine_map<(d0) -> (d0, d0)>(%i)
  return
}

// -----

func.func @f(%i: index) {
  // expected-error @below {{expected 1 dimension and 1 symbol operands}}
  %x = affine.min affine_map<(d0)[s0] -> (d0, s0)>(%i)
  return
}

// -----

func.func @f(%i: index) {
  // expected-error @below {{'d1' is not one of the dimensions}}
  %x = affine.apply affine_map<(d0) -> (d1)>(%i)
  return
}

// -----

func.func @f(%i: index) {
  // expected-error @below {{needs an 'else' region}}
  %x = affine.if affine_set<(d0) : (d0 >= 0)>(%i) -> index {
    affine.yield %i : index
  }
  return
}

// -----

func.func @f(%i: index) {
  // expected-error @below {{a constraint uses '>=', '<=' or '=='}}
  affine.if affine_set<(d0) : (d0 > 0)>(%i) {}
  return
}

// -----

func.func @f() {
  // expected-error @below {{two bounds for each of its 2 indices}}
  affine.parallel (%i, %j) = (0) to (4) {}
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @below {{'addf' cannot reduce i32}}
  %r = affine.parallel (%i) = (0) to (4) reduce ("addf") -> i32 {
    affine.yield %x : i32
  }
  return
}

// -----

func.func @f(%i: index) {
  // expected-error @below {{3 sizes does not fit 2 coordinates}}
  %r:2 = affine.delinearize_index %i into (2, 3, 4) : index, index
  return
}
