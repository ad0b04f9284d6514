// RUN: neura-opt %s --cse | filecheck %s

// Equal loads merge, but not across a loop that stores. A loop without effects goes.
// CHECK-LABEL: func.func @effects
// CHECK-NEXT:    %a = affine.load
// CHECK-NEXT:    affine.for %i
// CHECK-NEXT:      affine.store
// CHECK-NEXT:    }
// CHECK-NEXT:    %c = affine.load
// CHECK-NEXT:    return %a, %a, %c
func.func @effects(%m: memref<4xi32>, %x: i32) -> (i32, i32, i32) {
  %a = affine.load %m[0] : memref<4xi32>
  %b = affine.load %m[0] : memref<4xi32>
  affine.for %i = 0 to 4 {
    affine.store %x, %m[%i] : memref<4xi32>
  }
  %c = affine.load %m[0] : memref<4xi32>
  affine.for %j = 0 to 4 {
  }
  return %a, %b, %c : i32, i32, i32
}
