"""The cycles that a tree would take. Loops are grouped into kernels as the passes group them."""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass, field

from xdsl.ir import Operation, SSAValue

from neura.analysis.linear import Linear
from neura.analysis.memory import overlaps
from neura.arch.model import Architecture
from neura.cost.kernel_estimate import Crowded, KernelEstimate, Pipeline, estimate_kernel
from neura.cost.model import Analytic, CostModel
from neura.cost.timing import PARTS, Branch, Estimates, Item, Launch, Repeat, Steps, expected_cycles
from neura.dataflow.fit import ROUTE_STRETCH, Estimate, coalescing_pays
from neura.isa.types import TRUE
from neura.schedule.editing import alias, compute
from neura.schedule.legality import roots_touched
from neura.schedule.reorder import band_of
from neura.schedule.tree import (
    Allocate,
    Body,
    Carry,
    Compute,
    If,
    Load,
    Loop,
    Operand,
    Other,
    Statement,
    Store,
    computed_in,
    defined_in,
    index_of,
    loops_in,
    operands_of,
    results_of,
    use,
    used_in,
    variable,
    variables_in,
    walk,
)

_SPLIT_HOST_OPS = 3
"""For an op on the host between two kernels: its load, itself and its store."""


@dataclass
class Forecast:
    """The cycles that a tree is expected to take, in total and in each of `PARTS`.

    `flattened` names the loops that an array without counters should take as one. It is `crowded`
    if some loops are kept out of a kernel by the number of launch values. `work` is what it took
    to find out, in statements looked at.
    """

    cycles: float
    parts: list[float]
    kernels: list[KernelEstimate]
    flattened: list[str]
    crowded: bool
    work: int

    @property
    def around_kernels(self) -> float:
        """The cycles of the host's own ops and of the launches."""
        return sum(self.parts[PARTS.index(name)] for name in ("host", "launch"))


@dataclass
class _Kernel:
    """Loops that would run as one kernel, and its estimate."""

    pipeline: Pipeline
    estimate: KernelEstimate


@dataclass
class Grouping:
    """The grouping of a tree's loops into kernels, as `rewrite.hyperblocks` will do it on the IR.

    A loop whose origin is in `refused` stays on the host.
    """

    arch: Architecture
    model: CostModel
    may_flatten: bool
    refused: Container[Operation] = ()
    banks: int | None = None
    steps: Steps | None = None
    has_failed: bool = False
    """Whether the array cannot run the loop of `steps`, which is of no use on the host."""
    kernels: list[KernelEstimate] = field(default_factory=list)
    flattened: list[str] = field(default_factory=list)
    crowded: bool = False
    work: int = 0
    _known: dict[Loop, _Kernel | Item] = field(default_factory=dict)

    def items(self, body: Body, around: Sequence[Loop]) -> list[Item]:
        found: list[Item] = []
        sums: set[Linear] = set()
        for statement in body:
            if isinstance(statement, Loop):
                found += self._placed(self._loop(statement, around))
            elif isinstance(statement, If):
                then, otherwise = (self.items(arm, around) for arm in statement.arms)
                found.append(Branch(statement.condition, (then, otherwise)))
            elif not isinstance(statement, Allocate):
                found.append(1)
            sums.update(
                operand for operand in operands_of(statement) if isinstance(operand, Linear)
            )
        return [*found, sum(map(_additions, sums))]

    def _placed(self, found: _Kernel | Item) -> list[Item]:
        if not isinstance(found, _Kernel):
            return [found]
        loops, estimate = found.pipeline.loops, found.estimate
        self.kernels.append(estimate)
        if len(loops) > 1 and not self.arch.support_counter and not loops[0].flat:
            self.flattened.append(loops[0].name)
        ii, length, config = self.model.kernel(estimate, self.arch)
        if self.banks:
            ii += self.model.stalls(estimate, ii, self.banks)
        steps = self.steps if loops[0].idles else None
        launch = Launch([loop.level for loop in loops], ii, length, estimate.passing, config, steps)
        if estimate.hosted:
            return [launch, Repeat(loops[-1].level, [estimate.hosted * _SPLIT_HOST_OPS])]
        return [estimate.prepared, launch]

    def _kernel(self, pipeline: Pipeline) -> _Kernel | None:
        if pipeline.loops[-1].origin in self.refused:
            return None
        try:
            estimate = estimate_kernel(pipeline, self.arch)
        except Crowded:
            self.crowded = True
            return None
        self.work += estimate.work if estimate else len(pipeline.body)
        return (
            _Kernel(pipeline, estimate)
            if estimate and estimate.least_ii <= self.arch.ctrl_mem_items
            else None
        )

    def _loop(self, loop: Loop, around: Sequence[Loop]) -> _Kernel | Item:
        if loop not in self._known:
            self._known[loop] = self._group(loop, around)
        return self._known[loop]

    def _perfect(self, loop: Loop, around: Sequence[Loop]) -> _Kernel | None:
        """A perfect nest is coalesced if it fits, so its inner loops need no estimates."""
        band = band_of(loop)
        if not (self.arch.support_counter and band[1:]) or any(nested.carries for nested in band):
            return None
        bounds = variables_in(bound for nested in band for bound in nested.bounds)
        if _not_straight(band[-1].body) or not defined_in([loop]).isdisjoint(bounds):
            return None
        between = (statement for nested in band[:-1] for statement in nested.body[:-1])
        kernel = self._kernel(Pipeline(tuple(band), (*between, *band[-1].body), {}, around))
        return kernel if kernel and not kernel.estimate.hosted else None

    def _group(self, loop: Loop, around: Sequence[Loop]) -> _Kernel | Item:
        if whole := self._perfect(loop, around):
            return whole
        inside, parts = [*around, loop], _not_straight(loop.body)
        if not parts:
            carried = {carry.variable: carry.next for carry in loop.carries}
            kernel = self._kernel(Pipeline((loop,), loop.body, carried, around))
            if kernel and not (loop.is_while and kernel.estimate.hosted):
                return kernel
            self.has_failed |= loop.idles and self.steps is not None
        elif (
            len(parts) == 1
            and isinstance(inner := parts[0], Loop)
            and not (loop.is_while or inner.is_while)
        ):
            found = self._loop(inner, inside)
            if isinstance(found, _Kernel) and (
                coalesced := self._coalesce(loop, inner, found, around)
            ):
                return coalesced
        return Repeat(loop.level, self.items(loop.body, inside))

    def _coalesce(
        self, loop: Loop, inner: Loop, kernel: _Kernel, around: Sequence[Loop]
    ) -> _Kernel | None:
        old, counters = kernel.pipeline, self.arch.support_counter
        forced = any(nested.flat for nested in (*around, loop))
        trips = [nested.level.trips for nested in old.loops]
        if not (
            counters
            or forced
            or (self.may_flatten and loop.name and loop.level.trips and all(trips))
        ):
            return None
        changing = defined_in([loop])
        if kernel.estimate.hosted or not changing.isdisjoint(
            variables_in(bound for nested in old.loops for bound in nested.bounds)
        ):
            return None
        position = loop.body.index(inner)
        before, after = loop.body[:position], loop.body[position + 1 :]
        outer = {(use(carry.variable), carry.next): carry for carry in loop.carries}
        threaded = {
            carry: outer.pop(key)
            for carry in inner.carries
            if (key := (carry.initial, use(carry.result))) in outer
        }
        if not all(trips) and (
            outer or any(isinstance(statement, Store) for statement in walk(before + after))
        ):
            return None
        coalesced = self._kernel(_coalesced(loop, inner, old, before, after, threaded, around))
        perfect = len(threaded) == len(inner.carries) == len(loop.carries)
        if (
            coalesced is None
            or forced
            or (
                counters
                and perfect
                and all(isinstance(statement, Compute) for statement in before + after)
            )
        ):
            return coalesced
        alone = kernel.estimate
        apart = Estimate(alone.least_ii, alone.passing + ROUTE_STRETCH * alone.depth)
        host_ops = len(before) + len(after) + alone.prepared
        pays = coalescing_pays(coalesced.estimate.least_ii, apart, trips, host_ops, self.arch)
        return coalesced if pays else None


def _not_straight(body: Body) -> list[Statement]:
    """The statements that are or hold a loop, or something else that no kernel can."""
    return [
        x for x in body if any(isinstance(inner, Loop | Other | Allocate) for inner in walk([x]))
    ]


def _additions(total: Linear) -> int:
    return len(total.terms) if total.constant else max(len(total.terms) - 1, 0)


def _coalesced(
    loop: Loop,
    inner: Loop,
    old: Pipeline,
    before: Body,
    after: Body,
    threaded: dict[Carry, Carry],
    around: Sequence[Loop],
) -> Pipeline:
    """Good for counting only: a variable may be defined twice."""
    out: list[Statement] = []
    once: list[Statement] = []
    written, late = roots_touched(loop.body, writes=True), set[SSAValue]()
    for statement in before:
        steady = isinstance(statement, Compute) or (
            isinstance(statement, Load) and not overlaps(statement.buffer, written)
        )
        steady = steady and late.isdisjoint(variables_in(operands_of(statement)))
        (out if steady else once).append(statement)
        late.update(() if steady else results_of(statement))

    def at(last: bool) -> Operand:
        test: Operand = TRUE
        for inner_loop in old.loops:
            steps = (inner_loop.level.trips or 1) - 1 if last else 0
            end = inner_loop.lower[0] + inner_loop.step * steps
            equal = compute(out, loop.origin, "icmp_eq", index_of(inner_loop.index), end)
            test = compute(out, loop.origin, "and", test, equal)
        return test

    carried = dict(old.carried)
    restarted = [carry for carry in inner.carries if carry not in threaded]
    results = [carry.variable for carry in restarted]
    firsts = [carry.initial for carry in restarted]
    held = [variable(value.type) for value in results]
    carried.update((new, carried.pop(value)) for new, value in zip(held, results))
    needed = used_in([*old.body, *after])
    for value in (
        result for statement in once for result in results_of(statement) if result in needed
    ):
        results, firsts, held = (
            [*results, value],
            [*firsts, use(value)],
            [*held, variable(value.type)],
        )
        carried[held[-1]] = use(value)
    if once or results:
        out.append(
            If(
                tuple(results),
                at(False),
                (tuple(once), ()),
                (tuple(firsts), tuple(map(use, held))),
                loop.origin,
            )
        )
    out += old.body
    out += [
        alias(carry.result, old.carried[carry.variable], loop.origin) for carry in inner.carries
    ]
    stepped = [carry for carry in loop.carries if carry not in threaded.values()]
    following = tuple(variable(carry.variable.type) for carry in stepped)
    carried.update((carry.variable, use(new)) for carry, new in zip(stepped, following))
    for own, outer in threaded.items():
        out.insert(0, alias(own.variable, use(outer.variable), loop.origin))
        carried[outer.variable] = carried.pop(own.variable)
    if after or stepped:
        yields = (
            tuple(carry.next for carry in stepped),
            tuple(use(carry.variable) for carry in stepped),
        )
        out.append(If(following, at(True), (after, ()), yields, loop.origin))
    return Pipeline((loop, *old.loops), tuple(out), carried, around)


def forecast(
    body: Body,
    arch: Architecture,
    model: CostModel,
    estimates: Estimates,
    may_flatten: bool = True,
    steps: Steps | None = None,
) -> Forecast:
    grouping = Grouping(arch, model, may_flatten, steps=steps)
    parts = expected_cycles(grouping.items(body, ()), arch, estimates, computed_in(body))
    flattened = list(dict.fromkeys(grouping.flattened))
    cycles = math.inf if grouping.has_failed else model.total(parts)
    return Forecast(cycles, parts, grouping.kernels, flattened, grouping.crowded, grouping.work)


def on_host(body: Body, arch: Architecture, estimates: Estimates) -> float:
    """The cycles that the host alone would take."""
    refused = {loop.origin for loop in loops_in(body)}
    items = Grouping(arch, Analytic(), False, refused).items(body, ())
    return sum(expected_cycles(items, arch, estimates, computed_in(body)))
