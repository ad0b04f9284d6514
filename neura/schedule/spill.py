"""Scalar expansion: values that tie the loops of a nest together go to memory instead."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.ir import Operation, SSAValue

from neura.analysis.dependence import SAME
from neura.analysis.linear import Linear
from neura.dialects.scalars import is_memref
from neura.schedule.editing import compute, map_bodies, rebound
from neura.schedule.legality import BodyDependences
from neura.schedule.limits import shared_limits
from neura.schedule.rfactor import new_buffer
from neura.schedule.tree import (
    Allocate,
    Bindings,
    Body,
    Carry,
    Compute,
    Load,
    Loop,
    Operand,
    Refusal,
    Statement,
    Store,
    defined_in,
    holds_loop,
    index_of,
    results_of,
    type_of,
    use,
    used_in,
    variable,
    variables_in,
)
from neura.schedule.wavefront import repeatable_in

_MOST_ELEMENTS = 1 << 24


@dataclass(frozen=True)
class _Home:
    """The element that stands for a value."""

    buffer: SSAValue
    subscripts: tuple[Linear, ...]
    origin: Operation

    def load(self, result: SSAValue) -> Load:
        return Load(result, self.buffer, self.subscripts, self.origin)

    def store(self, value: Operand) -> Store:
        return Store(value, self.buffer, self.subscripts, self.origin)


def spill(nest: Loop, around: Sequence[Loop]) -> tuple[Body, Loop]:
    """The nest with nothing but memory between its loops, and the allocations that this needs.

    Before:  for i { s = 0;  for k { s += a[i, k] }  b[i] = s / n }
    After:   for i { b[i] = 0;  for k { b[i] += a[i, k] }  b[i] = b[i] / n }

    It undoes `keep_accumulators` and `hoist`, so that `distribute`, `interchange` and `wavefront`
    can take the nest apart. A sum lives in the element that it ends in, if nothing else needs that
    meanwhile. Other values get a new buffer, with an element for each iteration.
    """
    spilling = _Spilling(nest, around, repeatable_in(nest))
    new = spilling.loop((nest,))
    if not spilling.has_changed:
        raise Refusal("no value passes from one of its loops to another", "leave the directive out")
    return tuple(spilling.allocations), new


@dataclass
class _Spilling:
    """The rewriting of one nest."""

    nest: Loop
    around: Sequence[Loop]
    repeatable: set[Statement]
    allocations: list[Statement] = field(default_factory=list)
    has_changed: bool = False

    def loop(self, loops: tuple[Loop, ...]) -> Loop:
        """The last of `loops`, with the values of its body spilled."""
        loop, body = loops[-1], list[Statement]()
        for position, statement in enumerate(loop.body):
            if not isinstance(statement, Loop) or statement.is_while:
                body.append(statement)
                continue
            homes: dict[Carry, _Home] = {}
            for carry in statement.carries:
                home = self._ending(loops, position, carry)
                is_free = home is not None and not any(
                    home.buffer is other.buffer for other in homes.values()
                )
                homes[carry] = home if home and is_free else self._new(loops, carry.variable)
            body += self._in_memory(statement, homes, body, loops)
        return replace(loop, body=self._handed_on(tuple(body), loops))

    def _in_memory(
        self,
        inner: Loop,
        homes: dict[Carry, _Home],
        before: list[Statement],
        loops: tuple[Loop, ...],
    ) -> Body:
        self.has_changed |= bool(homes)
        code = (
            *(home.load(carry.variable) for carry, home in homes.items()),
            *inner.body,
            *(home.store(carry.next) for carry, home in homes.items()),
        )
        return (
            *(
                home.store(carry.initial)
                for carry, home in homes.items()
                if _loaded_from(carry.initial, before) != (home.buffer, home.subscripts)
            ),
            self.loop((*loops, replace(inner, carries=(), body=code))),
            *(home.load(carry.result) for carry, home in homes.items()),
        )

    def _ending(self, loops: tuple[Loop, ...], position: int, carry: Carry) -> _Home | None:
        """The element that is stored right after the loop, if it is untouched until then."""
        body = loops[-1].body
        for end in range(position + 1, len(body)):
            if holds_loop(store := body[end]):
                return None
            if isinstance(store, Store):
                break
        else:
            return None
        span = body[position : end + 1]
        is_late = not defined_in(span).isdisjoint(variables_in(store.subscripts))
        if is_late or type_of(store.value) != type_of(use(carry.variable)):
            return None
        dependences = BodyDependences(loops, span, self.around)
        *others, own = dependences.accesses
        if any(dependences.distances(other, own, [SAME] * len(loops)) for other in others):
            return None
        return _Home(store.buffer, store.subscripts, store.origin)

    def _handed_on(self, body: Body, loops: tuple[Loop, ...]) -> Body:
        """Each value that a loop, or the code after one, needs is loaded again there."""
        homes: dict[SSAValue, _Home] = {}
        out: list[Statement] = []
        start = 0
        for position, statement in enumerate(body):
            if not holds_loop(statement):
                continue
            run, needed = body[start:position], used_in(body[position:])
            out += _reloaded(run, homes)
            for made in (earlier for earlier in run if earlier not in self.repeatable):
                for value in (result for result in results_of(made) if result in needed):
                    homes[value] = self._new(loops, value)
                    out.append(homes[value].store(use(value)))
            out.append(_with_reloads(statement, homes))
            start = position + 1
        return (*out, *_reloaded(body[start:], homes))

    def _new(self, loops: tuple[Loop, ...], value: SSAValue) -> _Home:
        """An element of a new buffer, which has one for each iteration of the loops."""
        if is_memref(value):
            raise Refusal("a buffer is made inside it", "put spill before rfactor")
        self.has_changed, enclosing = True, [*self.around, *loops]
        changing, origin = defined_in(enclosing[:1]), self.nest.origin
        subscripts, sizes = [], []
        for loop in loops:
            index = [(index_of(loop.index), enclosing)]
            firsts, lasts = (shared_limits(index, changing, upper) for upper in (False, True))
            if not firsts or not lasts:
                raise Refusal(f"{loop.name} has no bound that is known ahead", "start further in")
            subscripts.append(index_of(loop.index) - firsts[0])
            size = compute(self.allocations, origin, "max", lasts[0] - firsts[0] + 1, Linear())
            assert isinstance(size, Linear)
            sizes.append(size)
        elements = math.prod(size.value or 1 for size in sizes)
        if elements > _MOST_ELEMENTS or sum(bool(size.terms) for size in sizes) > 2:
            raise Refusal("a value would need too large a buffer", "start further in")
        shape = [DYNAMIC_INDEX if size.terms else size.constant for size in sizes]
        buffer = new_buffer(MemRefType(value.type, shape))
        self.allocations.append(Allocate(buffer, tuple(x for x in sizes if x.terms), origin))
        return _Home(buffer, tuple(subscripts), origin)


def _loaded_from(
    value: Operand, before: Sequence[Statement]
) -> tuple[SSAValue, tuple[Linear, ...]] | None:
    """The element that still holds the value after `before`, if it has just been loaded."""
    for statement in reversed(before):
        if isinstance(statement, Load) and use(statement.result) == value:
            return statement.buffer, statement.subscripts
        if not isinstance(statement, Load | Compute):
            return None
    return None


def _reloaded(run: Body, homes: dict[SSAValue, _Home]) -> Body:
    """Statements that load the spilled values that they use. Their own results keep their names."""
    bindings: Bindings = {}
    loads = []
    for value in (value for value in homes if value in used_in(run)):
        loads.append(homes[value].load(variable(value.type)))
        bindings[value] = use(loads[-1].result)
    return (*loads, *map_bodies(run, lambda statement: (rebound(statement, bindings),)))


def _with_reloads(nest: Statement, homes: dict[SSAValue, _Home]) -> Statement:
    """The loads go into the innermost code, so that no value passes into a loop."""
    if not isinstance(nest, Loop):
        return nest
    out: list[Statement] = []
    for is_nest, group in groupby(nest.body, holds_loop):
        run = tuple(group)
        out += [_with_reloads(inner, homes) for inner in run] if is_nest else _reloaded(run, homes)
    return replace(nest, body=tuple(out))
