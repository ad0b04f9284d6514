// reduce_strength makes min and max of selects, and shifts of products where shifts are quicker.
// RUN: %apply_schedules %s | filecheck %s

// SCHEDULE: {do: reduce_strength, stage: a}
func.func @selects(%a: memref<8xi32>, %low: i32, %high: i32) {
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<8xi32>
    %below = arith.cmpi slt, %x, %low : i32
    %raised = arith.select %below, %low, %x : i32
    %within = arith.cmpi ult, %raised, %high : i32
    %clamped = arith.select %within, %raised, %high : i32
    affine.store %clamped, %a[%i] : memref<8xi32>
  }
  return
}
// CHECK-LABEL: @selects
// CHECK:       %[[X:.+]] = memref.load
// CHECK-NEXT:  %[[RAISED:.+]] = arith.maxsi %[[X]], %low :
// CHECK-NEXT:  %[[CLAMPED:.+]] = arith.minui %[[RAISED]], %high :
// CHECK-NEXT:  memref.store %[[CLAMPED]],

// -----

// ARCHITECTURE: {fu_latencies: {mul: 3, div: 8}}
// SCHEDULE: {do: reduce_strength, stage: a}
func.func @slow_units(%a: memref<8xi32>) {
  %eight = arith.constant 8 : i32
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<8xi32>
    %product = arith.muli %x, %eight : i32
    %quotient = arith.divsi %product, %eight : i32
    affine.store %quotient, %a[%i] : memref<8xi32>
  }
  return
}
// A signed division rounds to zero, which a shift does not.
// CHECK-LABEL: @slow_units
// CHECK:       %[[THREE:.+]] = arith.constant 3 : i32
// CHECK:       %[[PRODUCT:.+]] = arith.shli %{{.+}}, %[[THREE]] :
// CHECK-NEXT:  arith.divsi %[[PRODUCT]],

// -----

// SCHEDULE: {do: reduce_strength, stage: a}
func.func @quick_units(%a: memref<8xi32>) {
  %eight = arith.constant 8 : i32
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<8xi32>
    %product = arith.muli %x, %eight : i32
    affine.store %product, %a[%i] : memref<8xi32>
  }
  return
}
// CHECK-LABEL: @quick_units
// CHECK:       %[[X:.+]] = memref.load
// CHECK-NEXT:  arith.muli %[[X]],

// -----

// SCHEDULE: {do: reduce_strength, stage: at}
func.func @best_by_place(%a: memref<8xi32>, %k: index) -> index {
  %at = affine.for %i = 0 to 8 iter_args(%place = %k) -> index {
    %x = affine.load %a[%i] : memref<8xi32>
    %best = memref.load %a[%place] : memref<8xi32>
    %better = arith.cmpi sgt, %x, %best : i32
    %next = arith.select %better, %i, %place : index
    affine.yield %next : index
  }
  return %at : index
}
// CHECK-LABEL: @best_by_place
// CHECK:       %[[FIRST:.+]] = memref.load %a[%k]
// CHECK:       iter_args(%{{.+}} = %k, %[[BEST:.+]] = %[[FIRST]])
// CHECK-NEXT:    %[[X:.+]] = memref.load
// CHECK-NOT:     memref.load
// CHECK:         arith.maxsi %[[X]], %[[BEST]] :
