// rfactor unrolls a reduction or a histogram, with a partial result for each copy.
// RUN: %apply_schedules %s | filecheck %s

// SCHEDULE: {do: rfactor, loop: product.i, factor: 2}
func.func @reduction(%a: memref<8xi32>, %first: i32) -> i32 {
  %product = affine.for %i = 0 to 8 iter_args(%p = %first) -> i32 {
    %x = affine.load %a[%i] : memref<8xi32>
    %next = arith.muli %p, %x : i32
    affine.yield %next : i32
  }
  return %product : i32
}
// CHECK-LABEL: @reduction
// CHECK:       %[[ONE:.+]] = arith.constant 1 : i32
// CHECK:       %[[EVENS:.+]], %[[ODDS:.+]] = scf.for {{.*}} iter_args(%[[EVEN:.+]] = %first, %[[ODD:.+]] = %[[ONE]])
// CHECK:         %[[NEXT_EVEN:.+]] = arith.muli %[[EVEN]],
// CHECK:         %[[NEXT_ODD:.+]] = arith.muli %[[ODD]],
// CHECK:         scf.yield %[[NEXT_EVEN]], %[[NEXT_ODD]] :
// CHECK:       %[[BOTH:.+]] = arith.muli %[[EVENS]], %[[ODDS]] :
// CHECK:       return %[[BOTH]] :

// -----

// SCHEDULE: {do: rfactor, loop: bins.i, factor: 2}
func.func @histogram(%keys: memref<64xindex>, %bins: memref<4xi32>, %weight: i32) {
  affine.for %i = 0 to 64 {
    %key = affine.load %keys[%i] : memref<64xindex>
    %old = memref.load %bins[%key] : memref<4xi32>
    %new = arith.addi %old, %weight : i32
    memref.store %new, %bins[%key] : memref<4xi32>
  }
  return
}
// CHECK-LABEL: @histogram
// CHECK:       %[[PART:.+]] = memref.alloc() : memref<4xi32>
// CHECK:       %[[ZERO:.+]] = arith.constant 0 : i32
// CHECK:       scf.for
// CHECK-NEXT:    memref.store %[[ZERO]], %[[PART]][
// CHECK:       scf.for
// CHECK:         memref.store %{{.+}}, %bins[
// CHECK:         memref.store %{{.+}}, %[[PART]][
// CHECK:       scf.for %[[BIN:.+]] =
// CHECK-NEXT:    %[[EVENS:.+]] = memref.load %bins[%[[BIN]]]
// CHECK-NEXT:    %[[ODDS:.+]] = memref.load %[[PART]][%[[BIN]]]
// CHECK-NEXT:    %[[BOTH:.+]] = arith.addi %[[EVENS]], %[[ODDS]] :
// CHECK-NEXT:    memref.store %[[BOTH]], %bins[%[[BIN]]]

// -----

// OPTIONS: fast-math=true
// SCHEDULE: {do: rfactor, loop: sum.i, factor: 2}
func.func @fast_floats(%x: f32) -> f32 {
  %sum = affine.for %i = 0 to 8 iter_args(%s = %x) -> f32 {
    %next = arith.addf %s, %x : f32
    affine.yield %next : f32
  }
  return %sum : f32
}
// Only -0.0 leaves every float as it is when added.
// CHECK-LABEL: @fast_floats
// CHECK:       %[[ZERO:.+]] = arith.constant -0.0
// CHECK:       scf.for {{.*}} iter_args(%{{.+}} = %x, %{{.+}} = %[[ZERO]])

// -----

// SCHEDULE: {do: rfactor, loop: sum.i, factor: 2}
// CHECK:      error: cannot rfactor(sum.i, 2): it has no integer reduction and no histogram
// CHECK-NEXT: help: a float sum keeps its order unless --fast-math is given
func.func @exact_floats(%x: f32) -> f32 {
  %sum = affine.for %i = 0 to 8 iter_args(%s = %x) -> f32 {
    %next = arith.addf %s, %x : f32
    affine.yield %next : f32
  }
  return %sum : f32
}

// -----

// SCHEDULE: {do: rfactor, loop: a.i, factor: 2}
// CHECK: error: cannot rfactor(a.i, 2): it has no integer reduction and no histogram
func.func @prefix_sums(%a: memref<8xi32>, %x: i32) -> i32 {
  %sum = affine.for %i = 0 to 8 iter_args(%s = %x) -> i32 {
    %next = arith.addi %s, %x : i32
    affine.store %next, %a[%i] : memref<8xi32>
    affine.yield %next : i32
  }
  return %sum : i32
}
// CHECK-NEXT: help: nothing but its own update may use a reduction's value inside the loop

// -----

// SCHEDULE: {do: rfactor, loop: best.i, factor: 2}
func.func @place_of_a_minimum(%a: memref<8xf32>, %x: f32, %k: index) -> index {
  %best, %at = affine.for %i = 0 to 8 iter_args(%least = %x, %place = %k) -> (f32, index) {
    %y = affine.load %a[%i] : memref<8xf32>
    %better = arith.cmpf olt, %y, %least : f32
    %value = arith.select %better, %y, %least : f32
    %index = arith.select %better, %i, %place : index
    affine.yield %value, %index : f32, index
  }
  return %at : index
}
// The copies search from infinity, and only their winner meets the carried minimum.
// CHECK-LABEL: @place_of_a_minimum
// CHECK:       iter_args(%[[LEAST:.+]] = %x, %[[PLACE:.+]] = %k)
// CHECK-COUNT-2: fcmp_olt
// CHECK:       %[[BETTER:.+]] = neura.fcmp_olt %[[WINNER:.+]], %[[LEAST]] :
// CHECK-NEXT:  arith.select %[[BETTER]], %[[WINNER]], %[[LEAST]] :
// CHECK-NEXT:  arith.select %[[BETTER]], %{{.+}}, %[[PLACE]] :

// -----

// SCHEDULE: {do: rfactor, loop: sum.i, factor: 2}
func.func @outer_loop(%a: memref<8x8xi32>, %x: i32) -> i32 {
  %sum = affine.for %i = 0 to 8 iter_args(%s = %x) -> i32 {
    %row = affine.for %j = 0 to 8 iter_args(%t = %s) -> i32 {
      %y = affine.load %a[%i, %j] : memref<8x8xi32>
      %next = arith.subi %t, %y : i32
      affine.yield %next : i32
    }
    affine.yield %row : i32
  }
  return %sum : i32
}
// Two rows share the inner loop, and each starts from zero.
// CHECK-LABEL: @outer_loop
// CHECK:       iter_args(%[[S:.+]] = %x)
// CHECK:         %[[FIRST:.+]], %[[SECOND:.+]] = scf.for {{.*}} iter_args(%{{.+}} = %c0_i32, %{{.+}} = %c0_i32)
// CHECK:         %[[HALF:.+]] = arith.addi %[[S]], %[[FIRST]] :
// CHECK-NEXT:    arith.addi %[[HALF]], %[[SECOND]] :
