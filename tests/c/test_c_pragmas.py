"""Pragmas declare a loop's iterations independent, and say no more than they do in C."""

import numpy as np
import pytest

from neura import Schedule
from neura.api import compile_program
from neura.arch.reader import parse_architecture
from neura.dialects.marks import INDEPENDENT, ORDERED
from neura.passes.schedule_tasks import ScheduleTasksAsGiven
from tests.c.running import read
from tests.support import COUNTERS, named

NEST = "for (int i = 0; i < 8; i++)\nfor (int j = 0; j < 8; j++) { %s }"
SCATTER = "a[at[8 * i + j]] += 1;"
FREE, LOCKSTEP, NONE = ["unit", ""], ["{lockstep}", ""], ["", ""]

MARKS = {
    "GCC ivdep": LOCKSTEP,
    "clang loop unroll(disable) vectorize(assume_safety)": LOCKSTEP,
    "clang loop vectorize(enable)": NONE,
    "GCC ivdep\n#pragma GCC unroll 4\nrows:": LOCKSTEP,
    "GCC ivdep\ns = 1;": NONE,
    "omp simd safelen(4)": ["{lockstep, safe_length = 4 : i64}", ""],
    "omp simd safelen(N)": NONE,
    "omp simd safelen(4) collapse(2)": NONE,
    "omp parallel for schedule(static, 2) reduction(+: s)": FREE,
    "omp parallel for collapse(2)": ["unit", "unit"],
    "omp parallel\n#pragma omp for": FREE,
    "omp parallel\n{}\n#pragma omp for": NONE,
    "omp parallel private(global)\n#pragma omp for": NONE,
    "omp parallel for if(s > 1)": NONE,
    "omp parallel for reduction(+: a[0:64])": NONE,
}


def marks_in(function):
    loops = (op for op in function.walk() if op.name == "affine.for")
    return [str(op.attributes.get(INDEPENDENT, "")) for op in loops]


def function(name, pragma, body=SCATTER, locals=""):
    return f"void {name}(int *a, int *at, int s) {{ {locals}\n#pragma {pragma}\n{NEST % body} }}\n"


def test_what_each_pragma_declares():
    text = "int global[4];\n" + "".join(function(f"f{n}", x) for n, x in enumerate(MARKS))
    assert dict(zip(MARKS, map(marks_in, read(text).ops))) == MARKS


def test_a_pragma_finds_its_loop_in_a_header_a_macro_or_a_crowded_line(tmp_path):
    loop = "for (int i = 0; i < 8; i++) a[at[i]]++;"
    (header := tmp_path / "all.h").write_text(
        f'#define FREE _Pragma("omp simd")\nstatic void g(int *a, int *at) {{ {loop} FREE {loop} }}'
    )
    text = f"""#include "{header}"
    void f(int *a, int *at) {{ g(a, at); FREE for (;;) {{ break; }} {loop}
    #if 0
    #pragma GCC ivdep
    #endif
    {loop} }}"""
    assert marks_in(read(text)) == ["", "{lockstep}", "", ""]


def test_a_critical_section_keeps_every_loop_in_order():
    text = function("f", "omp parallel for", f"\n#pragma omp atomic\n{SCATTER}")
    assert marks_in(read(text)) == NONE


@pytest.mark.parametrize(
    ("pragma", "locals", "body", "ordered"),
    [
        ("", "int t[9] = {s};", "t[at[i]] = j; a[i] = t[at[i]];", False),
        ("private(t)", "int t[9] = {s};", "t[at[i]] = j; a[i] = t[at[i]];", True),
        ("", "", "int t[9]; t[at[i]] = j; a[i] = t[at[j]];", True),
        ("", "", "((char *)a)[at[i]] = j;", True),
    ],
)
def test_memory_that_iterations_share_only_here_is_ordered(pragma, locals, body, ordered):
    module = read(function("f", f"omp parallel for {pragma}", body, locals))
    store = next(op for op in module.walk() if op.name == "memref.store")
    assert (ORDERED in store.attributes) == ordered


def test_ivdep_lets_a_load_run_ahead_of_the_store_that_follows_it():
    text = """void f(int a[65], int k) {
    #pragma GCC ivdep
    for (int i = 0; i < 64; i++) a[i] = a[i + k] * 3; }"""
    schedule = Schedule()
    schedule.add("unroll", loop="a.i", factor=4)
    given = ScheduleTasksAsGiven("given", given=schedule)
    compiled = compile_program("k.c", parse_architecture(COUNTERS, "a.yaml"), None, text, given)
    assert not compiled.check(named([np.arange(65, dtype=np.int32), np.int32(1)])).differences
    [kernel] = compiled.bundle.kernels.values()
    assert kernel.rec_mii == 1
