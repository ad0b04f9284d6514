// tabulate-math looks up a function of loop indices in a table. Only exact ones, unless asked.
// RUN: neura-opt %s --architecture-spec counter_4x4 --tabulate-math | filecheck %s

// CHECK:       constant @[[ROOTS:.+]] : memref<2x2xf32> = dense<{{..}}1.000000e+00, 1.41421354], [1.41421354, 2.000000e+00]]>
// CHECK:       %[[TABLE:.+]] = memref.get_global @[[ROOTS]]
// CHECK:       %root = memref.load %[[TABLE]]
// CHECK:       %inexact = math.sin
// CHECK:       %of_data = math.sqrt
// CHECK:       %faults = math.sqrt
func.func @f(%a: memref<4xf32>) {
  affine.for %i = 1 to 3 {
    affine.for %j = 1 to 3 {
      %product = arith.muli %i, %j : index
      %n = arith.index_cast %product : index to i32
      %x = arith.sitofp %n : i32 to f32
      %root = math.sqrt %x : f32
      %inexact = math.sin %x : f32
      %y = affine.load %a[%j] : memref<4xf32>
      %of_data = math.sqrt %y : f32
      %zero = arith.subi %n, %n : i32
      %quotient = arith.divsi %n, %zero : i32
      %z = arith.sitofp %quotient : i32 to f32
      %faults = math.sqrt %z : f32
      affine.store %root, %a[0] : memref<4xf32>
      affine.store %inexact, %a[1] : memref<4xf32>
      affine.store %of_data, %a[2] : memref<4xf32>
      affine.store %faults, %a[3] : memref<4xf32>
    }
  }
  return
}
