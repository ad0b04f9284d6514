// hoist moves what every iteration repeats in front of the loop. It leaves what is unsafe to move.
// RUN: %apply_schedules %s | filecheck %s

// SCHEDULE: {do: hoist, stage: b}
func.func @invariant(%a: memref<8xi32>, %b: memref<8xi32>) {
  affine.for %i = 0 to 8 {
    %x = affine.load %a[0] : memref<8xi32>
    %y = arith.muli %x, %x : i32
    affine.store %y, %b[%i] : memref<8xi32>
  }
  return
}
// CHECK-LABEL: @invariant
// CHECK:       %[[X:.+]] = memref.load %a
// CHECK-NEXT:  %[[Y:.+]] = arith.muli %[[X]], %[[X]] :
// CHECK:       scf.for
// CHECK-NEXT:    memref.store %[[Y]], %b

// -----

// SCHEDULE: {do: hoist, stage: a}
func.func @overwritten(%a: memref<8xi32>) {
  affine.for %i = 0 to 8 {
    %x = affine.load %a[3] : memref<8xi32>
    %y = arith.muli %x, %x : i32
    affine.store %y, %a[%i] : memref<8xi32>
  }
  return
}
// CHECK-LABEL: @overwritten
// CHECK:       scf.for
// CHECK-NEXT:    memref.load

// -----

// SCHEDULE: {do: hoist, stage: b}
func.func @may_fault(%a: memref<?xi32>, %b: memref<?xi32>, %x: i32, %y: i32, %n: index) {
  affine.for %i = 0 to %n {
    %first = affine.load %a[0] : memref<?xi32>
    %ratio = arith.divsi %x, %y : i32
    %sum = arith.addi %first, %ratio : i32
    affine.store %sum, %b[%i] : memref<?xi32>
  }
  return
}
// The loop may not run, and then neither the load nor the division may fault.
// CHECK-LABEL: @may_fault
// CHECK:       scf.for
// CHECK-NEXT:    memref.load
// CHECK-NEXT:    arith.divsi
