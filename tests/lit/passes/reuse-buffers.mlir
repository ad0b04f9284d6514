// reuse-buffers makes each buffer just before its first use, and frees it after its last.
// RUN: neura-opt %s --split-input-file --reuse-buffers | filecheck %s

// A view keeps its source alive. The program's own free moves up.
// CHECK-LABEL: @chain
// CHECK-NEXT:  %[[T:.+]] = memref.alloc()
// CHECK-NEXT:  %[[V:.+]] = memref.cast %[[T]]
// CHECK-NEXT:  affine.store %x, %[[T]]
// CHECK-NEXT:  %[[U:.+]] = memref.alloc()
// CHECK-NEXT:  affine.store %x, %[[U]]
// CHECK-NEXT:  affine.load %[[V]]
// CHECK-NEXT:  memref.dealloc %[[T]]
// CHECK-NEXT:  affine.load %[[U]]
// CHECK-NEXT:  memref.dealloc %[[U]]
// CHECK-NEXT:  %[[R:.+]] = memref.alloc()
// CHECK-NOT:   dealloc
func.func @chain(%x: i32) -> (memref<4xi32>, i32) {
  %r = memref.alloc() : memref<4xi32>
  %u = memref.alloca() : memref<4xi32>
  %t = memref.alloc() : memref<4xi32>
  %v = memref.cast %t : memref<4xi32> to memref<?xi32>
  affine.store %x, %t[0] : memref<4xi32>
  affine.store %x, %u[0] : memref<4xi32>
  %y = affine.load %v[0] : memref<?xi32>
  %z = affine.load %u[0] : memref<4xi32>
  affine.store %y, %r[0] : memref<4xi32>
  memref.dealloc %t : memref<4xi32>
  return %r, %z : memref<4xi32>, i32
}

// -----

// A buffer lives as long as a choice that may be it.
// CHECK-LABEL: @chosen
// CHECK:       affine.load
// CHECK-NEXT:  memref.dealloc %t
func.func @chosen(%a: memref<4xi32>, %c: i1) {
  %t = memref.alloc() : memref<4xi32>
  %u = memref.alloc() : memref<4xi32>
  %either = arith.select %c, %t, %a : memref<4xi32>
  %x = affine.load %either[0] : memref<4xi32>
  affine.store %x, %u[0] : memref<4xi32>
  return
}

// -----

// One is returned, one may be freed already, and the address of one is known.
// CHECK-LABEL: @kept
// CHECK:       scf.if
// CHECK-NEXT:  memref.dealloc %u
// CHECK-NOT:   dealloc
func.func @kept(%x: i32, %c: i1) -> (memref<?xi32>, index) {
  %t = memref.alloc() : memref<4xi32>
  %view = memref.cast %t : memref<4xi32> to memref<?xi32>
  %u = memref.alloc() : memref<4xi32>
  scf.if %c {
    memref.dealloc %u : memref<4xi32>
  }
  %v = memref.alloc() : memref<4xi32>
  %address = memref.extract_aligned_pointer_as_index %v : memref<4xi32> -> index
  %last = memref.alloc() : memref<4xi32>
  affine.store %x, %last[0] : memref<4xi32>
  return %view, %address : memref<?xi32>, index
}
