"""Work shared among several arrays."""

import pytest

from neura import NeuraError
from neura.passes.schedule_tasks import ScheduleTasks
from tests.support import compile_text
from tests.system.programs import (
    ONE,
    QUAD,
    buffers,
    checked,
    doubling,
    filtering,
    function,
    large,
    overlap_of,
    scheduled,
    scratchpad,
    spans_of,
)

ALL = [0, 1, 2, 3]
CHAIN = function(buffers("abc", 1024), filtering("a", "b"), filtering("b", "c"))


@pytest.mark.parametrize("spec", [QUAD, QUAD + scratchpad(4096), QUAD.replace("true", "false")])
@pytest.mark.parametrize("size", [32, 30])
def test_a_parallel_loop_is_split(spec, size):
    text, flat = large("gemm", n128=size), ("flatten", {"loop": "C.i"})
    one, four = (checked(scheduled(text, x, flat)) for x in (ONE, spec))
    assert all(each.launches for each in four.arrays)
    assert four.cycles.total < one.cycles.total / 2


def test_bands_keep_a_shared_input_from_delaying_the_start():
    text = large("gemm", n128=64)
    order = ("interchange", {"loops": ["C.k", "C.j"]})
    wide = [("unroll", {"loop": "C.j", "factor": 16}), ("forward", {"stage": "C"})]
    checked(compiled := scheduled(text, QUAD, order, *wide))
    assert spans_of(compiled, "kernel", 3)[0].start < 64 * 64 * 4 // 16 * 2


def test_independent_stages_run_at_once():
    text = function(buffers("abcd", 1024), filtering("a", "b"), filtering("c", "d"))
    run = checked(compiled := scheduled(text, QUAD))
    assert overlap_of(compiled, ("kernel", 0), ("kernel", 1)) > run.arrays[0].busy_cycles * 0.8


@pytest.mark.parametrize("auto", [False, True])
def test_a_consumer_follows_its_producer_tile_by_tile(auto):
    one = checked(scheduled(CHAIN, ONE, auto=auto))
    four = checked(compiled := scheduled(CHAIN, QUAD, auto=auto))
    assert overlap_of(compiled, ("kernel", 0), ("kernel", 1)) > four.arrays[1].busy_cycles / 2
    assert four.cycles.total < 0.8 * one.cycles.total


def test_a_consumer_that_runs_backwards_cannot_overlap():
    text = function(buffers("abc", 256), doubling("a", "b"), doubling("b", "c", at="255 - %i"))
    apart = [("on_array", {"stage": x, "arrays": n}) for n, x in enumerate("bc")]
    checked(scheduled(text, QUAD, *apart))
    with pytest.raises(NeuraError, match="in the same order"):
        scheduled(text, QUAD, *apart, ("overlap", {"stage": "b", "tiles": 4}))


def test_a_recurrence_cannot_be_split():
    with pytest.raises(NeuraError, match="no loop whose iterations"):
        scheduled(CHAIN, QUAD, ("on_array", {"stage": "b", "arrays": ALL}))


def test_a_short_stage_stays_on_the_first_array():
    text = function(buffers("ab", 64), doubling("a", "b", 64))
    assert len({checked(scheduled(text, spec)).cycles.total for spec in (ONE, QUAD)}) == 1


@pytest.mark.parametrize("schedule", ["none", "auto"])
def test_a_stage_goes_to_the_array_that_has_its_units(schedule):
    spec = QUAD + "tile_defaults: {fu_types: [add, cmp, sel, logic, mem_indexed]}\n"
    spec += "cgra_overrides: [{cgra_x: 1, cgra_y: 1, fu_types: [add, mul, logic, mem_indexed]}]"
    text = function(buffers("ab", 1024), filtering("a", "b"))
    compiled = compile_text(text, spec, schedule=ScheduleTasks(schedule))
    assert {kernel.array for kernel in compiled.bundle.kernels.values()} == {3}
    checked(compiled)


@pytest.mark.parametrize("spec", [QUAD, QUAD + scratchpad(1024)])
def test_the_written_schedule_gives_the_same_bundle(spec, tmp_path):
    first = scheduled(CHAIN, spec, auto=True)
    (path := tmp_path / "s.yaml").write_bytes(first.files["schedule.yaml"])
    assert compile_text(CHAIN, spec, schedule=ScheduleTasks(str(path))).files == first.files
