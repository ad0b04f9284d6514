format_version: 1
function: "scaled_sums"
arguments: 2
results: [v13]
data: [data_0]
body:
- {op: global, name: "data_0", to: [v2], of: ["#2:index", "#0:index", "#2:index", "#1:index"], at: "sums.mlir:4:3"}
- {op: local, to: [v3], of: ["#1:index", "#0:index"], at: "sums.mlir:5:3"}
- {op: local, to: [v4], of: ["#1:index", "#80:index"], at: "sums.mlir:5:3"}
- {op: transfer_in, to: [v5], of: [v0, v3, "#0:index", "#0:index", "#4:index", "#5:index"], at: "sums.mlir:5:3"}
- {op: transfer_in, to: [v5], of: [v2, v4, "#0:index", "#2:index"], at: "sums.mlir:5:3"}
- {op: set, to: [v7], of: ["#0:i32"]}
- op: for
  to: [v8]
  of: ["#0:index", "#4:index", "#1:index"]
  at: "sums.mlir:5:3"
  blocks:
  - - {op: add, to: [v9], of: [v8, "#2:index"], at: "sums.mlir:6:5"}
    - {op: await, of: [v5]}
    - {op: launch, name: "kernel_0", to: [v11], of: [v9, v3, v8, v4, "#0:i32"], at: "sums.mlir:6:5"}
    - {op: wait, name: "kernel_0", to: [v10], of: [v11], at: "sums.mlir:6:5"}
    - {op: store, of: [v10, v1, v8], at: "sums.mlir:13:5"}
    - {op: add, to: [v12], of: [v7, v10], at: "sums.mlir:14:5"}
    - {op: set, to: [v7], of: [v12]}
- {op: set, to: [v13], of: [v7]}
- {op: await, of: [v5]}
- {op: await, of: [v11]}
variables:
  v0: "memref<?x6xi32>"
  v1: "memref<4xi32>"
  v2: "memref<2xi32>"
  v3: "memref<4x5xi32>"
  v4: "memref<2xi32>"
  v5: "index"
  v6: "index"
  v7: "i32"
  v8: "index"
  v9: "index"
  v10: "i32"
  v11: "index"
  v12: "i32"
  v13: "i32"
