// What only some versions of MLIR write is printed in one form.
// RUN: neura-opt %s | filecheck %s

// CHECK-LABEL: @of_17
// CHECK:       %[[ROWS:.+]] = arith.divui
// CHECK-NEXT:  memref.expand_shape %a {{.+}} output_shape [%[[ROWS]], 4]
// CHECK:       scf.reduce(%x, %n : f32, index)
// CHECK:         arith.maximumf
// CHECK:         arith.addi
func.func @of_17(%a: memref<?xf32>, %x: f32, %n: index) {
  %rows = memref.expand_shape %a [[0, 1]] : memref<?xf32> into memref<?x4xf32>
  %r:2 = scf.parallel (%i) = (%n) to (%n) step (%n) init (%x, %n) -> (f32, index) {
    scf.reduce(%x) : f32 {
    ^bb0(%left: f32, %right: f32):
      %greater = arith.maxf %left, %right : f32
      scf.reduce.return %greater : f32
    }
    scf.reduce(%n) : index {
    ^bb0(%left: index, %right: index):
      %sum = arith.addi %left, %right : index
      scf.reduce.return %sum : index
    }
    scf.yield
  }
  return
}

// CHECK-LABEL: @of_22
// CHECK-NEXT:  arith.divsi %x, %x : i32
// CHECK-NEXT:  arith.trunci %x : i32 to i8
// CHECK-NEXT:  arith.shrui %x, %x : i32
// CHECK-NEXT:  memref.load %a[] : memref<i32>
// CHECK-NEXT:  arith.select %p, %x, %x : i32
func.func @of_22(%a: memref<i32>, %x: i32, %p: i1) {
  %0 = arith.divsi %x, %x exact : i32
  %1 = arith.trunci %x overflow<nsw> : i32 to i8
  %2 = "arith.shrui"(%x, %x) <{isExact}> : (i32, i32) -> i32
  %3 = "memref.load"(%a) <{alignment = 16 : i64}> : (memref<i32>) -> i32
  %4 = scf.execute_region -> i32 no_inline {
    %5 = arith.select %p, %x, %x : i1, i32
    scf.yield %5 : i32
  }
  return
}
