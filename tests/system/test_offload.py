"""Stages on the host, and stages on an array."""

import pytest

from neura import NeuraError
from tests.support import without
from tests.system.programs import ONE, QUAD, buffers, checked, doubling, function, large, scheduled

INTEGER = ONE + without("fadd", "fmul", "fdiv", "fmul_fadd", "fadd_fadd")
MIXED = large("mixed", n4096=512, n4098=514)
BLUR = large("blur", n512=18, n510=16)
INSIDE = ("compute_at", {"stage": "rows"})


def test_integer_stages_run_on_an_integer_array():
    compiled = scheduled(MIXED, INTEGER, auto=True)
    lines = {op.location.line for kernel in compiled.bundle.kernels.values() for op in kernel.ops}
    assert {12, 25, 26} <= lines  # The sum of the first stage, and the arithmetic of the last.
    assert any("fmul" in each.cause for each in compiled.diagnostics)
    hosted = [("on_host", {"stage": name}) for name in ("smooth", "scaled", "y")]
    on_host = checked(scheduled(MIXED, INTEGER, *hosted))
    assert not on_host.launches
    assert checked(compiled).cycles.total < on_host.cycles.total / 2


def test_forcing_a_stage_names_the_op_that_cannot_run():
    with pytest.raises(NeuraError, match=r"array 0 cannot run 'arith.mulf' on line 18"):
        scheduled(MIXED, INTEGER, ("on_array", {"stage": "scaled"}))


@pytest.mark.parametrize(("launch", "launches"), [(5, 1), (5000, 0)])
def test_an_unmarked_stage_goes_where_it_costs_least(launch, launches):
    spec = ONE + f"cycle_costs: {{launch: {launch}}}"
    text = function(buffers("ab", 256), doubling("a", "b"))
    assert checked(scheduled(text, spec, auto=True)).launches == launches


def test_a_stage_computed_inside_another_goes_with_it():
    assert not checked(scheduled(BLUR, QUAD, INSIDE, ("on_host", {"stage": "out"}))).launches
    compiled = scheduled(BLUR, QUAD, ("on_array", {"stage": "out", "arrays": 2}), INSIDE)
    assert [kernel.array for kernel in compiled.bundle.kernels.values()] == [2, 2]
    checked(compiled)


@pytest.mark.parametrize(
    ("directives", "cause"),
    [
        ([INSIDE, ("on_host", {"stage": "rows"})], "goes where that goes"),
        ([("on_host", {"stage": "rows"}), ("on_array", {"stage": "out"}), INSIDE], "for one stage"),
        ([("on_array", {"stage": "out", "arrays": 4})], "there is no array 4"),
        ([("on_array", {"stage": "out", "arrays": [1, 1]})], "names an array twice"),
        ([("overlap", {"stage": "out", "tiles": 2})], "needs a next stage"),
        ([("overlap", {"stage": "rows", "tiles": 2})], "one array of their own"),
        ([("transfer_at", {"loop": "out.y"}), ("on_host", {"stage": "out"})], "for one stage"),
        ([(x, {"loop": "out.x"}) for x in ("transfer_at", "unroll")], "no loop out.x"),
        ([("transfer_at", {"loop": "out.z"})], "there is no loop out.z"),
    ],
)
def test_refusals(directives, cause):
    with pytest.raises(NeuraError, match=cause):
        scheduled(BLUR, QUAD, *directives)
