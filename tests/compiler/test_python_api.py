"""Compiling, calling and reading the report from Python."""

import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

import neura
from neura.tools import compiler
from neura.views import scene
from neura.views.silicon import silicon_of

FIR = Path(__file__).parents[2] / "examples" / "fir.mlir"
SCALE = """func.func @scale(%a: memref<?xi32>, %b: memref<?xi32>, %k: i32, %f: f32) -> (i32, f32) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %a, %c0 : memref<?xi32>
  affine.for %i = 0 to %n {
    %x = affine.load %a[%i] : memref<?xi32>
    %y = arith.muli %x, %k : i32
    affine.store %y, %b[%i] : memref<?xi32>
  }
  %g = arith.addf %f, %f : f32
  return %k, %g : i32, f32
}"""


@pytest.fixture(scope="module")
def scale():
    return neura.compile("scale.mlir", text=SCALE, schedule="none")


def ones(size=4):
    return np.ones(size, np.int32)


def frozen():
    array = ones()
    array.flags.writeable = False
    return array


def test_a_call_changes_its_arrays_and_returns_the_results(scale):
    whole = np.zeros(8, np.int32)
    assert scale(frozen(), whole[::2], -3, 1.25) == (-3, 2.5)
    assert whole.tolist() == [-3, 0] * 4


def test_numbers_take_their_arguments_types(scale):
    assert scale(ones(), ones(), np.int64(3), np.float64(2)) == (3, 4)
    assert not scale.check({"arg0": ones(), "arg1": ones(), "arg2": 3, "arg3": 2}).differences
    with pytest.raises(neura.NeuraError, match="not a dict"):
        scale.check([ones(), ones(), 3, 2])


def test_the_report_follows_the_latest_run():
    compiled = neura.compile("scale.mlir", text=SCALE, schedule="none")
    assert (compiled.report.total_cycles, compiled.report.kernels[0].ii) == (None, 1)
    compiled(ones(10), ones(10), 2, 0)
    short = compiled.report
    compiled(ones(110), ones(110), 2, 0)
    assert compiled.report.total_cycles == short.total_cycles + 100
    assert short.verified is None and not compiled.check().differences and compiled.report.verified
    with pytest.raises(neura.NeuraError, match=r"scale.mlir:7:5: error: access out of bounds"):
        compiled(ones(5), ones(4), 2, 0)
    assert compiled.report.total_cycles is None


SHARED = ones(6)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((ones(), ones()), "takes 4 arguments, not 2"),
        (([1, 2], ones(), 2, 0), "arg0 is a list"),
        ((np.ones(4), ones(), 2, 0), "arg0 has dtype float64"),
        ((ones(), ones(), 2.5, 0), "arg2 is 2.5"),
        ((ones(), ones(), 1 << 32, 0), "not an i32"),
        ((ones(), frozen(), 2, 0), "arg1, which is read-only"),
        ((SHARED[:4], SHARED[2:], 2, 0), "arg0 and arg1 share memory"),
    ],
)
def test_a_bad_call(scale, arguments, cause):
    with pytest.raises(neura.NeuraError, match=cause):
        scale(*arguments)


def test_overlap_is_refused_even_if_the_run_changes_nothing(scale):
    values = np.array([1, 0, 0], np.int32)
    with pytest.raises(neura.NeuraError, match="share memory"):
        scale(values[1:], values[1:], 5, 0)


def test_the_command_writes_the_same_report(tmp_path):
    path = tmp_path / "r.json"
    assert compiler.main([str(FIR), "--simulate", "--schedule=none", f"--report={path}"]) == 0
    compiled = neura.compile(FIR, schedule="none")
    compiled.check()
    theirs, ours = json.loads(path.read_text()), json.loads(compiled.report.to_json())
    assert theirs.pop("seconds").keys() == ours.pop("seconds").keys()
    assert theirs == ours and ours["total_cycles"] == compiled.report.total_cycles


def test_a_notebook_gets_the_page_in_a_frame(scale):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(scale._repr_html_())
    [(tag, attributes)] = tags
    assert (tag, attributes["srcdoc"]) == ("iframe", scale.report.to_html())
    assert "kernel_0" in repr(scale)


def test_example_inputs_need_a_module():
    with pytest.raises(neura.NeuraError, match="PyTorch module"):
        neura.compile(FIR, example_inputs=())


def test_area_and_energy_are_worked_out_once_and_only_when_asked_for(monkeypatch):
    asked = []
    monkeypatch.setattr(scene, "silicon_of", lambda *given: asked.append(1) or silicon_of(*given))
    double = neura.compile("double.c", text="int f(int x) { return 2 * x; }")
    assert (double(4), double.report.total_cycles, asked) == (8, 1, [])
    report = double.report
    assert json.loads(report.to_json())["area_um2"] == report.area_um2
    assert "mm²" in str(report) and "Area and energy" in report.to_html()
    assert asked == [1]
