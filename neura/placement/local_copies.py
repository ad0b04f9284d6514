"""Code that works on local copies of its boxes, and the transfers that fill and empty those."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue

from neura.analysis.linear import Linear
from neura.isa.types import TRUE, Constant
from neura.placement.footprints import Footprint
from neura.placement.statements import Local, Move, Placed
from neura.schedule.editing import bind, bind_sum, compute, copy, map_bodies, prune
from neura.schedule.rfactor import new_buffer
from neura.schedule.tree import (
    Bindings,
    Body,
    If,
    Load,
    Operand,
    Other,
    Statement,
    Store,
    use,
    variables_in,
)

Copies = Mapping[Footprint, SSAValue]
"""The local buffer that holds each box."""


def declare(
    out: list[Statement], origin: Operation, array: int, boxes: Iterable[Footprint]
) -> Copies:
    copies = {}
    for box in boxes:
        assert isinstance(box.buffer.type, MemRefType)
        shape = [side.size for side in box.sides]
        copies[box] = local = new_buffer(MemRefType(box.buffer.type.element_type, shape))
        out.append(Local(origin, (local,), (), array))
    return copies


def moves(
    origin: Operation,
    copies: Copies,
    inwards: bool,
    bindings: Bindings | None = None,
    disjoint: bool = False,
) -> list[Statement]:
    """The transfers of the boxes that go that way."""
    out: list[Statement] = []
    transfers: list[Statement] = []
    for box, local in copies.items():
        if box.comes_in if inwards else box.goes_out:
            starts = [bind_sum(side.start, bindings or {}) for side in box.sides]
            sizes = [
                least(out, origin, [bind_sum(x, bindings or {}) for x in side.counts])
                for side in box.sides
            ]
            operands: tuple[Operand, ...] = (box.buffer, local, *starts, *sizes)
            transfers.append(Move(origin, (), operands, inwards, disjoint))
    return out + transfers


def least(
    out: list[Statement], origin: Operation, sums: Sequence[Linear], opcode: str = "min"
) -> Linear:
    total: Operand = sums[0]
    for each in sums[1:]:
        total = compute(out, origin, opcode, total, each)
    assert isinstance(total, Linear)
    return total


def placed(
    origin: Operation,
    array: int,
    body: Body,
    copies: Copies,
    bindings: Bindings,
    results: Mapping[SSAValue, Operand],
) -> Placed:
    """A copy of `body` that runs on the array, and after which each of `results` has that value."""
    boxes: dict[Statement, list[Footprint]] = {}
    for box in copies:
        for access in (x for pattern in box.patterns for x in pattern.accesses):
            boxes.setdefault(access, []).append(box)

    def localised(each: Statement) -> Body:
        if each in boxes and isinstance(each, Load | Store):
            [box] = boxes[each]
            subscripts = tuple(x - side.start for x, side in zip(each.subscripts, box.sides))
            return (replace(each, buffer=copies[box], subscripts=subscripts),)
        if each in boxes and isinstance(each, Other):
            others: Bindings = {box.buffer: copies[box] for box in boxes[each]}
            return (replace(each, operands=tuple(bind(x, others) for x in each.operands)),)
        return (each,)

    bindings = dict(bindings)
    code = copy(map_bodies(body, localised), bindings)
    given = tuple(bind(x, bindings) for x in results.values())
    return Placed(origin, tuple(results), given, array, prune(code, set(variables_in(given))))


def resident(
    each: Statement, array: int, boxes: Sequence[Footprint], results: Sequence[SSAValue]
) -> Body:
    """The statement, with all its data brought in before it and taken out after."""
    out: list[Statement] = []
    copies = declare(out, each.origin, array, boxes)
    code = placed(each.origin, array, (each,), copies, {}, {x: use(x) for x in results})
    return (*out, *moves(each.origin, copies, True), code, *moves(each.origin, copies, False))


def on_host(origin: Operation, body: Body, results: Sequence[SSAValue]) -> Body:
    return (Placed(origin, tuple(results), tuple(map(use, results)), None, body),)


def when(origin: Operation, condition: Operand, body: Sequence[Statement]) -> list[Statement]:
    if isinstance(condition, Constant) or not body:
        return list(body) if condition == TRUE else []
    return [If((), condition, (tuple(body), ()), ((), ()), origin)]


def guarded(
    origin: Operation,
    boxes: Iterable[Footprint],
    arms: tuple[Body, Body],
    results: Sequence[SSAValue],
) -> Body:
    """Runs the first arm if every open side is large enough, and otherwise the second."""
    out: list[Statement] = []
    fits: Operand = TRUE
    for box in boxes:
        for dimension, side in enumerate(box.sides):
            if side.open:
                size = compute(out, origin, "size", box.buffer, Linear(dimension))
                small = compute(out, origin, "icmp_sle", size, Linear(side.size))
                fits = compute(out, origin, "and", fits, small)
    given = tuple(map(use, results))
    return (*out, If(tuple(results), fits, arms, (given, given), origin))
