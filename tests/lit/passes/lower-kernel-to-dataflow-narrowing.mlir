// For an array of 32 bits, lower-kernel-to-dataflow narrows the integers that it proves or checks to fit.
// RUN: echo "tile_defaults: {data_width: 32}" > %t.yaml
// RUN: neura-opt %s --architecture-spec=%t.yaml -p convert-affine-to-taskflow,construct-hyperblock-from-task,convert-taskflow-to-neura,lower-kernel-to-dataflow --verify-diagnostics | neura-opt - | filecheck %s

func.func @proved(%n: i32, %a: memref<?xi32>, %bins: memref<8xi32>) {
  %end = arith.index_cast %n : i32 to index
  affine.for %i = 0 to %end {
    %x = affine.load %a[%i] : memref<?xi32>
    %bin = arith.index_cast %x : i32 to index
    %least = arith.minsi %bin, %i : index
    memref.store %x, %bins[%least] : memref<8xi32>
  }
  return
}
// CHECK-LABEL: @proved
// CHECK-NOT:   scf.if
// CHECK:       %[[I:.+]] = neura.counter {{.*}} -> i32
// CHECK-NEXT:  %[[X:.+]] = neura.load_indexed %{{.+}}, %[[I]] {{.*}} : (memref<?xi32>, i32) -> i32
// CHECK-NEXT:  %[[LEAST:.+]] = neura.min %[[X]], %[[I]] : (i32, i32) -> i32
// CHECK-NEXT:  neura.store_indexed %[[X]], %{{.+}}, %[[LEAST]]

func.func @checked(%n: index, %a: memref<?xf32>) {
  affine.for %i = 0 to %n {
    %wide = arith.index_cast %i : index to i64
    %x = arith.sitofp %wide : i64 to f32
    affine.store %x, %a[%i] : memref<?xf32>
  }
  return
}
// CHECK-LABEL: @checked
// CHECK:       %[[FITS:.+]] = neura.icmp_ule
// CHECK-NEXT:  scf.if %[[FITS]] {
// CHECK:         neura.kernel
// CHECK:           neura.sitofp %{{.+}} : (i32) -> f32
// CHECK:       } else {
// CHECK:         scf.for
// CHECK:           arith.sitofp %{{.+}} : i64 to f32

func.func @widened_result(%a: memref<64xi1>) -> index {
  %zero = arith.constant 0 : index
  %r = affine.for %i = 0 to 64 iter_args(%last = %zero) -> index {
    %set = affine.load %a[%i] : memref<64xi1>
    %next = arith.select %set, %i, %last : index
    affine.yield %next : index
  }
  return %r : index
}
// CHECK-LABEL: @widened_result
// CHECK:       %[[LOW:.+]] = neura.kernel
// CHECK:       neura.sext %[[LOW]] : (i32) -> index

func.func @unproved(%a: memref<64xi32>, %m: i64) {
  affine.for %i = 0 to 64 {
    %x = affine.load %a[%i] : memref<64xi32>
    %wide = arith.extsi %x : i32 to i64
    // expected-remark @+1 {{'arith.remsi' runs on the host: its values are not proved to fit}}
    %rest = arith.remsi %wide, %m : i64
    %y = arith.trunci %rest : i64 to i32
    affine.store %y, %a[%i] : memref<64xi32>
  }
  return
}
// CHECK-LABEL: @unproved
// CHECK-NOT:   neura.kernel
