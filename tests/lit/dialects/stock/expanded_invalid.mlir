// RUN: neura-opt %s --split-input-file --verify-diagnostics

func.func @f(%a: memref<8xi32>, %i: index) {
  // expected-error @below {{the source must be a memref of i8}}
  %v = memref.view %a[%i][] : memref<8xi32> to memref<2xf32>
  return
}

// -----

func.func @f(%a: memref<8xi8>, %i: index) {
  // expected-error @below {{one operand for each dynamic size}}
  %v = memref.view %a[%i][] : memref<8xi8> to memref<?xf32>
  return
}

// -----

func.func @f(%a: memref<8xi8>, %i: index) {
  // expected-error @below {{cannot have layouts}}
  %v = memref.view %a[%i][] : memref<8xi8> to memref<2xi8, strided<[2]>>
  return
}

// -----

func.func @f(%a: memref<2x3xi8>) {
  // expected-error @below {{a permutation of 2 dimensions}}
  %t = memref.transpose %a (i, j) -> (i, i) : memref<2x3xi8> to memref<2x2xi8>
  return
}

// -----

func.func @f(%a: memref<2x3xi8>) {
  // expected-error @below {{cannot have type memref<2x3xi8>}}
  %t = memref.transpose %a (i, j) -> (j, i) : memref<2x3xi8> to memref<2x3xi8>
  return
}

// -----

func.func @f(%a: memref<2xi8>) {
  // expected-error @below {{a size exactly when the result's is dynamic}}
  %b = memref.realloc %a : memref<2xi8> to memref<?xi8>
  return
}

// -----

func.func @f(%a: memref<2x2xi8>) {
  // expected-error @below {{must have rank 1}}
  %b = memref.realloc %a : memref<2x2xi8> to memref<8xi8>
  return
}

// -----

func.func @f(%a: memref<i32>, %x: i32) {
  // expected-error @below {{'addf' does not take i32}}
  %old = memref.atomic_rmw addf %x, %a[] : (i32, memref<i32>) -> i32
  return
}

// -----

func.func @f(%a: memref<4xi32>, %x: i32) {
  // expected-error @below {{takes 1 subscripts, not 0}}
  %old = memref.atomic_rmw addi %x, %a[] : (i32, memref<4xi32>) -> i32
  return
}

// -----

func.func @f(%a: memref<4xi32>) {
  // expected-error @below {{invalid 'memref.extract_strided_metadata'}}
  %r:4 = memref.extract_strided_metadata %a : memref<4xi32> -> memref<f32>, index, index, index
  return
}

// -----

func.func @f(%a: memref<?xi32>) {
  // expected-error @below {{expanded into more than one dynamic size}}
  %b = memref.expand_shape %a [[0, 1]] : memref<?xi32> into memref<?x?xi32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{each step must be positive}}
  scf.forall (%i) = (0) to (4) step (0) {}
  return
}

// -----

func.func @f(%t: index) {
  // expected-error @below {{'scf.forall' on tensors is not supported}}
  %r = scf.forall (%i) in (4) shared_outs(%o = %t) -> (tensor<4xf32>) {}
  return
}

// -----

func.func @f(%i: index) {
  // expected-error @below {{the predicate must be one of}}
  %c = index.cmp olt(%i, %i)
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @below {{exactly one of the two types must be index}}
  %y = index.casts %x : i32 to i64
  return
}
