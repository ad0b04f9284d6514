// RUN: neura-opt %s --mlir-print-op-generic | neura-opt - | filecheck %s

// CHECK:      neura.load_indexed %m, %i if %p {subscripts = affine_map<(d0) -> (d0 + 1)>} : (memref<8xi32>, index, i1) -> i32
// CHECK-NEXT: neura.icmp_slt %x, %x : (i32, i32) -> i1
// CHECK-NEXT: neura.exit %q : (i1) -> ()
func.func @valid(%m: memref<8xi32>, %i: index, %p: i1) {
  %x = neura.load_indexed %m, %i if %p {subscripts = affine_map<(d0) -> (d0 + 1)>} : (memref<8xi32>, index, i1) -> i32
  %q = neura.icmp_slt %x, %x : (i32, i32) -> i1
  neura.exit %q : (i1) -> ()
  return
}
