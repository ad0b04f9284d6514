// lower-kernel-to-dataflow makes one graph of the array's ops from a kernel, or gives it back to the host.
// RUN: neura-opt %s --architecture-spec=counter_4x4 -p convert-affine-to-taskflow,construct-hyperblock-from-task,convert-taskflow-to-neura,lower-kernel-to-dataflow --verify-diagnostics | filecheck %s --check-prefix=COUNTERS
// RUN: neura-opt %s --architecture-spec=no_counter_4x4 -p convert-affine-to-taskflow,construct-hyperblock-from-task,convert-taskflow-to-neura,lower-kernel-to-dataflow --verify-diagnostics | filecheck %s --check-prefix=NONE

func.func @recurrence(%a: memref<64xi32>, %k: i32) {
  affine.for %i = 3 to 64 {
    %x = affine.load %a[%i - 3] : memref<64xi32>
    %kk = arith.muli %k, %k : i32
    %y = arith.addi %x, %kk : i32
    affine.store %y, %a[%i] : memref<64xi32>
  }
  return
}
// COUNTERS-LABEL: @recurrence
// COUNTERS:       neura.mul
// COUNTERS-NEXT:  neura.kernel
// COUNTERS:       neura.load_indexed {{.*}}after = [array<i64: [[STORE:[0-9]+]], 3>]
// COUNTERS:       neura.store_indexed {{.*}}id = [[STORE]]

// NONE-LABEL: @recurrence
// NONE:       %[[MORE:.+]] = neura.icmp_slt
// NONE-NEXT:  neura.exit %[[MORE]]
// NONE-NEXT:  neura.load_indexed {{.*}} if %[[REAL:[0-9]+]]
// NONE:       neura.store_indexed {{.*}} if %[[REAL]]

func.func @guarded(%a: memref<8xi32>, %n: i32) {
  %z = arith.constant 0 : i32
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<8xi32>
    %p = arith.cmpi ne, %x, %z : i32
    %y = scf.if %p -> i32 {
      %q = arith.divsi %n, %x : i32
      scf.yield %q : i32
    } else {
      scf.yield %n : i32
    }
    affine.store %y, %a[%i] : memref<8xi32>
  }
  return
}
// COUNTERS-LABEL: @guarded
// COUNTERS:       %[[P:.+]] = neura.icmp_ne
// COUNTERS-NEXT:  %[[Q:.+]] = neura.div %{{.+}}, %{{.+}} if %[[P]]
// COUNTERS-NEXT:  neura.sel %[[P]], %[[Q]],

func.func @lacking(%a: memref<8xf32>) {
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<8xf32>
    // expected-remark @below {{'math.tanh' runs on the host: no tile has the 'tanh' unit}}
    %y = math.tanh %x : f32
    affine.store %y, %a[%i] : memref<8xf32>
  }
  return
}
// COUNTERS-LABEL: @lacking
// COUNTERS-NOT:   neura.kernel
// COUNTERS:       math.tanh
