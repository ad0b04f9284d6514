"""Gives each unmarked stage to the host, or to the arrays on which it would end soonest.

This is greedy list scheduling: stages are taken in program order, and no choice is revisited.
Comparing end times, not run times, sends independent stages to different arrays, since a busy array
starts late.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from xdsl.ir import Operation, OpResult, SSAValue

from neura.analysis.placement import fabric_of
from neura.analysis.task_graph import TaskGraph
from neura.arch.model import Costs
from neura.cost.lacking import lacking_share
from neura.errors import HostRemark
from neura.placement import reasons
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
    ends: reasons.Ends = field(default_factory=dict)
    """Those of all the places that it was weighed against, and its own."""
    why_on_host: HostRemark | None = None


@dataclass
class ChosenPlaces:
    """The directives that `choose_places` has given the stages, and its reasons."""

    directives: list[Directive] = field(default_factory=list)
    host_choices: list[HostRemark] = field(default_factory=list)
    passed_over: dict[int, str] = field(default_factory=dict)
    """For each array, why the longest stage that went elsewhere did so."""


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


def choose_places(placer: Placer) -> ChosenPlaces:
    """A list scheduler over the task graph."""
    program, places, chosen = placer.program, ChosenPlaces(), dict[Stage, _Choice]()
    timeline, ordered = _Timeline(program.graph), program.standing()
    stages: dict[Operation, Stage] = {stage.task: stage for stage in ordered}
    taken: set[Stage] = set()
    directed = (stage for stage in ordered if (x := stage.directive("on_host")) and x.where)
    places.host_choices += map(reasons.directed_to_host, directed)
    for op in program.graph.position:
        if op not in stages or stages[op].as_written or stages[op].has_transfers:
            timeline.add([op], (), 0, 0)
        elif (stage := stages[op]) not in taken:
            rest = ordered[ordered.index(stage) :]
            count, choice = _pipelined(placer, rest, _choose(placer, stage, timeline))
            for directive in choice.directives:
                program.apply(directive)
                placer.moved.add(program.stage(directive.stage))
            while count < len(rest) and rest[count - 1].directive("overlap"):
                count += 1
            taken.update(rest[:count])
            tasks = [task for member in rest[:count] for task in member.tasks]
            timeline.add(tasks, choice.arrays, choice.plan.cycles, choice.plan.tail)
            places.directives += choice.directives
            places.host_choices += filter(None, [choice.why_on_host])
            chosen[stage] = choice
    places.passed_over = _passed_over(placer, chosen)
    return places


def _passed_over(placer: Placer, chosen: dict[Stage, _Choice]) -> dict[int, str]:
    arrays = range(len(placer.arch.arrays))
    if not chosen:
        cause = "with no schedule, a task goes to the nearest array that can run the most of it"
        return dict.fromkeys(arrays, cause)
    stage, choice = max(chosen.items(), key=lambda pair: pair[1].plan.cycles)
    subject = f"the longest task, {stage.task.task_name.data},"
    others = (array for array in arrays if array not in choice.arrays)
    return {array: f"{subject} {_why_elsewhere(placer, stage, choice, array)}" for array in others}


def _why_elsewhere(placer: Placer, stage: Stage, choice: _Choice, array: int) -> str:
    if weighed := reasons.ends_no_sooner(array, choice.ends, choice.arrays, _MARGIN):
        return weighed
    if stage.directive("overlap"):
        return "runs in a task pipeline, which has one array for each task"
    if not choice.ends:
        return "is placed by the schedule"
    if array not in nearest_arrays(placer.arch):
        return "is tried only on the arrays that are nearest to the host"
    if choice.plan.cycles <= _SHORT:
        return f"takes about {choice.plan.cycles:,.0f} cycles, too few to gain from a move"
    if placer.runnable(stage, array).refused:
        return "has a loop that cannot run there"
    return "is forecast to gain nothing from more arrays, and no task would end sooner there"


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

    best = min([usual, *others], key=end)
    ends = {
        choice.arrays: timeline.start(stage.tasks, choice.arrays) + choice.plan.cycles
        for choice in (usual, *others)
    }
    if best.arrays:
        return replace(best, ends=ends)
    if host.cycles < usual.plan.cycles:
        why = reasons.quicker_on_host(stage, host.cycles, usual.plan.cycles)
    else:
        why = reasons.array_is_busy(stage, ends[()], ends[arrays])
    if placer.runnable(stage, arrays[0]).refused:  # Then `on_array` is no way out.
        why = replace(why, fix=None)
    return replace(best, ends=ends, why_on_host=why)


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


def _pipelined(placer: Placer, stages: Sequence[Stage], alone: _Choice) -> tuple[int, _Choice]:
    """How many of the stages to run as a task pipeline, and how; 1 and `alone` unless that pays.

    Each must be fed by an earlier one.
    """
    arch, graph, best = placer.arch, placer.program.graph, (1, alone)
    if arch.system is None or stages[0].placing:
        return best
    if len(alone.arrays) != 1 or alone.plan.cycles < 4 * _SHORT:
        return best
    for count, last in enumerate(stages[1 : len(arch.arrays)], 2):
        chain = stages[:count]
        feeders = {edge.source for edge in graph.incoming[last.task] if edge.kind == "flow"}
        if last.placing or last.has_transfers or feeders.isdisjoint(x.task for x in chain):
            break
        if not (together := _as_pipeline(placer, chain)):
            break
        apart = best[1].plan.cycles + _choose(placer, last, _Timeline(graph)).plan.cycles
        if together.plan.cycles * _MARGIN + _MARGIN_CYCLES >= apart:
            break
        best = count, together
    return best


def _as_pipeline(placer: Placer, chain: Sequence[Stage]) -> _Choice | None:
    """It avoids the array that works in the host's memory, where intermediates would then lie."""
    arch, arrays = placer.arch, list[int]()
    passed = _intermediates(placer, chain)
    free = sorted(nearest_arrays(arch), key=lambda n: bool(passed) and arch.reaches_home(n))
    if len(free) <= len(chain):
        free = nearest_arrays(arch)
    for stage in chain:
        others = (array for array in free if array not in arrays)
        array = min(others, key=lambda n: lacking_share(stage.body, arch.arrays[n]), default=None)
        if array is None or placer.runnable(stage, array).refused:
            return None
        arrays.append(array)
    # `keep-resident` will put an intermediate with its consumer, where that has room for it.
    kept = [
        (
            frozenset()
            if arch.arrays[n].scratchpad
            else passed.difference(stage.task.write_memrefs),
            0,
        )
        for stage, n in zip(chain, arrays)
    ]
    plans = {}
    for tiles in _PIPELINE_TILES:
        with suppress(Refusal):
            plans[tiles] = placer.task_pipeline(chain, arrays, [tiles] * len(chain), kept)
    if not plans:
        return None
    tiles = min(plans, key=lambda count: plans[count].cycles)
    directives = (
        *(Directive("on_array", (), (array,), stage.name) for stage, array in zip(chain, arrays)),
        *(Directive("overlap", (), (tiles,), stage.name) for stage in chain[:-1]),
    )
    return _Choice(plans[tiles], tuple(arrays), directives)


def _intermediates(placer: Placer, chain: Sequence[Stage]) -> frozenset[SSAValue]:
    """The allocations that pass from one of the stages to another, and could do so directly."""
    tasks, graph = {stage.task for stage in chain}, placer.program.graph
    edges = (edge for task in tasks for edge in graph.incoming[task] if edge.source in tasks)
    flows = (edge.carrier for edge in edges if edge.kind == "flow")
    made = frozenset[SSAValue](buffer for buffer in flows if isinstance(buffer, OpResult))
    return made if placer.arch.has_direct_transfers else frozenset()
