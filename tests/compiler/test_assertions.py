"""`cf.assert`: the bundle stops where the program does, and its loops stay on the array."""

import numpy as np
import pytest

import neura
from neura.api import compile_program
from neura.arch.reader import load_architecture
from neura.errors import NeuraError
from neura.passes.schedule_tasks import ScheduleTasks
from neura.sim.faults import Fault
from tests.support import both_forms, compile_text, i32, named, outputs

GATHER = """func.func @f(%at: memref<6xi32>, %table: memref<4xi32>, %out: memref<6xi32>) {
  %four = arith.constant 4 : i32
  %zero = arith.constant 0 : i32
  %false = arith.constant false
  affine.for %i = 0 to 6 {
    %n = affine.load %at[%i] : memref<6xi32>
    %inside = arith.cmpi ult, %n, %four : i32
    cf.assert %inside, "not in the table"
    %k = arith.index_cast %n : i32 to index
    %x = memref.load %table[%k] : memref<4xi32>
    %none = arith.cmpi eq, %x, %zero : i32
    scf.if %none { cf.assert %false, "exit was called" }
    %q = arith.divsi %four, %x : i32
    affine.store %q, %out[%i] : memref<6xi32>
  }
  return }"""

HALVING = """func.func @f(%x: i32) -> i32 {
  %one = arith.constant 1 : i32
  %r = scf.while (%n = %x) : (i32) -> i32 {
    %more = arith.cmpi ne, %n, %one : i32
    scf.condition(%more) %n : i32
  } do { ^bb0(%n: i32):
    %positive = arith.cmpi sgt, %n, %one : i32
    cf.assert %positive, "it would never end"
    %half = arith.shrsi %n, %one : i32
    scf.yield %half : i32
  }
  return %r : i32 }"""

ROWS = """func.func @f(%a: memref<4xi32>, %b: memref<4x8xi32>, %k: index) {
  %four = arith.constant 4 : index
  %inside = arith.cmpi ult, %k, %four : index
  affine.for %i = 0 to 4 {
    cf.assert %inside, "no such element"
    %x = memref.load %a[%k] : memref<4xi32>
    affine.for %j = 0 to 8 { affine.store %x, %b[%i, %j] : memref<4x8xi32> }
  }
  return }"""


def fault_of(compiled, *arguments):
    """The bundle's. It would be a mismatch if the reference did not fault too."""
    with pytest.raises(Fault) as caught:
        compiled.check(named(arguments))
    return str(caught.value)


@both_forms
def test_the_first_assertion_to_fail_is_reported_not_the_fault_that_it_guards(spec):
    table, out = i32(1, 2, 0, 4), i32(*[0] * 6)
    passed = outputs(GATHER, i32(0, 1, 3, 3, 1, 0), table, out, spec=spec)
    assert passed["arg2"] == [4, 2, 1, 1, 2, 4]
    compiled = compile_text(GATHER, spec)
    found = fault_of(compiled, i32(0, 9, 2, 0, 0, 0), table, out)
    assert "k.mlir:8:5: error: assertion failed: not in the table" in found
    found = fault_of(compiled, i32(0, 2, 9, 0, 0, 0), table, out)
    assert "k.mlir:12:20: error: assertion failed: exit was called" in found


@both_forms
def test_a_failure_ends_a_while_loop(spec):
    assert outputs(HALVING, np.int32(40), spec=spec) == {"result0": 1}
    assert "it would never end" in fault_of(compile_text(HALVING, spec), np.int32(-3))


@pytest.mark.parametrize("architecture", ["counter_4x4", "quad_4x4", "silicon_4x4"])
def test_no_schedule_moves_a_load_in_front_of_its_assertion(architecture):
    arch = load_architecture(architecture)
    compiled = compile_program("k.mlir", arch, None, ROWS, ScheduleTasks("auto"))
    arrays = i32(1, 2, 3, 4), np.zeros((4, 8), np.int32)
    assert not compiled.check(named([*arrays, 2])).differences
    assert "no such element" in fault_of(compiled, *arrays, 7)


def test_a_stage_cannot_be_fused_across_an_assertion(tmp_path):
    text = """func.func @f(%a: memref<4xi32>, %b: memref<4xi32>, %x: i32, %ok: i1) {
      affine.for %i = 0 to 4 { affine.store %x, %a[%i] : memref<4xi32> }
      cf.assert %ok, "stop"
      affine.for %j = 0 to 4 { affine.store %x, %b[%j] : memref<4xi32> }
      return }"""
    schedule = tmp_path / "s.yaml"
    schedule.write_text("{format_version: 1, directives: [{do: fuse, loops: [a.i, b.j]}]}")
    with pytest.raises(NeuraError, match="reverse a dependence between a and the code on line 3"):
        neura.compile("k.mlir", text=text, schedule=schedule)
