// RUN: not neura-opt %s --split-input-file --mlir-print-debuginfo > %t.out 2> %t.err
// RUN: filecheck %s < %t.out
// RUN: filecheck %s --check-prefix=ERROR < %t.err

// ERROR: split.mlir:7:3: error: unknown operation 'retrun'
func.func @bad() {
  retrun
}

// -----

// A bad part does not stop the next, whose lines keep their numbers.
// CHECK: func.func @good
// CHECK-NEXT: return loc("{{.*}}split.mlir":16:3)
func.func @good() {
  return
}
