"""Code that works on local copies of its footprints, and the transfers to and from those."""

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
"""The local buffer that holds each footprint."""


def declare(
    out: list[Statement], origin: Operation, array: int, footprints: Iterable[Footprint]
) -> Copies:
    """Appends to `out` a local buffer on the array for each footprint."""
    copies = {}
    for footprint in footprints:
        assert isinstance(footprint.buffer.type, MemRefType)
        shape = [interval.size for interval in footprint.intervals]
        local = new_buffer(MemRefType(footprint.buffer.type.element_type, shape))
        copies[footprint] = local
        is_moved = footprint.comes_in or footprint.goes_out
        place = origin if is_moved else maker_of(footprint.buffer, origin)
        out.append(Local(place, (local,), (), array))
    return copies


def maker_of(buffer: SSAValue, otherwise: Operation) -> Operation:
    """The op that makes the buffer. A local that no transfer names takes its name from that."""
    return buffer.owner if isinstance(buffer.owner, Operation) else otherwise


def moves(
    origin: Operation,
    copies: Copies,
    inwards: bool,
    bindings: Bindings | None = None,
    disjoint: bool = False,
) -> list[Statement]:
    """The transfers of the footprints that come in, or else of those that go out."""
    out: list[Statement] = []
    transfers: list[Statement] = []
    for footprint, local in copies.items():
        if footprint.comes_in if inwards else footprint.goes_out:
            starts, sizes = box_at(out, origin, footprint, bindings or {})
            operands: tuple[Operand, ...] = (footprint.buffer, local, *starts, *sizes)
            transfers.append(Move(origin, (), operands, inwards, disjoint))
    return out + transfers


def box_at(
    out: list[Statement], origin: Operation, footprint: Footprint, bindings: Bindings
) -> tuple[list[Linear], list[Linear]]:
    """The starts and the sizes of a footprint's transfer. Appends to `out` the code for them."""
    starts = [bind_sum(interval.start, bindings) for interval in footprint.intervals]
    sizes = [
        least(out, origin, [bind_sum(count, bindings) for count in interval.counts])
        for interval in footprint.intervals
    ]
    return starts, sizes


def relay(
    origin: Operation, footprint: Footprint, source: SSAValue, local: SSAValue, bindings: Bindings
) -> list[Statement]:
    """Fills a local copy from the one that another array has."""
    out: list[Statement] = []
    starts, sizes = box_at(out, origin, footprint, bindings)
    return [*out, Move(origin, (), (source, local, *[Linear()] * len(starts), *sizes), True, False)]


def least(
    out: list[Statement], origin: Operation, sums: Sequence[Linear], opcode: str = "min"
) -> Linear:
    """Appends to `out` the code for the least of the sums; with `max`, for the greatest."""
    total: Operand = sums[0]
    for term in sums[1:]:
        total = compute(out, origin, opcode, total, term)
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
    footprints_of: dict[Statement, list[Footprint]] = {}
    for footprint in copies:
        for pattern in footprint.patterns:
            for access in pattern.accesses:
                footprints_of.setdefault(access, []).append(footprint)

    def localised(statement: Statement) -> Body:
        if statement in footprints_of and isinstance(statement, Load | Store):
            [footprint] = footprints_of[statement]
            subscripts = tuple(
                subscript - interval.start
                for subscript, interval in zip(statement.subscripts, footprint.intervals)
            )
            # No kernel spans a transfer, so within one the copy has the buffer's dependences.
            local = copies[footprint]
            kept = (at for at in statement.iterations if at.buffer is statement.buffer)
            at = tuple(replace(iteration, buffer=local) for iteration in kept)
            return (replace(statement, buffer=local, subscripts=subscripts, iterations=at),)
        if statement in footprints_of and isinstance(statement, Other):
            others: Bindings = {
                footprint.buffer: copies[footprint] for footprint in footprints_of[statement]
            }
            operands = tuple(bind(operand, others) for operand in statement.operands)
            return (replace(statement, operands=operands),)
        return (statement,)

    bindings = dict(bindings)
    code = copy(map_bodies(body, localised), bindings)
    given = tuple(bind(value, bindings) for value in results.values())
    return Placed(origin, tuple(results), given, array, prune(code, set(variables_in(given))))


def resident(
    statement: Statement, array: int, footprints: Sequence[Footprint], results: Sequence[SSAValue]
) -> Body:
    """The statement, with all its data brought in before it and taken out after."""
    out: list[Statement] = []
    origin = statement.origin
    copies = declare(out, origin, array, footprints)
    code = placed(origin, array, (statement,), copies, {}, {value: use(value) for value in results})
    return (*out, *moves(origin, copies, True), code, *moves(origin, copies, False))


def on_host(origin: Operation, body: Body, results: Sequence[SSAValue], why: str = "") -> Body:
    return (Placed(origin, tuple(results), tuple(map(use, results)), None, body, why),)


def when(origin: Operation, condition: Operand, body: Sequence[Statement]) -> list[Statement]:
    """The body under the condition, which is folded if it is a constant."""
    if isinstance(condition, Constant) or not body:
        return list(body) if condition == TRUE else []
    return [If((), condition, (tuple(body), ()), ((), ()), origin)]


def guarded(
    origin: Operation,
    footprints: Iterable[Footprint],
    arms: tuple[Body, Body],
    results: Sequence[SSAValue],
) -> Body:
    """Runs the first arm if every open interval is large enough, and otherwise the second."""
    out: list[Statement] = []
    fits: Operand = TRUE
    for footprint in footprints:
        for dimension, interval in enumerate(footprint.intervals):
            if interval.open:
                size = compute(out, origin, "size", footprint.buffer, Linear(dimension))
                small = compute(out, origin, "icmp_sle", size, Linear(interval.size))
                fits = compute(out, origin, "and", fits, small)
    given = tuple(map(use, results))
    return (*out, If(tuple(results), fits, arms, (given, given), origin))
