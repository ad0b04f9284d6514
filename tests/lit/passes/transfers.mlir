// RUN: neura-opt %s --architecture-spec=scratchpad_4x4 --pass-pipeline='apply-schedule{schedule=none}' | neura-opt - | filecheck %s
// RUN: neura-opt %s --architecture-spec=scratchpad_4x4 --pass-pipeline='apply-schedule{schedule=none},dissolve-tasks' | filecheck %s --check-prefix=PLAIN

func.func @sum(%a: memref<?xi32>, %b: memref<16xi32>) -> i32 {
  %zero = arith.constant 0 : i32
  %total = affine.for %i = 0 to 16 iter_args(%sum = %zero) -> i32 {
    %v = affine.load %a[%i + 4] : memref<?xi32>
    %next = arith.addi %sum, %v : i32
    affine.store %next, %b[%i] : memref<16xi32>
    affine.yield %next : i32
  }
  return %total : i32
}

// CHECK:      %[[A:\w+]] = neura.local array 0 : memref<16xi32>
// CHECK-NEXT: %[[B:\w+]] = neura.local array 0 : memref<16xi32>
// CHECK:      neura.transfer_in [%c4] [%c16] %a, %[[A]] : memref<?xi32>, memref<16xi32>
// CHECK-NOT:  neura.transfer_in
// CHECK:      neura.on array 0 {
// CHECK:        neura.on_yield %{{\w+}} : i32
// CHECK-NEXT: } : i32
// CHECK-NEXT: neura.transfer_out [%c0{{\w*}}] [%c16] %b, %[[B]] : memref<16xi32>, memref<16xi32>

// PLAIN:     memref.alloc
// PLAIN-NOT: neura.
