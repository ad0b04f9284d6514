"""Interchange, tiling and flattening."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from neura.analysis.dependence import EARLIER, LATER, SAME
from neura.analysis.linear import Linear
from neura.analysis.solver import UNBOUNDED
from neura.schedule import domains
from neura.schedule.editing import alias
from neura.schedule.legality import BodyDependences
from neura.schedule.tree import (
    Allocate,
    Body,
    Carry,
    Compute,
    Loop,
    Other,
    Refusal,
    Store,
    defined_in,
    index_of,
    loops_in,
    use,
    variable,
    variables_in,
    walk,
)

_LARGEST_TILE = 1 << 30


def band_of(loop: Loop) -> list[Loop]:
    """The loop, and each loop inside that has only arithmetic beside it."""
    band = [loop]
    while True:
        rest = [
            statement
            for statement in band[-1].body
            if not isinstance(statement, Compute) or statement.can_fault
        ]
        if len(rest) != 1 or not isinstance(rest[0], Loop) or rest[0] is not band[-1].body[-1]:
            return band
        if loop.is_while or rest[0].is_while:
            return band
        band.append(rest[0])


def interchange(outer: Loop, order: Sequence[str], around: Sequence[Loop], checks: bool) -> Loop:
    """Loop interchange: puts the loops that `order` names in that order.

    `outer` is the outermost of them. Bounds that depend on a loop that moves inside are worked out
    anew.

    Before:  for i { for j { S(i, j) } }
    After:   for j { for i { S(i, j) } }
    """
    band = band_of(outer)
    names = [loop.name for loop in band]
    if len(set(order)) < len(order) or not set(order) <= set(names):
        raise Refusal("the loops are not nested with nothing between them", "distribute first")
    band = band[: max(map(names.index, order)) + 1]
    wanted = iter(order)
    new = [names.index(next(wanted)) if loop.name in order else k for k, loop in enumerate(band)]
    if any(loop.carries for loop in band):
        raise Refusal("a loop carries a value from one iteration to the next", "keep it in memory")
    between = tuple(statement for loop in band[:-1] for statement in loop.body[:-1])
    for loop in band:
        if not defined_in(between).isdisjoint(variables_in(loop.bounds)):
            reason = f"the bounds of {loop.name} are not sums of the indices around it"
            raise Refusal(reason, "keep it inside")
    body: Body = between + band[-1].body
    if checks:
        _check(BodyDependences(band, body, around), new)
    loops = [replace(band[k], body=()) for k in new]
    if any(
        inner.index in variables_in(loop.bounds)
        for n, loop in enumerate(loops)
        for inner in loops[n:]
    ):
        loops, body = domains.reordered(loops, body, around)
    [nest] = domains.nested(loops, body)
    assert isinstance(nest, Loop)
    return nest


def _check(dependences: BodyDependences, new: list[int]) -> None:
    """No dependence may run forwards in the old order and backwards in the new.

    A distance vector runs the way of its first entry that is not zero. So this tries each pair of a
    `carrier`, first and positive in the old order, and a loop that is first and negative in the
    new.
    """
    for carrier in range(len(new)):
        for position, first in enumerate(new[: new.index(carrier)]):
            if first > carrier:
                box = [UNBOUNDED] * len(new)
                for k in (*range(carrier), *new[:position]):
                    box[k] = SAME
                box[carrier], box[first] = LATER, EARLIER
                for a, b, _ in dependences.pairs():
                    dependences.forbid(a, b, box)


def strip_mine(loop: Loop, size: int) -> Loop:
    """Splits a loop into one over strips of `size` iterations, and one within a strip.

    Before:  for i in 0..10 { S(i) }
    After:   for i_outer in 0..10 step 4 { for i_inner in i_outer..min(i_outer + 4, 10) { S } }
    """
    trips = loop.level.trips
    size = min(size, trips or _LARGEST_TILE)
    index, stride = variable(loop.index.type), loop.step * size
    ends = (index_of(index) + stride, *(loop.upper if trips is None or trips % size else ()))
    outer, inner = [], []
    for carry in loop.carries:
        held, result = variable(carry.variable.type), variable(carry.variable.type)
        outer.append(Carry(held, carry.initial, use(result), carry.result))
        inner.append(replace(carry, initial=use(held), result=result))
    strip = replace(
        loop, name=f"{loop.name}_inner", lower=(index_of(index),), upper=ends, carries=tuple(inner)
    )
    return replace(
        loop,
        name=f"{loop.name}_outer",
        index=index,
        step=stride,
        carries=tuple(outer),
        body=(strip,),
    )


def from_zero(loop: Loop, fixed_only: bool = True) -> Loop:
    """The loop counted from zero, so that its start no longer ties it to another.

    With `fixed_only`, that is done only if its trips are known.
    """
    trips = loop.level.trips
    if (fixed_only and trips is None) or len(loop.lower) != 1 or not loop.lower[0].terms:
        return loop
    count, start = variable(loop.index.type), loop.lower[0]
    ends = tuple(end - start for end in loop.upper) if trips is None else (loop.step * trips,)
    body = (alias(loop.index, start + index_of(count), loop.origin), *loop.body)
    return replace(loop, index=count, lower=(Linear(),), upper=ends, body=body)


def flattened(outer: Loop) -> Loop:
    """Marks a nest to be written as one loop, so that the array is launched once for all of it.

    Before:  for i in 0..m { for j in 0..n { S(i, j) } }
    After:   for (i, j) in 0..m × 0..n { S(i, j) }
    """
    chain, changing = loops_in([outer]), defined_in([outer])
    if any(isinstance(statement, Other | Allocate) for statement in walk(outer.body)):
        raise Refusal("it holds an op that the array cannot run", "flatten a loop further in")
    if chain[1:] and any(loop.is_while for loop in chain):
        raise Refusal("it has a while loop", "use interleave")
    for position, (loop, inner) in enumerate(pairwise(chain), 1):
        if inner not in loops_in(loop.body):
            raise Refusal(
                f"{inner.name} follows {loop.name}, and is not inside it", "use interleave"
            )
        if inner not in loop.body:
            raise Refusal(f"{inner.name} is under a condition in {loop.name}", "use interleave")
        if not changing.isdisjoint(variables_in(inner.bounds)):
            raise Refusal(f"the bounds of {inner.name} change within the nest", "use interleave")
        beside = walk(statement for statement in loop.body if statement is not inner)
        acts = loop.carries or any(isinstance(statement, Store) for statement in beside)
        if acts and not all(nested.level.trips for nested in chain[position:]):
            raise Refusal(f"the code beside {inner.name} needs its trips known", "use interleave")
    return replace(outer, flat=len(chain) > 1)
