"""Iteration domains: the bounds of a nest as inequalities, and loops made from inequalities.

An inequality is a sum that is at least zero.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from xdsl.ir import SSAValue

from neura.analysis.linear import Atom, Floor, Linear, combine
from neura.analysis.solver import Row, row, solve
from neura.schedule.editing import bind_sum, copy
from neura.schedule.limits import last_indices
from neura.schedule.tree import (
    Bindings,
    Body,
    Loop,
    Refusal,
    extremes,
    index_of,
    variable,
    variables_in,
)

_MOST_INEQUALITIES = 200


def inequalities(loops: Iterable[Loop]) -> list[Linear]:
    """What holds of the indices inside the loops. It is all that holds if each step is 1."""
    found = []
    for loop in loops:
        found += [index_of(loop.index) - start for start in loop.lower]
        found += [last - index_of(loop.index) for last in last_indices(loop)]
    return found


def implies(facts: Iterable[Linear], claim: Linear) -> bool:
    """Whether the claim surely holds wherever all the facts do."""
    numbers: dict[Atom, int] = {}
    rows: set[Row] = set()
    pending = [*facts, claim * -1 - 1]
    for fact in pending:
        for atom in fact.terms:
            if atom not in numbers:
                numbers[atom] = len(numbers)
                if isinstance(atom, Floor):
                    rest = atom.dividend - Linear(0, {atom: atom.divisor})
                    pending += [rest, rest * -1 + (atom.divisor - 1)]
        rows.add(row({numbers[atom]: factor for atom, factor in fact.terms.items()}, fact.constant))
    return solve(frozenset(rows), 0) is None


def _with_unit_step(loop: Loop, changing: Collection[SSAValue], bindings: Bindings) -> Loop:
    """The loop over its trips, unless its step is 1. `bindings` gets what its index becomes."""
    step = loop.step.value
    if step == 1:
        return loop
    if not step or step < 0 or loop.lower[1:] or any(x in changing for x in loop.lower[0].values()):
        raise Refusal(f"{loop.name} has a step, and no fixed start", "keep it where it is")
    start, trip = loop.lower[0], variable(loop.index.type)
    ends = tuple(_floor(end - start + (step - 1), step) for end in loop.upper)
    bindings[loop.index] = start + index_of(trip) * step
    return replace(loop, index=trip, lower=(Linear(),), upper=ends, step=Linear(1))


def _floor(dividend: Linear, divisor: int) -> Linear:
    if all(factor % divisor == 0 for factor in dividend.terms.values()):
        terms = {atom: factor // divisor for atom, factor in dividend.terms.items()}
        return Linear(dividend.constant // divisor, terms)
    if (quotient := combine("floordiv", dividend, Linear(divisor))) is None:
        raise Refusal("the bounds grow too large", "leave the directive out")
    return quotient


def _without_floors(inequality: Linear, indices: Collection[SSAValue]) -> Linear:
    """An equivalent in which no index stands in a division."""
    for atom, factor in inequality.terms.items():
        if isinstance(atom, Floor) and any(x in indices for x in atom.dividend.values()):
            rest = (inequality - Linear(0, {atom: factor})) * atom.divisor
            others = (other for other in rest.terms if isinstance(other, Floor))
            if abs(factor) != 1 or any(x in indices for y in others for x in y.dividend.values()):
                raise Refusal("a bound divides indices in too many ways", "leave the directive out")
            plain = (
                rest + atom.dividend if factor > 0 else rest - atom.dividend + (atom.divisor - 1)
            )
            return _without_floors(plain, indices)
    return inequality


def project(domain: Sequence[Linear], indices: Sequence[SSAValue]) -> list[list[Linear]]:
    """For each index, the inequalities that bound it by those before it. This is Fourier-Motzkin.

    Eliminating an index pairs each of its lower bounds with each of its upper bounds.
    """
    pending = [_without_floors(inequality, indices) for inequality in domain]
    levels: list[list[Linear]] = []
    for index in reversed(indices):
        own = [inequality for inequality in pending if index in inequality.terms]
        pending = [inequality for inequality in pending if index not in inequality.terms]
        for lower in (inequality for inequality in own if inequality.terms[index] > 0):
            for upper in (inequality for inequality in own if inequality.terms[index] < 0):
                pending.append(lower * -upper.terms[index] + upper * lower.terms[index])
        pending = list(extremes(pending, min))
        if len(pending) > _MOST_INEQUALITIES:
            raise Refusal("the loops would have too many bounds", "name fewer loops")
        levels.insert(0, own)
    return levels


def bounded(loop: Loop, own: Sequence[Linear]) -> Loop:
    """The loop with the bounds that these inequalities put on its index."""
    lower, upper = [], []
    for inequality in own:
        factor = inequality.terms[loop.index]
        rest = inequality - index_of(loop.index) * factor
        if factor > 0:
            lower.append(_floor(rest * -1 + (factor - 1), factor))
        else:
            upper.append(_floor(rest, -factor) + 1)
    if not lower or not upper:
        raise Refusal(f"{loop.name} would have no end", "leave the directive out")
    return replace(loop, lower=extremes(lower, max), upper=extremes(upper, min))


def needed(own: Sequence[Linear], index: SSAValue, facts: Sequence[Linear]) -> list[Linear]:
    """The bounds of an index, without those that the facts and the others on its side imply."""
    kept = list(own)
    for inequality in reversed(own):
        side = inequality.terms[index] > 0
        others = [x for x in kept if x is not inequality and (x.terms[index] > 0) == side]
        if others and implies([*facts, *others], inequality):
            kept = [x for x in kept if x is not inequality]
    return kept


def scanned(loops: Sequence[Loop], domain: Sequence[Linear], facts: Sequence[Linear]) -> list[Loop]:
    """The loops, which have unit steps, with the bounds that make them visit the domain.

    Inequalities on none of their indices are left to the caller.
    """
    found, known = [], list(facts)
    for loop, own in zip(loops, project(domain, [loop.index for loop in loops])):
        own = needed(own, loop.index, known)
        known += own
        found.append(bounded(loop, own))
    return found


def reordered(loops: Sequence[Loop], body: Body, around: Sequence[Loop]) -> tuple[list[Loop], Body]:
    """Loops in a new order, with bounds that suit it, and their body."""
    indices, bindings = {loop.index for loop in loops}, Bindings()
    plain = [_with_unit_step(loop, indices, bindings) for loop in loops]
    domain = [bind_sum(inequality, bindings) for inequality in inequalities(plain)]
    return scanned(plain, domain, inequalities(around)), copy(body, bindings)


def nested(loops: Sequence[Loop], body: Body) -> Body:
    """The body inside the loops, the first of which is outermost."""
    for loop in reversed(loops):
        body = (replace(loop, body=body),)
    return body


def is_rectangular(loops: Sequence[Loop]) -> bool:
    """Whether no bound of these loops depends on the index of one."""
    bounds = (bound for loop in loops for bound in loop.bounds)
    return {loop.index for loop in loops}.isdisjoint(variables_in(bounds))
