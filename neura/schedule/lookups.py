"""Carries the best value of a search that keeps only its place."""

from collections.abc import Sequence
from dataclasses import replace

from xdsl.ir import Operation, SSAValue

from neura.analysis.linear import Linear
from neura.analysis.memory import overlaps
from neura.dialects.scalars import opcodes_of, scalar_type
from neura.isa.types import TRUE, WIDTH, Constant
from neura.schedule.editing import bind, bind_sum, compute, copy
from neura.schedule.legality import roots_touched
from neura.schedule.ranges import is_in_bounds, range_of
from neura.schedule.tree import (
    INDEX,
    Bindings,
    Body,
    Carry,
    Compute,
    If,
    Load,
    Loop,
    Operand,
    Statement,
    defined_in,
    index_of,
    type_of,
    use,
    variable,
    variables_in,
)


def carry_lookups(loop: Loop, around: Sequence[Loop]) -> tuple[Body, Loop]:
    """Replaces a load at a carried place by a carried value. Also gives code for before the loop.

    Before:  for i { if a[i] > a[at] { at = i } }
    After:   best = a[at];  for i { if a[i] > best { best = a[i];  at = i } }
    """
    before: list[Statement] = []
    for carry in () if loop.is_while else loop.carries:
        loop = _carry_lookup(loop, carry, around, before)
    return tuple(before), loop


def _carry_lookup(
    loop: Loop, place: Carry, around: Sequence[Loop], before: list[Statement]
) -> Loop:
    made = {use(each.result): each for each in loop.body if isinstance(each, Compute)}
    choice, held = made.get(place.next), use(place.variable)
    if choice is None or choice.opcode != "sel" or choice.operands[1:].count(held) != 1:
        return loop
    offer = choice.operands[1 if choice.operands[2] == held else 2]
    casts = [op for op in made.values() if op.operands == (held,) and op.result.type == INDEX]
    index: Operand
    if isinstance(offer, Linear):
        subscript, index, casts = place.variable, offer, []
    elif casts and offer in made and _survives(made[offer], casts[0], [*around, loop]):
        subscript, index = casts[0].result, made[offer].operands[0]
    else:
        return loop
    written, changing = roots_touched(loop.body, writes=True), defined_in([loop])
    loads = {(each.buffer, each.subscripts): each for each in loop.body if isinstance(each, Load)}
    for (buffer, at), lookup in loads.items():
        if changing.intersection(variables_in(at)) != {subscript} or overlaps(buffer, written):
            continue
        if candidate := loads.get((buffer, tuple(bind_sum(x, {subscript: index}) for x in at))):
            best = lookup.result
            first: Bindings = {place.variable: place.initial}
            start = _first_value(loop, lookup, casts[:1], first, around, before)
            body = [each for each in loop.body if each is not lookup]
            choices = (use(best if x == held else candidate.result) for x in choice.operands[1:])
            following = compute(body, choice.origin, "sel", choice.operands[0], *choices)
            carry = Carry(best, start, following, variable(best.type))
            return replace(loop, body=tuple(body), carries=(*loop.carries, carry))
    return loop


def _survives(there: Compute, back: Compute, loops: Sequence[Loop]) -> bool:
    """Whether an index is the same after a cast to the type of the place, and one back."""
    index, width = there.operands[0], WIDTH[scalar_type(there.result.type)]
    if not isinstance(index, Linear) or there.opcode not in ("mov", "trunc"):
        return False
    low, high = range_of(index, loops)
    is_bounded = index == index_of(loops[-1].index) and any(
        _fits(x, width) for x in loops[-1].upper
    )
    is_small = low >= 0 and (is_bounded or high < 1 << width - 1)
    return back.opcode == "mov" or (back.opcode in ("sext", "zext") and is_small)


def _fits(end: Linear, width: int) -> bool:
    """Whether a loop's end is at most a signed integer of that width, as C's `i < n` is."""
    atom = next(iter(end.terms), None)
    op = atom.owner if isinstance(atom, SSAValue) else None
    if not isinstance(op, Operation) or list(end.terms.values()) != [1] or end.constant > 0:
        return False
    return opcodes_of(op) == ("sext",) and WIDTH[scalar_type(op.operands[0].type)] <= width


def _first_value(
    loop: Loop,
    lookup: Load,
    casts: Sequence[Compute],
    bindings: Bindings,
    around: Sequence[Loop],
    out: list[Statement],
) -> Operand:
    """What the first iteration would load. If there is none, a load that could fault is skipped."""
    *code, load = copy([*casts, lookup], bindings)
    assert isinstance(load, Load)
    out += code
    runs: Operand = TRUE
    for start in () if is_in_bounds(load, around) else loop.lower:
        for end in (end for end in loop.upper if range_of(end - start, around)[0] <= 0):
            test = compute(out, loop.origin, "icmp_slt", start, end, wraps=True)
            runs = compute(out, loop.origin, "and", runs, test)
    value = bind(use(lookup.result), bindings)
    if runs == TRUE:
        out.append(load)
        return value
    result, zero = variable(load.result.type), use(Constant(type_of(value), 0))
    out.append(If((result,), runs, ((load,), ()), ((value,), (zero,)), loop.origin))
    return use(result)
