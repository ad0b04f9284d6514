"""Plans a task pipeline: a stage and the next, tiled so as to run at once on two arrays.

This file decides whether that is legal and what it costs; `task_pipeline` builds the loop.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from neura.placement.footprints import Footprint
from neura.placement.planner import TransferPlan, TransferPlanner
from neura.placement.task_pipeline import lag_between, task_pipeline_code
from neura.placement.tile_loops import tile_1d
from neura.placement.tile_pipeline import Tiling
from neura.placement.tiling_space import PlanRules
from neura.schedule.apply import is_stage_yield
from neura.schedule.legality import roots_touched
from neura.schedule.program import meet
from neura.schedule.tree import Body, Loop, Refusal, loops_in

_STEP_OPS = 16
"""The host's ops for one step of the pipeline, besides its transfers and launches."""


@dataclass(frozen=True)
class _PipelinedStage:
    """The producer or the consumer of a task pipeline: a tiled loop, and the code around it.

    `footprints` cover the host's accesses too. A tile takes `moving` cycles of the host's time, and
    then `running` cycles during which the host is free. `once` is paid for the whole loop.
    """

    before: Body
    after: Body
    tiling: Tiling
    footprints: Sequence[Footprint]
    moving: float
    running: float
    once: float


def plan_task_pipeline(
    planners: tuple[TransferPlanner, TransferPlanner], arrays: tuple[int, int], tiles: int
) -> TransferPlan:
    """The plan for a producer and a consumer, each in at most `tiles` tiles. Raises Refusal."""
    first, second = (
        _pipelined_stage(planner, array, tiles) for planner, array in zip(planners, arrays)
    )
    lag = lag_between(first.tiling.loop, first.footprints, second.tiling.loop, second.footprints)
    ends = tuple(filter(is_stage_yield, first.after + second.after))
    first_after, second_after = (
        tuple(statement for statement in stage.after if statement not in ends)
        for stage in (first, second)
    )
    # Fusing the two loops makes the code in each of these pairs change places.
    passing = (
        (second.before, (*first.tiling.loop.body, *first_after)),
        (first_after, second.tiling.loop.body),
    )
    if lag is None or any(_depend(a, b) for a, b in passing):
        reason = "the next stage does not follow it through their buffers in the same order"
        raise Refusal(reason, "reorder their loops, or leave the directive out")
    steps = max(first.tiling.loop.level.trips or 0, (second.tiling.loop.level.trips or 0) + lag)
    step = first.moving + second.moving + _STEP_OPS * planners[0].arch.costs.host_op
    cycles = first.once + second.once + steps * (step + max(first.running, second.running))

    def code() -> Body:
        both = task_pipeline_code(first.tiling, second.tiling, lag)
        return (*first.before, *second.before, *both, *first_after, *second_after, *ends)

    return TransferPlan(cycles, code)


def _depend(a: Body, b: Body) -> bool:
    (reads, writes), (other_reads, other_writes) = (
        (roots_touched(body, False), roots_touched(body, True)) for body in (a, b)
    )
    return meet(writes, other_reads | other_writes) or meet(reads, other_writes)


def _pipelined_stage(planner: TransferPlanner, array: int, tiles: int) -> _PipelinedStage:
    body = planner.body
    nests = [statement for statement in body if loops_in([statement])]
    if len(nests) != 1 or not isinstance(loop := nests[0], Loop) or not loop.level.trips:
        raise Refusal("each stage must be one loop of fixed length", "leave the directive out")
    if len(loop.lower) > 1 or loop.lower[0].terms or len(loop.upper) > 1:
        raise Refusal(f"the bounds of {loop.name} are not constants", "leave the directive out")
    tiled, needs = tile_1d(loop, -(-loop.level.trips // tiles), True), list[int]()
    rules = PlanRules((array,), may_guess=False)
    tilings = [
        tiling for tiling in planner.tilings(loop, tiled, (), rules, needs) if not tiling.double
    ]
    footprints = planner.analysis.footprints(
        tiled.core, tiled.strips, [tiled.loop], None, tiled.loop
    )
    if needs and not tilings:
        reason = f"a tile of {loop.name} needs {min(needs):,} bytes"
        raise Refusal(f"{reason}, and the array has {planner.room(rules):,}", "give more tiles")
    if not tilings or footprints is None:
        raise Refusal(f"the data of {loop.name} has no fixed footprint", "leave the directive out")
    tiling, traffic, position = tilings[0], planner.traffic, body.index(loop)
    work, _ = planner.tile_work(loop, tiled, ())
    # A host loop of launches keeps the host until the kernels are done.
    if loop.index in planner.kernels(loop, ()):
        blocking, running = 0.0, work.kernels
    else:
        blocking, running = work.kernels, 0.0
    moving = traffic.both_ways([array], tiling.single) + traffic.issuing(tiling.single)
    moving += work.launch + work.host + blocking + len(loop.carries)
    once = work.config + traffic.both_ways([array], tiling.kept) + len(body)
    return _PipelinedStage(
        body[:position], body[position + 1 :], tiling, footprints, moving, running, once
    )
