"""A loop marked `independent` stays so through each transform, and the mark says no more."""

import numpy as np
import pytest

from neura import NeuraError
from tests.schedule.test_directives import checked, do, recurrence, scheduled
from tests.support import COUNTERS, NO_COUNTERS, named

MARK = "{independent}"
RANDOM = np.random.default_rng(0)


def scatter(outer="", inner=""):
    return f"""func.func @f(%a: memref<48xi32>, %at: memref<6x8xindex>) {{
      %three = arith.constant 3 : i32
      affine.for %i = 0 to 6 {{ affine.for %j = 0 to 8 {{
        %k = affine.load %at[%i, %j] : memref<6x8xindex>
        %x = memref.load %a[%k] : memref<48xi32>
        %y = arith.muli %x, %three : i32
        %n = arith.index_cast %j : index to i32
        %z = arith.addi %y, %n : i32
        memref.store %z, %a[%k] : memref<48xi32>
      }} {inner} }} {outer}
      return
    }}"""


def inputs(at):
    return named([np.arange(48, dtype=np.int32), np.array(at)])


ALL_DIFFERENT = inputs(RANDOM.permutation(48).reshape(6, 8))
ROWS_REPEAT = inputs([np.arange(8)[:: (-1) ** i] for i in range(6)])
ONE_FOR_EACH_ROW = inputs([[i] * 8 for i in range(6)])
INTERCHANGE, JAM = (
    do("interchange", loops=["a.j", "a.i"]),
    do("unroll_and_jam", loop="a.i", factor=2),
)


@pytest.mark.parametrize(
    ("spec", "directives"),
    [
        (COUNTERS, []),
        (NO_COUNTERS, []),
        (COUNTERS, [do("unroll", loop="a.j", factor=2)]),
        (COUNTERS, [do("tile", loops=["a.i", "a.j"], sizes=[3, 4])]),
        (COUNTERS, [INTERCHANGE, do("unroll", loop="a.i", factor=2)]),
        (NO_COUNTERS, [JAM]),
        ("scratchpad: {bytes: 4096}", []),
    ],
)
def test_the_mark_outlasts_transforms(spec, directives):
    bundle, _ = checked(scatter(MARK, MARK), *directives, spec=spec, inputs=ALL_DIFFERENT)
    assert recurrence(bundle) == 1


def test_an_inner_mark_says_nothing_about_other_rows():
    bundle, _ = checked(scatter(inner=MARK), inputs=ROWS_REPEAT)
    assert recurrence(bundle) > 1
    bundle, _ = checked(scatter(inner=MARK), spec=NO_COUNTERS, inputs=ROWS_REPEAT)
    assert recurrence(bundle) == 1
    for directive in (INTERCHANGE, JAM):
        with pytest.raises(NeuraError, match="reverse the dependence on %a"):
            scheduled(scatter(inner=MARK), directive)


def test_an_outer_mark_says_nothing_within_a_row():
    bundle, _ = checked(scatter(MARK), JAM, spec=NO_COUNTERS, inputs=ONE_FOR_EACH_ROW)
    assert recurrence(bundle) == 4
    bundle, _ = checked(scatter(MARK), INTERCHANGE, spec=NO_COUNTERS, inputs=ONE_FOR_EACH_ROW)
    assert recurrence(bundle) == 1


def test_a_safe_length_is_a_distance():
    text = scatter(inner="{independent = {safe_length = 2}}")
    bundle, _ = checked(text, spec=NO_COUNTERS, inputs=inputs([[0, 1] * 4] * 6))
    assert recurrence(bundle) == 2


def test_a_proved_dependence_is_kept():
    text = """func.func @f(%a: memref<40xi32>) {
      affine.for %i = 1 to 40 {
        %x = affine.load %a[%i - 1] : memref<40xi32>
        %y = arith.addi %x, %x : i32
        affine.store %y, %a[%i] : memref<40xi32>
      } {independent}
      return
    }"""
    assert recurrence(checked(text)[0]) == 3
