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

// -----

// SCHEDULE: {do: reassociate, stage: sum}
func.func @guarded_floats(%x: f32, %flag: i1) -> f32 {
  %sum = affine.for %i = 0 to 8 iter_args(%s = %x) -> f32 {
    %more = arith.addf %s, %x : f32
    %next = arith.select %flag, %more, %s : f32
    affine.yield %next : f32
  }
  return %sum : f32
}
// Adding 0.0 would turn a sum of -0.0 into 0.0.
// CHECK-LABEL: @guarded_floats
// CHECK:       %[[ZERO:.+]] = arith.constant -0.0
// CHECK:       iter_args(%[[S:.+]] = %x)
// CHECK-NEXT:  %[[TERM:.+]] = arith.select %flag, %x, %[[ZERO]] :
// CHECK-NEXT:  %[[NEXT:.+]] = arith.addf %[[S]], %[[TERM]] :
// CHECK-NEXT:  scf.yield %[[NEXT]] :

// -----

// SCHEDULE: {do: reassociate, stage: sum}
func.func @narrow_differences(%x: i16, %y: i32) -> i16 {
  %sum = affine.for %i = 0 to 8 iter_args(%s = %x) -> i16 {
    %wide = arith.extsi %s : i16 to i32
    %half = arith.subi %wide, %y : i32
    %whole = arith.subi %half, %y : i32
    %next = arith.trunci %whole : i32 to i16
    affine.yield %next : i16
  }
  return %sum : i16
}
// CHECK-LABEL: @narrow_differences
// CHECK:       iter_args(%[[S:.+]] = %x)
// CHECK-COUNT-2: arith.subi
// CHECK-NEXT:  %[[NEXT:.+]] = arith.addi %[[S]], %{{.+}} : i16
// CHECK-NEXT:  scf.yield %[[NEXT]] :

// -----

// SCHEDULE: {do: unroll, loop: last.i, factor: 2}
// SCHEDULE: {do: reassociate, stage: last}
func.func @last_value(%flags: memref<8xi1>, %x: i32, %y: i32) -> i32 {
  %last = affine.for %i = 0 to 8 iter_args(%old = %x) -> i32 {
    %flag = affine.load %flags[%i] : memref<8xi1>
    %next = arith.select %flag, %y, %old : i32
    affine.yield %next : i32
  }
  return %last : i32
}
// CHECK-LABEL: @last_value
// CHECK:       iter_args(%[[OLD:.+]] = %x)
// CHECK:       %[[EITHER:.+]] = arith.select %{{.+}}, %true,
// CHECK:       %[[NEXT:.+]] = arith.select %[[EITHER]], %{{.+}}, %[[OLD]] :
// CHECK-NEXT:  scf.yield %[[NEXT]] :
