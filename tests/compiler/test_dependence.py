"""The dependence analysis against a walk of every pair of iterations."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neura.analysis.dependence import Dependences
from neura.analysis.linear import Linearizer
from neura.analysis.loops import is_loop, level_of
from neura.analysis.memory import accesses_in
from neura.frontend.context import make_context
from neura.frontend.parser import parse_module


def distances(outer, inner, stored, loaded):
    """From the store to the load that follows it, and from that load to a later store."""
    type = f"memref<{'?x' * (stored.count(',') + 1)}i32>"
    text = f"""func.func @f(%a: {type}, %x: i32, %n: index) {{
      affine.for %i = {outer} {{ affine.for %j = {inner} {{
        affine.store %x, %a[{stored}] : {type}
        %y = affine.load %a[{loaded}] : {type}
      }} }}
      return }}"""
    sums = Linearizer()
    loops = list(filter(is_loop, parse_module(make_context(), text, "k.mlir").walk()))
    analysis = Dependences([level_of(loop, sums) for loop in loops], sums)
    store, load = accesses_in(loops[:1], sums)
    return analysis.distance(store, load, True), analysis.distance(load, store, False)


@pytest.mark.parametrize(
    ("inner", "stored", "loaded", "expected"),
    [
        ("0 to 8", "%i, %j", "%i, %j", (0, None)),
        ("0 to 8", "%i, %j", "%i, %j - 3", (3, None)),
        ("0 to 8", "%i, %j", "%i - 1, %j + 1", (7, None)),
        ("0 to 8", "%i, %j", "%i + 1, %j", (None, 8)),
        ("0 to 8", "%j", "%j", (0, 8)),
        ("0 to 8", "%i * 8 + %j", "%i * 8 + %j", (0, None)),
        ("0 to 8", "%i, %j * 2", "%i, %j * 2 + 1", (None, None)),
        ("0 to 8 step 2", "%i, %j", "%i, %j - 4", (2, None)),
        ("0 to %n", "%i, %j", "%i, %j + %n", (None, None)),
        ("0 to %n", "%i, %j", "%i - 1, %j + 1", (1, None)),
    ],
)
def test_distance(inner, stored, loaded, expected):
    assert distances("0 to 6", inner, stored, loaded) == expected


def nearest(first, second, least):
    pairs = itertools.product(enumerate(first), enumerate(second))
    return min((m - n for (n, x), (m, y) in pairs if x == y and m - n >= least), default=None)


small = st.integers(-3, 3)
loops = st.builds(
    lambda a, n, step: range(a, a + n, step), small, st.integers(1, 6), st.integers(1, 2)
)
subscripts = st.tuples(small, small, small, st.sampled_from(["", " mod 3", " floordiv 2"]))


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(loops, loops, subscripts, subscripts)
def test_no_dependence_is_nearer_than_the_analysis_says(outer, inner, stored, loaded):
    def elements(a, b, c, suffix):
        sums = (a * i + b * j + c for i, j in itertools.product(outer, inner))
        return [x % 3 if "mod" in suffix else x // 2 if suffix else x for x in sums]

    writes, reads = elements(*stored), elements(*loaded)
    claimed = distances(
        *(f"{r.start} to {r.stop} step {r.step}" for r in (outer, inner)),
        *("(%i * {} + %j * {} + {}){}".format(*each) for each in (stored, loaded)),
    )
    for claim, true in zip(claimed, (nearest(writes, reads, 0), nearest(reads, writes, 1))):
        assert true is None or (claim is not None and claim <= true)


one_loop = st.tuples(st.sampled_from("ij"), small, small, small)


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(loops, loops, one_loop, one_loop)
def test_distances_are_exact_where_each_subscript_follows_one_loop(outer, inner, rows, columns):
    def elements(side):
        points = (dict(zip("ij", point)) for point in itertools.product(outer, inner))
        return [[at[x[0]] * x[1] + x[side] for x in (rows, columns)] for at in points]

    writes, reads = elements(2), elements(3)
    claimed = distances(
        *(f"{r.start} to {r.stop} step {r.step}" for r in (outer, inner)),
        *(", ".join(f"%{x[0]} * {x[1]} + {x[side]}" for x in (rows, columns)) for side in (2, 3)),
    )
    assert claimed == (nearest(writes, reads, 0), nearest(reads, writes, 1))
