// RUN: neura-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: i32) {
  // expected-note @below {{did you mean 'arith.addi'?}}
  // expected-error @below {{unknown operation 'arith.adddi'}}
  %y = arith.adddi %x, %x : i32
  return
}

// -----

func.func @f(%a: memref<4xf32>) {
  // expected-note @below {{'linalg.reduce' and 'linalg.generic'}}
  // expected-error @below {{'linalg.softmax' is not supported}}
  linalg.softmax dimension(0) ins(%a : memref<4xf32>) outs(%a : memref<4xf32>)
  return
}

// -----

func.func @f() {
  // expected-note @below {{--lift-cf-to-scf}}
  // expected-error @below {{'cf.br' is not supported}}
  cf.br ^last
  ^next:
  return
  ^last:
  return
}

// -----

// expected-note @below {{--one-shot-bufferize}}
// expected-error @below {{the type tensor<4xf32> is not supported}}
func.func private @f(tensor<4xf32>)

// -----

// expected-error @below {{the type vector<4xf32> is not supported}}
func.func private @f(vector<4xf32>)

// -----

// expected-note @below {{use f16, bf16, f32 or f64}}
// expected-error @below {{the type tf32 is not supported}}
func.func private @f(memref<4xtf32>)

// -----

// expected-error @below {{the type complex<f32> is not supported}}
func.func private @f(complex<f32>)

// -----

// expected-error @below {{the type i65 is not supported}}
func.func private @f(i65)

// -----

// expected-error @below {{the type !llvm.ptr is not supported}}
func.func private @f(!llvm.ptr)

// -----

// expected-note @below {{give the memref a rank}}
// expected-error @below {{is not supported}}
func.func private @f(memref<*xf32>)

// -----

// expected-error @below {{memrefs of memrefs}}
func.func private @f(memref<?xmemref<?xi8>>)

// -----

// expected-note @below {{--normalize-memrefs}}
// expected-error @below {{is not strided}}
func.func private @f(memref<8xi8, affine_map<(d0) -> (d0 floordiv 4, d0 mod 4)>>)

// -----

// expected-error @below {{larger than the limit of 4 GiB}}
func.func private @f(memref<65536x16385xf32>)

// -----

// expected-error @below {{rank 17 is past the limit of 16}}
func.func private @f(memref<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xi8>)

// -----

func.func @f() {
  // expected-error @below {{%x is not defined here}}
  %y = arith.addi %x, %x : i32
  %x = arith.constant 1 : i32
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @below {{%x is already defined}}
  %x = arith.constant 1 : i32
  return
}

// -----

func.func @f() {
  // expected-error @below {{'256' is not a value of type i8}}
  %x = arith.constant 256 : i8
  return
}

// -----

func.func @f(%x: f64) {
  // expected-error @below {{floats round only to nearest}}
  %y = arith.truncf %x toward_zero : f64 to f32
  return
}

// -----

func.func @f(%x: f64) {
  // expected-error @below {{it must widen}}
  %y = arith.extf %x : f64 to f32
  return
}

// -----

func.func @f(%x: i32, %y: i64) {
  // expected-error @below {{the operands must have types (i32, i32)}}
  %c = "arith.cmpi"(%x, %y) <{predicate = 0}> : (i32, i64) -> i1
  return
}

// -----

// expected-error @below {{the body of 'func.func' has no terminator}}
func.func @f() {
  %x = arith.constant 1 : i32
}

// -----

// expected-error @below {{outside any function}}
%x = arith.constant 1 : i32

// -----

func.func @f() {
  // expected-error @below {{there is no function @g}}
  call @g() : () -> ()
  return
}

// -----

func.func @f(%x: i32) {
  // expected-error @below {{the arguments must have types (i32), not ()}}
  call @f() : () -> ()
  return
}

// -----

func.func private @f()
// expected-error @below {{@f is defined twice}}
func.func private @f()

// -----

func.func @f(%c: i1) {
  // expected-error @below {{with results it needs an 'else'}}
  %r = scf.if %c -> i1 { scf.yield %c : i1 }
  return
}

// -----

func.func @f(%c: i1) {
  // expected-error @below {{the values of 'scf.condition' must have types (), not (i1)}}
  scf.while : () -> () {
    scf.condition(%c) %c : i1
  } do {
    scf.yield
  }
  return
}

// -----

func.func @f(%n: index) {
  %zero = arith.constant 0 : index
  // expected-error @below {{the step must be positive, not 0}}
  scf.for %i = %n to %n step %zero {}
  return
}

// -----

func.func @f(%m: memref<4xi8>) {
  // expected-error @below {{takes 1 subscripts, not 0}}
  %x = memref.load %m[] : memref<4xi8>
  return
}

// -----

func.func @f(%m: memref<4xi8>) {
  %one = arith.constant 1 : index
  // expected-error @below {{has no such dimension}}
  %n = memref.dim %m, %one : memref<4xi8>
  return
}

// -----

func.func @f(%m: memref<8xi8>) {
  // expected-error @below {{must be strided<[2], offset: 2>}}
  %v = memref.subview %m[2] [3] [2] : memref<8xi8> to memref<3xi8>
  return
}

// -----

func.func @f(%m: memref<8xi8>) {
  // expected-error @below {{reaches outside dimension 0}}
  %v = memref.subview %m[0] [9] [1] : memref<8xi8> to memref<9xi8>
  return
}

// -----

func.func @f(%m: memref<2x3xi8>) {
  // expected-error @below {{do not multiply}}
  %v = memref.collapse_shape %m [[0, 1]] : memref<2x3xi8> into memref<5xi8>
  return
}

// -----

func.func @f(%m: memref<2x3xi8, strided<[8, 1]>>) {
  // expected-error @below {{are not contiguous}}
  %v = memref.collapse_shape %m [[0, 1]] : memref<2x3xi8, strided<[8, 1]>> into memref<6xi8>
  return
}

// -----

func.func @f(%m: memref<4xi8>) {
  // expected-error @below {{must have the same shape}}
  %v = memref.cast %m : memref<4xi8> to memref<5xi8>
  return
}

// -----

func.func @f() {
  // expected-error @below {{there is no global @g}}
  %g = memref.get_global @g : memref<i8>
  return
}

// -----

// expected-error @below {{not a nested list of shape [2, 2]}}
memref.global @g : memref<2x2xi8> = dense<[1, 2, 3, 4]>

// -----

// expected-error @below {{is not in the file}}
memref.global @g : memref<2xi8> = dense_resource<__elided__>
