// map-to-accelerator gives a kernel its II, each op a tile and a time, and each operand a route.
// RUN: echo "{per_cgra_defaults: {rows: 2, columns: 2, ctrl_mem_items: 3}}" > %t.yaml
// RUN: neura-opt %s --architecture-spec=%t.yaml --map-to-accelerator --split-input-file --verify-diagnostics | filecheck %s

func.func @recurrence(%a: memref<64xi32>) {
  neura.kernel inputs(%a : memref<64xi32>) attributes {dataflow} {
  ^bb0(%m: memref<64xi32>):
    %i = neura.counter {counter_id = 0 : i32, counter_type = "leaf", lower_bound = 1 : index, step = 1 : index, upper_bound = 64 : index} : index
    %x = neura.load_indexed %m, %i {after = [array<i64: 3, 1>], subscripts = affine_map<(d0) -> (d0 - 1)>} : (memref<64xi32>, index) -> i32
    %y = neura.add %x, %x : (i32, i32) -> i32
    neura.store_indexed %y, %m, %i {id = 3 : i64, subscripts = affine_map<(d0) -> (d0)>} : (i32, memref<64xi32>, index) -> ()
    neura.yield
  }
  return
}
// The load waits for the store of the iteration before, and three ops lie on that cycle.
// CHECK-LABEL: @recurrence
// CHECK:       neura.kernel {{.*}}ii = 3
// CHECK:         neura.counter {{.*}}tile = {{.*}}time =
// CHECK-NEXT:    neura.load_indexed {{.*}}routes = {{.*}}tile = {{.*}}time =
// CHECK-NEXT:    neura.add {{.*}}routes = {{.*}}tile = {{.*}}time =
// CHECK-NEXT:    neura.store_indexed {{.*}}routes = {{.*}}tile = {{.*}}time =

// -----

func.func @too_long(%a: memref<64xi32>) {
  // expected-remark @below {{it needs II 4, past the control memory}}
  neura.kernel inputs(%a : memref<64xi32>) attributes {dataflow} {
  ^bb0(%m: memref<64xi32>):
    %i = neura.counter {counter_id = 0 : i32, counter_type = "leaf", lower_bound = 1 : index, step = 1 : index, upper_bound = 64 : index} : index
    %x = neura.load_indexed %m, %i {after = [array<i64: 4, 1>], subscripts = affine_map<(d0) -> (d0 - 1)>} : (memref<64xi32>, index) -> i32
    %y = neura.add %x, %x : (i32, i32) -> i32
    %z = neura.mul %y, %y : (i32, i32) -> i32
    neura.store_indexed %z, %m, %i {id = 4 : i64, subscripts = affine_map<(d0) -> (d0)>} : (i32, memref<64xi32>, index) -> ()
    neura.yield
  }
  return
}
// CHECK-LABEL: @too_long
// CHECK-NOT:   neura.kernel
// CHECK:       scf.for

// -----

func.func @not_lowered() {
  // expected-error @below {{the kernel is not in dataflow form}}
  neura.kernel {
    neura.yield
  }
  return
}

// -----

func.func @endless() {
  // expected-error @below {{with no counter and no exit, nothing ends the kernel}}
  neura.kernel attributes {dataflow} {
    neura.yield
  }
  return
}
