// RUN: neura-opt --cse %s | filecheck %s
// RUN: neura-opt - --pass-pipeline='builtin.module(func.func(cse))' < %s | filecheck %s
// RUN: neura-opt %s -p cse --mlir-print-ir-after-all -o %t 2>&1 | filecheck %s --check-prefix=DUMP
// RUN: filecheck %s < %t

// CHECK:      module {
// CHECK:        return %a, %a
// CHECK:      // locations: {{.+}}

// DUMP:       IR Dump After cse
// DUMP:         return %a, %a
func.func @twice(%x: i8) -> (i32, i32) {
  %a = arith.extsi %x : i8 to i32
  %b = arith.extsi %x : i8 to i32
  return %a, %b : i32, i32
}
