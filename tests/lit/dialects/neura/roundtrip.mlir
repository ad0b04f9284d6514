// RUN: neura-opt %s --split-input-file --mlir-print-op-generic | neura-opt --cse --split-input-file | filecheck %s

// Equal and unused counters and kernels all outlive `cse`.
// CHECK-LABEL: func.func @kernels
// CHECK-NEXT:    %r = neura.kernel inputs(%n : index) iter_args_init(%x : i32) attributes {kernel_name = "k"} {
// CHECK-NEXT:    ^bb0(%size: index, %acc: i32):
// CHECK-NEXT:      %i = neura.counter {lower_bound = 0 : index, step = 1 : index, upper_bound = 4 : index} : index
// CHECK-NEXT:      %j = neura.counter {lower_bound = 0 : index, step = 1 : index, upper_bound = 4 : index} : index
// CHECK-NEXT:      %[[LOW:.+]] = arith.constant 2 : index
// CHECK-NEXT:      %[[STEP:.+]] = arith.constant 1 : index
// CHECK-NEXT:      %k = neura.counter from %[[LOW]] : index to %size : index step %[[STEP]] : index attributes {counter_type = "leaf"} -> index
// CHECK-NEXT:      neura.yield iter_args_next(%acc : i32) results(%acc : i32)
// CHECK-NEXT:    } : i32
// CHECK-NEXT:    neura.kernel {
// CHECK-NEXT:      neura.yield
func.func @kernels(%n: index, %x: i32) {
  %r = neura.kernel inputs(%n : index) iter_args_init(%x : i32) attributes {kernel_name = "k"} {
  ^bb0(%size: index, %acc: i32):
    %i = neura.counter {lower_bound = 0 : index, step = 1 : index, upper_bound = 4 : index} : index
    %j = neura.counter attributes {lower_bound_value = 0 : index, step_value = 1 : index, upper_bound_value = 4 : index} -> index
    %k = neura.counter to %size : index attributes {counter_hierarchy = "leaf", lower_bound_value = 2 : index, step_value = 1 : index} -> index
    neura.yield iter_args_next(%acc : i32) results(%acc : i32)
  } : i32
  neura.kernel {
    neura.yield
  }
  return
}

// -----

// A kernel in predicated dataflow form is read as the kernel that it came from.
// CHECK-LABEL: func.func @predicated
// CHECK:         ^bb0(%in: memref<6xi32>, %out: memref<6xi32>, %best: i32):
// CHECK-NEXT:      %[[I:.+]] = neura.counter {lower_bound = 1 : index, step = 1 : index, upper_bound = 6 : index} : index
// CHECK-NEXT:      %[[X:.+]] = memref.load %in[%[[I]]]
// CHECK-NEXT:      %[[NINE:.+]] = arith.constant 9 : i32
// CHECK-NEXT:      %[[Y:.+]] = arith.subi %[[NINE]], %[[X]] : i32
// CHECK-NEXT:      memref.store %[[Y]], %out[%[[I]]]
// CHECK-NEXT:      %[[MORE:.+]] = arith.cmpi sgt, %[[Y]], %best : i32
// CHECK-NEXT:      %[[NEXT:.+]] = arith.select %[[MORE]], %[[Y]], %best : i32
// CHECK-NEXT:      neura.yield iter_args_next(%[[NEXT]] : i32) results(%[[NEXT]] : i32)
func.func @predicated(%a: memref<6xi32>, %b: memref<6xi32>, %least: i32) -> i32 {
  %r = neura.kernel inputs(%a, %b : memref<6xi32>, memref<6xi32>) iter_args_init(%least : i32) attributes {dataflow_mode = "predicate"} {
  ^bb0(%in: memref<6xi32>, %out: memref<6xi32>, %best: i32):
    %i = neura.counter {lower_bound = 1 : index, step = 1 : index, upper_bound = 6 : index} : !neura.data<index, i1>
    %x = neura.load_indexed [%i : !neura.data<index, i1>] {lhs_value = "%input0"} : !neura.data<i32, i1>
    %y = "neura.sub"(%x) {lhs_value = 9 : i32} : (!neura.data<i32, i1>) -> !neura.data<i32, i1>
    neura.store_indexed %y to [%i : !neura.data<index, i1>] {rhs_value = "%input1"} : !neura.data<i32, i1>
    %back = neura.reserve : !neura.data<i32, i1>
    %first = "neura.grant_once"() <{constant_value = "%iter_arg_init0"}> : () -> !neura.data<i32, i1>
    %old = neura.phi_start %first, %back : !neura.data<i32, i1>, !neura.data<i32, i1> -> !neura.data<i32, i1>
    %more = "neura.icmp"(%y, %old) <{cmpType = "sgt"}> : (!neura.data<i32, i1>, !neura.data<i32, i1>) -> !neura.data<i1, i1>
    %new = "neura.sel"(%more, %y, %old) : (!neura.data<i1, i1>, !neura.data<i32, i1>, !neura.data<i32, i1>) -> !neura.data<i32, i1>
    neura.ctrl_mov %new -> %back : !neura.data<i32, i1> !neura.data<i32, i1>
    %running = neura.extract_predicate %i : !neura.data<index, i1> -> !neura.data<i1, i1>
    %over = "neura.not"(%running) : (!neura.data<i1, i1>) -> !neura.data<i1, i1>
    %last = neura.grant_predicate %old, %over : !neura.data<i32, i1>, !neura.data<i1, i1> -> !neura.data<i32, i1>
    neura.return_value %last : !neura.data<i32, i1>
    neura.yield
  } : i32
  return %r : i32
}
