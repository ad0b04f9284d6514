"""Gives each unmarked stage to the host, or to the arrays on which it would end soonest.

This is greedy list scheduling: stages are taken in program order, and no choice is revisited.
Comparing end times, not run times, sends independent stages to different arrays, since a busy array
starts late.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from xdsl.ir import Operation

from neura.analysis.placement import fabric_of
from neura.analysis.task_graph import TaskGraph
from neura.arch.model import Costs
from neura.cost.lacking import lacking_share
from neura.placement.placer import Placer, nearest_arrays
from neura.placement.planner import TransferPlan
from neura.schedule.directives import Directive
from neura.schedule.stage import Stage
from neura.schedule.tree import Refusal

_MARGIN = 1.12
_MARGIN_CYCLES = 30
"""What another place must beat the usual one by, since both figures are forecasts."""
_SHORT = 120
"""The cycles up to which a stage is not worth trying on other arrays."""
_PIPELINE_TILES = (4, 8, 16, 32, 64)
"""The numbers of tiles to try for a task pipeline."""


@dataclass(frozen=True)
class _Choice:
    """A place for a stage, with its plan there and the directives that put it there.

    With no `arrays`, the place is the host.
    """

    plan: TransferPlan
    arrays: tuple[int, ...]
    directives: tuple[Directive, ...] = ()


class _Timeline:
    """A forecast of when the host and each array are free, and when each task ends."""

    def __init__(self, graph: TaskGraph) -> None:
        self.graph, self.host = graph, 0.0
        self.free: dict[int, float] = defaultdict(float)
        self.end: dict[Operation, float] = defaultdict(float)

    def start(self, ops: Sequence[Operation], arrays: Sequence[int] = ()) -> float:
        needed = (self.end[edge.source] for op in ops for edge in self.graph.incoming[op])
        return max([self.host, *needed, *(self.free[array] for array in arrays)])

    def add(
        self, ops: Sequence[Operation], arrays: Sequence[int], cycles: float, tail: float
    ) -> None:
        end = self.start(ops, arrays) + cycles
        self.host = end - tail
        self.free.update(dict.fromkeys(arrays, end))
        self.end.update(dict.fromkeys(ops, end))


def choose_places(placer: Placer) -> list[Directive]:
    """A list scheduler over the task graph. Returns the directives that it gives the stages."""
    program, added = placer.program, list[Directive]()
    timeline, ordered = _Timeline(program.graph), program.standing()
    stages: dict[Operation, Stage] = {stage.task: stage for stage in ordered}
    following = dict(pairwise(ordered))
    taken: set[Stage] = set()
    for op in program.graph.position:
        if op not in stages or stages[op].as_written or stages[op].has_transfers:
            timeline.add([op], (), 0, 0)
        elif (stage := stages[op]) not in taken:
            choice, tasks = _choose(placer, stage, timeline), stage.tasks
            second = following.get(stage)
            if (
                second
                and not second.has_transfers
                and (both := _pipelined(placer, stage, second, choice))
            ):
                choice = both
            for directive in choice.directives:
                program.apply(directive)
                placer.moved.add(program.stage(directive.stage))
            if second and stage.directive("overlap"):
                taken.add(second)
                tasks = tasks + second.tasks
            timeline.add(tasks, choice.arrays, choice.plan.cycles, choice.plan.tail)
            added += choice.directives
    return added


def _choose(placer: Placer, stage: Stage, timeline: _Timeline) -> _Choice:
    arch, arrays = placer.arch, placer.arrays_of(stage)
    # A lone array at the usual costs gets all that it has units for.
    usual_costs = arch.costs == Costs() and not arch.buses
    if arch.is_lone and usual_costs and not lacking_share(stage.body, arch):
        return _Choice(TransferPlan(0, tuple), arrays)
    host = TransferPlan(placer.planner(stage, arrays[0]).host_cycles(stage.body), tuple)
    if stage.directive("on_host"):
        return _Choice(host, ())
    try:
        usual = _Choice(placer.plan(stage, arrays, bool(stage.directive("on_array"))), arrays)
    except Refusal:  # It is reported when the stage is placed.
        return _Choice(host, arrays)
    if stage.placing:
        return usual
    others = [_Choice(host, (), (Directive("on_host", stage=stage.name),))]
    if usual.plan.cycles > _SHORT:
        others += _elsewhere(placer, stage, arrays[0], timeline)

    def end(choice: _Choice) -> float:
        cycles = choice.plan.cycles
        if choice is not usual:
            cycles *= _MARGIN
            if choice.arrays:
                cycles += _MARGIN_CYCLES
        return timeline.start(stage.tasks, choice.arrays) + cycles

    return min([usual, *others], key=end)


def _elsewhere(placer: Placer, stage: Stage, usual: int, timeline: _Timeline) -> Iterator[_Choice]:
    """The other places worth trying: of each kind of array, the first free one, and groups."""
    kinds: dict[object, list[int]] = defaultdict(list)
    for array in nearest_arrays(placer.arch):
        kinds[fabric_of(placer.arch, array)].append(array)
    for arrays in kinds.values():
        if (len(arrays) == 1 and arrays[0] == usual) or placer.runnable(stage, arrays[0]).refused:
            continue
        idle = min(arrays, key=lambda array: timeline.start(stage.tasks, [array]))
        counts = {min(count, len(arrays)) for count in (2, 4, 8, 16)} - {1}
        groups = [tuple(arrays[:count]) for count in sorted(counts)]
        if idle != usual:
            groups.insert(0, (idle,))
        for chosen in groups:
            plan = placer.plan(stage, chosen, True)
            if not plan.fallbacks and plan.spread == (len(chosen) > 1):
                yield _Choice(plan, chosen, (Directive("on_array", (), chosen, stage.name),))


def _pipelined(placer: Placer, first: Stage, second: Stage, alone: _Choice) -> _Choice | None:
    """The two stages as a task pipeline, if the first feeds the second and that clearly pays."""
    arch, graph = placer.arch, placer.program.graph
    edges = graph.outgoing[first.task]
    feeds = any(edge.target is second.task and edge.kind == "flow" for edge in edges)
    if arch.system is None or first.placing or second.placing or not feeds:
        return None
    if len(alone.arrays) != 1 or alone.plan.cycles < 4 * _SHORT:
        return None
    [array] = alone.arrays
    others = [other for other in nearest_arrays(arch) if other != array]
    others.sort(key=lambda other: lacking_share(second.body, arch.arrays[other]))
    if (
        not others
        or placer.runnable(first, array).refused
        or placer.runnable(second, others[0]).refused
    ):
        return None
    plans = {}
    for tiles in _PIPELINE_TILES:
        with suppress(Refusal):
            plans[tiles] = placer.task_pipeline(first, second, (array, others[0]), tiles)
    if not plans:
        return None
    tiles = min(plans, key=lambda count: plans[count].cycles)
    apart = alone.plan.cycles + _choose(placer, second, _Timeline(graph)).plan.cycles
    if plans[tiles].cycles * _MARGIN + _MARGIN_CYCLES >= apart:
        return None
    directives = (
        Directive("on_array", (), (array,), first.name),
        Directive("on_array", (), (others[0],), second.name),
        Directive("overlap", (), (tiles,), first.name),
    )
    return _Choice(plans[tiles], (array, others[0]), directives)
