// RUN: neura-opt %s --architecture-spec=counter_4x4 --convert-taskflow-to-neura | filecheck %s --check-prefix=COUNTERS
// RUN: neura-opt %s --architecture-spec=no_counter_4x4 --convert-taskflow-to-neura | filecheck %s --check-prefix=NONE
// RUN: neura-opt %s --dissolve-tasks | filecheck %s --check-prefix=PLAIN

// A hyperblock that names only the counter it uses, and keeps a loop inside.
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
// COUNTERS:      neura.counter {{.*}}"root", lower_bound = 0 {{.*}} upper_bound = 3
// COUNTERS-NEXT: neura.counter {{.*}}"relay", lower_bound = 1 {{.*}} upper_bound = 3
// COUNTERS-NEXT: neura.counter {{.*}}"leaf", lower_bound = 0 {{.*}} upper_bound = 5
// COUNTERS-NEXT: memref.store

// NONE-NOT: counter
// NONE:     scf.for
// NONE:     scf.for
// NONE:     neura.kernel
// NONE:     scf.for %k

// PLAIN-NOT: taskflow
// PLAIN:     scf.for %[[I:.+]] =
// PLAIN:     scf.for
// PLAIN:     scf.for %k
// PLAIN:     memref.store %[[I]], %a[%k]
