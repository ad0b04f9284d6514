// convert-taskflow-to-neura turns hyperblocks into kernels, which take all that they use as inputs.
// RUN: neura-opt %s --architecture-spec=counter_4x4 -p convert-affine-to-taskflow,construct-hyperblock-from-task,convert-taskflow-to-neura | filecheck %s --check-prefix=COUNTERS
// RUN: neura-opt %s --architecture-spec=no_counter_4x4 -p convert-affine-to-taskflow,construct-hyperblock-from-task,convert-taskflow-to-neura | filecheck %s --check-prefix=NONE

func.func @copy(%a: memref<4x8x6xi32>, %b: memref<6xi32>) {
  affine.for %i = 0 to 4 { affine.for %j = 0 to 8 { affine.for %k = 0 to 6 {
    %x = affine.load %a[%i, 0, %k] : memref<4x8x6xi32>
    affine.store %x, %b[%k] : memref<6xi32>
  } } }
  return
}
// Every level has a counter, used or not.
// COUNTERS-LABEL: @copy
// COUNTERS:       taskflow.counter attributes {counter_id = 0 : i32, counter_type = "root"
// COUNTERS:       neura.kernel inputs(%{{.+}}, %{{.+}} : memref<4x8x6xi32>, memref<6xi32>) {
// COUNTERS:       %[[I:.+]] = neura.counter {counter_id = 0 : i32, counter_type = "root"
// COUNTERS-NEXT:  neura.counter {counter_id = 1 : i32, counter_type = "relay"
// COUNTERS-NEXT:  %[[K:.+]] = neura.counter {counter_id = 2 : i32, counter_type = "leaf"
// COUNTERS:       memref.load %{{.+}}[%[[I]], %{{.+}}, %[[K]]]

// NONE-LABEL: @copy
// NONE:       affine.for %[[I:.+]] = 0 to 4
// NONE-NEXT:    affine.for
// NONE-NEXT:      neura.kernel inputs(%{{.+}}, %[[I]], %{{.+}} : memref<4x8x6xi32>, index, memref<6xi32>) attributes {kernel_name = "kernel_0"}
// NONE:             scf.for

func.func @sum(%a: memref<?xi32>, %n: index, %z: i32) -> i32 {
  %r = affine.for %i = 0 to %n iter_args(%s = %z) -> i32 {
    %x = affine.load %a[%i] : memref<?xi32>
    %t = arith.addi %s, %x : i32
    affine.yield %t : i32
  }
  return %r : i32
}
// COUNTERS-LABEL: @sum
// COUNTERS:       neura.kernel inputs({{.*}}) iter_args_init(%{{.+}} : i32)
// COUNTERS:       neura.counter from
// COUNTERS:       %[[NEXT:.+]] = arith.addi
// COUNTERS-NEXT:  neura.yield iter_args_next(%[[NEXT]] : i32) results(%[[NEXT]] : i32)

// NONE-LABEL: @sum
// NONE:       %[[R:.+]] = scf.for
// NONE:       neura.yield results(%[[R]] : i32)

// This hyperblock suits neither array: it names one of two counters, and keeps a loop inside.
func.func @foreign(%a: memref<5xindex>) {
  %w = taskflow.task @Fill will_writes(%a : memref<5xindex>) : (memref<5xindex>) -> (memref<5xindex>) {
  ^bb0(%m: memref<5xindex>):
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c5 = arith.constant 5 : index
    %outer = taskflow.counter from %c0 to %c3 step %c1 : index
    %inner = taskflow.counter parent(%outer : index) from %c1 to %c3 step %c1 : index
    "taskflow.hyperblock"(%outer) <{operandSegmentSizes = array<i32: 1, 0>}> ({
    ^bb0(%i: index):
      scf.for %k = %c0 to %c5 step %c1 { memref.store %i, %m[%k] : memref<5xindex> }
      taskflow.hyperblock.yield
    }) : (index) -> ()
    taskflow.yield done_writes(%m : memref<5xindex>)
  }
  return
}
// COUNTERS-LABEL: @foreign
// COUNTERS:       neura.counter {{.*}}"root", lower_bound = 0 {{.*}} upper_bound = 3
// COUNTERS-NEXT:  neura.counter {{.*}}"relay", lower_bound = 1 {{.*}} upper_bound = 3
// COUNTERS-NEXT:  neura.counter {{.*}}"leaf", lower_bound = 0 {{.*}} upper_bound = 5
// COUNTERS-NEXT:  memref.store

// NONE-LABEL: @foreign
// NONE-NOT:   counter
// NONE:       scf.for
// NONE:       scf.for
// NONE:       neura.kernel
// NONE:       scf.for
