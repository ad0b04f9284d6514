"""The choice among a stage's candidates: the best few are mapped, and the quickest stays."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, zip_longest

from neura.analysis.placement import fabric_of
from neura.arch.model import Architecture
from neura.autoschedule.plans import Candidate
from neura.autoschedule.search import Search
from neura.cost.forecast import forecast
from neura.cost.measure import Measurement, measure
from neura.cost.model import CostModel
from neura.cost.on_system import OnSystem
from neura.cost.timing import Estimates, Steps
from neura.dataflow.limits import is_limited
from neura.dialects.scalars import buffer_type
from neura.mapper.memo import MappingMemo
from neura.placement.planner import TransferPlanner
from neura.placement.tiling_space import PlanRules
from neura.schedule.directives import Directive
from neura.schedule.from_ir import read_task
from neura.schedule.stage import Stage, trial_task
from neura.schedule.tree import Body, Load, Store, loops_in, walk

CLOSE = 1.04
"""A change must gain this much to be worth making."""
LARGE = 20_000
"""From these cycles on, a stage is scheduled for the biggest array, or for several."""

_SAME = 1.015
_FAR_AHEAD = 1.25
DISAPPOINTS = 1.15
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

    @property
    def ranking(self) -> CostModel:
        """The model that steers the search toward trees that suit these arrays."""
        scratchpad = self.arch.arrays[self.arrays[0]].scratchpad
        return OnSystem(self.model, scratchpad.banks if scratchpad else None, len(self.arrays))

    def factor(self, body: Body, in_reach: float) -> float:
        """The tree's cycles with transfers, over its forecast with all data `in_reach`."""
        if not self.arch.reaches_home(self.arrays[0]) and _may_outgrow(body):
            return math.inf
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


def _may_outgrow(body: Body) -> bool:
    """Whether a state machine needs all of a buffer of open size.

    If that does not fit the array's memory, the host runs every op of every step.
    """
    steps = walk(loop for loop in loops_in(body) if loop.idles)
    accesses = (access for access in steps if isinstance(access, Load | Store))
    return any(None in buffer_type(access.buffer.type).shape for access in accesses)


class Choice:
    """The quickest schedule of a stage so far, as measured."""

    def __init__(
        self, stage: Stage, search: Search, transfers: Transfers | None, mappings: MappingMemo
    ) -> None:
        self.stage, self.search, self.transfers, self.mappings = stage, search, transfers, mappings
        self.directives: list[Directive] = []
        self._written, self._best = stage.changed, math.inf
        model = transfers.model if transfers else search.model
        plain = forecast(stage.body, search.arch, model, search.estimates, False)
        self._scale = transfers.factor(stage.body, plain.cycles) if transfers else 1
        charge = search.forecaster.charge(plain)
        self._charge = self._first_charge = charge and charge * self._scale
        self._expected = plain.cycles * self._scale + self._charge
        self._is_contested = False
        self._shapes: list[list[int]] = []

    @property
    def cycles(self) -> float:
        """Without the charge for its ops."""
        if self.directives:
            return self._best - self._charge
        cycles = self._before() if self._is_contested else self._expected
        return cycles - self._charge if cycles < math.inf else cycles

    def among(self, ranked: list[Candidate], trials: int) -> None:
        """Measures the best few. It stops at one whose forecast does not beat the choice."""
        gains = any(x.directives and x.cycles <= self._expected for x in ranked)
        if not gains and not self.search.broad:
            return
        self._is_contested = True
        tried, refusals, most_trials = 0, 0, trials + 1
        for candidate, factor in self._in_turn(ranked):
            margin = _SAME if tried else 1 / DISAPPOINTS  # Its forecast may be the one that errs.
            if (
                tried >= (trials if self.directives else trials + 1)
                or candidate.cycles * factor * margin >= self._best
                or not self._beats_standing(candidate.cycles * factor)
                or refusals > _MOST_REFUSED
            ):
                break
            if _shape(candidate) in self._shapes:
                continue
            if (body := self.search.trees.body(candidate.directives)) is None:
                refusals += 1
                continue
            tried += 1
            self._shapes.append(_shape(candidate))
            if not (found := self._measured(body, candidate.plan.steps)):
                continue
            if found.cycles + candidate.charge > DISAPPOINTS * candidate.cycles:
                trials = min(trials + 1, most_trials)
            cycles = (found.cycles + candidate.charge) * factor
            if cycles < self._best and self._beats_standing(cycles, found.unmapped):
                self._best, self.directives = cycles, list(candidate.directives)
                self._charge = candidate.charge * factor

    def _in_turn(self, ranked: list[Candidate]) -> Iterator[tuple[Candidate, float]]:
        """With their overheads. Within hardware limits the best may all fail, and others follow."""
        for turn in range(_ROUNDS if is_limited(self.search.arch) else 1):
            if not turn or not self.directives:
                untried = [found for found in ranked if _shape(found) not in self._shapes]
                overheads = _overheads(self.search, untried, self.transfers)
                yield from sorted(overheads.items(), key=lambda pair: pair[0].cycles * pair[1])

    def _measured(self, body: Body | None, steps: Steps | None = None) -> Measurement | None:
        search = self.search
        return measure(self.stage, body, search.arch, search.estimates, self.mappings, steps)

    @cached_property
    def _standing(self) -> Measurement | None:
        return self._measured(self._written)

    def _before(self) -> float:
        return (
            self._standing.cycles * self._scale + self._first_charge if self._standing else math.inf
        )

    def _beats_standing(self, cycles: float, unmapped: int = 0) -> bool:
        """The stage as it stands is measured only if its forecast leaves a doubt."""
        if not unmapped and cycles * _FAR_AHEAD < self._expected < math.inf:
            return True
        if self._standing is None or unmapped > self._standing.unmapped:
            return False
        return cycles * CLOSE < self._before()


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
    weighed: set[Candidate] = set()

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
                and candidate not in weighed
                and (body := search.trees.body(candidate.directives)) is not None
            ):
                weighed.add(candidate)
                plain = forecast(
                    body, search.arch, transfers.model, search.estimates, steps=candidate.plan.steps
                )
                overheads[replace(candidate, forecast=plain)] = transfers.factor(body, plain.cycles)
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
