"""The functions of features.c, data.c and classes.cpp, against gcc and against the native run."""

import ctypes
import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import neura
from benchmarks.c_programs import GCC, call
from tests.c.running import as_read, optimised

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")

FOLDER = Path(__file__).parent


def functions_of(*files):
    texts = {file: (FOLDER / file).read_text() for file in files}
    return [
        (x, f"f_{y}") for x in files for y in re.findall(r"^F\((\w+)\)", texts[x], re.MULTILINE)
    ]


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("features")


@cache
def built_by_gcc(file, scratch):
    compiler = ["g++", "-std=c++20"] if file.endswith(".cpp") else ["gcc"]
    subprocess.run([*compiler, *GCC[1:], FOLDER / file, "-o", scratch / f"{file}.so"], check=True)
    return scratch / f"{file}.so"


def loaded_afresh(library):
    """A copy has its own globals."""
    return ctypes.CDLL(shutil.copy(library, tempfile.mkdtemp(dir=library.parent)))


def assert_agrees(compiled, file, name, scratch):
    random = np.random.RandomState(0)
    arrays = (
        np.asarray(6, np.int32),
        random.randint(-100, 100, 64, np.int32),
        random.uniform(-1, 1, 64),
    )
    inputs = {f"arg{n}": array for n, array in enumerate(arrays)}
    verdict = compiled.check(inputs)
    assert not verdict.differences
    for key, expected in call(loaded_afresh(built_by_gcc(file, scratch)), name, inputs).items():
        np.testing.assert_array_equal(verdict.run.outputs[key], expected)


@pytest.mark.parametrize(("file", "name"), functions_of("features.c", "data.c"))
def test_c(file, name, scratch):
    assert_agrees(as_read(FOLDER / file, name)[name], file, name, scratch)


def test_cpp(scratch):
    programs = as_read(FOLDER / "classes.cpp")
    assert set(programs) == {name for _, name in functions_of("classes.cpp")}
    for name, compiled in programs.items():
        assert_agrees(compiled, "classes.cpp", name, scratch)


@pytest.mark.parametrize("name", ["f_structs", "f_linked_pool", "f_swapped_buffers", "f_jumps"])
def test_on_the_array(name, scratch):
    compiled = neura.compile(FOLDER / "data.c", entry=name, schedule="none")
    assert compiled.bundle.kernels
    assert_agrees(compiled, "data.c", name, scratch)


@pytest.mark.parametrize(("made", "flags"), [("O2.bc", ["-O2"]), ("O0.ll", ["-O0", "-g"])])
def test_llvm_ir_from_a_users_clang(made, flags, scratch):
    programs = as_read(optimised(FOLDER / "data.c", scratch / made, *flags))
    # The optimiser makes a loop of half of the recursion, and vectors of the wide integers.
    refused = {"f_bounded_recursion", "f_wide_integers"} if "-O2" in flags else set()
    assert {name for _, name in functions_of("data.c")} - set(programs) == refused
    for name, compiled in programs.items():
        assert_agrees(compiled, "data.c", name, scratch)


def test_masked_vectors(tmp_path):
    (tmp_path / "k.c").write_text("""void f(int *restrict a, int *restrict b, int *restrict at) {
      for (int i = 0; i < 16; i++) if (a[i] > 0) b[i] += at[at[i] & 7];
    }""")
    made = optimised(
        tmp_path / "k.c", tmp_path / "k.ll", "-O2", "-march=skylake-avx512", "-fno-unroll-loops"
    )
    assert "llvm.masked.store" in made.read_text()
    a, b, at = np.random.RandomState(0).randint(-9, 9, (3, 16), np.int32)
    verdict = as_read(made)["f"].check({"arg0": a, "arg1": b, "arg2": at})
    assert not verdict.differences
    assert verdict.run.outputs["arg1"].tolist() == np.where(a > 0, b + at[at & 7], b).tolist()
