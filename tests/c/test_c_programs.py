"""Whole programs: their results, and the IR that they become."""

import re
from pathlib import Path

import numpy as np
import pytest

import neura
from benchmarks.c_programs import SOURCES, programs
from benchmarks.cases import CORPUS
from neura.api import compile_program
from neura.arch.reader import load_architecture
from neura.passes.schedule_tasks import ScheduleTasks
from neura.sim.compare import differences
from neura.sim.inputs import read_arrays
from neura.tools import compiler
from tests.c.running import read, run

CASES = sorted(Path(__file__).with_name("cases").iterdir())


@pytest.mark.parametrize("name", programs())
def test_benchmark_gives_the_expected_results(name):
    arch = load_architecture("counter_4x4")
    compiled = compile_program(SOURCES / f"{name}.c", arch, schedule=ScheduleTasks("none"))
    verdict = compiled.check(read_arrays(CORPUS / name / "inputs.npz"))
    assert not verdict.differences
    assert not differences(verdict.run.outputs, read_arrays(CORPUS / name / "expected.npz"))


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
def test_a_case_gives_what_gcc_gave(folder):
    first, *others = sorted(x for x in folder.iterdir() if x.suffix != ".npz")
    entry = "kernel" if "kernel(" in first.read_text() else None
    compiled = neura.compile(first, link=others, entry=entry, schedule="none")
    verdict = compiled.check(read_arrays(folder / "inputs.npz"))
    assert not verdict.differences
    assert not differences(verdict.run.outputs, read_arrays(folder / "expected.npz"))


@pytest.mark.parametrize(
    "body",
    [
        "int i; for (i = 0; i < n; i++) a[i] = 0;",
        "for (int i = n - 1; i >= 0; --i) a[i] = a[i + 1];",
        "for (int i = 1; i <= n; i += 2) a[i - 1] = i;",
        "for (unsigned long i = 0; i < 8; i++) a[2 * i] = 0;",
        "for (unsigned char i = 0; i < 8; i++) a[i / 2] = 0;",
        "int i, j; for (i = 0; i < n; i++) for (j = i; j < n / 2; j++) a[i * 8 + j] = 0;",
        "int k = 0; for (int i = 0; i < n; i++) for (int j = 0; j < 4; j++) a[k++] = 0;",
        "for (int i = 0; i < n; i++) do { if (a[i]) break; a[i] = 1; } while (0);",
        "for (int i = 0; i != n; i++) *a++ = 0;",
        "int i = 0; while (i < n) a[i++] = 0;",
        "int i = 0; do a[i] = 0; while (++i < n);",
        "int i = 0; again: if (i < n) { a[i++] = 0; goto again; }",
        "for (int *i = a; i < a + n; i++) *i = 0;",
        "for (int *i = a + n; i != a;) *--i = 0;",
        "struct { int x, y; } *p = (void *)a; for (int i = 0; i < n; i++) p[i].y = 0;",
        "for (int i = 0; i < n; i++) { if (a[i]) continue; a[i] = 1; }",
    ],
)
def test_affine_loops_come_out_affine(body):
    module = read(f"void f(int n, int *a) {{ {body} }}")
    names = {op.name for op in module.walk()}
    assert {"affine.for", "affine.store"} <= names
    assert not names & {"scf.for", "scf.while", "memref.store", "memref.load", "memref.alloca"}
    loops = [op for op in module.walk() if op.name == "affine.for"]
    assert loops[0].body.block.args[0].name_hint == "i"
    assert not any(loop.results for loop in loops)


@pytest.mark.parametrize(
    ("body", "loops"),
    [
        ("int best = 0, at = 0; for (int i = 0; i < 8; i++) if (a[i] > best) best = a[i], at = i;"
         "return at;", "best.i"),
        ("int h[4] = {0}; for (int i = 0; i < 8; i++) h[a[i] & 3]++; return h[1];", "h.i0 h_2.i"),
        ("int t[20] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2};"
         "for (int i = 0; i < 8; i++) t[i] += a[i]; return t[*a & 7];", "t.i"),
    ],
)  # fmt: skip
def test_loops_have_the_names_that_stored_schedules_use(body, loops, tmp_path, capsys):
    (tmp_path / "k.c").write_text(f"int f(int a[8]) {{ {body} }}")
    assert compiler.main([str(tmp_path / "k.c"), "--list-loops"]) == 0
    assert re.findall(r"^ +(\S+)", capsys.readouterr().out, re.MULTILINE) == loops.split()


def test_a_condition_in_several_parts_takes_no_more_ops_than_it_has():
    module = read("int f(int x) { return x > 0 && x < 50 || x == -3; }")
    assert not {"arith.xori", "arith.select"} & {op.name for op in module.walk()}


@pytest.fixture(scope="module")
def corner():
    text = "int f(int n, const int a[n][n / 2 + 1][n]) { return a[0][1][1]; }"
    return neura.compile("k.c", text=text)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ((3, 3), "dimension 2, of size 3"),
        ((3, 5), "dimension 2, of size 5"),
        ((2, 4), "dimension 1, of size 2"),
        ((4, 4), "dimension 1, of size 4"),
        ((6, 2), "dimension 2, of size 2"),
    ],
)
def test_rows_of_another_length_fault(corner, rows, words):
    with pytest.raises(neura.NeuraError, match=words):
        corner(4, np.ones((4, *rows), np.int32))


def test_rows_of_the_declared_length_are_only_read(corner):
    assert corner(4, np.frombuffer(np.arange(48, dtype=np.int32).tobytes(), "i4").reshape(4, 3, 4))


def test_seeded_inputs_have_rows_of_the_declared_length(corner):
    assert not corner.check().differences
    assert corner.arguments[1].shape[1:] == (9, 16)


def test_a_loop_may_be_the_first_to_set_a_pointer():
    text = """
    int *find(int *a) { for (int i = 0; i < 3; i++) if (a[i] > 5) return a + i; return a; }
    int f(int *a, int *b) {
      int *p;
      for (int i = 0; i < 2; i++) for (int j = 0; j < 2; j++) p = a + i + j;
      return *find(a) * 100 + *find(b) * 10 + *p;
    }"""
    inputs = {"arg0": np.array([1, 7, 9], np.int32), "arg1": np.array([2, 3, 4], np.int32)}
    assert run(text, inputs)["result0"] == 729


def test_values_take_the_names_of_their_variables():
    module = read("int f(int *a) { int first = a[0], twice = 2 * first; return twice; }")
    names = [result.name_hint for op in module.walk() for result in op.results]
    assert names[-2:] == ["first", "twice"]
