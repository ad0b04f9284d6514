// distribute makes a loop of each part of a body that can run apart, in a legal order.
// RUN: %apply_schedules %s | filecheck %s

// SCHEDULE: {do: distribute, loop: a.i}
func.func @reordered(%a: memref<9xi32>, %b: memref<9xi32>, %x: i32) {
  affine.for %i = 1 to 9 {
    %y = affine.load %a[%i - 1] : memref<9xi32>
    affine.store %y, %b[%i] : memref<9xi32>
    affine.store %x, %a[%i] : memref<9xi32>
  }
  return
}
// The load reads what the last statement stored an iteration earlier, so that goes first.
// CHECK-LABEL: @reordered
// CHECK:       scf.for %[[I:.+]] =
// CHECK-NEXT:    memref.store %x, %a[%[[I]]]
// CHECK-NEXT:  }
// CHECK:       scf.for %[[K:.+]] =
// CHECK:         %[[Y:.+]] = memref.load %a
// CHECK-NEXT:    memref.store %[[Y]], %b[%[[K]]]
// CHECK-NEXT:  }

// -----

// SCHEDULE: {do: distribute, loop: a.i}
// CHECK: error: cannot distribute(a.i): it would reverse the dependence on %a {{.*}} at distance (1)
func.func @cycle(%a: memref<9xi32>, %b: memref<9xi32>) {
  affine.for %i = 1 to 9 {
    %x = affine.load %a[%i - 1] : memref<9xi32>
    affine.store %x, %b[%i] : memref<9xi32>
    %y = affine.load %b[%i] : memref<9xi32>
    affine.store %y, %a[%i] : memref<9xi32>
  }
  return
}

// -----

// SCHEDULE: {do: distribute, loop: a.i}
// CHECK: error: cannot distribute(a.i): its statements all hand values to one another
func.func @one_part(%a: memref<8xi32>) {
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<8xi32>
    %y = arith.muli %x, %x : i32
    affine.store %y, %a[%i] : memref<8xi32>
  }
  return
}

// -----

// SCHEDULE: {do: distribute, loop: a.i}
// CHECK: error: cannot distribute(a.i): it carries a value from one iteration to the next
func.func @carried(%a: memref<8xi32>, %x: i32) -> i32 {
  %sum = affine.for %i = 0 to 8 iter_args(%s = %x) -> i32 {
    affine.store %x, %a[%i] : memref<8xi32>
    %next = arith.addi %s, %x : i32
    affine.yield %next : i32
  }
  return %sum : i32
}
