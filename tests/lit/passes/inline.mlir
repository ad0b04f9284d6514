// inline leaves one function, with every call replaced by the callee's body.
// RUN: neura-opt %s --inline --split-input-file --verify-diagnostics | filecheck %s
// RUN: not neura-opt %s --inline=entry=second --split-input-file 2>&1 | filecheck %s --check-prefix=ENTRY

func.func private @twice(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  return %y : i32
}
func.func @calls(%a: i32) -> i32 {
  %b = call @twice(%a) : (i32) -> i32
  %c = call @twice(%b) : (i32) -> i32
  return %c : i32
}
// CHECK-NOT:   @twice
// CHECK-LABEL: @calls
// CHECK-NEXT:  %[[B:.+]] = arith.addi %a, %a
// CHECK-NEXT:  %[[C:.+]] = arith.addi %[[B]], %[[B]]
// CHECK-NEXT:  return %[[C]]

// ENTRY:      error: there is no function 'second'
// ENTRY-NEXT: help: choose from twice, calls

// -----

// expected-warning @below {{compiling 'first', the first of 2 functions}}
func.func @first() { return }
func.func @second() { return }
// CHECK-LABEL: @first
// CHECK-NOT:   @second

// ENTRY-NOT: func.func @first
// ENTRY:     func.func @second

// -----

func.func @endless() {
  // expected-error @below {{the call to 'endless' is recursive}}
  call @endless() : () -> ()
  return
}

// -----

func.func private @outside()
func.func @declared() {
  // expected-error @below {{'outside' is only declared}}
  call @outside() : () -> ()
  return
}

// -----

// expected-error @below {{there is no function to compile}}
module {
  func.func private @outside()
}
