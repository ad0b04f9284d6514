// widen-half-floats computes in f32 within innermost loops, and rounds back after each op.
// RUN: neura-opt %s --widen-half-floats | neura-opt - | filecheck %s

// CHECK:      arith.constant 0x7E01 : f16
// CHECK:      arith.constant 1.000977e-01 : bf16
// CHECK:      arith.addf {{.*}} : f16
// CHECK:      affine.for
// CHECK-NEXT: %[[X:.+]] = affine.load
// CHECK-NEXT: %[[A:.+]] = neura.fpext %[[X]] : (bf16) -> f32
// CHECK-NEXT: %[[B:.+]] = neura.fpext %tenth
// CHECK-NEXT: %[[C:.+]] = arith.mulf %[[A]], %[[B]] : f32
// CHECK-NEXT: %[[Y:.+]] = neura.fptrunc %[[C]] : (f32) -> bf16
// CHECK-NEXT: affine.store %[[Y]]
func.func @scale(%a: memref<8xbf16>, %h: f16) -> f16 {
  %nan = arith.constant 0x7E01 : f16
  %tenth = arith.constant 0.1 : bf16
  %sum = arith.addf %h, %nan : f16
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<8xbf16>
    %y = arith.mulf %x, %tenth : bf16
    affine.store %y, %a[%i] : memref<8xbf16>
  }
  return %sum : f16
}
