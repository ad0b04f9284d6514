// generate-code writes the instructions and the host program of mapped IR, and refuses other IR.
// RUN: neura-opt %s --generate-code --split-input-file --verify-diagnostics

// The first part is then mapped, and handed over as text.
// RUN: sed '/^.. -----/q' %s | neura-opt - --architecture-spec=counter_4x4 --map-to-accelerator --mlir-print-op-generic -o %t.mlir
// RUN: neura-opt %t.mlir --architecture-spec=counter_4x4 --generate-code=dir=%t.bundle
// RUN: cat %t.bundle/kernel_0.asm %t.bundle/host.yaml | filecheck %s
// RUN: not neura-opt %t.mlir --architecture-spec=no_counter_4x4 --generate-code 2>&1 | filecheck %s --check-prefix=OTHER

func.func @shifted(%a: memref<67xi32>, %b: memref<64xi32>, %k: i32) {
  // expected-error @below {{the kernel is not mapped}}
  neura.kernel inputs(%a, %b, %k : memref<67xi32>, memref<64xi32>, i32) attributes {dataflow} {
  ^bb0(%from: memref<67xi32>, %to: memref<64xi32>, %offset: i32):
    %i = neura.counter {counter_id = 0 : i32, counter_type = "leaf", lower_bound = 0 : index, step = 1 : index, upper_bound = 64 : index} : index
    %x = neura.load_indexed %from, %i {subscripts = affine_map<(d0) -> (d0 + 3)>} : (memref<67xi32>, index) -> i32
    %y = neura.add %x, %offset : (i32, i32) -> i32
    neura.store_indexed %y, %to, %i {subscripts = affine_map<(d0) -> (d0)>} : (i32, memref<64xi32>, index) -> ()
    neura.yield
  }
  return
}
// CHECK:     # Compiled II: 1
// CHECK:     # Counter 0: from #0 to #64 step #1
// CHECK-DAG: COUNTER -> [
// CHECK-DAG: LOAD_INDEXED, [arg0], [{{.*}} at [x0 + 3]
// CHECK-DAG: ADD, [{{.*}}], [arg2] -> [
// CHECK-DAG: STORE_INDEXED, [{{.*}}], [arg1], [
// CHECK:     op: launch, name: "kernel_0", to: [[[HANDLE:v[0-9]+]]]
// CHECK:     op: wait, name: "kernel_0", of: [[[HANDLE]]]

// OTHER: error: the kernel's mapping does not suit this array: illegal mapping {{.*}} needs 'counter'

// -----

func.func @hyperblock() {
  taskflow.task @Task : () -> () {
    // expected-error @below {{a hyperblock cannot run}}
    "taskflow.hyperblock"() <{operandSegmentSizes = array<i32: 0, 0>}> ({
      taskflow.hyperblock.yield
    }) : () -> ()
    taskflow.yield
  }
  return
}
