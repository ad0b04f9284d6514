// fuse_units joins a float add with the multiply or add before it, if the array has that unit.
// RUN: %apply_schedules %s | filecheck %s

// SCHEDULE: {do: fuse_units, stage: a}
func.func @fused(%a: memref<8xf32>, %k: f32, %c: f32) {
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<8xf32>
    %product = arith.mulf %x, %k : f32
    %line = arith.addf %product, %c : f32
    %half = arith.addf %line, %k : f32
    %sum = arith.addf %half, %c : f32
    affine.store %sum, %a[%i] : memref<8xf32>
  }
  return
}
// CHECK-LABEL: @fused
// CHECK:       %[[X:.+]] = memref.load
// CHECK-NEXT:  %[[LINE:.+]] = neura.fmul_fadd %[[X]], %k, %c :
// CHECK-NEXT:  %[[SUM:.+]] = neura.fadd_fadd %[[LINE]], %k, %c :
// CHECK-NEXT:  memref.store %[[SUM]],

// -----

// SCHEDULE: {do: fuse_units, stage: a}
func.func @used_twice(%a: memref<8xf32>, %k: f32) {
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<8xf32>
    %product = arith.mulf %x, %k : f32
    %sum = arith.addf %product, %product : f32
    affine.store %sum, %a[%i] : memref<8xf32>
  }
  return
}
// CHECK-LABEL: @used_twice
// CHECK:       arith.mulf
// CHECK-NEXT:  arith.addf

// -----

// ARCHITECTURE: {tile_defaults: {fu_types: [add, fadd, fmul, mem_indexed, counter]}}
// SCHEDULE: {do: fuse_units, stage: a}
func.func @no_unit(%a: memref<8xf32>, %k: f32, %c: f32) {
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<8xf32>
    %product = arith.mulf %x, %k : f32
    %sum = arith.addf %product, %c : f32
    affine.store %sum, %a[%i] : memref<8xf32>
  }
  return
}
// CHECK-LABEL: @no_unit
// CHECK:       arith.mulf
// CHECK-NEXT:  arith.addf

// -----

// A multiple that is only subtracted changes its sign, and each difference is then a sum of three.
// SCHEDULE: {do: fuse_units, stage: b}
func.func @differences(%a: memref<8xf32>, %b: memref<8x2xf32>, %x: f32, %y: f32) {
  %two = arith.constant 2.0 : f32
  affine.for %i = 0 to 8 {
    %v = affine.load %a[%i] : memref<8xf32>
    %m = arith.mulf %two, %v : f32
    %0 = arith.subf %x, %m : f32
    %1 = arith.addf %0, %y : f32
    affine.store %1, %b[%i, 0] : memref<8x2xf32>
    %2 = arith.subf %y, %m : f32
    %3 = arith.addf %2, %x : f32
    affine.store %3, %b[%i, 1] : memref<8x2xf32>
  }
  return
}
// CHECK-LABEL:   @differences
// CHECK:         arith.constant -2.0
// CHECK-COUNT-2: fadd_fadd
// CHECK-NOT:     arith.subf
