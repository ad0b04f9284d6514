"""Unrolling with masks: copies that fall outside their loop's bounds are switched off.

No loop is left for the iterations that remain, so a short loop still takes one launch. And the
copies can share inner loops whose bounds differ among them, as in a triangular nest.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from xdsl.ir import SSAValue

from neura.analysis.linear import Floor, Linear
from neura.analysis.memory import overlaps
from neura.isa.types import TRUE
from neura.schedule.editing import bind, bind_sum, copy
from neura.schedule.legality import roots_touched
from neura.schedule.predication import at_least_zero, both, guarded_access, predicate, select
from neura.schedule.ranges import is_multiple
from neura.schedule.reorder import from_zero
from neura.schedule.tree import (
    Bindings,
    Body,
    Carry,
    Compute,
    Load,
    Loop,
    Operand,
    Refusal,
    Statement,
    defined_in,
    extremes,
    index_of,
    results_of,
    use,
    used_in,
    variable,
    variables_in,
)
from neura.schedule.unroll import check_copies, check_jam, unroll
from neura.schedule.updates import move_guards


@dataclass
class _Copy:
    """One copy of the body. It runs if its own index is `in_range`, and the inner ones `inside`.

    It is `ragged` within a loop whose bounds differ among the copies.
    """

    bindings: Bindings
    in_range: Operand
    inside: Operand = TRUE
    ragged: bool = False


def shared_loops(loop: Loop) -> set[Loop]:
    """The loops inside that its copies can share: their bounds differ by constants at most."""
    changing, shared = defined_in([loop]) - {loop.index}, set[Loop]()
    pending = [inner for inner in loop.body if isinstance(inner, Loop)]
    for inner in pending:
        divided = (
            atom for bound in inner.bounds for atom in bound.terms if isinstance(atom, Floor)
        )
        starts_alike = loop.index not in variables_in(inner.lower)
        if (
            not inner.is_while
            and changing.isdisjoint(variables_in(inner.bounds))
            and loop.index not in variables_in([inner.step, *(atom.dividend for atom in divided)])
            and (starts_alike or inner.step.value == 1)
        ):
            shared.add(inner)
            changing.remove(inner.index)
            pending += (nested for nested in inner.body if isinstance(nested, Loop))
    return shared


def unroll_masked(loop: Loop, factor: int, around: Sequence[Loop], checks: bool) -> Body:
    """Unrolls and jams, with masks in place of a loop for the rest.

    Before:  for i in 0..n { for j in 0..i { S(i, j) } }
    After:   for i in 0..n step 2 {
               for j in 0..i + 1 { S(i, j) if j < i;  S(i + 1, j) if i + 1 < n }
             }
    """
    if not (step := loop.step.value) or step < 0:
        raise Refusal("its step is not a constant", "use unroll")
    factor = min(factor, loop.level.most_trips or factor)
    shared = shared_loops(loop)
    if factor == 1:
        return (loop,)
    if not shared and (loop.level.trips or 1) % factor == 0:
        return unroll(loop, factor)
    check_copies(loop, factor)
    if shared and loop.carries:
        raise Refusal("it carries a value from one iteration to the next", "use unroll")
    if shared and checks:
        check_jam(loop, factor, around, shared)
    return (_Masking(loop, factor, around, shared).result(),)


class _Masking:
    """The copies of one loop's body, as they are made."""

    def __init__(self, loop: Loop, factor: int, around: Sequence[Loop], shared: set[Loop]) -> None:
        self.loop, self.factor, self.around, self.shared = loop, factor, around, shared
        self.origin, self.written = loop.origin, roots_touched(loop.body, writes=True)
        self.varying: set[SSAValue] = set()
        """The new values that may differ among the copies."""

    def result(self) -> Loop:
        loop, stride = self.loop, self.loop.step * self.factor
        reach = stride - loop.step
        # An end that the strides meet exactly needs no test, and can say so to later analyses.
        exact = [
            end
            for end in loop.upper
            if len(loop.lower) == 1
            and is_multiple(end - loop.lower[0], stride.constant, self.around)
        ]
        ends = tuple(end - reach if end in exact else end for end in loop.upper)
        new = replace(loop, index=variable(loop.index.type), upper=ends, step=stride)
        inside, out, copies = [*self.around, new], list[Statement](), list[_Copy]()
        for n in range(self.factor):
            index = index_of(new.index) + loop.step * n
            tests = [
                at_least_zero(out, self.origin, end - 1 - index, inside)
                for end in loop.upper
                if n and end not in exact
            ]
            copies.append(_Copy({loop.index: index}, both(out, self.origin, *tests)))
        held = [variable(carry.variable.type) for carry in loop.carries]
        self.varying.update([new.index, *held])
        values = list(map(use, held))
        if self.shared:
            self._jam(out, loop.body, copies, inside)
        for one in () if self.shared else copies:
            one.bindings.update(zip((carry.variable for carry in loop.carries), values))
            self._run(out, loop.body, one, inside)
            values = [
                select(out, self.origin, one.in_range, bind(carry.next, one.bindings), old)
                for carry, old in zip(loop.carries, values)
            ]
            self.varying.update(variables_in(values))
        carries = (
            replace(carry, variable=own, next=value)
            for carry, own, value in zip(loop.carries, held, values)
        )
        return move_guards(replace(new, carries=tuple(carries), body=tuple(out)))

    def _run(self, out: list[Statement], run: Body, one: _Copy, around: Sequence[Loop]) -> None:
        """A load that the first copy makes too is safe, whether or not this one is in range."""
        mask = both(out, self.origin, one.inside, one.in_range)
        for statement in copy(run, one.bindings):
            op = guarded_access(statement) or statement
            is_same = isinstance(op, Compute | Load) and self.varying.isdisjoint(
                used_in([statement])
            )
            if not is_same or (isinstance(op, Load) and overlaps(op.buffer, self.written)):
                self.varying.update(results_of(statement))
            is_safe = is_same and not one.ragged
            predicate(out, [statement], one.inside if is_safe else mask, around)

    def _jam(
        self, out: list[Statement], body: Body, copies: list[_Copy], around: Sequence[Loop]
    ) -> None:
        for is_shared, group in groupby(body, self.shared.__contains__):
            run = tuple(group)
            if is_shared:
                out += [self._merged(x, copies, around) for x in run if isinstance(x, Loop)]
            for one in () if is_shared else copies:
                self._run(out, run, one, around)

    def _merged(self, inner: Loop, copies: list[_Copy], around: Sequence[Loop]) -> Loop:
        """One loop that covers the iterations of every copy's."""

        def widest(bound: Linear, upper: bool) -> Linear:
            own = [bind_sum(bound, one.bindings) for one in copies]
            return extremes(own, max if upper else min)[0]

        lower = tuple(widest(start, False) for start in inner.lower)
        upper = tuple(widest(end, True) for end in inner.upper)
        step = bind_sum(inner.step, copies[0].bindings)
        new = replace(inner, index=variable(inner.index.type), lower=lower, upper=upper, step=step)
        index, inside, out = index_of(new.index), [*around, new], list[Statement]()
        is_ragged = self.loop.index in variables_in(inner.bounds)
        masks, within, held = [], [], []
        for one in copies:
            one.bindings[inner.index] = index
            gaps = [
                *(index - bind_sum(start, one.bindings) for start in inner.lower),
                *(bind_sum(end, one.bindings) - 1 - index for end in inner.upper),
            ]
            tests = [at_least_zero(out, self.origin, gap, inside) for gap in gaps]
            masks.append(both(out, self.origin, *tests))
            everywhere = both(out, self.origin, one.inside, masks[-1])
            within.append(replace(one, inside=everywhere, ragged=one.ragged or is_ragged))
            held.append([variable(carry.variable.type) for carry in inner.carries])
            self.varying.update(held[-1])
            one.bindings.update((x.variable, use(own)) for x, own in zip(inner.carries, held[-1]))
        self._jam(out, inner.body, within, inside)
        carries = []
        for one, mask, variables in zip(copies, masks, held):
            for carry, own in zip(inner.carries, variables):
                value = select(out, self.origin, mask, bind(carry.next, one.bindings), use(own))
                carries.append(
                    Carry(own, bind(carry.initial, one.bindings), value, variable(own.type))
                )
                one.bindings[carry.result] = use(carries[-1].result)
                self.varying.add(carries[-1].result)
        return from_zero(move_guards(replace(new, carries=tuple(carries), body=tuple(out))))
