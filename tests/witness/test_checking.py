"""`check` with a witness: a fault that the reference run shares is found all the same."""

from dataclasses import replace

import numpy as np
import pytest

from neura import api
from neura.errors import Mismatch
from neura.isa.layout import POINTER
from neura.isa.signature import Region, Signature
from neura.sim.faults import Fault
from neura.tools import compiler
from neura.witness.program import NativeProgram, Passed, Watched
from tests.sim import signatures
from tests.sim.signatures import I32, part
from tests.support import compile_text

COUNT = """memref.global @other : memref<i32> = dense<0>
memref.global @calls : memref<i32> = dense<3>
func.func @f(%x: i32) -> i32 {
  %g = memref.get_global @calls : memref<i32>
  %n = memref.load %g[] : memref<i32>
  %m = arith.addi %n, %x : i32
  memref.store %m, %g[] : memref<i32>
  %r = arith.divsi %n, %x : i32
  return %r : i32 }"""
NATIVE_COUNT = NativeProgram(
    """@calls = global i32 3
    define i32 @f(i32 %x) {
      %n = load i32, ptr @calls
      %m = add i32 %n, %x
      store i32 %m, ptr @calls
      %r = sdiv i32 %n, %x
      ret i32 %r }""",
    "@f",
    Signature((Region("arg0", I32, (), "value"),), (part(0, 0, "i32"),)),
    (Passed(0, I32, 0),),
    watched=(Watched("calls", "@calls", 0, (), "i32"),),
)

STEP = """define { i32, float } @f(ptr %h) {
  %n = load i32, ptr %h
  %m = add i32 %n, 1
  store i32 %m, ptr %h
  %at = getelementptr i8, ptr %h, i64 8
  %w = load ptr, ptr %at
  %first = load float, ptr %w
  %second = getelementptr float, ptr %w, i64 1
  %x = load float, ptr %second
  %y = fneg float %x
  store float %y, ptr %second
  %half = insertvalue { i32, float } poison, i32 %n, 0
  %r = insertvalue { i32, float } %half, float %first, 1
  ret { i32, float } %r }"""
UNLINK = """define void @f(ptr %p) {
  %link = getelementptr i8, ptr %p, i64 8
  %next = load ptr, ptr %link
  %its = getelementptr i8, ptr %next, i64 8
  %after = load ptr, ptr %its
  store ptr %after, ptr %link
  ret void }"""
MOVE = """define void @f(ptr %a) {
  %first = load ptr, ptr %a
  %at = getelementptr ptr, ptr %a, i64 1
  %second = load ptr, ptr %at
  %from = getelementptr float, ptr %first, i64 1
  %to = getelementptr float, ptr %second, i64 2
  %x = load float, ptr %from
  store float %x, ptr %to
  ret void }"""


def witnessed(mlir, native=NATIVE_COUNT):
    return replace(compile_text(mlir), witness=native)


@pytest.mark.parametrize(
    ("mlir", "signature", "llvm", "plant", "name"),
    [
        (signatures.STEP, signatures.HANDLES, STEP, ("negf %b", "negf %a"), "arg0.weights[1]"),
        (signatures.STEP, signatures.HANDLES, STEP, ("%n, %old", "%m, %old"), "result0.old"),
        (signatures.UNLINK, signatures.NODES, UNLINK, ("store %b", "store %a"), "arg0.next[0]"),
        (signatures.MOVE, signatures.ROWS, MOVE, ("[0, 1]", "[0, 0]"), "arg0[1, 2]"),
    ],
    ids=["handle", "result", "links", "rows"],
)
def test_pointers_are_real(mlir, signature, llvm, plant, name):
    native = NativeProgram(llvm, "@f", signature, (Passed(0, POINTER),))
    assert witnessed(mlir, native).check().differences == []
    first, causes = witnessed(mlir.replace(*plant), native).check().differences
    assert first.startswith(f"against the program run natively, {name} is")
    assert "undefined behaviour" in causes and "bug in Neura" in causes


def test_null_is_minus_one():
    native = NativeProgram(UNLINK, "@f", signatures.NODES, (Passed(0, POINTER),))
    nodes = np.array([(0, 1), (0, -1)], [("value", "i4"), ("next", "i4")])
    assert witnessed(signatures.UNLINK, native).check({"arg0": nodes}).differences == []


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [("addi", "muli", "the global calls is 6, not 5"), ("divsi", "subi", None)],
)
def test_globals_and_results_are_compared(old, new, line):
    found = witnessed(COUNT.replace(old, new)).check({"arg0": 2}).differences
    assert found[:1] == ([f"against the program run natively, {line}"] if line else [])
    assert witnessed(COUNT.replace(old, new)).check({"arg0": 5}).differences


def test_a_stop_on_one_side_only_is_a_difference():
    with pytest.raises(Fault, match="division by zero"):
        witnessed(COUNT).check({"arg0": 0})
    found = witnessed(COUNT.replace("divsi", "subi")).check({"arg0": 0}).differences
    assert found[0] == "the simulation ends, but run natively the program divides by zero"
    stops = COUNT.replace("return", '%no = arith.constant false\ncf.assert %no, "exit"\nreturn')
    for inputs in ({"arg0": 1}, None):
        with pytest.raises(Mismatch, match="run natively the program ends: assertion failed"):
            witnessed(stops).check(inputs)


@pytest.mark.parametrize(("op", "status"), [("divsi", 0), ("remsi", 3)])
def test_the_command_reports_the_native_run(op, status, tmp_path, monkeypatch, capsys):
    parse = api.parse_program

    def raising(ctx, *rest):
        ctx.witnesses["f"] = NATIVE_COUNT
        return parse(ctx, *rest)

    monkeypatch.setattr("neura.lowering.parse_program", raising)
    (tmp_path / "k.mlir").write_text(COUNT.replace("divsi", op))
    assert compiler.main([str(tmp_path / "k.mlir"), "--simulate"]) == status
    out, err = capsys.readouterr()
    verified = "A native run of the program gives the same outputs."
    assert (verified in out, "result0 is 3, not 0" in err) == (status == 0, status == 3)
