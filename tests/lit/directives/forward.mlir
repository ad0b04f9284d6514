// forward reuses stored and loaded values, and drops stores that nothing reads.
// RUN: %apply_schedules %s | filecheck %s

// SCHEDULE: {do: forward, stage: b}
func.func @through_a_local(%b: memref<8xi32>, %x: i32) {
  %t = memref.alloc() : memref<8xi32>
  affine.for %i = 0 to 8 {
    affine.store %x, %t[%i] : memref<8xi32>
    %y = affine.load %t[%i] : memref<8xi32>
    affine.store %y, %b[%i] : memref<8xi32>
  }
  return
}
// CHECK-LABEL: @through_a_local
// CHECK-NOT:   memref.alloc
// CHECK:       scf.for %[[I:.+]] =
// CHECK-NEXT:    memref.store %x, %b[%[[I]]]
// CHECK-NEXT:  }

// -----

// SCHEDULE: {do: forward, stage: b}
func.func @may_be_overwritten(%a: memref<8xi32>, %b: memref<8xi32>, %x: i32, %z: i32, %k: index) {
  affine.for %i = 0 to 8 {
    affine.store %x, %a[%i] : memref<8xi32>
    memref.store %z, %a[%k] : memref<8xi32>
    %y = affine.load %a[%i] : memref<8xi32>
    affine.store %y, %b[%i] : memref<8xi32>
  }
  return
}
// CHECK-LABEL: @may_be_overwritten
// CHECK:       %[[Y:.+]] = memref.load %a
// CHECK-NEXT:  memref.store %[[Y]], %b

// -----

// SCHEDULE: {do: forward, stage: output}
// CHECK:      error: cannot forward(output): there is no stage 'output'
// CHECK-NEXT: help: did you mean 'out'?
func.func @misnamed(%out: memref<8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.store %x, %out[%i] : memref<8xi32> }
  return
}

// -----

// SCHEDULE: {do: forward, stage: b}
func.func @past_a_conditional(%b: memref<8xi32>, %x: i32, %y: i32, %flag: i1) {
  %t = memref.alloca() : memref<2xi32>
  affine.for %i = 0 to 8 {
    affine.store %x, %t[0] : memref<2xi32>
    scf.if %flag {
      affine.store %y, %t[0] : memref<2xi32>
    }
    %either = affine.load %t[0] : memref<2xi32>
    affine.store %either, %b[%i] : memref<8xi32>
  }
  return
}
// CHECK-LABEL: @past_a_conditional
// CHECK:       %[[EITHER:.+]] = scf.if %flag
// CHECK-NEXT:    scf.yield %y
// CHECK-NEXT:  } else {
// CHECK-NEXT:    scf.yield %x
// CHECK-NEXT:  }
// CHECK-NEXT:  memref.store %[[EITHER]], %b

// -----

// SCHEDULE: {do: forward, stage: b}
memref.global "private" constant @table : memref<2x2xi8> = dense<[[1, 2], [-3, 4]]>
func.func @from_a_table(%b: memref<8xi8>) {
  %t = memref.get_global @table : memref<2x2xi8>
  affine.for %i = 0 to 8 {
    %x = affine.load %t[1, 0] : memref<2x2xi8>
    affine.store %x, %b[%i] : memref<8xi8>
  }
  return
}
// CHECK-LABEL: @from_a_table
// CHECK:       %[[X:.+]] = arith.constant -3 : i8
// CHECK:       memref.store %[[X]], %b

// -----

// The loop's bounds keep the load between the two stores away from their element.
// SCHEDULE: {do: forward, stage: a}
func.func @overwritten(%a: memref<8xi32>, %x: i32) {
  affine.for %i = 1 to 8 {
    affine.store %x, %a[%i] : memref<8xi32>
    %y = affine.load %a[0] : memref<8xi32>
    affine.store %y, %a[%i] : memref<8xi32>
  }
  return
}
// CHECK-LABEL: @overwritten
// CHECK-NOT:   memref.store %x
// CHECK:       %[[Y:.+]] = memref.load %a
// CHECK-NEXT:  memref.store %[[Y]], %a

// -----

// Only the store under the same condition is covered.
// SCHEDULE: {do: forward, stage: a}
func.func @guarded(%a: memref<8xi32>, %x: i32, %y: i32, %z: i32, %p: i1, %q: i1) {
  affine.for %i = 0 to 8 {
    scf.if %q { affine.store %x, %a[%i] : memref<8xi32> }
    scf.if %p { affine.store %y, %a[%i] : memref<8xi32> }
    scf.if %p { affine.store %z, %a[%i] : memref<8xi32> }
  }
  return
}
// CHECK-LABEL: @guarded
// CHECK:       memref.store %x
// CHECK-NOT:   memref.store %y
// CHECK:       memref.store %z
