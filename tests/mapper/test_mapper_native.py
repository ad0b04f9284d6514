"""The engine computes the same as Python and as native code, with or without a cache."""

import ctypes
import importlib.util
import itertools
import os
import random
import subprocess
import sys

import pytest
from mapper_cases import graph, mesh, random_array, random_graph

from neura.mapper import native
from neura.mapper.attempt import Outcome, Recipe, attempt, tidy
from neura.mapper.bounds import lower_bounds
from neura.mapper.domains import domains
from neura.mapper.fabric import Fabric
from neura.mapper.graph import MappingError
from neura.mapper.problem import Problem
from neura.mapper.search import map_graph
from neura.mapper.translate import translate

SAMPLE = """
LIMIT = 5

def _divide(s, a, b):
    return a // b * 100 + a % b

def mix(s, a, b):
    total = 0
    for k in range(a, b - 9, -2):
        if k == 3 or (k < 0 and not k & 1):
            continue
        total += _divide(s, k, LIMIT) if k != b else min(a, b) - abs(k)
        k = 0
    while a < 20:
        a, b = a + 3, a ^ b
        if b > 12:
            break
    return total + (a << 2) + (b >> 1) + max(a, -b) + (a > 0 and b > 0)
"""


def module_from(folder, text):
    path = folder / "sample.py"
    path.write_text(text)
    spec = importlib.util.spec_from_file_location("sample", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def agrees(module):
    engine = native.load((module,), [])
    signature = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)
    mix = signature(engine.get_function_address("sample.mix"))
    pairs = itertools.product(range(-12, 13), repeat=2)
    return all(mix(None, a, b) == module.mix(None, a, b) for a, b in pairs)


def test_cache_is_written_used_and_mended(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    module = module_from(tmp_path, SAMPLE)
    assert agrees(module)
    (entry,) = (tmp_path / "neura").iterdir()
    whole, inode = entry.read_bytes(), entry.stat().st_ino
    assert agrees(module)
    assert entry.stat().st_ino == inode
    entry.write_bytes(whole[:-40])
    assert agrees(module)
    assert entry.read_bytes() == whole


def test_works_where_no_cache_can_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert agrees(module_from(tmp_path, SAMPLE))


def test_rejects_what_is_outside_the_subset(tmp_path):
    with pytest.raises(SyntaxError, match=r"subset of Python: \[a\]"):
        translate([module_from(tmp_path, "def f(s, a):\n    return [a]\n")], [])


def test_python_and_native_code_leave_the_same_state(monkeypatch):
    def final_state(body, arch, compiled):
        monkeypatch.setattr(native, "_goes_native", lambda work: compiled)
        fabric = Fabric(arch)
        problem = Problem(body, fabric, domains(body, fabric), lower_bounds(body, arch).mii)
        if (
            attempt(problem, Recipe("test", 80, 160, 600, 8 * (len(body.nodes) % 2), 60, 1500), 1)
            is Outcome.MAPPED
        ):
            tidy(problem)
        return vars(problem.state)

    compared = 0
    for seed in range(30):
        rng = random.Random(seed)
        body, arch = random_graph(rng, 14), random_array(rng)
        try:
            assert final_state(body, arch, False) == final_state(body, arch, True)
        except MappingError:
            continue
        compared += 1
    assert compared >= 15


def test_a_small_graph_needs_no_compiler_and_maps_alike_in_any_process(tmp_path):
    arguments = ("add mem mem mul add mem", (0, 1), (0, 2), (1, 3), (2, 3), (3, 4), (4, 5), (0, 5))
    script = f"""
import sys
from mapper_cases import graph, mesh
from neura.mapper.search import map_graph
print(map_graph(graph(*{arguments}), mesh(4, 4)))
assert not {{"llvmlite.binding", "xdsl", "numpy"}} & set(sys.modules)
"""
    paths = os.pathsep.join([os.path.dirname(__file__), *sys.path])
    env = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "PYTHONPATH": paths, "PYTHONHASHSEED": "7"}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    native.library()
    assert done.stdout.strip() == str(map_graph(graph(*arguments), mesh(4, 4)))
