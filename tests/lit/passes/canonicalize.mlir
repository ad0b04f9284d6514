// canonicalize folds what is known, to the bits that a run would give, and removes dead code.
// RUN: neura-opt %s --canonicalize | filecheck %s

func.func @floats(%x: f32) -> (f32, f32) {
  %big = arith.constant 16777216.0 : f32
  %one = arith.constant 1.0 : f32
  %same = arith.addf %big, %one : f32
  %gap = arith.subf %same, %big : f32
  %sum = arith.addf %x, %gap : f32
  return %gap, %sum : f32, f32
}
// Folding rounds as f32 does, and x + 0.0 stays, since x may be -0.0.
// CHECK-LABEL: @floats
// CHECK-NEXT:  %[[ZERO:.+]] = arith.constant 0.0
// CHECK-NEXT:  %[[SUM:.+]] = arith.addf %x, %[[ZERO]] :
// CHECK-NEXT:  return %[[ZERO]], %[[SUM]] :

func.func @decided(%x: i32, %y: i32) -> i32 {
  %no = arith.constant false
  %r = scf.if %no -> i32 { scf.yield %x : i32 } else { scf.yield %y : i32 }
  return %r : i32
}
// CHECK-LABEL: @decided
// CHECK-NEXT:  return %y :

func.func @no_trips(%x: i32) -> i32 {
  %r = affine.for %i = 4 to 4 iter_args(%s = %x) -> i32 {
    %next = arith.addi %s, %s : i32
    affine.yield %next : i32
  }
  return %r : i32
}
// CHECK-LABEL: @no_trips
// CHECK-NEXT:  return %x :

func.func @known_size(%a: memref<?x6xi32>) -> index {
  %one = arith.constant 1 : index
  %size = memref.dim %a, %one : memref<?x6xi32>
  return %size : index
}
// CHECK-LABEL: @known_size
// CHECK-NEXT:  %[[SIX:.+]] = arith.constant 6 : index
// CHECK-NEXT:  return %[[SIX]] :

func.func @faults() -> i32 {
  %zero = arith.constant 0 : i32
  %ratio = arith.divsi %zero, %zero : i32
  return %ratio : i32
}
// The fault is left for the run to report.
// CHECK-LABEL: @faults
// CHECK:       arith.divsi
