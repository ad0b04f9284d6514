"""Whole programs: their results, and the IR that they become."""

import re
from pathlib import Path

import numpy as np
import pytest

from benchmarks.c_programs import SOURCES, programs
from benchmarks.cases import CORPUS
from neura.api import compile_program
from neura.arch.reader import load_architecture
from neura.frontend.c.reader import read_c
from neura.passes.apply_schedule import ApplySchedule
from neura.sim.compare import differences
from neura.sim.inputs import read_arrays
from tests.c.running import against_gcc, native, needs_gcc

FEATURES = (Path(__file__).parent / "features.c").read_text()


@pytest.mark.parametrize("name", programs())
def test_benchmark_gives_the_expected_results(name):
    arch = load_architecture("counter_4x4")
    compiled = compile_program(SOURCES / f"{name}.c", arch, schedule=ApplySchedule("none"))
    verdict = compiled.check(read_arrays(CORPUS / name / "inputs.npz"))
    assert not verdict.differences
    assert not differences(verdict.run.outputs, read_arrays(CORPUS / name / "expected.npz"))


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return native(FEATURES, tmp_path_factory.mktemp("features"))


@needs_gcc
@pytest.mark.parametrize("name", re.findall(r"^F\((\w+)\)", FEATURES, re.MULTILINE))
def test_feature_agrees_with_gcc(library, name):
    random = np.random.RandomState(0)
    arrays = random.randint(-100, 100, 64, np.int32), random.uniform(-1, 1, 64)
    assert not against_gcc(FEATURES, library, f"f_{name}", np.asarray(6, np.int32), *arrays)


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
        "for (int i = 0; i < n; i++) { if (a[i]) continue; a[i] = 1; }",
    ],
)
def test_affine_loops_come_out_affine(body):
    module = read_c(f"void f(int n, int *a) {{ {body} }}", "k.c")
    names = {op.name for op in module.walk()}
    assert {"affine.for", "affine.store"} <= names
    assert not names & {"scf.for", "scf.while", "memref.store", "memref.load", "memref.alloca"}
    loops = [op for op in module.walk() if op.name == "affine.for"]
    assert loops[0].body.block.args[0].name_hint == "i"
    assert not any(loop.results for loop in loops)
