"""Cuts a stage and the next into tiles, so that they run at once on two arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

from neura.placement.footprints import Footprint
from neura.placement.planner import TransferPlan, TransferPlanner
from neura.placement.task_pipeline import lag_between, relay
from neura.placement.tile_loops import cut
from neura.placement.tile_pipeline import Tiling
from neura.placement.tiling_space import PlanRules
from neura.schedule.apply import is_handover
from neura.schedule.legality import roots_touched
from neura.schedule.program import meet
from neura.schedule.tree import Body, Loop, Refusal, loops_in

_STEP_OPS = 16


@dataclass(frozen=True)
class _Half:
    """`boxes` has the host's accesses too. `moving` and `running` are the cycles of a tile."""

    before: Body
    after: Body
    tiling: Tiling
    boxes: Sequence[Footprint]
    moving: float
    running: float
    once: float


def relayed(
    planners: tuple[TransferPlanner, TransferPlanner], arrays: tuple[int, int], tiles: int
) -> TransferPlan:
    """Raises Refusal."""
    first, second = (_half(planner, array, tiles) for planner, array in zip(planners, arrays))
    lag = lag_between(first.tiling.loop, first.boxes, second.tiling.loop, second.boxes)
    ends = tuple(filter(is_handover, first.after + second.after))
    first_after, second_after = (
        tuple(x for x in h.after if x not in ends) for h in (first, second)
    )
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
        both = relay(first.tiling, second.tiling, lag)
        return (*first.before, *second.before, *both, *first_after, *second_after, *ends)

    return TransferPlan(cycles, code)


def _depend(a: Body, b: Body) -> bool:
    (reads, writes), (other_reads, other_writes) = (
        (roots_touched(x, False), roots_touched(x, True)) for x in (a, b)
    )
    return meet(writes, other_reads | other_writes) or meet(reads, other_writes)


def _half(planner: TransferPlanner, array: int, tiles: int) -> _Half:
    body = planner.body
    nests = [x for x in body if loops_in([x])]
    if len(nests) != 1 or not isinstance(loop := nests[0], Loop) or not loop.level.trips:
        raise Refusal("each stage must be one loop of fixed length", "leave the directive out")
    if len(loop.lower) > 1 or loop.lower[0].terms or len(loop.upper) > 1:
        raise Refusal(f"the bounds of {loop.name} are not constants", "leave the directive out")
    tiled, needs = cut(loop, -(-loop.level.trips // tiles), True), list[int]()
    rules = PlanRules((array,), may_guess=False)
    tilings = [x for x in planner.tilings(loop, tiled, (), rules, needs) if not x.double]
    boxes = planner.data.boxes(tiled.core, tiled.strips, [tiled.loop], None, tiled.loop)
    if needs and not tilings:
        reason = f"a tile of {loop.name} needs {min(needs):,} bytes"
        raise Refusal(f"{reason}, and the array has {planner.room(rules):,}", "give more tiles")
    if not tilings or boxes is None:
        raise Refusal(f"the data of {loop.name} has no fixed boxes", "leave the directive out")
    tiling, traffic, position = tilings[0], planner.traffic, body.index(loop)
    work, _ = planner.tile_work(loop, tiled, ())
    blocks = loop.index not in planner.kernels(loop, ())
    moving = traffic.both_ways([array], tiling.single) + traffic.issuing(tiling.single)
    moving += work.launch + work.host + work.kernels * blocks + len(loop.carries)
    once = work.config + traffic.both_ways([array], tiling.kept) + len(body)
    return _Half(
        body[:position],
        body[position + 1 :],
        tiling,
        boxes,
        moving,
        work.kernels * (not blocks),
        once,
    )
