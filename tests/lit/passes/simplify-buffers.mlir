// simplify-buffers takes the making of memrefs out of innermost loops.
// RUN: neura-opt %s --simplify-buffers | filecheck %s

func.func @allocation(%x: i32) {
  affine.for %i = 0 to 8 {
    %cell = memref.alloca() : memref<i32>
    affine.store %x, %cell[] : memref<i32>
  }
  return
}
// CHECK-LABEL: @allocation
// CHECK-NEXT:  %[[CELL:.+]] = memref.alloca
// CHECK-NEXT:  affine.for
// CHECK-NEXT:    affine.store %x, %[[CELL]][]

func.func @view(%a: memref<8x8xi32>, %x: i32) {
  affine.for %i = 0 to 8 {
    %row = memref.subview %a[%i, 0] [1, 4] [1, 2] : memref<8x8xi32> to memref<4xi32, strided<[2], offset: ?>>
    %j = affine.apply affine_map<(d) -> (d floordiv 2)>(%i)
    memref.store %x, %row[%j] : memref<4xi32, strided<[2], offset: ?>>
  }
  return
}
// CHECK-LABEL: @view
// CHECK:       affine.for %[[I:.+]] =
// CHECK-NOT:     memref.subview
// CHECK:         %[[J:.+]] = affine.apply
// CHECK:         %[[TWO:.+]] = arith.constant 2 : index
// CHECK:         %[[STEPS:.+]] = arith.muli %[[J]], %[[TWO]] :
// CHECK-NEXT:    %[[COLUMN:.+]] = arith.addi %{{.+}}, %[[STEPS]] :
// CHECK-NEXT:    memref.store %x, %a[%[[I]], %[[COLUMN]]]

func.func @may_leave_the_view(%a: memref<16xi32>, %x: i32, %k: index) {
  affine.for %i = 0 to 8 {
    %part = memref.subview %a[%i] [4] [1] : memref<16xi32> to memref<4xi32, strided<[1], offset: ?>>
    memref.store %x, %part[%k] : memref<4xi32, strided<[1], offset: ?>>
  }
  return
}
// An index past the view must still fault, although it is within %a.
// CHECK-LABEL: @may_leave_the_view
// CHECK:       %[[WITHIN:.+]] = arith.cmpi ult, %k,
// CHECK:       %[[AT:.+]] = arith.select %[[WITHIN]],
// CHECK-NEXT:  memref.store %x, %a[%[[AT]]]

func.func @choice(%a: memref<8xi32>, %b: memref<8xi32>, %x: i32, %k: index) {
  affine.for %i = 0 to 8 {
    %early = arith.cmpi slt, %i, %k : index
    %either = arith.select %early, %a, %b : memref<8xi32>
    memref.store %x, %either[%i] : memref<8xi32>
  }
  return
}
// CHECK-LABEL: @choice
// CHECK:       %[[EARLY:.+]] = arith.cmpi
// CHECK-NEXT:  scf.if %[[EARLY]] {
// CHECK-NEXT:    memref.store %x, %a[
// CHECK-NEXT:  } else {
// CHECK-NEXT:    memref.store %x, %b[

func.func @arenas() {
  %zero = arith.constant 0 : index
  %eight = arith.constant 8 : index
  %apart = memref.alloc() : memref<16xi8>
  %a = memref.view %apart[%zero][] : memref<16xi8> to memref<2xi32>
  %b = memref.view %apart[%eight][] : memref<16xi8> to memref<2xi32>
  memref.copy %a, %b : memref<2xi32> to memref<2xi32>
  %shared = memref.alloc() : memref<20xi8>
  %c = memref.view %shared[%zero][] : memref<20xi8> to memref<3xi32>
  %d = memref.view %shared[%eight][] : memref<20xi8> to memref<3xi32>
  memref.copy %c, %d : memref<3xi32> to memref<3xi32>
  return
}
// CHECK-LABEL:   @arenas
// CHECK-COUNT-2: memref.alloc() : memref<2xi32>
// CHECK-NEXT:    memref.copy
// CHECK-COUNT-2: memref.view %shared

func.func @allocation_in_an_outer_loop(%x: i32) {
  affine.for %i = 0 to 8 {
    %row = memref.alloca() : memref<4xi32>
    affine.for %j = 0 to 4 {
      affine.store %x, %row[%j] : memref<4xi32>
    }
  }
  return
}
// CHECK-LABEL: @allocation_in_an_outer_loop
// CHECK-NEXT:  memref.alloca
// CHECK-NEXT:  affine.for

func.func @table(%keys: memref<8xindex>) -> i32 {
  %three = arith.constant 3 : i32
  %five = arith.constant -5 : i32
  %last = affine.for %i = 0 to 8 iter_args(%old = %three) -> i32 {
    %weights = memref.alloca() : memref<2xi32>
    affine.store %five, %weights[1] : memref<2xi32>
    affine.store %three, %weights[0] : memref<2xi32>
    %key = affine.load %keys[%i] : memref<8xindex>
    %new = memref.load %weights[%key] : memref<2xi32>
    affine.yield %new : i32
  }
  return %last : i32
}
// The stage keeps the name that its stores gave it.
// CHECK:       memref.global "private" constant @[[TABLE:.+]] : memref<2xi32> = dense<[3, -5]>
// CHECK-LABEL: @table
// CHECK:       memref.get_global @[[TABLE]]
// CHECK-NEXT:  affine.for
// CHECK-NOT:     affine.store
// CHECK:       {stage_name = "weights"}

func.func @scratch(%a: memref<8xi32>, %x: i32, %k: index) {
  %t = memref.alloca() : memref<2xi32>
  affine.for %i = 0 to 2 {
    affine.store %x, %t[%i] : memref<2xi32>
  }
  affine.for %i = 0 to 8 {
    affine.store %x, %t[0] : memref<2xi32>
    %either = memref.load %t[%k] : memref<2xi32>
    affine.store %either, %a[%i] : memref<8xi32>
  }
  affine.for %i = 0 to 8 {
    affine.if affine_set<(d) : (d - 4 >= 0)>(%i) {
      affine.store %x, %a[0] : memref<8xi32>
    }
    affine.for %j = 0 to 2 {
      affine.store %x, %t[1 - %j] : memref<2xi32>
    }
    %either = memref.load %t[%k] : memref<2xi32>
    affine.store %either, %a[%i] : memref<8xi32>
  }
  return
}
// The second nest may read what the first wrote. The third cannot.
// CHECK-LABEL: @scratch
// CHECK-NEXT:  %[[OWN:.+]] = memref.alloca
// CHECK-NEXT:  %[[SHARED:.+]] = memref.alloca
// CHECK:       affine.store %x, %[[SHARED]][
// CHECK:       memref.load %[[SHARED]][
// CHECK:       affine.store %x, %[[OWN]][
// CHECK:       memref.load %[[OWN]][
