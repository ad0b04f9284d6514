// split-loops cuts a loop around the ops that the array lacks, unless a recurrence ties them in.
// RUN: neura-opt %s --split-loops --architecture-spec=counter_4x4 | filecheck %s
// RUN: neura-opt %s --split-loops --architecture-spec=no_counter_4x4 | filecheck %s

func.func @split(%a: memref<8xf32>) {
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<8xf32>
    %y = arith.negf %x : f32
    %z = math.exp %y : f32
    %w = arith.mulf %z, %x : f32
    affine.store %w, %a[%i] : memref<8xf32>
  }
  return
}
// CHECK-LABEL: @split
// CHECK:       scf.for
// CHECK:         %[[Y:.+]] = arith.negf
// CHECK:         memref.store %[[Y]], %[[YS:\w+]][
// CHECK:       scf.for
// CHECK:         %[[Y_AGAIN:.+]] = memref.load %[[YS]][
// CHECK:         %[[Z:.+]] = math.exp %[[Y_AGAIN]] :
// CHECK:         memref.store %[[Z]], %[[ZS:\w+]][
// CHECK:       scf.for
// CHECK:         %[[Z_AGAIN:.+]] = memref.load %[[ZS]][
// CHECK:         arith.mulf %[[Z_AGAIN]],

func.func @recurrence(%x: f32) -> f32 {
  %r = affine.for %i = 0 to 8 iter_args(%s = %x) -> f32 {
    %y = arith.negf %s : f32
    %z = math.exp %y : f32
    affine.yield %z : f32
  }
  return %r : f32
}
// CHECK-LABEL: @recurrence
// CHECK:       arith.negf
// CHECK-NEXT:  math.exp

func.func @fits(%a: memref<8xf32>) {
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<8xf32>
    %y = arith.negf %x : f32
    %z = arith.mulf %y, %x : f32
    affine.store %z, %a[%i] : memref<8xf32>
  }
  return
}
// CHECK-LABEL: @fits
// CHECK:       arith.negf
// CHECK-NEXT:  arith.mulf
