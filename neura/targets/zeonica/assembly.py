"""A modulo schedule as Zeonica's program: on each tile, a group for each slot.

A carried value needs no phi. A CONSTANT with its initial value starts one pass before the op that
makes it, in the same group; once the op runs too, its write is the later and wins.
"""

from collections import defaultdict

from neura.arch.model import Architecture, Coord
from neura.dataflow.routes import Place, Writer
from neura.isa import kernel as isa
from neura.isa.types import Constant
from neura.targets.graph import Schedule
from neura.targets.launch import Word
from neura.targets.zeonica.encoding import (
    Destination,
    Direction,
    Group,
    Immediate,
    Opcode,
    Operand,
    Operation,
    Program,
    Register,
    Tile,
)
from neura.targets.zeonica.selection import FENCE


def assemble(schedule: Schedule, arch: Architecture) -> Program:
    ii = schedule.ii
    # Time 0 is that of the first operation, which may belong to iteration -1.
    shift = -min([0, *(writer.time - ii for writer in schedule.early)])
    groups: dict[Coord, dict[int, list[Operation]]] = defaultdict(lambda: defaultdict(list))

    def add(
        tile: Coord, time: int, opcode: Opcode, sources: list[Operand], written: list[Destination]
    ) -> None:
        passes, slot = divmod(time + shift, ii)
        operation = Operation(opcode, tuple(sources), tuple(written), passes, time + shift)
        groups[tile][slot].append(operation)

    def places(writer: Writer, early: bool) -> list[Destination]:
        """The destinations that iteration -1 writes too, or else the others."""
        written = (x for x in schedule.writes[writer] if isinstance(x, isa.Port | isa.Register))
        first = schedule.early.get(writer, {})
        return [_place(place, writer.tile) for place in written if (place in first) == early]

    for writer in schedule.writes:
        op, tile, time = schedule.ops[writer.node], writer.tile, writer.time
        early, others = places(writer, True), places(writer, False)
        if writer.source is not None:
            for start, written in ((time - ii, early), (time, others)):
                if written:
                    add(tile, start, Opcode.DATA_MOV, [_place(writer.source, tile)], written)
            continue
        sources = [_operand(schedule.read(op, operand), tile) for operand in op.operands]
        if early:
            assert op.initial is not None
            add(tile, time - ii, Opcode.CONSTANT, [_operand(op.initial, tile)], early)
        beyond = Register(arch.tile_at[tile].registers)  # No route uses it.
        if op.unit == FENCE:
            # The tile fires its next group only once the store is done.
            add(tile, time, Opcode.DATA_MOV, [sources.pop()], [beyond])
            add(tile, time + 1, Opcode.DATA_MOV, [beyond], others)
            others = []
        elif op.opcode == "LOAD" and not others:
            others = [beyond]  # Nothing needs its value, but a load must have a destination.
        add(tile, time, Opcode(op.opcode), sources, early + others)
    tiles = (
        Tile(*at, tuple(Group(tuple(slots[slot]), slot) for slot in sorted(slots)))
        for at, slots in sorted(groups.items())
    )
    return Program(arch.columns, arch.rows, ii, tuple(tiles))


def _place(place: Place, tile: Coord) -> Destination:
    if isinstance(place, isa.Register):
        return Register(place.number)
    return Direction((place.other[0] - tile[0], place.other[1] - tile[1]))


def _operand(found: Place | Word, tile: Coord) -> Operand:
    if isinstance(found, isa.Port | isa.Register):
        return _place(found, tile)
    assert isinstance(found, Constant)
    return Immediate(found.signed)
