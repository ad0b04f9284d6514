// RUN: neura-opt %s --split-input-file --verify-diagnostics --mlir-print-op-generic | neura-opt - --split-input-file | filecheck %s

// CHECK:      neura.load_indexed %m, %i if %p {subscripts = affine_map<(d0) -> (d0 + 1)>} : (memref<8xi32>, index, i1) -> i32
// CHECK-NEXT: neura.icmp_slt %x, %x : (i32, i32) -> i1
// CHECK-NEXT: neura.exit %q : (i1) -> ()
func.func @valid(%m: memref<8xi32>, %i: index, %p: i1) {
  %x = neura.load_indexed %m, %i if %p {subscripts = affine_map<(d0) -> (d0 + 1)>} : (memref<8xi32>, index, i1) -> i32
  %q = neura.icmp_slt %x, %x : (i32, i32) -> i1
  neura.exit %q : (i1) -> ()
  return
}

// -----

func.func @types(%x: i32) {
  // expected-error @below {{'neura.fadd' does not exist for (i32, i32) -> i32}}
  %y = neura.fadd %x, %x : (i32, i32) -> i32
  return
}

// -----

func.func @guard(%x: i32, %p: i1) {
  // expected-error @below {{only a load, a store or a division can have a guard}}
  %y = neura.add %x, %x if %p : (i32, i32, i1) -> i32
  return
}

// -----

func.func @subscripts(%m: memref<8x8xi32>) {
  // expected-error @below {{needs a map with 2 subscripts}}
  %y = neura.load_indexed %m : (memref<8x8xi32>) -> i32
  return
}
