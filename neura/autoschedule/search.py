"""Beam search for the directives of one stage.

The plans are too many to list: a factor for each loop, for each order of the loops. So the search
takes the innermost loops one at a time, the heaviest first. For each it starts from seeds that a
count of ops suggests, and then changes one factor or switch of the best few plans at a time. It is
bounded by work, not by the clock, so that every machine finds the same schedule.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from neura.autoschedule.seeds import capacity, seeds
from neura.cost.forecast import Forecast, forecast
from neura.cost.model import CostModel
from neura.cost.timing import Estimates, LikelyValues
from neura.isa.types import is_float
from neura.schedule.apply import DirectiveContext, apply, open_spans
from neura.schedule.directives import Directive
from neura.schedule.reorder import band_of
from neura.schedule.rfactor import histograms_of
from neura.schedule.tree import (
    Body,
    Compute,
    Loop,
    Refusal,
    Store,
    bodies_of,
    computed_in,
    defined_in,
    loops_in,
    type_of,
    variables_in,
    walk,
)

Directives = tuple[Directive, ...]

SPECIALIZE_FROM = 128
_MAX_FACTOR = 64
_SHORT = 32
_SWITCHES = (
    "keep_accumulators",
    "keep_recurrences",
    "keep_windows",
    "hoist",
    "reassociate",
    "fuse_units",
)
"""In the order in which they run."""
_PASSING_VALUES = ("hoist", "keep_windows", "keep_accumulators")
"""The switches that turn loads into launch values."""


@dataclass(frozen=True)
class Plan:
    """A point of the search: `form` reorders the loops, `factors` unroll them, `switches` tidy."""

    form: Directives
    factors: tuple[tuple[str, int], ...] = ()
    switches: frozenset[str] = frozenset()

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


def chains_in(body: Body, around: tuple[Loop, ...] = ()) -> Iterator[tuple[Loop, ...]]:
    """For each innermost loop that has a name, the loops from the outermost down to it."""
    for statement in body:
        chain = (*around, statement) if isinstance(statement, Loop) else around
        if isinstance(statement, Loop) and statement.name and not loops_in(statement.body):
            yield chain
        for inner in bodies_of(statement):
            yield from chains_in(inner, chain)


class Search:
    """The search for one stage's schedule, with every tree and candidate that it has made.

    `fixed` names the loops that the user has scheduled. `work` counts the statements looked at.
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
        self.stage, self.setting, self.model = stage, setting, model
        self.estimates, self.fixed = estimates, fixed
        self.work = 0
        self.found: dict[Plan, Candidate | None] = {}
        self._bodies: dict[tuple[Directives, bool], Body | None] = {
            ((), checks): body for checks in (False, True)
        }
        self._kinds: dict[tuple[Directives, str], str | None] = {}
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

    def body(self, directives: Directives, checks: bool = True) -> Body | None:
        """None if a directive is refused."""
        if (directives, checks) not in self._bodies:
            body = self.body(directives[:-1], checks)
            if body is not None:
                try:
                    body = apply(body, directives[-1], replace(self.setting, checks=checks))
                    self.work += sum(1 for _ in walk(body))
                except Refusal:
                    body = None
            self._bodies[directives, checks] = body
        return self._bodies[directives, checks]

    def _is_free(self, name: str) -> bool:
        return bool(name) and not any(
            name == fixed or name.startswith(f"{fixed}_") for fixed in self.fixed
        )

    def forms(self) -> list[Directives]:
        """The stage as it is, and distributed into nests that are as perfect as can be."""
        start, body = list[Directive](), self._bodies[(), True] or ()
        likely = LikelyValues(self.estimates)
        for span in open_spans(body):
            likely.value(span)
        specialize = Directive("specialize", (), (SPECIALIZE_FROM,), self.stage)
        if open_spans(body) and (likely.guessed or None in map(likely.value, open_spans(body))):
            if self.body((specialize,)) is None:
                return []
            start.append(specialize)
        if any(
            isinstance(statement, Compute) and statement.opcode in ("sel", "mul", "divu", "remu")
            for statement in walk(body)
        ):
            start.append(Directive("reduce_strength", stage=self.stage))
        plain = apart = tuple(start)
        for loop in reversed(loops_in(body)):
            split = (*apart, Directive("distribute", (loop.name,)))
            if self._is_free(loop.name) and loops_in(loop.body) and self.body(split) is not None:
                apart = split
        return list(dict.fromkeys((plain, apart)))

    def orders(self, form: Directives, chain: Sequence[Loop]) -> list[Directives]:
        """The form with each other loop of the innermost band moved innermost."""
        band = next(band for loop in chain if (band := band_of(loop))[-1] is chain[-1])
        names = [loop.name for loop in band if (loop.level.trips or 2) > 1][-4:]
        moves = [(*names[n + 1 :], names[n]) for n in range(len(names) - 1)]
        forms = [
            (*form, Directive("interchange", order))
            for order in moves
            if all(map(self._is_free, order))
        ]
        return [moved for moved in forms if self.body(moved) is not None]

    def _kind(self, form: Directives, loop: Loop) -> str | None:
        """The directive that unrolls the loop while loops are left inside it."""
        if (form, loop.name) not in self._kinds:
            jam = Directive("unroll_and_jam", (loop.name,), (2,))
            kind = "unroll_and_jam" if self.body((*form, jam)) is not None else None
            if not loops_in(loop.body):
                buffers = histograms_of(loop, self.setting.fast_math)
                changing = defined_in([loop]) - {loop.index}
                stores = (
                    store
                    for store in walk(loop.body)
                    if isinstance(store, Store) and store.buffer in buffers
                )
                scattered = any(
                    not changing.isdisjoint(variables_in(store.subscripts)) for store in stores
                )
                kind = kind and ("rfactor" if scattered else "unroll")
            self._kinds[form, loop.name] = kind
        return self._kinds[form, loop.name]

    def _directives(self, plan: Plan) -> Directives | None:
        factors, gone, out = dict(plan.factors), set[str](), list(plan.form)
        for loop in reversed(loops_in(self.body(plan.form) or ())):
            if (factor := factors.pop(loop.name, 1)) > 1:
                inner = [nested.name for nested in loops_in(loop.body)]
                kind = "unroll" if inner and gone.issuperset(inner) else self._kind(plan.form, loop)
                if kind is None:
                    return None
                out.append(Directive(kind, (loop.name,), (factor,)))
                if factor == loop.level.trips:
                    gone.add(loop.name)
        out.append(forward := Directive("forward", stage=self.stage))
        for name in _SWITCHES:
            if name in plan.switches:
                out.append(Directive(name, stage=self.stage))
                if name == "keep_accumulators":
                    out.append(forward)
        return tuple(out)

    def evaluate(self, plan: Plan) -> Candidate | None:
        if plan not in self.found:
            self.found[plan] = None
            directives = self._directives(plan)
            if directives and (body := self.body(directives, checks=False)) is not None:
                found = forecast(body, self.setting.arch, self.model, self.estimates)
                graphs = (kernel.graph for kernel in found.kernels)
                self.work += sum(7 * len(graph.nodes) + len(graph.edges) // 2 for graph in graphs)
                flat = (Directive("flatten", (name,)) for name in found.flattened)
                self.found[plan] = Candidate(plan, (*directives, *flat), found)
        return self.found[plan]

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

    def options(self, form: Directives, chain: Sequence[Loop]) -> tuple[list[int], list[list[int]]]:
        """For each loop, its likely trips and the factors worth trying."""
        body = self.body(form) or ()
        likely = LikelyValues(self.estimates, computed_in(body))
        inside, trips, options = defined_in(body), list[int](), list[list[int]]()
        whole = True  # Whether every loop further in could be unrolled away.
        for loop in chain:
            start, step, count = likely.span(loop.level)
            likely.indices[loop.index] = start + count // 2 * step
            trips.append(max(count, 1))
        for loop, count in reversed(list(zip(chain, trips))):
            factors = {1}
            if self._is_free(loop.name) and loop.step.value and (whole or self._kind(form, loop)):
                if loop.level.trips:
                    factors |= {n for n in range(2, min(count, _MAX_FACTOR) + 1) if count % n == 0}
                if (
                    inside.isdisjoint(variables_in(loop.bounds))
                    or loop is not chain[-1]
                    or count >= 48
                ):
                    factors |= set(range(2, min(count // 2, 16 if loop is chain[0] else 8) + 1))
            if len(chain[-1].body) > capacity(self.setting.arch):
                factors = {1}
            whole &= bool(loop.level.trips) and count <= _MAX_FACTOR
            options.insert(0, sorted(factors))
        return trips, options

    def run(self, budget: int, width: int) -> list[Candidate]:
        """The candidates looked at, the best first."""
        forms = self.forms()
        for number, form in enumerate(forms):
            limit = self.work + (budget - self.work) // (len(forms) - number)
            switches = frozenset(self.switches - {"keep_windows", "keep_recurrences"})
            best = self._fitted(Plan(form, (), switches))
            chains = list(chains_in(self.body(form) or ()))
            # Sibling loops keep their parent on the host until the last of them is gone.
            short = {
                chain[-1].name: n
                for chain in chains
                if chain[1:] and 1 < (n := chain[-1].level.trips or 0) <= _SHORT
            }
            if best and len(short) > 1 and all(map(self._is_free, short)):
                unrolled = self._fitted(best.plan.with_factors(short))
                best = (
                    unrolled
                    if unrolled and unrolled.forecast.cycles < best.forecast.cycles
                    else best
                )
            weights = [
                math.prod(self.options(form, chain)[0]) * len(chain[-1].body) for chain in chains
            ]
            left = sum(math.sqrt(weight) for weight in weights)
            for leaf in sorted(range(len(chains)), key=lambda n: -weights[n]):
                share = math.sqrt(weights[leaf]) / left if left > 1e-9 else 1
                left -= math.sqrt(weights[leaf])
                if best is not None:
                    best = self._improve(
                        best, leaf, self.work + int((limit - self.work) * share), width
                    )
        return sorted(
            filter(None, self.found.values()), key=lambda candidate: candidate.forecast.cycles
        )

    def near(self, candidate: Candidate) -> list[Candidate]:
        """Those that differ in one factor."""
        plan, leaves = candidate.plan, chains_in(self.body(candidate.plan.form) or ())
        plans = (other for leaf, _ in enumerate(leaves) for other in self._neighbours(plan, leaf))
        found = (self.evaluate(other) for other in plans if other.switches == plan.switches)
        return list(dict.fromkeys(filter(None, found)))

    def _chain(self, form: Directives, leaf: int) -> tuple[Loop, ...]:
        return list(chains_in(self.body(form) or ()))[leaf]

    def _seeds(self, start: Plan, leaf: int) -> Iterator[Plan]:
        """Takes turns among the loop orders, and among sizes of body."""
        arch, chains = self.setting.arch, list(chains_in(self.body(start.form) or ()))
        rivals = sum(chain[0] is chains[leaf][0] for chain in chains)
        queues = []
        for form in (start.form, *self.orders(start.form, chains[leaf])):
            chain = self._chain(form, leaf)
            trips, options = self.options(form, chain)
            jams = [
                len(factors) > 1 and bool(self._kind(form, loop))
                for loop, factors in zip(chain, options)
            ]
            for room in dict.fromkeys((capacity(arch, rivals), capacity(arch, rivals) // 3)):
                for allowed in (options, [*options[:-1], [1]]) if len(chain) > 1 else (options,):
                    ranked = seeds(chain, trips, allowed, jams, arch, room)[:3]
                    plans = (
                        replace(start, form=form).with_factors(
                            dict(zip((loop.name for loop in chain), seed))
                        )
                        for seed in ranked
                    )
                    queues.append(list(plans))
        return (queue[n] for n in range(3) for queue in queues if n < len(queue))

    def _neighbours(self, plan: Plan, leaf: int) -> Iterator[Plan]:
        for name in sorted(self.switches, key=_SWITCHES.index):
            if name != "reassociate":
                yield replace(plan, switches=plan.switches ^ {name})
        chain = self._chain(plan.form, leaf)
        for loop, factors in reversed(list(zip(chain, self.options(plan.form, chain)[1]))):
            now, count = dict(plan.factors).get(loop.name, 1), loop.level.trips or 0
            for pool in ([n for n in factors if count % n == 0], factors):
                for factor in [n for n in pool if n > now][:1] + [n for n in pool if n < now][-1:]:
                    yield plan.with_factors({loop.name: factor})

    def _improve(self, start: Candidate, leaf: int, limit: int, width: int) -> Candidate:
        seen, expanded = {start.plan: start}, set[Plan]()

        def visit(plans: Iterator[Plan], limit: int) -> None:
            for count, plan in enumerate(plans):
                if count > 1 and self.work > limit:
                    return
                if found := self._fitted(plan):
                    seen[found.plan] = found

        def ranked() -> list[Candidate]:
            return sorted(seen.values(), key=lambda candidate: candidate.forecast.cycles)

        visit(self._seeds(start.plan, leaf), self.work + (limit - self.work) * 3 // 5)
        while beam := [
            candidate.plan for candidate in ranked()[:width] if candidate.plan not in expanded
        ]:
            if self.work > limit:
                break
            expanded.add(beam[0])
            visit(self._neighbours(beam[0], leaf), limit)
        return ranked()[0]
