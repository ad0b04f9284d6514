// RUN: neura-opt %s --convert-affine-to-taskflow | filecheck %s --check-prefix=TASK
// RUN: neura-opt %s --architecture-spec=counter_4x4 --convert-affine-to-taskflow --construct-hyperblock-from-task | filecheck %s --check-prefix=CHAIN
// RUN: neura-opt %s --architecture-spec=no_counter_4x4 --convert-affine-to-taskflow --construct-hyperblock-from-task | filecheck %s --check-prefix=LOOP
// RUN: neura-opt %s --architecture-spec=counter_4x4 -p 'builtin.module(func.func(convert-affine-to-taskflow,construct-hyperblock-from-task,convert-taskflow-to-neura))' | filecheck %s --check-prefix=COUNTERS
// RUN: neura-opt %s --architecture-spec=no_counter_4x4 -p convert-affine-to-taskflow,construct-hyperblock-from-task,convert-taskflow-to-neura | filecheck %s --check-prefix=NONE

func.func @copy(%a: memref<4x8x6xi32>, %b: memref<6xi32>) {
  affine.for %i = 0 to 4 { affine.for %j = 0 to 8 { affine.for %k = 0 to 6 {
    %x = affine.load %a[%i, 0, %k] : memref<4x8x6xi32>
    affine.store %x, %b[%k] : memref<6xi32>
  } } }
  return
}
// TASK-LABEL: @copy
// TASK:       taskflow.task @Task_0 read_memrefs(%a : memref<4x8x6xi32>) write_memrefs(%b : memref<6xi32>)
// TASK-NEXT:  ^bb0(%[[A:.+]]: memref<4x8x6xi32>, %[[B:.+]]: memref<6xi32>):
// TASK:       affine.load %[[A]]
// TASK:       taskflow.yield writes(%[[B]] : memref<6xi32>)

// CHAIN-LABEL: @copy
// CHAIN:       %[[I:.+]] = taskflow.counter attributes {lower_bound = 0 : index, step = 1 : index, upper_bound = 4 : index}
// CHAIN-NEXT:  %[[J:.+]] = taskflow.counter parent(%[[I]] : index)
// CHAIN-NEXT:  %[[K:.+]] = taskflow.counter parent(%[[J]] : index)
// CHAIN-NEXT:  "taskflow.hyperblock"(%[[I]], %[[J]], %[[K]]) <{operandSegmentSizes = array<i32: 3, 0>}>

// LOOP-LABEL: @copy
// LOOP:       affine.for %i
// LOOP-NEXT:  affine.for %j
// LOOP-NEXT:  "taskflow.hyperblock"() <{operandSegmentSizes = array<i32: 0, 0>}>
// LOOP:       scf.for %k

// Every level has a counter, used or not.
// COUNTERS-LABEL: @copy
// COUNTERS:       taskflow.counter attributes {counter_id = 0 : i32, counter_type = "root"
// COUNTERS:       neura.kernel inputs(%{{.+}}, %{{.+}} : memref<4x8x6xi32>, memref<6xi32>) {
// COUNTERS:       %[[I:.+]] = neura.counter {counter_id = 0 : i32, counter_type = "root"
// COUNTERS-NEXT:  neura.counter {counter_id = 1 : i32, counter_type = "relay"
// COUNTERS-NEXT:  %[[K:.+]] = neura.counter {counter_id = 2 : i32, counter_type = "leaf"
// COUNTERS:       memref.load %{{.+}}[%[[I]], %{{.+}}, %[[K]]]

// NONE-LABEL: @copy
// NONE:       affine.for %j
// NONE-NEXT:  neura.kernel inputs(%{{.+}}, %i, %{{.+}} : memref<4x8x6xi32>, index, memref<6xi32>) attributes {kernel_name = "kernel_0"}
// NONE:       scf.for %k

func.func @sum(%a: memref<?xi32>, %n: index, %z: i32) -> i32 {
  %r = affine.for %i = 0 to %n iter_args(%s = %z) -> i32 {
    %x = affine.load %a[%i] : memref<?xi32>
    %t = arith.addi %s, %x : i32
    affine.yield %t : i32
  }
  return %r : i32
}
// TASK-LABEL: @sum
// TASK:       %[[R:.+]] = taskflow.task @Task_0 read_memrefs(%a : memref<?xi32>) value_inputs(%n, %z : index, i32)
// TASK:       return %[[R]]

// CHAIN-LABEL: @sum
// CHAIN:       taskflow.counter from %{{.+}} to %{{.+}} step %{{.+}} : index
// CHAIN:       taskflow.hyperblock.yield iter_args_next(%t : i32) results(%t : i32)

// LOOP-LABEL: @sum
// LOOP:       %[[R:.+]] = scf.for {{.*}} iter_args
// LOOP:       taskflow.hyperblock.yield results(%[[R]] : i32)

// COUNTERS-LABEL: @sum
// COUNTERS:       neura.kernel inputs({{.*}}) iter_args_init(%{{.+}} : i32)
// COUNTERS:       neura.counter from
// COUNTERS:       neura.yield iter_args_next(%t : i32) results(%t : i32)

// NONE-LABEL: @sum
// NONE:       %[[R:.+]] = scf.for
// NONE:       neura.yield results(%[[R]] : i32)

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
// CHAIN-NEXT:  memref.store

// NONE-LABEL: @imperfect
// NONE:       %[[R:.+]] = neura.kernel
// NONE:       affine.store %[[R]]

func.func @triangle(%a: memref<9xi32>, %x: i32, %p: i1) {
  affine.for %i = 0 to 9 {
    affine.for %j = 0 to affine_map<(d) -> (d)>(%i) {
      scf.if %p { affine.store %x, %a[%j] : memref<9xi32> }
    }
  }
  return
}
// Bounds are fixed at launch, so the outer loop stays on the host.
// COUNTERS-LABEL: @triangle
// COUNTERS:       affine.for %i
// COUNTERS:       taskflow.counter from %{{.+}} to %i step
// COUNTERS:       neura.kernel
// COUNTERS:       scf.if

func.func @order(%a: memref<4xi32>, %b: memref<4xi32>, %x: i32) {
  memref.copy %a, %b : memref<4xi32> to memref<4xi32>
  affine.for %i = 0 to 4 { affine.store %x, %a[%i] : memref<4xi32> }
  affine.for %i = 0 to 4 { affine.store %x, %b[%i] : memref<4xi32> }
  return
}
// A write follows a write by its operand, and follows a read by `after`.
// TASK-LABEL: @order
// TASK:       %[[B:.+]] = taskflow.task @Task_0
// TASK:       taskflow.task @Task_1 write_memrefs(%a : {{.*}} {after = [@Task_0]}
// TASK:       taskflow.task @Task_2 write_memrefs(%[[B]] : {{.*}} [original_write_memrefs(%b : memref<4xi32>)] :
