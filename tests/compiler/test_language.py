"""The parts of the input language that the corpus does not reach."""

import numpy as np
import pytest

from neura.errors import NeuraError
from tests.support import both_forms, compile_text, i32, outputs, run

GRID = np.arange(12, dtype=np.int32).reshape(3, 4)


@both_forms
def test_scf_parallel_reduces(spec):
    text = """func.func @f(%a: memref<3x4xi32>) -> (i32, i32) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %c3 = arith.constant 3 : index
      %k = arith.constant 100 : i32
      %r:2 = scf.parallel (%i, %j) = (%c0, %c0) to (%c3, %c3) step (%c1, %c2)
          init (%k, %k) -> (i32, i32) {
        %x = memref.load %a[%i, %j] : memref<3x4xi32>
        scf.reduce(%x, %x : i32, i32) {
          ^bb0(%p: i32, %q: i32): %s = arith.addi %p, %q : i32
          scf.reduce.return %s : i32
        }, {
          ^bb0(%p: i32, %q: i32): %s = arith.minsi %p, %q : i32
          scf.reduce.return %s : i32
        }
      }
      return %r#0, %r#1 : i32, i32 }"""
    found = outputs(text, GRID + 1, spec=spec)
    assert (found["result0"], found["result1"]) == (136, 1)


@both_forms
def test_a_narrow_index_counts_to_its_types_end(spec):
    text = """func.func @f(%from: i8, %to: i8) -> i8 {
      %step = arith.constant 3 : i8
      %r = scf.for %i = %from to %to step %step iter_args(%last = %to) -> i8 : i8 {
        scf.yield %i : i8
      }
      return %r : i8 }"""
    assert outputs(text, np.int8(-120), np.int8(127), spec=spec) == {"result0": 126}


@both_forms
def test_reshapes_see_the_same_elements(spec):
    text = """func.func @f(%a: memref<?x4xi32>, %shape: memref<2xi32>)
        -> (memref<?x2x2xi32>, memref<?x?xi32>) {
      %c0 = arith.constant 0 : index
      %flat = memref.collapse_shape %a [[0, 1]] : memref<?x4xi32> into memref<?xi32>
      %n = memref.dim %flat, %c0 : memref<?xi32>
      affine.for %i = 4 to %n {
        %x = affine.load %a[%i floordiv 4 - 1, %i mod 4] : memref<?x4xi32>
        affine.store %x, %flat[%i] : memref<?xi32>
      }
      %rows = memref.dim %a, %c0 : memref<?x4xi32>
      %cube = memref.expand_shape %a [[0], [1, 2]] output_shape [%rows, 2, 2]
          : memref<?x4xi32> into memref<?x2x2xi32>
      %other = memref.reshape %a(%shape) : (memref<?x4xi32>, memref<2xi32>) -> memref<?x?xi32>
      return %cube, %other : memref<?x2x2xi32>, memref<?x?xi32> }"""
    found = outputs(text, GRID, i32(2, 6), spec=spec)
    assert found["result0"] == [[[0, 1], [2, 3]]] * 3
    assert found["result1"] == [[0, 1, 2, 3, 0, 1], [2, 3, 0, 1, 2, 3]]


@both_forms
@pytest.mark.parametrize("layout", ["[?, ?], offset: ?", "[1, 5], offset: 2", "[-4, 1], offset: 8"])
def test_a_strided_argument_copies_out(spec, layout):
    type = f"memref<3x4xi32, strided<{layout}>>"
    text = f"""func.func @f(%a: {type}, %b: memref<?x?xi32>) {{
      memref.copy %a, %b : {type} to memref<?x?xi32>
      return }}"""
    assert outputs(text, GRID, 0 * GRID, spec=spec)["arg1"] == GRID.tolist()


@both_forms
def test_rows_that_overlap_depend_on_each_other(spec):
    text = """func.func @f(%a: memref<4xi32>) {
      %v = memref.reinterpret_cast %a to offset: [0], sizes: [3, 2], strides: [1, 1]
          : memref<4xi32> to memref<3x2xi32, strided<[1, 1]>>
      affine.for %i = 0 to 3 {
        %x = affine.load %v[%i, 0] : memref<3x2xi32, strided<[1, 1]>>
        %y = arith.addi %x, %x : i32
        affine.store %y, %v[%i, 1] : memref<3x2xi32, strided<[1, 1]>>
      }
      return }"""
    assert outputs(text, i32(1, 0, 0, 0), spec=spec)["arg0"] == [1, 2, 4, 8]


@both_forms
def test_buffers_that_a_loop_swaps(spec):
    text = """func.func @f(%a: memref<3xi32>) -> memref<3xi32> {
      %r = affine.for %t = 0 to 4 iter_args(%old = %a) -> memref<3xi32> {
        %new = memref.alloc() : memref<3xi32>
        affine.for %i = 0 to 3 {
          %x = affine.load %old[(%i + 1) mod 3] : memref<3xi32>
          %y = arith.addi %x, %x : i32
          affine.store %y, %new[%i] : memref<3xi32>
        }
        affine.yield %new : memref<3xi32>
      }
      return %r : memref<3xi32> }"""
    assert outputs(text, i32(1, 2, 3), spec=spec)["result0"] == [32, 48, 16]


@both_forms
def test_a_chosen_buffer_may_be_either(spec):
    text = """func.func @f(%p: i1, %a: memref<4xi32>, %b: memref<4xi32>) {
      %m = arith.select %p, %a, %b : memref<4xi32>
      affine.for %i = 1 to 4 {
        %x = affine.load %m[%i - 1] : memref<4xi32>
        affine.store %x, %a[%i] : memref<4xi32>
      }
      return }"""
    assert outputs(text, True, i32(1, 2, 3, 4), i32(5, 6, 7, 8), spec=spec)["arg1"] == [1, 1, 1, 1]
    assert outputs(text, False, i32(1, 2, 3, 4), i32(5, 6, 7, 8), spec=spec)["arg1"] == [1, 5, 6, 7]


def test_globals_undef_switch_and_odd_widths():
    text = """memref.global "private" @count : memref<i5> = dense<13>
    func.func @f(%a: memref<4xi5>) -> i5 {
      %g = memref.get_global @count : memref<i5>
      %u = llvm.mlir.undef : i5
      affine.for %i = 0 to 4 {
        %old = affine.load %g[] : memref<i5>
        %d = scf.index_switch %i -> i5
        case 1 { %c = arith.constant 2 : i5  scf.yield %c : i5 }
        case 9 { scf.yield %u : i5 }
        default { %c = arith.constant 1 : i5  scf.yield %c : i5 }
        %new = arith.addi %old, %d : i5
        affine.store %new, %g[] : memref<i5>
        affine.store %new, %a[%i] : memref<4xi5>
      }
      %r = affine.load %g[] : memref<i5>
      return %r : i5 }"""
    assert outputs(text, np.zeros(4, np.int8)) == {"arg0": [14, -16, -15, -14], "result0": -14}


def test_zeros_of_both_signs_stay_apart():
    text = """func.func @f(%a: memref<2x2xf32>) {
      %p = arith.constant 0.0 : f32
      %n = arith.constant -0.0 : f32
      affine.for %i = 0 to 2 {
        affine.store %p, %a[%i, 0] : memref<2x2xf32>
        affine.store %n, %a[%i, 1] : memref<2x2xf32>
      }
      return }"""
    found = run(text, np.ones((2, 2), np.float32)).outputs["arg0"]
    assert np.signbit(found).tolist() == [[False, True]] * 2


def test_unsigned_inputs_come_back_unsigned():
    text = "func.func @f(%a: memref<1xi8>) { return }"
    found = run(text, np.uint8([200]), on_array=False).outputs["arg0"]
    assert (found.dtype, found.tolist()) == (np.uint8, [200])


TWO = """func.func @one() -> i32 { %c = arith.constant 1 : i32  return %c : i32 }
func.func @two() -> i32 { %c = arith.constant 2 : i32  return %c : i32 }"""


def test_the_entry_is_chosen_or_warned_of():
    assert compile_text(TWO, entry="two").check().run.outputs["result0"] == 2
    [warning] = compile_text(TWO).diagnostics
    assert "compiling 'one'" in warning.cause and "two" in warning.fix
    with pytest.raises(NeuraError, match=r"no function 'three'\n.*one, two"):
        compile_text(TWO, entry="three")


def test_recursion_is_refused_at_the_call():
    text = "func.func @f() {\n  call @g() : () -> ()\n  return }\n"
    text += "func.func private @g() {\n  call @f() : () -> ()\n  return }"
    with pytest.raises(NeuraError, match=r"k.mlir:5:3: error: the call to 'f' is recursive"):
        compile_text(text)


def test_calls_that_double_at_each_level_are_refused_unexpanded():
    text = "func.func private @f0(%a: i32) { %b = arith.addi %a, %a : i32  return }\n"
    for n in range(1, 60):
        call = f"call @f{n - 1}(%a) : (i32) -> ()"
        text += f"func.func private @f{n}(%a: i32) {{ {call}  {call}  return }}\n"
    with pytest.raises(NeuraError, match="passes the limit of 1,000,000 ops"):
        compile_text(text)


@both_forms
def test_a_guard_that_holds_only_when_an_index_wraps(spec):
    text = """func.func @f(%n: index, %a: memref<i32>) {
      %c = arith.constant 16 : index
      affine.for %i = 0 to 5 {
        %far = arith.addi %n, %c : index
        %wrapped = arith.cmpi slt, %far, %n : index
        scf.if %wrapped {
          %x = affine.load %a[] : memref<i32>
          %y = arith.addi %x, %x : i32
          affine.store %y, %a[] : memref<i32>
        }
      }
      return }"""
    assert outputs(text, 2**63 - 1, np.int32(1), spec=spec)["arg1"] == 32


@both_forms
def test_a_guarded_cast_stays_under_its_guard(spec):
    text = """func.func @f(%p: i1, %a: memref<?xindex>) {
      affine.for %i = 0 to 4 {
        scf.if %p {
          %b = memref.cast %a : memref<?xindex> to memref<4xindex>
          affine.store %i, %b[%i] : memref<4xindex>
        }
      }
      return }"""
    assert outputs(text, False, [7], spec=spec)["arg1"] == [7]
    assert outputs(text, True, [7] * 4, spec=spec)["arg1"] == [0, 1, 2, 3]


@both_forms
def test_memrefs_made_and_chosen_in_the_loop_do_not_keep_it_on_the_host(spec):
    text = """func.func @f(%n: index, %a: memref<4xi32>, %b: memref<4xi32>) {
      %two = arith.constant 2 : index
      affine.for %i = 0 to 4 iter_args(%same = %b) -> memref<4xi32> {
        %local = memref.alloca(%n) : memref<?xi32>
        %one = memref.reinterpret_cast %a to offset: [%i], sizes: [1], strides: [1]
            : memref<4xi32> to memref<1xi32, strided<[1], offset: ?>>
        %x = affine.load %one[0] : memref<1xi32, strided<[1], offset: ?>>
        affine.store %x, %local[1] : memref<?xi32>
        %early = arith.cmpi slt, %i, %two : index
        %to = arith.select %early, %same, %a : memref<4xi32>
        %y = affine.load %local[1] : memref<?xi32>
        affine.store %y, %to[3 - %i] : memref<4xi32>
        affine.yield %same : memref<4xi32>
      }
      return }"""
    found = outputs(text, 2, i32(1, 2, 3, 4), i32(0, 0, 0, 0), spec=spec)
    assert found == {"arg1": [4, 3, 3, 4], "arg2": [0, 0, 2, 1]}


def test_an_input_that_its_layout_cannot_hold_is_refused():
    text = "func.func @f(%a: memref<2x2xi32, strided<[0, 1]>>) { return }"
    with pytest.raises(NeuraError, match="have different values"):
        run(text, i32([1, 2], [3, 4]), on_array=False)
