// lay-out-banks gives each local buffer an address and strides.
// RUN: echo 'scratchpad: {bytes: 4096, banks: 16}' > %t.yaml
// RUN: neura-opt %s --split-input-file --verify-diagnostics --architecture-spec=%t.yaml --convert-affine-to-taskflow --construct-hyperblock-from-task --convert-taskflow-to-neura --lower-kernel-to-dataflow --lay-out-banks | filecheck %s

// Four rows of 16 words would have each column in one bank.
// CHECK-LABEL: @column
// CHECK-NOT:   strides [16, 1]
// CHECK:       neura.local array 0 at {{[0-9]+}} strides [{{[0-9]+}}, {{[0-9]+}}] : memref<4x16xi32>
// CHECK-NOT:   strides [16, 1]
// CHECK:       neura.kernel
func.func @column(%x: i32) {
  %a = neura.local array 0 : memref<4x16xi32>
  neura.on array 0 {
    affine.for %j = 0 to 16 {
      affine.store %x, %a[0, %j] : memref<4x16xi32>
      affine.store %x, %a[1, %j] : memref<4x16xi32>
      affine.store %x, %a[2, %j] : memref<4x16xi32>
      affine.store %x, %a[3, %j] : memref<4x16xi32>
    }
    neura.on_yield
  }
  return
}

// -----

// Together they would not fit, but the first is dead when the second begins.
// CHECK-LABEL: @in_turn
// CHECK:       neura.local array 0 at 0 strides [1]
// CHECK:       neura.local array 0 at 0 strides [1]
func.func @in_turn(%x: i32) {
  %a = neura.local array 0 : memref<1000xi32>
  affine.store %x, %a[0] : memref<1000xi32>
  %b = neura.local array 0 : memref<1000xi32>
  affine.store %x, %b[0] : memref<1000xi32>
  return
}

// -----

// CHECK-LABEL: @given
// CHECK:       neura.local array 0 at 64 strides [1, 5] : memref<4x16xi32>
func.func @given(%x: i32) {
  %a = neura.local array 0 at 64 strides [1, 5] : memref<4x16xi32>
  affine.store %x, %a[0, 0] : memref<4x16xi32>
  return
}

// -----

func.func @overlapping_rows() {
  // expected-error @below {{its strides must keep its elements apart}}
  %a = neura.local array 0 at 0 strides [8, 1] : memref<4x16xi32>
  return
}
