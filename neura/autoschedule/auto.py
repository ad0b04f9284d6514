"""The autoscheduler: searches each stage, and keeps what really maps and is really quicker."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, zip_longest

from neura.analysis.placement import fabric_of
from neura.arch.model import Architecture
from neura.autoschedule.merging import fuse_neighbours, with_inlined, with_tiled
from neura.autoschedule.search import Candidate, Search
from neura.cost.forecast import forecast, on_host
from neura.cost.lacking import is_futile, is_largely_wide
from neura.cost.measure import Measurement, measure
from neura.cost.model import CostModel
from neura.cost.timing import Estimates, with_starts
from neura.dataflow.limits import is_limited
from neura.dialects.location import location_of
from neura.errors import Diagnostic
from neura.mapper.memo import MappingMemo
from neura.placement.placer import best_array, nearest_arrays
from neura.placement.planner import TransferPlanner
from neura.placement.tiling_space import PlanRules
from neura.schedule.apply import loop_names
from neura.schedule.directives import Directive
from neura.schedule.from_ir import read_task
from neura.schedule.program import Program
from neura.schedule.stage import Stage, trial_task
from neura.schedule.tree import Body, loops_in

_WORK = 16_000
"""The statements that the search may look at, for each of its beam, in a program's only stage."""
_WORK_PER_CYCLE = 1
"""The same for each cycle that a stage takes as written, since a short one has little to gain."""
_NOT_WORTH_IT = 60
_CLOSE = 1.04
_SAME = 1.008
_FAR_AHEAD = 1.25
_LARGE = 20_000
"""From these cycles on, a stage is scheduled for the biggest array, or for several."""
_SPREADS_WELL = 0.7
_KEPT_ON_CHIP = 0.95
"""An intermediate stays in the scratchpad even if that is a little slower."""
_MOST_WEIGHED = 14
_ROUNDS = 3


@dataclass(frozen=True)
class Options:
    """The search's settings. `candidates` is how many of a stage's best may be mapped for real."""

    model: CostModel
    beam_width: int = 2
    candidates: int = 3
    progress: Callable[[str], None] | None = None
    mappings: MappingMemo = field(default_factory=MappingMemo)
    remarks: list[Diagnostic] = field(default_factory=list)


@dataclass(frozen=True)
class _TransferOverhead:
    """A factor on a tree's forecast: its cycles with transfers, over those with data in reach.

    If the stage `must_spread` over its arrays, it is infinite for a tree that cannot.
    """

    arch: Architecture
    arrays: tuple[int, ...]
    model: CostModel
    estimates: Estimates
    must_spread: bool
    stage: Stage

    def __call__(self, body: Body) -> float:
        if not any(loop.is_while for loop in loops_in(body)):
            return self._of(body)
        with trial_task(self.stage, body) as task:  # Placement does not open while loops.
            return self._of(read_task(task, self.stage.name))

    def _of(self, body: Body) -> float:
        arch, first = self.arch, self.arrays[0]
        plain = forecast(body, fabric_of(arch, first), self.model, self.estimates, False).parts
        plan = TransferPlanner(body, arch, first, self.model, self.estimates).plan(
            PlanRules(self.arrays, must_spread=self.must_spread)
        )
        if self.must_spread and not plan.spread:
            return math.inf
        overhead = plan.cycles / max(sum(plain), 1)
        return (
            1
            if overhead == math.inf or (arch.reaches_home(first) and overhead > _SPREADS_WELL)
            else overhead
        )


def autoschedule(
    program: Program, given: Sequence[Directive], estimates: Estimates, options: Options
) -> list[Directive]:
    """Changes `program`, which has carried out `given` already. Returns the directives added."""
    fixed = frozenset(name for directive in given for name in directive.loops)
    arch = program.arch
    untouched = {
        stage.name
        for stage in program.standing()
        if stage.changed is None and not stage.placing and not stage.has_transfers
    }
    added = fuse_neighbours(program, options.mappings)
    estimates = with_starts((stage.body for stage in program.standing()), estimates)
    costs = {
        stage.name: forecast(
            stage.body, program.setting(stage).arch, options.model, estimates, False
        ).cycles
        for stage in program.standing()
    }
    total = sum(costs.values())

    searched: set[str] = set()

    def schedule(within: Program, stage: Stage, cost: float) -> tuple[float, list[Directive]]:
        """On a system, `place-tasks` weighs the host against the arrays."""
        before = stage.changed
        cycles, directives = on_array(within, stage, cost)
        if not arch.is_lone or arch.buses or stage.placing or stage.has_transfers:
            return cycles, directives
        alone = on_host(before or stage.original, arch, estimates)
        if alone * _CLOSE >= cycles or not loops_in(stage.body) or is_futile(stage.body, arch):
            return cycles, directives
        stage.changed = before
        within.apply(directive := Directive("on_host", stage=stage.name))
        return alone, [directive]

    def on_array(within: Program, stage: Stage, cost: float) -> tuple[float, list[Directive]]:
        is_settled = stage.directive("on_host") or stage.has_transfers
        if cost <= _NOT_WORTH_IT or is_settled or is_largely_wide(stage.body, arch):
            return cost, []
        if options.progress:
            options.progress(f"scheduling {stage.name}")
        array = stage.arrays[0] if stage.arrays else best_array(stage.body, arch, cost > _LARGE)
        setting = within.setting(stage, array)
        searched.add(stage.name)
        tiles = {
            name
            for name in loop_names(stage.body)
            if name.endswith("_outer") and within is not program
        }
        search = Search(stage.name, stage.body, setting, options.model, estimates, fixed | tiles)
        share = math.sqrt(cost / total)
        futile = is_futile(stage.body, setting.arch)
        share /= 4 if futile else 1
        work = min(_WORK * share, _WORK_PER_CYCLE * cost) * options.beam_width
        ranked = search.run(int(work), options.beam_width)
        trials = options.candidates if share > 0.3 else min(options.candidates, 2)
        trials = 1 if futile else trials
        alike = [n for n in nearest_arrays(arch) if fabric_of(arch, n) == setting.arch]
        arrays = stage.arrays or ((*alike[:4],) if cost > _LARGE else (array,))
        overhead = _TransferOverhead(
            arch, arrays, options.model, estimates, len(stage.arrays) > 1, stage
        )
        in_reach = len(arrays) == 1 and arch.reaches_home(arrays[0])
        return _choose(
            stage, search, ranked, trials, None if in_reach else overhead, options.mappings
        )

    def tiled(producer: str, consumer: str) -> tuple[Program, list[Directive]] | None:
        def cycles(merged: tuple[Program, list[Directive]]) -> float:
            body = merged[0].stages[consumer].body
            return TransferPlanner(body, arch, 0, options.model, estimates).plan(PlanRules()).cycles

        tilings = (
            with_tiled(program, producer, consumer, arch.scratchpad.bytes)
            if arch.scratchpad
            else ()
        )
        return min(tilings, key=cycles, default=None)

    names = list(costs)
    while names:
        name = names.pop(0)
        merged = None
        if names and {name, names[0]} <= untouched:
            merged = with_inlined(program, name, names[0]) or tiled(name, names[0])
        cycles, directives = schedule(program, program.stages[name], costs[name])
        if merged:
            # Both ways are searched, and the quicker stays.
            (other, moves), consumer = merged, names.pop(0)
            more, later = schedule(program, program.stages[consumer], costs[consumer])
            together, rest = schedule(other, other.stages[consumer], costs[name] + costs[consumer])
            directives += later
            if together * (_KEPT_ON_CHIP if arch.scratchpad else _CLOSE) < cycles + more:
                program.adopt(other)
                directives = moves + rest
        added += directives
    for stage in program.standing():
        if stage.name in searched and stage.changed is None and not stage.placing:
            options.remarks.extend(
                _kept(stage, program.setting(stage).arch, options.model, estimates)
            )
    return added


def _kept(
    stage: Stage, arch: Architecture, model: CostModel, estimates: Estimates
) -> list[Diagnostic]:
    """A remark on a stage that the search could not improve, with what holds it back."""
    kernels, loops = (
        forecast(stage.body, arch, model, estimates, False).kernels,
        loops_in(stage.body),
    )
    if not kernels or not loops:
        return []  # The loops are on the host, and other remarks say why.
    slowest = max(kernels, key=lambda kernel: kernel.least_ii)
    cause, fix = "this loop is kept as written: no legal schedule that was tried is quicker", None
    if slowest.bounds.rec_mii > slowest.bounds.res_mii:
        cause += f", and each iteration waits {slowest.bounds.rec_mii} cycles for an earlier one"
        if any(edge.kind == "order" and edge.distance for edge in slowest.graph.edges):
            fix = "if its iterations touch different elements, say so with '#pragma GCC ivdep'"
    return [Diagnostic("remark", cause, location_of(loops[0].origin), fix)]


def _choose(
    stage: Stage,
    search: Search,
    ranked: list[Candidate],
    trials: int,
    overhead: _TransferOverhead | None,
    mappings: MappingMemo,
) -> tuple[float, list[Directive]]:
    """Changes the stage to the quickest as measured. Gives its cycles and directives."""
    arch, estimates = search.setting.arch, search.estimates
    written = stage.changed
    scale = overhead(stage.body) if overhead else 1
    expected = forecast(stage.body, arch, search.model, estimates, False).cycles * scale

    @cache
    def standing() -> Measurement | None:
        return measure(stage, written, arch, estimates, mappings)

    def before() -> float:
        return found.cycles * scale if (found := standing()) else math.inf

    def beats_standing(cycles: float, unmapped: int = 0) -> bool:
        """The stage as it stands is measured only if its forecast leaves a doubt."""
        if not unmapped and cycles * _FAR_AHEAD < expected < math.inf:
            return True
        found = standing()
        return found is not None and unmapped <= found.unmapped and cycles * _CLOSE < before()

    best = math.inf
    chosen = list[Directive]()
    tried: list[list[int]] = []
    refusals = 0

    def in_turn() -> Iterator[tuple[Candidate, float]]:
        """With their overheads. Within hardware limits the best may all fail, and others follow."""
        for _ in range(_ROUNDS if is_limited(arch) else 1):
            if not chosen:
                overheads = _overheads(
                    search,
                    [untried for untried in ranked if _shape(untried) not in tried],
                    overhead,
                )
                yield from sorted(
                    overheads.items(), key=lambda pair: pair[0].forecast.cycles * pair[1]
                )

    for candidate, factor in in_turn():
        shape = _shape(candidate)
        if (
            len(tried) >= (trials if chosen else trials + 1)
            or candidate.forecast.cycles * factor * _SAME >= best
            or not beats_standing(candidate.forecast.cycles * factor)
            or refusals > 8
        ):
            break
        if shape in tried:
            continue
        if (body := search.trees.body(candidate.directives)) is None:
            refusals += 1
            continue
        tried.append(shape)
        found = measure(stage, body, arch, estimates, mappings, candidate.plan.steps)
        if (
            found
            and found.cycles * factor < best
            and beats_standing(found.cycles * factor, found.unmapped)
        ):
            best, chosen, stage.changed = found.cycles * factor, list(candidate.directives), body
    return best if chosen else before(), chosen


def _shape(candidate: Candidate) -> list[int]:
    return [len(kernel.graph.nodes) for kernel in candidate.forecast.kernels]


def _overheads(
    search: Search, ranked: list[Candidate], overhead: _TransferOverhead | None
) -> dict[Candidate, float]:
    """Of the best candidates, with the orders of the loops taking turns."""
    if overhead is None:
        return dict.fromkeys(ranked, 1)
    if overhead.arch.buses:  # Switches that change nothing would use up the few turns.
        ranked = _distinct(ranked)
    forms: dict[object, list[Candidate]] = {}
    for candidate in ranked:
        forms.setdefault(candidate.plan.ordered, []).append(candidate)
    overheads: dict[Candidate, float] = {}

    def weigh(candidates: Iterable[Candidate | None], count: int) -> None:
        limit = len(overheads) + count
        for candidate in filter(None, candidates):
            best = min(
                (other.forecast.cycles * factor for other, factor in overheads.items()),
                default=math.inf,
            )
            hopeful = candidate.forecast.cycles <= best * _CLOSE**2 * len(overhead.arrays)
            if (
                hopeful
                and candidate not in overheads
                and (body := search.trees.body(candidate.directives)) is not None
            ):
                overheads[candidate] = overhead(body)
            if len(overheads) >= limit:
                return

    large = bool(ranked) and ranked[0].forecast.cycles > _LARGE
    weigh(chain(ranked[:3], *zip_longest(*forms.values())), _MOST_WEIGHED // (1 if large else 3))
    # Other factors may fit the memory better, or share out more evenly.
    for _ in range(2 if large and overheads else 0):
        leader = min(overheads, key=lambda other: other.forecast.cycles * overheads[other])
        weigh(
            sorted(search.near(leader), key=lambda other: other.forecast.cycles), _MOST_WEIGHED // 2
        )
    return overheads


def _distinct(ranked: list[Candidate]) -> list[Candidate]:
    """The first of each group whose loops and forecast are the same."""
    firsts: dict[object, Candidate] = {}
    for candidate in ranked:
        plan = candidate.plan
        firsts.setdefault((plan.ordered, plan.factors, candidate.forecast.cycles), candidate)
    return list(firsts.values())
