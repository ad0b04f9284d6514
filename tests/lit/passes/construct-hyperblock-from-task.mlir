// construct-hyperblock-from-task finds the loops that pipeline as one: a chain with counters,
// and the innermost loop without.
// RUN: neura-opt %s --architecture-spec=counter_4x4 --convert-affine-to-taskflow --construct-hyperblock-from-task | filecheck %s --check-prefix=CHAIN
// RUN: neura-opt %s --architecture-spec=no_counter_4x4 --convert-affine-to-taskflow --construct-hyperblock-from-task | filecheck %s --check-prefix=LOOP

func.func @perfect(%a: memref<4x8x6xi32>, %x: i32) {
  affine.for %i = 0 to 4 { affine.for %j = 0 to 8 { affine.for %k = 0 to 6 {
    affine.store %x, %a[%i, 0, %k] : memref<4x8x6xi32>
  } } }
  return
}
// CHAIN-LABEL: @perfect
// CHAIN:       %[[I:.+]] = taskflow.counter attributes {lower_bound = 0 : index, step = 1 : index, upper_bound = 4 : index}
// CHAIN-NEXT:  %[[J:.+]] = taskflow.counter parent(%[[I]] : index)
// CHAIN-NEXT:  %[[K:.+]] = taskflow.counter parent(%[[J]] : index)
// CHAIN-NEXT:  "taskflow.hyperblock"(%[[I]], %[[J]], %[[K]])

// LOOP-LABEL: @perfect
// LOOP:       affine.for
// LOOP-NEXT:    affine.for
// LOOP-NEXT:      "taskflow.hyperblock"()
// LOOP:             scf.for

func.func @sum(%a: memref<?xi32>, %n: index, %z: i32) -> i32 {
  %r = affine.for %i = 0 to %n iter_args(%s = %z) -> i32 {
    %x = affine.load %a[%i] : memref<?xi32>
    %t = arith.addi %s, %x : i32
    affine.yield %t : i32
  }
  return %r : i32
}
// CHAIN-LABEL: @sum
// CHAIN:       taskflow.counter from %{{.+}} to %{{.+}} step %{{.+}} : index
// CHAIN:       %[[NEXT:.+]] = arith.addi
// CHAIN-NEXT:  taskflow.hyperblock.yield iter_args_next(%[[NEXT]] : i32) results(%[[NEXT]] : i32)

// LOOP-LABEL: @sum
// LOOP:       %[[R:.+]] = scf.for {{.*}} iter_args
// LOOP:       taskflow.hyperblock.yield results(%[[R]] : i32)

func.func @imperfect(%a: memref<9x3xi32>, %b: memref<9xi32>, %z: i32) {
  affine.for %i = 0 to 9 {
    %r = affine.for %j = 0 to 3 iter_args(%s = %z) -> i32 {
      %x = affine.load %a[%i, %j] : memref<9x3xi32>
      %t = arith.addi %s, %x : i32
      affine.yield %t : i32
    }
    affine.store %r, %b[%i] : memref<9xi32>
  }
  return
}
// The sum restarts in a row's first iteration, and is stored in its last.
// CHAIN-LABEL: @imperfect
// CHAIN-NOT:   affine.for
// CHAIN:       %[[FIRST:.+]] = arith.cmpi eq
// CHAIN-NEXT:  scf.if %[[FIRST]] -> (i32)
// CHAIN:       %[[LAST:.+]] = arith.cmpi eq
// CHAIN-NEXT:  scf.if %[[LAST]] {
// CHAIN-NEXT:    memref.store

// LOOP-LABEL: @imperfect
// LOOP:       %[[R:.+]] = "taskflow.hyperblock"
// LOOP:       affine.store %[[R]]

func.func @triangle(%a: memref<9xi32>, %x: i32, %p: i1) {
  affine.for %i = 0 to 9 {
    affine.for %j = 0 to affine_map<(d) -> (d)>(%i) {
      scf.if %p { affine.store %x, %a[%j] : memref<9xi32> }
    }
  }
  return
}
// Bounds are fixed at launch, so the outer loop stays on the host.
// CHAIN-LABEL: @triangle
// CHAIN:       affine.for %[[I:.+]] = 0 to 9
// CHAIN:         %[[J:.+]] = taskflow.counter from %{{.+}} to %[[I]] step
// CHAIN-NEXT:    "taskflow.hyperblock"(%[[J]])
// CHAIN:           scf.if
