"""Beam search for the directives of one stage.

The plans are too many to list: a factor for each loop, for each order of the loops. So the search
takes the innermost loops one at a time, the heaviest first. For each it starts from seeds that a
count of ops suggests, and then changes one factor or switch of the best few plans at a time. It is
bounded by work, not by the clock, so that every machine finds the same schedule.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, zip_longest

from neura.autoschedule.forms import irregular_forms, orders, usual_forms
from neura.autoschedule.machines import Machine, machines
from neura.autoschedule.seeds import Seed, allotted, seeds
from neura.autoschedule.trees import Directives, Trees
from neura.autoschedule.unrolling import Unrolling
from neura.cost.forecast import Forecast, forecast
from neura.cost.model import CostModel
from neura.cost.timing import Estimates, Steps
from neura.isa.types import is_float
from neura.schedule.apply import DirectiveContext
from neura.schedule.directives import Directive
from neura.schedule.tree import Body, Compute, Loop, Store, loops_in, type_of, walk

_PROMISING = 1.3
"""A form is searched if its first guess is within this factor of the best form's."""
_AS_COUNTED = 1.04
_SECOND_LOOK = 6_000
"""The further work, for each of the beam, where the first guess is as the seeds counted."""
_GUESSES = 3
_FIRST_SEEDS = 3
_SHORT = 64
_MOST_COPIES = 160
_SWITCHES = (
    "keep_accumulators",
    "keep_recurrences",
    "keep_windows",
    "hoist",
    "reassociate",
    "fuse_units",
)
"""In the order in which they run."""
_HOISTING = frozenset(("hoist", "keep_accumulators"))
_PASSING_VALUES = ("hoist", "keep_windows", "keep_accumulators")
"""The switches that turn loads into launch values."""


@dataclass(frozen=True)
class Plan:
    """A point of the search: `form` reorders the loops, `factors` unroll them, `switches` tidy.

    `orders` has an interchange for some of the innermost loops. The loops in `masks` are unrolled
    with masks, where others would leave a rest. `steps` describes the while loop that the form
    makes, if it has an `interleave`.
    """

    form: Directives
    factors: tuple[tuple[str, int], ...] = ()
    switches: frozenset[str] = frozenset()
    masks: frozenset[str] = frozenset()
    orders: Directives = ()
    steps: Steps | None = field(default=None, compare=False)

    @property
    def ordered(self) -> Directives:
        return (*self.form, *self.orders)

    def with_factors(self, changes: dict[str, int]) -> "Plan":
        merged = dict(self.factors) | changes
        return replace(
            self,
            factors=tuple(sorted((name, factor) for name, factor in merged.items() if factor > 1)),
        )


@dataclass(frozen=True, eq=False)
class Candidate:
    """A plan, with its directives and its forecast."""

    plan: Plan
    directives: Directives
    forecast: Forecast


@dataclass(frozen=True)
class _Order:
    """The loops of a chain in one order, and the interchange that gives it, if it needs one."""

    moves: Directives
    names: tuple[str, ...]

    def applied(self, plan: Plan, seed: Seed) -> Plan:
        """The plan with this order and these factors for the chain."""
        others = (move for move in plan.orders if set(move.loops).isdisjoint(self.names))
        masks = plan.masks.difference(self.names).union(compress(self.names, seed.masks))
        switches = plan.switches | {"keep_windows"} if seed.windows else plan.switches
        plan = replace(plan, orders=(*others, *self.moves), masks=masks, switches=switches)
        return plan.with_factors(dict(zip(self.names, seed.factors)))


class Search:
    """The search for one stage's schedule, with every tree and candidate that it has made.

    `fixed` names the loops that the user has scheduled.
    """

    def __init__(
        self,
        stage: str,
        body: Body,
        setting: DirectiveContext,
        model: CostModel,
        estimates: Estimates,
        fixed: frozenset[str] = frozenset(),
    ) -> None:
        self.stage, self.setting, self.model, self.estimates = stage, setting, model, estimates
        self.trees = Trees(stage, body, setting, fixed)
        self.unrolling = Unrolling(self.trees, estimates)
        self.found: dict[Plan, Candidate | None] = {}
        self._forecasts: dict[Body, Forecast] = {}
        self._seeded: dict[tuple[Directives, int], dict[Seed, _Order]] = {}
        computes = [statement for statement in walk(body) if isinstance(statement, Compute)]
        self.switches = set(_SWITCHES)
        if (
            not any(op.opcode in ("fadd", "fsub") for op in computes)
            or not {"fmul_fadd", "fadd_fadd"} & setting.arch.units
        ):
            self.switches.remove("fuse_units")
        if not any(
            setting.fast_math
            or not is_float(type_of(op.result))
            or op.opcode[:4] in ("fmin", "fmax")
            for op in computes
        ):
            self.switches.remove("reassociate")
        if not any(isinstance(statement, Store) for statement in walk(body)):
            self.switches -= {"keep_accumulators", "keep_recurrences"}

    def _directives(self, plan: Plan) -> Directives | None:
        if (
            found := self.unrolling.directives(plan.ordered, dict(plan.factors), plan.masks)
        ) is None:
            return None
        plain, masked = found
        out = [*plan.ordered, *plain, forward := Directive("forward", stage=self.stage)]
        if "keep_accumulators" in plan.switches:
            out += [Directive("keep_accumulators", stage=self.stage), forward]
        if masked:
            out += [*masked, forward]
        later = (name for name in _SWITCHES[1:] if name in plan.switches)
        return (*out, *(Directive(name, stage=self.stage) for name in later))

    def evaluate(self, plan: Plan) -> Candidate | None:
        if plan not in self.found:
            self.found[plan] = None
            directives = self._directives(plan)
            if directives and (body := self.trees.body(directives, checks=False)) is not None:
                found = self._forecast(body, plan.steps)
                flat = (Directive("flatten", (name,)) for name in found.flattened)
                self.found[plan] = Candidate(
                    plan, (*self.trees.effective(directives), *flat), found
                )
        return self.found[plan]

    def _forecast(self, body: Body, steps: Steps | None) -> Forecast:
        if body not in self._forecasts:
            found = forecast(body, self.setting.arch, self.model, self.estimates, steps=steps)
            self.trees.work += found.work
            self._forecasts[body] = found
        return self._forecasts[body]

    def _fitted(self, plan: Plan) -> Candidate | None:
        """The plan, or a quicker one that leaves values in memory where a launch has no room."""
        best = found = self.evaluate(plan)
        for switch in _PASSING_VALUES:
            if found is None or best is None or not found.forecast.crowded:
                break
            found = self.evaluate(plan := replace(plan, switches=plan.switches - {switch}))
            if found and found.forecast.cycles < best.forecast.cycles:
                best = found
        return best

    def run(self, budget: int, width: int) -> list[Candidate]:
        """The candidates looked at, the best first."""
        switches = frozenset(self.switches - {"keep_windows", "keep_recurrences"})
        forms = usual_forms(self.trees, self.estimates)
        if forms:
            for machine in machines(self.trees, forms[0], self.estimates):
                self._size(machine, switches)
            forms += irregular_forms(self.trees, self.unrolling, forms[0])
        plans = [Plan(form, (), switches) for form in dict.fromkeys(forms)]
        promises = {
            plan: self._jointly(plan, self.setting.arch.ctrl_mem_items)[1] for plan in plans
        }
        guesses: list[Candidate] = []
        for plan in sorted(plans, key=promises.__getitem__):
            # The seeds mostly err on the hopeful side.
            if plan is plans[0] or all(promises[plan] < _cycles(x) for x in self._ranked()):
                guesses += filter(None, [self._guess(plan)])
        starts = sorted(guesses, key=_cycles)[:2]
        least = min(map(_cycles, self._ranked()), default=0)
        starts = [start for start in starts if _cycles(start) <= _PROMISING * least]
        if starts and self._is_foreseen(starts[0], promises):
            budget = min(budget, self.trees.work + _SECOND_LOOK * width)
        for number, start in enumerate(starts):
            share = (budget - self.trees.work) // (len(starts) - number)
            self._search(start, self.trees.work + share, width)
        return self._ranked()

    def _is_foreseen(self, best: Candidate, promises: dict[Plan, float]) -> bool:
        """Whether the seeds seem to know these loops: they are regular, and came out as counted."""
        is_regular = all(loop.level.trips for loop in self.trees.loops(best.plan.form))
        is_counted = _cycles(best) <= _AS_COUNTED * min(promises.values())
        return is_regular and is_counted and not _waits(best)

    def _ranked(self) -> list[Candidate]:
        return sorted(filter(None, self.found.values()), key=_cycles)

    def _size(self, machine: Machine, switches: frozenset[str]) -> None:
        """Tries one row with steps of 1 and 2, and then the sizes that those suggest."""

        def tried(rows: int, width: int) -> Candidate | None:
            form, steps = machine.sized(self.trees, rows, width)
            return self.evaluate(Plan(form, (), switches, steps=steps))

        probes = []
        for width in machine.widths[:2]:
            if not (found := tried(1, width)) or _cycles(found) == math.inf:
                return
            probes.append(max(found.forecast.kernels, key=lambda x: len(x.graph.nodes)))
        for rows, width in machine.best_sizes(self.trees, probes, self.estimates)[:2]:
            tried(rows, width)

    def _guess(self, start: Plan) -> Candidate | None:
        """The best of a few plans that unroll all the loops of a form at once."""
        chains, found = self.trees.chains(start.form), [self._fitted(start)]
        is_ragged = any(loop.level.trips is None for chain in chains for loop in chain[1:])
        if found[0] and _waits(found[0]) and "keep_recurrences" in self.switches:
            found.append(
                self._fitted(replace(start, switches=start.switches | {"keep_recurrences"}))
            )
        slots = self.setting.arch.ctrl_mem_items
        for _ in range(_GUESSES):
            plan, promised = self._jointly(start, slots)
            # Code between loops of unknown length keeps the outer one on the host.
            if is_ragged:
                found.append(self._fitted(replace(plan, switches=plan.switches - _HOISTING)))
            found.append(self._fitted(plan))
            if any(_cycles(guess) < _PROMISING * promised for guess in filter(None, found)):
                break
            # The kernels may have come out larger than their seeds, and push each other out.
            kernels = found[-1].forecast.kernels if found[-1] else []
            excess = sum(kernel.least_ii for kernel in kernels) - self.setting.arch.ctrl_mem_items
            slots = max(slots - excess, slots // 2) if excess > 0 else slots // 2
        for factors in self._unrolled_away(chains, found[0]):
            found.append(self._fitted(start.with_factors(factors)))
        return min(filter(None, found), key=_cycles, default=None)

    def _unrolled_away(
        self, chains: Sequence[Sequence[Loop]], plain: Candidate | None
    ) -> Iterator[dict[str, int]]:
        """Factors that remove the short innermost loops, and then the short loops around those.

        Sibling loops keep their parent on the host until the last of them is gone, and so does a
        loop with an op for the host.
        """
        is_split = plain is not None and any(kernel.hosted for kernel in plain.forecast.kernels)
        factors: dict[str, int] = {}
        for depth in (1, 2) if chains[1:] or is_split else ():
            before = dict(factors)
            for chain in (chain for chain in chains if len(chain) > depth):
                trips = [loop.level.trips or 0 for loop in chain[-depth:]]
                is_free = all(self.trees.is_free(loop.name) for loop in chain[-depth:])
                is_alone = len(loops_in([chain[-depth]])) == depth
                if (
                    is_free
                    and is_alone
                    and max(trips) <= _SHORT
                    and 1 < math.prod(trips) <= _MOST_COPIES
                ):
                    factors[chain[-depth].name] = trips[0]
            if factors != before and (len(factors) > 1 or is_split):
                yield dict(factors)

    def _jointly(self, plan: Plan, slots: int) -> tuple[Plan, float]:
        """The best seeds whose kernels all stay in so much control memory, and their cycles."""
        chains, form, cycles = self.trees.chains(plan.form), plan.form, 0.0
        for nest in dict.fromkeys(chain[0] for chain in chains):
            leaves = (n for n, chain in enumerate(chains) if chain[0] is nest)
            options = [found for leaf in leaves if (found := self._options(form, leaf))]
            choices = [list(found) for found in options]
            chosen = allotted(choices, slots)
            for found, seed in zip(options, chosen or [best for best, *_ in choices]):
                plan, cycles = found[seed].applied(plan, seed), cycles + seed.cycles
        return plan, cycles

    def _options(self, form: Directives, leaf: int) -> dict[Seed, "_Order"]:
        """The seeds of one innermost loop, the best first, each with its order of the loops."""
        if (form, leaf) not in self._seeded:
            found: dict[Seed, _Order] = {}
            for moved in (form, *orders(self.trees, form, self.trees.chains(form)[leaf])):
                chain = self.trees.chains(moved)[leaf]
                order = _Order(moved[len(form) :], tuple(loop.name for loop in chain))
                axes = self.unrolling.axes(moved, chain)
                if len(axes[-1].factors) > 1:
                    axes[-1] = replace(axes[-1], recurrence=self.unrolling.recurrence(chain))
                for seed in seeds(chain, axes, self.setting.arch):
                    found.setdefault(seed, order)
            self._seeded[form, leaf] = dict(sorted(found.items(), key=lambda x: x[0].cycles))
        return self._seeded[form, leaf]

    def _search(self, best: Candidate, limit: int, width: int) -> None:
        """Improves on a plan, one innermost loop at a time."""
        form = best.plan.form
        chains = self.trees.chains(form)
        weights = [
            math.prod(axis.trips for axis in self.unrolling.axes(form, chain)) * len(chain[-1].body)
            for chain in chains
        ]
        left = sum(math.sqrt(weight) for weight in weights)
        for leaf in sorted(range(len(chains)), key=lambda n: -weights[n]):
            share = math.sqrt(weights[leaf]) / left if left > 1e-9 else 1
            left -= math.sqrt(weights[leaf])
            work = self.trees.work
            best = self._improve(best, leaf, work + int((limit - work) * share), width)

    def near(self, candidate: Candidate) -> list[Candidate]:
        """Those that differ in one factor."""
        plan, leaves = candidate.plan, self.trees.chains(candidate.plan.form)
        plans = (other for leaf, _ in enumerate(leaves) for other in self._neighbours(plan, leaf))
        found = (self.evaluate(other) for other in plans if other.switches == plan.switches)
        return list(dict.fromkeys(filter(None, found)))

    def _seeds(self, start: Candidate, leaf: int) -> Iterator[Plan]:
        """The best few of each order, in turns, then those that are a third of their size.

        The seeds cannot see a recurrence through memory, nor what the array will find hard to map.
        """
        options = self._options(start.plan.form, leaf)
        room = self.setting.arch.ctrl_mem_items
        if len(self.trees.chains(start.plan.form)) > 1:
            iis = sorted(kernel.least_ii for kernel in start.forecast.kernels)
            room = max(room - sum(iis[:-1]), room // 2)
        queues: dict[object, list[Plan]] = defaultdict(list)
        for seed, order in options.items():
            for most in (most for most in (room, room // 3) if seed.slots <= most):
                for keeps_inner in dict.fromkeys((False, seed.factors[-1] == 1)):
                    if len(queue := queues[order, most, keeps_inner]) < _FIRST_SEEDS:
                        queue.append(order.applied(start.plan, seed))
        return (plan for turn in zip_longest(*queues.values()) for plan in turn if plan)

    def _neighbours(self, plan: Plan, leaf: int) -> Iterator[Plan]:
        """The likeliest first: one more switch, another factor, and one switch fewer."""
        switches = [name for name in _SWITCHES if name in self.switches - {"reassociate"}]
        for name in (name for name in switches if name not in plan.switches):
            yield replace(plan, switches=plan.switches | {name})
        chain: Sequence[Loop] = self.trees.chains(plan.ordered)[leaf]
        for loop, axis in reversed(list(zip(chain, self.unrolling.axes(plan.ordered, chain)))):
            now, count = dict(plan.factors).get(loop.name, 1), loop.level.trips or 0
            for pool in ([n for n in axis.factors if count % n == 0], axis.factors):
                for factor in [n for n in pool if n > now][:1] + [n for n in pool if n < now][-1:]:
                    yield plan.with_factors({loop.name: factor})
            if (count or 1) % now:
                yield replace(plan, masks=plan.masks ^ {loop.name})
        for name in (name for name in switches if name in plan.switches):
            yield replace(plan, switches=plan.switches - {name})

    def _improve(self, start: Candidate, leaf: int, limit: int, width: int) -> Candidate:
        seen, expanded = {start.plan: start}, set[Plan]()

        def visit(plans: Iterator[Plan], limit: int) -> None:
            for count, plan in enumerate(plans):
                if count and self.trees.work > limit:
                    return
                if found := self._fitted(plan):
                    seen[found.plan] = found

        def ranked() -> list[Candidate]:
            """One of each group that differ only in switches that change nothing."""
            alike = {id(candidate.forecast): candidate for candidate in reversed(seen.values())}
            return sorted(alike.values(), key=_cycles)

        first = self._seeds(start, leaf)
        visit(first, self.trees.work + (limit - self.trees.work) * 3 // 5)
        while beam := [
            candidate.plan for candidate in ranked()[:width] if candidate.plan not in expanded
        ]:
            if self.trees.work > limit:
                break
            expanded.add(beam[0])
            visit(self._neighbours(beam[0], leaf), limit)
        return ranked()[0]


def _waits(candidate: Candidate) -> bool:
    """Whether a recurrence sets the pace of one of its kernels."""
    return any(x.bounds.rec_mii > x.bounds.res_mii for x in candidate.forecast.kernels)


def _cycles(candidate: Candidate) -> float:
    return candidate.forecast.cycles
