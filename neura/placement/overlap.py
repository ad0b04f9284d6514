"""Plans a task pipeline: a chain of stages, tiled so as to run at once, each on its own array.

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

_STEP_OPS = 8
"""The host's ops for one stage's step of the pipeline, besides its transfers and launches."""


@dataclass(frozen=True)
class _PipelinedStage:
    """A stage of a task pipeline: a tiled loop, and the code around it.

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
    planners: Sequence[TransferPlanner], rules: Sequence[PlanRules], tiles: Sequence[int]
) -> TransferPlan:
    """The plan for the stages, each by its rules and in at most so many tiles. Raises Refusal."""
    stages, lags = list(map(_pipelined_stage, planners, rules, tiles)), list[int]()
    for stage in stages:
        needed = (lag + _lag(earlier, stage) for earlier, lag in zip(stages, lags))
        lags.append(max(needed, default=0))
    steps = max((stage.tiling.loop.level.trips or 0) + lag for stage, lag in zip(stages, lags))
    step = sum(stage.moving + _STEP_OPS * planners[0].arch.costs.host_op for stage in stages)
    step += max(stage.running for stage in stages)

    def code() -> Body:
        before = [statement for stage in stages for statement in stage.before]
        after = [statement for stage in stages for statement in stage.after]
        loop = task_pipeline_code([stage.tiling for stage in stages], lags)
        return (*before, *loop, *sorted(after, key=is_stage_yield))

    return TransferPlan(sum(stage.once for stage in stages) + steps * step, code)


def _lag(first: _PipelinedStage, second: _PipelinedStage) -> int:
    """By how many tiles the second must trail the first."""
    lag = lag_between(first.tiling.loop, first.footprints, second.tiling.loop, second.footprints)
    after = tuple(statement for statement in first.after if not is_stage_yield(statement))
    # Fusing the two loops makes the code in each of these pairs change places.
    passing = ((second.before, (*first.tiling.loop.body, *after)), (after, second.tiling.loop.body))
    if lag is None or any(_depend(a, b) for a, b in passing):
        reason = "the next stage does not follow it through their buffers in the same order"
        raise Refusal(reason, "reorder their loops, or leave the directive out")
    return lag


def _depend(a: Body, b: Body) -> bool:
    (reads, writes), (other_reads, other_writes) = (
        (roots_touched(body, False), roots_touched(body, True)) for body in (a, b)
    )
    return meet(writes, other_reads | other_writes) or meet(reads, other_writes)


def _pipelined_stage(planner: TransferPlanner, rules: PlanRules, tiles: int) -> _PipelinedStage:
    body = planner.body
    nests = [statement for statement in body if loops_in([statement])]
    if len(nests) != 1 or not isinstance(loop := nests[0], Loop) or not loop.level.trips:
        raise Refusal("each stage must be one loop of fixed length", "leave the directive out")
    if len(loop.lower) > 1 or loop.lower[0].terms or len(loop.upper) > 1:
        raise Refusal(f"the bounds of {loop.name} are not constants", "leave the directive out")
    tiled, needs = tile_1d(loop, -(-loop.level.trips // tiles), True), list[int]()
    [array] = rules.arrays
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
