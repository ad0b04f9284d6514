// lower-kernel-to-dataflow uses the fused ops of the architecture file, and dissolve-tasks takes them apart.
// RUN: echo "fused_ops: {dot2: 'i16(a, 0) * i16(b, 0) + i16(a, 1) * i16(b, 1) + c'}" > %t.yaml
// RUN: neura-opt %s --architecture-spec=%t.yaml -p convert-affine-to-taskflow,construct-hyperblock-from-task,convert-taskflow-to-neura,lower-kernel-to-dataflow -o %t.mlir
// RUN: filecheck %s < %t.mlir
// RUN: neura-compiler %t.mlir --schedule none --simulate -o %t.bundle | filecheck %s --check-prefix=AGAIN
// RUN: not neura-opt %t.mlir --map-to-accelerator 2>&1 | filecheck %s --check-prefix=OTHER

func.func @squares(%x: memref<64xi16>) -> i32 {
  %zero = arith.constant 0 : i32
  %sum = affine.for %i = 0 to 64 step 2 iter_args(%s = %zero) -> i32 {
    %x0 = affine.load %x[%i] : memref<64xi16>
    %x1 = affine.load %x[%i + 1] : memref<64xi16>
    %w0 = arith.extsi %x0 : i16 to i32
    %w1 = arith.extsi %x1 : i16 to i32
    %p0 = arith.muli %w0, %w0 : i32
    %p1 = arith.muli %w1, %w1 : i32
    %s0 = arith.addi %p1, %s : i32
    %s1 = arith.addi %s0, %p0 : i32
    affine.yield %s1 : i32
  }
  return %sum : i32
}
// CHECK:      %[[WORD:.+]] = neura.load_indexed {{.*}} (memref<64xi16>, index) -> i32
// CHECK-NEXT: %[[SUM:.+]] = neura.fused %[[WORD]], %[[WORD]], %{{.+}} {expression = "i16(a, 0) * i16(b, 0) + i16(a, 1) * i16(b, 1) + c", unit = "dot2"}
// CHECK-NEXT: neura.yield {{.*}}%[[SUM]]

// AGAIN: kernel_0

// OTHER: error: the array has no fused op 'dot2' with this expression
