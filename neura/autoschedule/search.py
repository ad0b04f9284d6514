"""Beam search for the directives of one stage.

The plans are too many to list: a factor for each loop, for each order of the loops. So the search
takes the innermost loops one at a time, the heaviest first. For each it starts from seeds that a
count of ops suggests, and then changes one factor or switch of the best few plans at a time. It is
bounded by work, not by the clock, so that every machine finds the same schedule.
"""

import math
from collections.abc import Iterable
from dataclasses import replace

from neura.autoschedule.forms import irregular_forms, usual_forms
from neura.autoschedule.machines import Machine, machines
from neura.autoschedule.plans import Candidate, Forecaster, Plan
from neura.autoschedule.proposals import Proposals
from neura.autoschedule.trees import Trees
from neura.cost.model import CostModel
from neura.cost.timing import Estimates

_PROMISING = 1.3
"""A form is searched if its first guess is within this factor of the best form's."""
_AS_COUNTED = 1.04
_BRIEF = 300
"""Under these cycles, a stage has little to gain."""
_SLIGHT = 10_000
"""Nor has one whose cycles are the price of fewer ops than this."""
_MUCH_PASSING = 0.25
"""If the host and the launches take this share, values may be better left in memory."""
_GUESSES = 3
_HOISTING = frozenset(("hoist", "keep_accumulators"))
_OFF_AT_FIRST = frozenset(("keep_windows", "keep_recurrences"))


class Search:
    """The search for one stage's schedule. `width` is the beam's.

    A `broad` search also keeps plans that are no quicker, for a caller that ranks them otherwise.
    Each op of a kernel is charged `price` cycles.
    """

    def __init__(
        self,
        trees: Trees,
        model: CostModel,
        estimates: Estimates,
        width: int,
        broad: bool,
        price: float = 0,
    ) -> None:
        self.trees, self.model, self.estimates = trees, model, estimates
        self.width, self.broad, self.price = width, broad, price
        self.arch = trees.setting.arch
        self.forecaster = Forecaster(trees, model, estimates, price)
        self.proposals = Proposals(self.forecaster.unrolling, price)

    def run(self, budget: int) -> list[Candidate]:
        """The candidates looked at, the best first."""
        promises = {
            plan: self.proposals.jointly(plan, self.arch.ctrl_mem_items)[1]
            for plan in self._forms()
        }
        guesses: list[Candidate] = []
        for plan in sorted(promises, key=promises.__getitem__):
            # The seeds mostly err on the hopeful side. The stage as written always has its turn.
            if plan is next(iter(promises)) or promises[plan] < self._least():
                guesses += filter(None, [self._guess(plan)])
        guesses.sort(key=lambda guess: guess.cycles)
        starts = [start for start in guesses[:2] if start.cycles <= _PROMISING * self._least()]
        for number, start in enumerate(starts):
            share = (budget - self.trees.work) // (len(starts) - number)
            patience = self.width * self._patience(starts[0], min(promises.values()))
            self._search(start, self.trees.work + share, patience)
        return self.forecaster.ranked()

    def near(self, candidate: Candidate) -> list[Candidate]:
        """Those that differ in one factor."""
        plan, leaves = candidate.plan, range(len(self.trees.chains(candidate.plan.form)))
        plans = (other for leaf in leaves for other in self.proposals.neighbours(plan, leaf))
        found = (self.forecaster.evaluate(x) for x in plans if x.switches == plan.switches)
        return list(dict.fromkeys(filter(None, found)))

    def _least(self) -> float:
        return min((found.cycles for found in self.forecaster.ranked()), default=math.inf)

    def _patience(self, best: Candidate, promised: float) -> int:
        """How many plans in a row may fail to improve on the best, for each of the beam.

        It is least for a stage that is brief, or else regular and as quick as the seeds counted.
        """
        if self.broad:
            return 5
        if best.cycles < _SLIGHT * self.price and self._is_foreseen(best, _PROMISING * promised):
            return 0
        return 1 if self._is_foreseen(best, promised) or best.cycles < _BRIEF else 2

    def _is_foreseen(self, best: Candidate, promised: float) -> bool:
        is_regular = all(loop.level.trips for loop in self.trees.loops(best.plan.form))
        return is_regular and best.cycles <= _AS_COUNTED * promised and not best.waits

    def _forms(self) -> list[Plan]:
        """A plan for each form that is to be unrolled. State machines are tried on the way."""
        switches = frozenset(self.proposals.switches) - _OFF_AT_FIRST
        if forms := usual_forms(self.trees, self.estimates):
            for machine in machines(self.trees, forms[0], self.estimates):
                self._size(machine, switches)
            forms += irregular_forms(self.trees, self.forecaster.unrolling, forms[0])
        return [Plan(form, (), switches) for form in dict.fromkeys(forms)]

    def _size(self, machine: Machine, switches: frozenset[str]) -> None:
        """Tries one row with steps of 1 and 2, and then the sizes that those suggest."""

        def tried(rows: int, width: int) -> Candidate | None:
            form, steps = machine.sized(self.trees, rows, width)
            return self.forecaster.evaluate(Plan(form, (), switches, steps=steps))

        probes = []
        for width in machine.widths[:2]:
            if not (found := tried(1, width)) or found.cycles == math.inf:
                return
            probes.append(max(found.forecast.kernels, key=lambda x: len(x.graph.nodes)))
        for rows, width in machine.best_sizes(self.trees, probes, self.estimates)[:2]:
            tried(rows, width)

    def _guess(self, start: Plan) -> Candidate | None:
        """The best of a few plans that unroll all the loops of a form at once."""
        fitted, chains = self.forecaster.fitted, self.trees.chains(start.form)
        found = [plain := fitted(start)]
        if plain and plain.waits and "keep_recurrences" in self.proposals.switches:
            found.append(fitted(replace(start, switches=start.switches | {"keep_recurrences"})))
        is_ragged = any(loop.level.trips is None for chain in chains for loop in chain[1:])
        slots = self.arch.ctrl_mem_items
        hoped = _PROMISING * self.proposals.jointly(start, slots)[1]
        for _ in range(_GUESSES):
            plan, promised = self.proposals.jointly(start, slots)
            if promised > _PROMISING * self._least():
                break
            # Code between loops of unknown length keeps the outer one on the host.
            if is_ragged:
                found.append(fitted(replace(plan, switches=plan.switches - _HOISTING)))
            found.append(last := fitted(plan))
            if any(guess.cycles < _PROMISING * promised for guess in filter(None, found)):
                break
            # The kernels may have come out larger than their seeds, and push each other out.
            taken = sum(kernel.least_ii for kernel in last.forecast.kernels) if last else 0
            excess = taken - self.arch.ctrl_mem_items
            slots = max(slots - excess, slots // 2) if excess > 0 else slots // 2
        is_settled = self.price and any(self._is_foreseen(x, hoped) for x in filter(None, found))
        for factors in () if is_settled else self.proposals.unrolled_away(chains, plain):
            found.append(fitted(start.with_factors(factors)))
        best = min(filter(None, found), key=lambda guess: guess.cycles, default=None)
        if best and best.forecast.around_kernels > _MUCH_PASSING * best.cycles:
            other = fitted(replace(best.plan, switches=best.plan.switches - _HOISTING))
            return other if other and other.cycles < best.cycles else best
        return best

    def _search(self, best: Candidate, limit: int, patience: int) -> None:
        """Improves on a plan, one innermost loop at a time."""
        form = best.plan.form
        chains = self.trees.chains(form)
        weights = [
            math.prod(axis.trips for axis in self.forecaster.unrolling.axes(form, chain))
            * len(chain[-1].body)
            for chain in chains
        ]
        left = sum(math.sqrt(weight) for weight in weights)
        for leaf in sorted(range(len(chains)), key=lambda n: -weights[n]):
            share = math.sqrt(weights[leaf]) / left if left > 1e-9 else 1
            left -= math.sqrt(weights[leaf])
            work = self.trees.work
            best = self._improve(best, leaf, work + int((limit - work) * share), patience)

    def _improve(self, start: Candidate, leaf: int, limit: int, patience: int) -> Candidate:
        """Tries the seeds, then the neighbours of the best few, until too many in a row fail."""
        seen, expanded = {start.plan: start}, set[Plan]()

        def ranked() -> list[Candidate]:
            """One of each group that differ only in switches that change nothing."""
            alike = {id(candidate.forecast): candidate for candidate in reversed(seen.values())}
            return sorted(alike.values(), key=lambda candidate: candidate.cycles)

        def visit(plans: Iterable[Plan], limit: int, failures: int = 0) -> int:
            """Gives how many new trees in a row have not been the best."""
            for number, plan in enumerate(plans):
                if failures >= patience or (number and self.trees.work > limit):
                    break
                best, count = ranked()[0], self.forecaster.count
                is_hopeful = self.broad or self.proposals.may_beat(plan, best, leaf)
                if is_hopeful and (found := self.forecaster.fitted(plan)):
                    seen[found.plan] = found
                    failures += self.forecaster.count - count
                    failures = 0 if found.cycles < best.cycles else failures
            return failures

        work = self.trees.work
        visit(self.proposals.seeded(start, leaf), work + (limit - work) * 3 // 5)
        failures = 0
        while failures < patience and self.trees.work <= limit:
            beam = (candidate.plan for candidate in ranked()[: self.width])
            if (plan := next((plan for plan in beam if plan not in expanded), None)) is None:
                break
            expanded.add(plan)
            failures = visit(
                self.proposals.neighbours(plan, leaf, patience > self.width), limit, failures
            )
        return ranked()[0]
