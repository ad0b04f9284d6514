// skew shifts a loop's index by a multiple of an outer one.
// RUN: %apply_schedules %s | filecheck %s

// Each row needs the next element of the row above, so only skewed rows can run together.
// SCHEDULE: {do: skew, loops: [a.i, a.j]}
// SCHEDULE: {do: interchange, loops: [a.j, a.i]}
func.func @sweep(%a: memref<8x8xi32>) {
  affine.for %i = 1 to 8 { affine.for %j = 0 to 7 {
    %x = affine.load %a[%i - 1, %j + 1] : memref<8x8xi32>
    affine.store %x, %a[%i, %j] : memref<8x8xi32>
  } }
  return
}
// CHECK-LABEL: @sweep
// CHECK:       scf.for %j =
// CHECK:         arith.maxsi
// CHECK:         arith.minsi
// CHECK:         scf.for %i =
// CHECK:           %[[COLUMN:.+]] = arith.subi %j, %i
// CHECK:           memref.store %{{.+}}, %a[%i, %[[COLUMN]]]

// -----

// SCHEDULE: {do: skew, loops: [a.j, a.i], factor: -1}
// CHECK: error: cannot skew(a.j, a.i, -1): a.i is not inside a.j
func.func @inside_out(%a: memref<8x8xi32>, %x: i32) {
  affine.for %i = 0 to 8 { affine.for %j = 0 to 8 {
    affine.store %x, %a[%i, %j] : memref<8x8xi32>
  } }
  return
}
