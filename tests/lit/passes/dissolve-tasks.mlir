// dissolve-tasks turns tasks, hyperblocks, kernels and transfers back into plain loops.
// RUN: neura-opt %s --dissolve-tasks --split-input-file --verify-diagnostics | filecheck %s

// The hyperblock names only the counter that it uses, and keeps a loop inside.
func.func @hyperblock(%a: memref<5xindex>) {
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
// CHECK-LABEL: @hyperblock
// CHECK-NOT:   taskflow
// CHECK:       %[[END:.+]] = arith.constant 3 : index
// CHECK:       scf.for %[[I:.+]] = %{{.+}} to %[[END]] step
// CHECK:         %[[ONE:.+]] = arith.constant 1 : index
// CHECK:         scf.for %{{.+}} = %[[ONE]] to
// CHECK-NEXT:      scf.for %[[K:.+]] =
// CHECK-NEXT:        memref.store %[[I]], %a[%[[K]]]
// CHECK-NOT:   taskflow

// -----

func.func @transfers(%a: memref<8xi32>, %x: i32, %start: index, %size: index) -> i32 {
  %local = neura.local array 0 : memref<4xi32>
  neura.transfer_in [%start] [%size] %a, %local : memref<8xi32>, memref<4xi32>
  %old = neura.on array 0 {
    %y = affine.load %local[0] : memref<4xi32>
    affine.store %x, %local[0] : memref<4xi32>
    neura.on_yield %y : i32
  } : i32
  neura.transfer_out [%start] [%size] %a, %local : memref<8xi32>, memref<4xi32>
  return %old : i32
}
// CHECK-LABEL: @transfers
// CHECK:       %[[LOCAL:.+]] = memref.alloc() : memref<4xi32>
// CHECK:       scf.for %[[I:.+]] =
// CHECK-NEXT:    %[[FROM:.+]] = arith.addi %start, %[[I]] :
// CHECK-NEXT:    %[[IN:.+]] = memref.load %a[%[[FROM]]]
// CHECK-NEXT:    memref.store %[[IN]], %[[LOCAL]][%[[I]]]
// CHECK-NEXT:  }
// CHECK-NEXT:  %[[OLD:.+]] = affine.load %[[LOCAL]][0]
// CHECK:       scf.for
// CHECK:         %[[OUT:.+]] = memref.load %[[LOCAL]][
// CHECK-NEXT:    memref.store %[[OUT]], %a[
// CHECK:       return %[[OLD]] :

// -----

func.func @kernel(%a: memref<8xindex>) {
  neura.kernel inputs(%a : memref<8xindex>) {
  ^bb0(%m: memref<8xindex>):
    %i = neura.counter {counter_id = 0 : i32, counter_type = "leaf", lower_bound = 0 : index, step = 1 : index, upper_bound = 8 : index} : index
    memref.store %i, %m[%i] : memref<8xindex>
    neura.yield
  }
  return
}
// CHECK-LABEL: @kernel
// CHECK-NOT:   neura.
// CHECK:       %[[C8:.+]] = arith.constant 8 : index
// CHECK:       scf.for %[[I:.+]] = %{{.+}} to %[[C8]] step
// CHECK-NEXT:    memref.store %[[I]], %a[%[[I]]]

// -----

func.func @two_chains(%low: index, %high: index, %step: index) {
  taskflow.task @Task value_inputs(%low, %high, %step : index, index, index) : (index, index, index) -> () {
  ^bb0(%l: index, %h: index, %s: index):
    %first = taskflow.counter from %l to %h step %s : index
    %second = taskflow.counter from %l to %h step %s : index
    // expected-error @below {{the hyperblock's indices are not one chain of counters}}
    "taskflow.hyperblock"(%first, %second) <{operandSegmentSizes = array<i32: 2, 0>}> ({
    ^bb0(%i: index, %j: index):
      taskflow.hyperblock.yield
    }) : (index, index) -> ()
    taskflow.yield
  }
  return
}

// -----

func.func @counter_and_exit(%more: i1) {
  neura.kernel inputs(%more : i1) {
  ^bb0(%p: i1):
    %i = neura.counter {counter_id = 0 : i32, counter_type = "leaf", lower_bound = 0 : index, step = 1 : index, upper_bound = 8 : index} : index
    // expected-error @below {{a kernel with counters cannot have an exit}}
    neura.exit %p : (i1) -> ()
    neura.yield
  }
  return
}

// -----

func.func @placed() {
  // expected-remark @below {{the placement of T is dropped}}
  taskflow.task @T {on_host} : () -> () { taskflow.yield }
  return
}
