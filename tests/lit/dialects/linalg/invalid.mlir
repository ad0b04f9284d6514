// RUN: neura-opt %s --split-input-file --verify-diagnostics

func.func @f(%a: memref<2x3xf32>, %c: memref<2x3xf32>) {
  // expected-error @below {{dimension 1 of %a : memref<2x3xf32> is 3, but dimension 0 of %a : memref<2x3xf32> is 2}}
  linalg.matmul ins(%a, %a : memref<2x3xf32>, memref<2x3xf32>) outs(%c : memref<2x3xf32>)
  return
}

// -----

func.func @f(%a: memref<4xf32>, %k: memref<2xf32>) {
  // expected-error @below {{it reaches index 4 in dimension 0 of %a}}
  linalg.conv_1d ins(%a, %k : memref<4xf32>, memref<2xf32>) outs(%a : memref<4xf32>)
  return
}

// -----

func.func @f(%a: memref<4xf32>) {
  // expected-error @below {{operand 2 of 'linalg.dot' must have rank 0}}
  linalg.dot ins(%a, %a : memref<4xf32>, memref<4xf32>) outs(%a : memref<4xf32>)
  return
}

// -----

func.func @f(%a: tensor<4xf32>) {
  // expected-error @below {{'linalg.exp' on tensors is not supported}}
  %r = linalg.exp ins(%a : tensor<4xf32>) outs(%a : tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @f(%a: memref<4xf32>) {
  // expected-error @below {{it takes 2 inputs and one output}}
  linalg.add ins(%a : memref<4xf32>) outs(%a : memref<4xf32>)
  return
}

// -----

func.func @f(%a: memref<4xi32>) {
  // expected-error @below {{'exp' does not take i32}}
  linalg.exp ins(%a : memref<4xi32>) outs(%a : memref<4xi32>)
  return
}

// -----

func.func @f(%a: memref<4xf32>, %i: index) {
  // expected-error @below {{it cannot cast index to f32}}
  linalg.fill ins(%i : index) outs(%a : memref<4xf32>)
  return
}

// -----

func.func @f(%x: f32) {
  // expected-error @below {{its outputs must be memrefs}}
  linalg.fill ins(%x : f32) outs(%x : f32)
  return
}

// -----

func.func @f(%a: memref<4xf32>) {
  // expected-error @below {{[1] is not a permutation}}
  linalg.transpose ins(%a : memref<4xf32>) outs(%a : memref<4xf32>) permutation = [1]
  return
}

// -----

func.func @f(%a: memref<4xf32>) {
  // expected-error @below {{the dimensions must differ, and be from 0 to 0}}
  linalg.reduce { arith.addf } ins(%a : memref<4xf32>) outs(%a : memref<4xf32>) dimensions = [1]
  return
}

// -----

func.func @f(%a: memref<4xf32>) {
  // expected-error @below {{unknown operation 'arith.foo'}}
  linalg.map { arith.foo } ins(%a : memref<4xf32>) outs(%a : memref<4xf32>)
  return
}

// -----

func.func @f(%a: memref<1x1x1xf32>, %k: memref<1xf32>) {
  // expected-error @below {{'strides' must be 1 positive i64 values}}
  linalg.pooling_nwc_sum {strides = dense<0> : tensor<1xi64>}
      ins(%a, %k : memref<1x1x1xf32>, memref<1xf32>) outs(%a : memref<1x1x1xf32>)
  return
}

// -----

func.func @f(%a: memref<4xf32>) {
  // expected-error @below {{d1 is never a subscript alone}}
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      outs(%a : memref<4xf32>) {
  ^bb0(%x: f32):
    linalg.yield %x : f32
  }
  return
}

// -----

func.func @f(%a: memref<4xf32>) {
  // expected-error @below {{'iterator_types' must have an entry for each loop}}
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = []}
      outs(%a : memref<4xf32>) {
  ^bb0(%x: f32):
    linalg.yield %x : f32
  }
  return
}

// -----

func.func @f(%a: memref<4xf32>) {
  // expected-error @below {{the body's arguments must have types (f32), not (i32)}}
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%a : memref<4xf32>) {
  ^bb0(%x: i32):
    linalg.yield %x : i32
  }
  return
}

// -----

func.func @f() {
  // expected-error @below {{it must be inside a linalg operation}}
  %i = linalg.index 0 : index
  return
}

// -----

func.func @f(%a: memref<4xindex>) {
  linalg.map outs(%a : memref<4xindex>) () {
    // expected-error @below {{there is no loop 1 among 1}}
    %i = linalg.index 1 : index
    linalg.yield %i : index
  }
  return
}
