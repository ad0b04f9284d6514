// defer-assertions moves an assertion behind its loop, and guards what could follow a failure.
// RUN: neura-opt %s --defer-assertions | filecheck %s

func.func @copy(%ok: memref<8xi1>, %a: memref<?xi32>, %b: memref<8xi32>) {
  affine.for %i = 0 to 8 {
    %c = affine.load %ok[%i] : memref<8xi1>
    cf.assert %c, "not ok"
    %x = affine.load %a[%i] : memref<?xi32>
    affine.store %x, %b[%i] : memref<8xi32>
  }
  return
}
// CHECK:      %[[ALL:.+]] = scf.for {{.*}} iter_args(%[[HELD:.+]] = %true)
// CHECK-NEXT:   %[[C:.+]] = memref.load %ok
// CHECK-NEXT:   %[[NOW:.+]] = arith.andi %[[HELD]], %[[C]]
// CHECK-NEXT:   scf.if %[[NOW]]
// CHECK-NEXT:     memref.load %a
// CHECK:        scf.if %[[NOW]]
// CHECK-NEXT:     memref.store
// CHECK:        scf.yield %[[NOW]]
// CHECK:      cf.assert %[[ALL]], "not ok"
