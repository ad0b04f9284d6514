// reassociate adds the carried value last. Floats keep their order without fast-math.
// RUN: %apply_schedules %s | filecheck %s

// SCHEDULE: {do: reassociate, stage: sum}
func.func @integers(%x: i32, %y: i32) -> i32 {
  %sum = affine.for %i = 0 to 8 iter_args(%s = %x) -> i32 {
    %half = arith.addi %s, %x : i32
    %next = arith.addi %half, %y : i32
    affine.yield %next : i32
  }
  return %sum : i32
}
// CHECK-LABEL: @integers
// CHECK:       iter_args(%[[S:.+]] = %x)
// CHECK-NEXT:  %[[BOTH:.+]] = arith.addi {{%x, %y|%y, %x}} :
// CHECK-NEXT:  %[[NEXT:.+]] = arith.addi %[[BOTH]], %[[S]] :
// CHECK-NEXT:  scf.yield %[[NEXT]] :

// -----

// SCHEDULE: {do: reassociate, stage: sum}
func.func @exact_floats(%x: f32, %y: f32) -> f32 {
  %sum = affine.for %i = 0 to 8 iter_args(%s = %x) -> f32 {
    %half = arith.addf %s, %x : f32
    %next = arith.addf %half, %y : f32
    affine.yield %next : f32
  }
  return %sum : f32
}
// CHECK-LABEL: @exact_floats
// CHECK:       iter_args(%[[S:.+]] = %x)
// CHECK-NEXT:  %[[HALF:.+]] = arith.addf %[[S]], %x :
// CHECK-NEXT:  arith.addf %[[HALF]], %y :

// -----

// OPTIONS: fast-math=true
// SCHEDULE: {do: reassociate, stage: sum}
func.func @fast_floats(%x: f32, %y: f32) -> f32 {
  %sum = affine.for %i = 0 to 8 iter_args(%s = %x) -> f32 {
    %half = arith.addf %s, %x : f32
    %next = arith.addf %half, %y : f32
    affine.yield %next : f32
  }
  return %sum : f32
}
// CHECK-LABEL: @fast_floats
// CHECK:       iter_args(%[[S:.+]] = %x)
// CHECK-NEXT:  %[[BOTH:.+]] = arith.addf {{%x, %y|%y, %x}} :
// CHECK-NEXT:  arith.addf %[[BOTH]], %[[S]] :
