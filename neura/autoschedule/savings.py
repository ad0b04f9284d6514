"""Roughly which ops of a loop the array's fused ops would save, before any copy of it is made."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from neura.arch.fused import Lane, Part, walk
from neura.arch.model import Architecture
from neura.dialects.scalars import buffer_type
from neura.isa.types import WIDTH, lanes_of
from neura.schedule.tree import (
    Compute,
    Load,
    Loop,
    Operand,
    Statement,
    operands_of,
    type_of,
    use,
    variables_in,
)


class Packing(NamedTuple):
    """If the loop at `level` is unrolled by a multiple of `lanes`, so many copies become `left`."""

    level: int
    lanes: int
    left: int


def absorbed(statements: Sequence[Statement], arch: Architecture) -> set[Statement]:
    """The ops that would share a slot with the one op that uses them."""
    plain = (op for op in arch.fused_ops if op.least_width == 1)
    pairs = {
        (inner.opcode, part.opcode)
        for op in plain
        for part in op.parts
        for inner in part.operands
        if isinstance(inner, Part)
    }
    if not pairs:
        return set()
    uses = Counter(x for statement in statements for x in variables_in(operands_of(statement)))
    free: dict[object, Compute] = {}
    found: set[Statement] = set()
    for op in (statement for statement in statements if isinstance(statement, Compute)):
        inner = (free[x] for x in variables_in(op.operands) if x in free)
        if first := next((x for x in inner if (x.opcode, op.opcode) in pairs), None):
            found.add(first)
        elif uses[op.result] == 1:
            free[op.result] = op
    return found


def packings(
    statements: Sequence[Statement], chain: Sequence[Loop], arch: Architecture
) -> dict[Statement, Packing]:
    """Loads of lanes become one of a word, and all from there to their sum one fused op."""
    found: dict[Statement, Packing] = {}
    takers = set(_lane_takers(arch))
    if not takers:
        return found
    made = {use(x.result): x for x in statements if isinstance(x, Load | Compute)}
    for op in (statement for statement in made.values() if isinstance(statement, Compute)):
        lanes = [_lane(made.get(x), made, chain) for x in op.operands]
        users = [x for x in statements if use(op.result) in operands_of(x)]
        kinds = {lane and (lane[0], (op.opcode, lane[1])) for lane in lanes}
        if len(kinds) != 1 or not (kind := kinds.pop()) or kind[1] not in takers or users[1:]:
            continue
        packing = kind[0]
        for extension in (made[x] for x in op.operands):
            found[extension] = packing._replace(left=0)
            found[made[operands_of(extension)[0]]] = packing
        found |= {op: packing._replace(left=0), **dict.fromkeys(users, packing)}
    return found


def _lane_takers(arch: Architecture) -> Iterator[tuple[str, int]]:
    """Each part that works on lanes, with their bits."""
    for op in arch.fused_ops:
        for part in (node for node in walk(op.expression) if isinstance(node, Part)):
            yield from ((part.opcode, x.bits) for x in part.operands if isinstance(x, Lane))


def _lane(
    extension: Statement | None, made: dict[Operand, Load | Compute], chain: Sequence[Loop]
) -> tuple[Packing, int] | None:
    """For an extended element, how unrolling puts it beside its neighbours, and its bits."""
    if not isinstance(extension, Compute) or extension.opcode not in ("sext", "zext"):
        return None
    if not isinstance(load := made.get(extension.operands[0]), Load) or not load.subscripts:
        return None
    buffer = buffer_type(load.buffer.type)
    lanes = lanes_of(buffer, type_of(use(extension.result)))
    moves = [load.subscripts[-1].terms.get(x.index, 0) * (x.step.value or 0) for x in chain]
    if lanes < 2 or 1 not in moves:
        return None
    return Packing(moves.index(1), lanes, 1), WIDTH[buffer.element]
