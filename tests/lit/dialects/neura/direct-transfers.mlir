// A transfer may join two local buffers, and its box may start anywhere in the local one.
// RUN: echo 'multi_cgra_defaults: {rows: 2, columns: 2}' > %t.yaml
// RUN: neura-opt %s | neura-opt - | filecheck %s

// The bundle has the waits that the IR leaves out, and gives what the dissolved loops give.
// RUN: neura-opt %s --architecture-spec=%t.yaml --generate-code=dir=%t.direct -o /dev/null
// RUN: neura-sim %t.direct --outputs %t.direct.npz --report %t.json
// RUN: filecheck %s --check-prefix=REPORT < %t.json
// RUN: neura-compiler %s -o %t.loops --simulate --outputs %t.loops.npz
// RUN: cmp %t.direct.npz %t.loops.npz

// RUN: sed 's/at \[%%c6\]/at [%%c6, %%c6]/' %s | not neura-opt - 2>&1 | filecheck %s --check-prefix=RANK
// RUN: echo 'buses: {}' >> %t.yaml
// RUN: not neura-opt %s --architecture-spec=%t.yaml --generate-code=dir=%t.buses 2>&1 | filecheck %s --check-prefix=BUSES

// REPORT: "bytes_moved": 72
// REPORT: "direct_bytes": 88
// RANK: error: a transfer takes a start and a size for each dimension
// BUSES: error: these buses cannot move data between two local buffers
// BUSES-NEXT: help: set 'direct_transfers: true' under 'buses'

// CHECK: %[[A:.+]] = neura.local array 1
// CHECK: %[[B:.+]] = neura.local array 2
// CHECK: neura.transfer_in [%c2] [%c6] %[[A]], %[[A]] :
// CHECK: neura.transfer_in [%c8] [%c2] at [%c6] %in, %[[A]] :
// CHECK: neura.transfer_out [%c0] [%c8] %[[B]], %[[A]] :
func.func @slide(%in: memref<10xi32>, %out: memref<8xi32>) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %c8 = arith.constant 8 : index
  %a = neura.local array 1 : memref<8xi32>
  %b = neura.local array 2 : memref<8xi32>
  %c = neura.local array 3 : memref<8xi32>
  neura.transfer_in [%c0] [%c8] %in, %a : memref<10xi32>, memref<8xi32>
  neura.transfer_in [%c2] [%c6] %a, %a : memref<8xi32>, memref<8xi32>
  neura.transfer_in [%c8] [%c2] at [%c6] %in, %a : memref<10xi32>, memref<8xi32>
  neura.transfer_out [%c0] [%c8] %b, %a : memref<8xi32>, memref<8xi32>
  neura.transfer_in [%c0] [%c8] %b, %c : memref<8xi32>, memref<8xi32>
  neura.transfer_out [%c0] [%c8] %out, %c : memref<8xi32>, memref<8xi32>
  return
}
