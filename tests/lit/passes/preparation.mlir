// RUN: neura-opt %s -p 'inline{entry=calls}' | filecheck %s --check-prefix=INLINE
// RUN: neura-opt %s --normalize-loops | filecheck %s --check-prefix=NORMAL
// RUN: neura-opt %s --canonicalize --cse | filecheck %s --check-prefix=FOLD
// RUN: neura-opt %s --simplify-buffers | filecheck %s --check-prefix=BUFFERS
// RUN: neura-opt %s --split-loops --architecture-spec=counter_4x4 | filecheck %s --check-prefix=SPLIT
// RUN: neura-opt %s --split-loops --architecture-spec=no_counter_4x4 | filecheck %s --check-prefix=SPLIT

func.func private @twice(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  return %y : i32
}
func.func @calls(%a: i32) -> i32 {
  %b = call @twice(%a) : (i32) -> i32
  %c = call @twice(%b) : (i32) -> i32
  return %c : i32
}
// INLINE-NOT:  @twice
// INLINE:      %[[B:.+]] = arith.addi %a, %a
// INLINE-NEXT: %[[C:.+]] = arith.addi %[[B]], %[[B]]
// INLINE-NEXT: return %[[C]]
// INLINE-NOT:  func.func

func.func @parallel(%a: memref<2x3xi8>) -> i8 {
  %r = affine.parallel (%i, %j) = (0, 0) to (2, 3) reduce ("maxs") -> i8 {
    %x = affine.load %a[%i, %j] : memref<2x3xi8>
    affine.yield %x : i8
  }
  return %r : i8
}
// NORMAL-LABEL: @parallel
// NORMAL-NEXT:  %[[LEAST:.+]] = arith.constant -128 : i8
// NORMAL-NEXT:  affine.for {{.*}} 0 to 2 iter_args(%{{.+}} = %[[LEAST]])
// NORMAL-NEXT:  affine.for {{.*}} 0 to 3
// NORMAL:       arith.maxsi

func.func @folds(%x: f32) -> (f32, f32, f32) {
  %big = arith.constant 16777216.0 : f32
  %one = arith.constant 1.0 : f32
  %zero = arith.constant 0.0 : f32
  %same = arith.addf %big, %one : f32
  %gap = arith.subf %same, %big : f32
  %a = arith.addf %x, %zero : f32
  %b = arith.addf %x, %zero : f32
  return %gap, %a, %b : f32, f32, f32
}
// Folding rounds as f32 does, and x + 0.0 stays, since x may be -0.0.
// FOLD-LABEL: @folds
// FOLD-NEXT:  %[[ZERO:.+]] = arith.constant 0.0
// FOLD-NEXT:  %a = arith.addf %x, %[[ZERO]]
// FOLD-NEXT:  return %[[ZERO]], %a, %a

func.func @views(%a: memref<8x8xi32>) {
  affine.for %i = 0 to 8 {
    %cell = memref.alloca() : memref<i32>
    %row = memref.subview %a[%i, 0] [1, 4] [1, 2] : memref<8x8xi32> to memref<4xi32, strided<[2], offset: ?>>
    %x = affine.load %row[3] : memref<4xi32, strided<[2], offset: ?>>
    affine.store %x, %cell[] : memref<i32>
  }
  return
}
// BUFFERS-LABEL: @views
// BUFFERS-NEXT:  memref.alloca
// BUFFERS-NEXT:  affine.for
// BUFFERS-NOT:   subview
// BUFFERS:       memref.load %a[%i, %{{.+}}]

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
// SPLIT-LABEL: @split
// SPLIT:       scf.for
// SPLIT:       arith.negf
// SPLIT:       scf.for
// SPLIT:       math.exp
// SPLIT:       scf.for
// SPLIT:       arith.mulf
