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
