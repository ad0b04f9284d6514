"""The cycles that a tree would take. Loops are grouped into kernels as the passes group them."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field

from xdsl.ir import Operation, SSAValue

from neura.analysis.linear import Linear
from neura.arch.model import Architecture
from neura.cost.kernel_estimate import Crowded, KernelEstimate, Pipeline, sketch
from neura.cost.model import CostModel
from neura.cost.timing import Branch, Estimates, Item, Launch, LikelyValues, Repeat, cycles_of
from neura.dataflow.fit import ROUTE_STRETCH, Estimate, coalescing_pays
from neura.isa.types import TRUE
from neura.schedule.editing import alias, compute
from neura.schedule.legality import overlaps, roots_touched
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
    """`flattened` names the loops that an array without counters should take as one.

    It is `crowded` if some loops are kept out of a kernel by the number of launch values.
    """

    cycles: float
    parts: list[float]
    kernels: list[KernelEstimate]
    flattened: list[str]
    crowded: bool


@dataclass
class _Kernel:
    pipeline: Pipeline
    sketch: KernelEstimate


@dataclass
class Grouping:
    """Groups loops into kernels. A loop whose origin is in `refused` stays on the host."""

    arch: Architecture
    model: CostModel
    may_flatten: bool
    refused: Container[Operation] = ()
    banks: int | None = None
    kernels: list[KernelEstimate] = field(default_factory=list)
    flattened: list[str] = field(default_factory=list)
    crowded: bool = False
    _known: dict[Loop, _Kernel | Item] = field(default_factory=dict)

    def items(self, body: Body, around: Sequence[Loop]) -> list[Item]:
        found: list[Item] = []
        sums: set[Linear] = set()
        for each in body:
            if isinstance(each, Loop):
                found += self._placed(self._loop(each, around))
            elif isinstance(each, If):
                then, otherwise = (self.items(arm, around) for arm in each.arms)
                found.append(Branch(each.condition, (then, otherwise)))
            elif not isinstance(each, Allocate):
                found.append(1)
            sums.update(x for x in operands_of(each) if isinstance(x, Linear))
        return [*found, sum(max(len(x.terms) - (not x.constant), 0) for x in sums if x.terms)]

    def _placed(self, found: _Kernel | Item) -> list[Item]:
        if not isinstance(found, _Kernel):
            return [found]
        loops, drawn = found.pipeline.loops, found.sketch
        self.kernels.append(drawn)
        if len(loops) > 1 and not self.arch.support_counter and not loops[0].flat:
            self.flattened.append(loops[0].name)
        ii, length, config = self.model.kernel(drawn, self.arch)
        if self.banks:
            ii += _stalls(drawn, ii, self.banks)
        launch = Launch([loop.level for loop in loops], ii, length, drawn.passing, config)
        if drawn.hosted:
            return [launch, Repeat(loops[-1].level, [drawn.hosted * _SPLIT_HOST_OPS])]
        return [drawn.prepared, launch]

    def _kernel(self, pipeline: Pipeline) -> _Kernel | None:
        if pipeline.loops[-1].origin in self.refused:
            return None
        try:
            drawn = sketch(pipeline, self.arch)
        except Crowded:
            self.crowded = True
            return None
        return (
            _Kernel(pipeline, drawn)
            if drawn and drawn.least_ii <= self.arch.ctrl_mem_items
            else None
        )

    def _loop(self, loop: Loop, around: Sequence[Loop]) -> _Kernel | Item:
        if loop not in self._known:
            self._known[loop] = self._group(loop, around)
        return self._known[loop]

    def _group(self, loop: Loop, around: Sequence[Loop]) -> _Kernel | Item:
        inside = [*around, loop]
        parts = [
            x for x in loop.body if any(isinstance(y, Loop | Other | Allocate) for y in walk([x]))
        ]
        if not parts:
            carried = {carry.variable: carry.next for carry in loop.carries}
            if kernel := self._kernel(Pipeline((loop,), loop.body, carried, around)):
                return kernel
        elif len(parts) == 1 and isinstance(inner := parts[0], Loop):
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
        forced = any(each.flat for each in (*around, loop))
        trips = [each.level.trips for each in old.loops]
        if not (
            counters
            or forced
            or (self.may_flatten and loop.name and loop.level.trips and all(trips))
        ):
            return None
        changing = defined_in([loop])
        if kernel.sketch.hosted or not changing.isdisjoint(
            variables_in(x for each in old.loops for x in each.bounds)
        ):
            return None
        position = loop.body.index(inner)
        before, after = loop.body[:position], loop.body[position + 1 :]
        outer = {(use(carry.variable), carry.next): carry for carry in loop.carries}
        threaded = {
            c: outer.pop(key) for c in inner.carries if (key := (c.initial, use(c.result))) in outer
        }
        if not all(trips) and (outer or any(isinstance(x, Store) for x in walk(before + after))):
            return None
        coalesced = self._kernel(_coalesced(loop, inner, old, before, after, threaded, around))
        perfect = len(threaded) == len(inner.carries) == len(loop.carries)
        if (
            coalesced is None
            or forced
            or (counters and perfect and all(isinstance(x, Compute) for x in before + after))
        ):
            return coalesced
        alone = kernel.sketch
        apart = Estimate(alone.least_ii, alone.passing + ROUTE_STRETCH * alone.depth)
        host_ops = len(before) + len(after) + alone.prepared
        pays = coalescing_pays(coalesced.sketch.least_ii, apart, trips, host_ops, self.arch)
        return coalesced if pays else None


def _stalls(drawn: KernelEstimate, ii: float, banks: int) -> float:
    """For each iteration: what too few banks force, and half of what chance would add."""
    accesses = sum(node.unit in ("mem", "mem_indexed") for node in drawn.graph.nodes) / ii
    share = drawn.words / ii / banks
    return ii * (max(share - 1, 0) + min(share * max(accesses - 1, 0) / 2, 2) / 2)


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
    for each in before:
        steady = isinstance(each, Compute) or (
            isinstance(each, Load) and not overlaps(each.buffer, written)
        )
        steady = steady and late.isdisjoint(variables_in(operands_of(each)))
        (out if steady else once).append(each)
        late.update(() if steady else results_of(each))

    def at(last: bool) -> Operand:
        test: Operand = TRUE
        for each in old.loops:
            end = each.lower[0] + each.step * ((each.level.trips or 1) - 1) * last
            equal = compute(out, loop.origin, "icmp_eq", index_of(each.index), end)
            test = compute(out, loop.origin, "and", test, equal)
        return test

    carried = dict(old.carried)
    restarted = [carry for carry in inner.carries if carry not in threaded]
    results = [carry.variable for carry in restarted]
    firsts = [carry.initial for carry in restarted]
    held = [variable(value.type) for value in results]
    carried.update((new, carried.pop(value)) for new, value in zip(held, results))
    needed = used_in([*old.body, *after])
    for value in (x for each in once for x in results_of(each) if x in needed):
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
    out += [alias(c.result, old.carried[c.variable], loop.origin) for c in inner.carries]
    stepped = [carry for carry in loop.carries if carry not in threaded.values()]
    following = tuple(variable(carry.variable.type) for carry in stepped)
    carried.update((carry.variable, use(new)) for carry, new in zip(stepped, following))
    for own, outer in threaded.items():
        out.insert(0, alias(own.variable, use(outer.variable), loop.origin))
        carried[outer.variable] = carried.pop(own.variable)
    if after or stepped:
        yields = tuple(c.next for c in stepped), tuple(use(c.variable) for c in stepped)
        out.append(If(following, at(True), (after, ()), yields, loop.origin))
    return Pipeline((loop, *old.loops), tuple(out), carried, around)


def forecast(
    body: Body, arch: Architecture, model: CostModel, estimates: Estimates, may_flatten: bool = True
) -> Forecast:
    planner = Grouping(arch, model, may_flatten)
    items = planner.items(body, ())
    made = computed_in(body)
    parts = cycles_of(items, arch, LikelyValues(estimates, made))
    flattened = list(dict.fromkeys(planner.flattened))
    return Forecast(model.total(parts), parts, planner.kernels, flattened, planner.crowded)
