format_version: 1
function: "kernel"
arguments: 2
results: []
data: []
body:
- {op: launch, name: "kernel_0", to: [v2], of: [v0, v1, "#0.0:f32"], at: "kernel.c:3:3"}
- {op: wait, name: "kernel_0", of: [v2], at: "kernel.c:3:3"}
variables:
  v0: "memref<256xf32>"
  v1: "f32"
  v2: "index"
