"""The choice among a stage's candidates: the best few are mapped, and the quickest stays."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain, zip_longest

from neura.analysis.placement import fabric_of
from neura.arch.model import Architecture
from neura.autoschedule.plans import Candidate
from neura.autoschedule.search import Search
from neura.cost.forecast import forecast
from neura.cost.measure import Measurement, measure
from neura.cost.model import CostModel
from neura.cost.timing import Estimates
from neura.dataflow.limits import is_limited
from neura.mapper.memo import MappingMemo
from neura.placement.planner import TransferPlanner
from neura.placement.tiling_space import PlanRules
from neura.schedule.directives import Directive
from neura.schedule.from_ir import read_task
from neura.schedule.stage import Stage, trial_task
from neura.schedule.tree import Body, loops_in

CLOSE = 1.04
"""A change must gain this much to be worth making."""
LARGE = 20_000
"""From these cycles on, a stage is scheduled for the biggest array, or for several."""

_SAME = 1.015
_FAR_AHEAD = 1.25
_DISAPPOINTS = 1.15
"""A candidate that maps so much worse than its forecast earns the stage another trial."""
_SPREADS_WELL = 0.7
_MOST_WEIGHED = 14
_MOST_REFUSED = 8
_ROUNDS = 3


@dataclass(frozen=True)
class Transfers:
    """What a stage's trees lose to transfers and stalls on these arrays, or gain by spreading.

    If the stage `must_spread` over its arrays, a tree that cannot takes for ever.
    """

    arch: Architecture
    arrays: tuple[int, ...]
    model: CostModel
    estimates: Estimates
    must_spread: bool
    stage: Stage

    def factor(self, body: Body, in_reach: float) -> float:
        """The tree's cycles with transfers, over its forecast with all data `in_reach`."""
        planned, plain = self.cycles(body)
        if planned == math.inf:
            return math.inf if self.must_spread else 1
        if any(loop.is_while for loop in loops_in(body)) and 0 < in_reach < math.inf:
            factor = max(1 + (planned - plain) / in_reach, 1 / len(self.arrays))
        else:
            factor = planned / max(plain, 1)
        return 1 if self.arch.reaches_home(self.arrays[0]) and factor > _SPREADS_WELL else factor

    def cycles(self, body: Body) -> tuple[float, float]:
        """With transfers and without, as placement sees them: it counts nothing in a while loop."""
        if not any(loop.is_while for loop in loops_in(body)):
            return self._planned(body)
        with trial_task(self.stage, body) as task:
            return self._planned(read_task(task, self.stage.name))

    def _planned(self, body: Body) -> tuple[float, float]:
        arch, first = self.arch, self.arrays[0]
        plain = forecast(body, fabric_of(arch, first), self.model, self.estimates, False).parts
        plan = TransferPlanner(body, arch, first, self.model, self.estimates).plan(
            PlanRules(self.arrays, must_spread=self.must_spread)
        )
        return math.inf if self.must_spread and not plan.spread else plan.cycles, sum(plain)


def choose(
    stage: Stage,
    search: Search,
    ranked: list[Candidate],
    trials: int,
    transfers: Transfers | None,
    mappings: MappingMemo,
) -> tuple[float, list[Directive]]:
    """Changes the stage to the quickest as measured. Gives its cycles and directives."""
    arch, estimates = search.arch, search.estimates
    written = stage.changed
    in_reach = forecast(stage.body, arch, search.model, estimates, False).cycles
    scale = transfers.factor(stage.body, in_reach) if transfers else 1
    expected = in_reach * scale
    is_best = all(found.cycles > in_reach or not found.directives for found in ranked)
    if is_best and not search.broad:
        return expected, []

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
        return found is not None and unmapped <= found.unmapped and cycles * CLOSE < before()

    best = math.inf
    chosen = list[Directive]()
    tried: list[list[int]] = []
    refusals, most_trials = 0, trials + 1

    def in_turn() -> Iterator[tuple[Candidate, float]]:
        """With their overheads. Within hardware limits the best may all fail, and others follow."""
        for _ in range(_ROUNDS if is_limited(arch) else 1):
            if not chosen:
                overheads = _overheads(
                    search,
                    [untried for untried in ranked if _shape(untried) not in tried],
                    transfers,
                )
                yield from sorted(overheads.items(), key=lambda pair: pair[0].cycles * pair[1])

    for candidate, factor in in_turn():
        shape = _shape(candidate)
        if (
            len(tried) >= (trials if chosen else trials + 1)
            or candidate.cycles * factor * _SAME >= best
            or not beats_standing(candidate.cycles * factor)
            or refusals > _MOST_REFUSED
        ):
            break
        if shape in tried:
            continue
        if (body := search.trees.body(candidate.directives)) is None:
            refusals += 1
            continue
        tried.append(shape)
        found = measure(stage, body, arch, estimates, mappings, candidate.plan.steps)
        if found and found.cycles > _DISAPPOINTS * candidate.cycles:
            trials = min(trials + 1, most_trials)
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
    search: Search, ranked: list[Candidate], transfers: Transfers | None
) -> dict[Candidate, float]:
    """Of the best candidates, with the orders of the loops taking turns."""
    if transfers is None:
        return dict.fromkeys(ranked, 1)
    ranked = _distinct(ranked)  # Switches that change nothing would use up the few turns.
    forms: dict[object, list[Candidate]] = {}
    for candidate in ranked:
        forms.setdefault(candidate.plan.ordered, []).append(candidate)
    overheads: dict[Candidate, float] = {}

    def weigh(candidates: Iterable[Candidate | None], count: int) -> None:
        limit = len(overheads) + count
        for candidate in filter(None, candidates):
            best = min(
                (other.cycles * factor for other, factor in overheads.items()),
                default=math.inf,
            )
            hopeful = candidate.cycles <= best * CLOSE**2 * len(transfers.arrays)
            if (
                hopeful
                and candidate not in overheads
                and (body := search.trees.body(candidate.directives)) is not None
            ):
                overheads[candidate] = transfers.factor(body, candidate.cycles)
            if len(overheads) >= limit:
                return

    large = bool(ranked) and ranked[0].cycles > LARGE
    weigh(chain(ranked[:3], *zip_longest(*forms.values())), _MOST_WEIGHED // (1 if large else 3))
    # Other factors may fit the memory better, or share out more evenly.
    for _ in range(2 if large and overheads else 0):
        leader = min(overheads, key=lambda other: other.cycles * overheads[other])
        weigh(sorted(search.near(leader), key=lambda other: other.cycles), _MOST_WEIGHED // 2)
    return overheads


def _distinct(ranked: list[Candidate]) -> list[Candidate]:
    """The first of each group whose loops and forecast are the same."""
    firsts: dict[object, Candidate] = {}
    for candidate in ranked:
        plan = candidate.plan
        firsts.setdefault((plan.ordered, plan.factors, candidate.cycles), candidate)
    return list(firsts.values())
