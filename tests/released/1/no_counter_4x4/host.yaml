format_version: 1
function: "scaled_sums"
arguments: 2
results: [v10]
data: [data_0]
body:
- {op: global, name: "data_0", to: [v2], of: ["#2:index", "#0:index", "#2:index", "#1:index"], at: "sums.mlir:4:3"}
- {op: set, to: [v3], of: ["#0:i32"]}
- op: for
  to: [v4]
  of: ["#0:index", "#4:index", "#1:index"]
  at: "sums.mlir:5:3"
  blocks:
  - - {op: add, to: [v5], of: [v4, "#2:index"], at: "sums.mlir:6:5"}
    - {op: icmp_slt, to: [v6], of: ["#0:index", v5], at: "sums.mlir:6:5"}
    - {op: launch, name: "kernel_0", to: [v8], of: [v5, v0, v4, v2, "#0:i32", "#0:index", v6, "#0:i32"], at: "sums.mlir:6:5"}
    - {op: wait, name: "kernel_0", to: [v7], of: [v8], at: "sums.mlir:6:5"}
    - {op: store, of: [v7, v1, v4], at: "sums.mlir:13:5"}
    - {op: add, to: [v9], of: [v3, v7], at: "sums.mlir:14:5"}
    - {op: set, to: [v3], of: [v9]}
- {op: set, to: [v10], of: [v3]}
variables:
  v0: "memref<?x6xi32>"
  v1: "memref<4xi32>"
  v2: "memref<2xi32>"
  v3: "i32"
  v4: "index"
  v5: "index"
  v6: "i1"
  v7: "i32"
  v8: "index"
  v9: "i32"
  v10: "i32"
