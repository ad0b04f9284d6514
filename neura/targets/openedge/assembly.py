"""A modulo schedule as OpenEdgeCGRA's program: set-up, prologue, loop, and the results' stores.

The array has one program counter and no predicates, so the cycles before the pipeline is full are
spelt out. They begin with iteration -1, in which each op that a later iteration reads gives its
initial value. There is no epilogue: the last iteration ends with its branch.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import accumulate, count

from neura.arch.model import Coord, Restrictions
from neura.dataflow.routes import Place, Writer
from neura.isa.kernel import Port, Register
from neura.targets.graph import Op, Schedule
from neura.targets.launch import WORD_BYTES, Word
from neura.targets.loop import ZERO
from neura.targets.openedge.encoding import (
    COLUMNS,
    LENGTHS,
    NOP,
    OFFSETS,
    REGISTERS,
    ROWS,
    FlagSource,
    Instruction,
    Opcode,
    Operation,
    Source,
    instruction,
)
from neura.targets.openedge.selection import OpenEdgeSelection, immediates, known

RESTRICTIONS = Restrictions(forwarding_takes_slot=True, immediate_bits=13, instructions=LENGTHS[-1])

_TILES = [(x, y) for x in range(COLUMNS) for y in range(ROWS)]


@dataclass(frozen=True, slots=True)
class Program:
    """A kernel's instructions, of which those in `loop` repeat, and its use of the block.

    `reads` and `writes` are the positions in the block at which each column's pointers start.
    """

    instructions: tuple[Instruction, ...]
    loop: range
    words: tuple[Word, ...]
    results: tuple[int, ...]
    reads: tuple[int, ...]
    writes: tuple[int, ...]


def assemble(selection: OpenEdgeSelection, schedule: Schedule, spares: int) -> Program:
    """The program may be longer than the machine's. The block begins with `spares` words."""
    return _Assembly(selection, schedule).program(spares)


class _Assembly:
    """`cells` has the operations by cycle, which is 0 at the first op of iteration 0, and tile."""

    def __init__(self, selection: OpenEdgeSelection, schedule: Schedule) -> None:
        self.schedule, self.branch = schedule, selection.branch
        self.tile_of = {op: at.tile for op, at in zip(schedule.ops, schedule.placements)}
        self.time_of = {op: at.time for op, at in zip(schedule.ops, schedule.placements)}
        self.end = self.time_of[self.branch] + 1
        self.start = self.end - schedule.ii
        self.cells: dict[int, dict[Coord, Operation]] = defaultdict(dict)
        self.loaded: dict[tuple[int, Coord], Word] = {}
        """What each LWD reads."""
        self.stored: dict[tuple[int, Coord], int] = {}
        """The result that each SWD writes."""
        self.free = {tile: list(range(REGISTERS)) for tile in _TILES}
        for writer in schedule.writes:
            if (number := self._register(writer)) in self.free[writer.tile]:
                self.free[writer.tile].remove(number)
        self.kept = {op: self.free[self.tile_of[op]].pop() for op in selection.kept}
        self.held: dict[tuple[Coord, Word], tuple[int, int]] = {}
        """The register of each immediate that needs one, and the cycle of its first use."""
        for writer in sorted(schedule.writes, key=lambda writer: writer.time):
            self._repeat(writer)
        self._set_up()
        self._finish()

    def _register(self, writer: Writer) -> int | None:
        registers = (x.number for x in self.schedule.writes[writer] if isinstance(x, Register))
        return next(registers, None)

    def _repeat(self, writer: Writer) -> None:
        """Puts an op or a move in each of its cycles."""
        ii, op, register = self.schedule.ii, self.schedule.ops[writer.node], self._register(writer)
        if writer.source is None:
            operation = self._operation(op, self.kept.get(op, register))
        elif writer.source == Port(writer.tile) and register is None:
            operation = NOP  # It keeps the output register, so the cell is not free.
        else:
            operation = Operation(
                Opcode.SADD, _source(writer.source, writer.tile), register=register
            )
        # A move may fall after the branch, for the next iteration to read.
        for time in range(writer.time, self.end, ii):
            self.cells[time][writer.tile] = operation
        if writer in self.schedule.early and writer.source is None:
            assert op.initial is not None
            self._load(writer.time - ii, writer.tile, op.initial, register)
        elif writer in self.schedule.early:
            self.cells[writer.time - ii][writer.tile] = operation

    def _operation(self, op: Op, register: int | None) -> Operation:
        tile, given = self.tile_of[op], immediates(op)
        encoded = RESTRICTIONS.encoded(list(map(known, given)))

        def source(found: Place | Word) -> Source:
            if isinstance(found, Port | Register):
                return _source(found, tile)
            if found == ZERO:
                return Source.ZERO
            if known(found) in encoded:
                return Source.IMM
            if (tile, found) not in self.held:
                self.held[tile, found] = self.free[tile].pop(), self.time_of[op]
            return Source(Source.R0 + self.held[tile, found][0])

        sources = [source(self.schedule.read(op, operand)) for operand in op.operands]
        flags = FlagSource[sources.pop().name] if op.flag else FlagSource.SELF
        a, b = [*sources, Source.ZERO][:2]
        return Operation(Opcode[op.opcode], a, b, register, flags, next(iter(encoded), 0) or 0)

    def _load(self, time: int, tile: Coord, word: Word, register: int | None) -> None:
        """Has the cell give an immediate. One that its instruction cannot hold is in the block."""
        if encoded := RESTRICTIONS.encoded([known(word)]):
            operation = Operation(Opcode.SADD, Source.IMM, immediate=encoded[0] or 0)
        else:
            operation = Operation(Opcode.LWD, immediate=WORD_BYTES)
            self.loaded[time, tile] = word
        self.cells[time][tile] = replace(operation, register=register)

    def _set_up(self) -> None:
        """Fills the registers of immediates, in cells that are idle before the loop."""
        for (tile, word), (register, first_use) in self.held.items():
            earlier = count(min(first_use, self.start) - 1, -1)
            time = next(time for time in earlier if tile not in self.cells[time])
            self._load(time, tile, word, register)

    def _finish(self) -> None:
        """Stores the results and exits."""
        for number, (op, register) in enumerate(self.kept.items()):
            tile = self.tile_of[op]
            time = next(time for time in count(self.end) if tile not in self.cells[time])
            store = Operation(Opcode.SWD, Source(Source.R0 + register), immediate=WORD_BYTES)
            self.cells[time][tile], self.stored[time, tile] = store, number
        last = max((time for time, _ in self.stored), default=self.end)
        time, tile = next((t, x) for t in count(last) for x in _TILES if x not in self.cells[t])
        self.cells[time][tile] = Operation(Opcode.EXIT)

    def program(self, spares: int) -> Program:
        # An instruction of NOPs changes nothing, so it can go, even from the loop.
        times = sorted(t for t, row in self.cells.items() if any(x != NOP for x in row.values()))
        # The machine's simulator cannot branch to instruction 0.
        padding = [] if times[0] < self.start else [instruction({})]
        first = len(padding) + sum(time < self.start for time in times)
        last, tile = self.cells[self.end - 1], self.tile_of[self.branch]
        last[tile] = replace(last[tile], immediate=first)
        rows = [{(y, x): op for (x, y), op in self.cells[time].items()} for time in times]

        def in_order(accesses: list[tuple[int, Coord]]) -> list[tuple[int, Coord]]:
            """By column, and then as the column's pointer serves them."""
            return sorted(accesses, key=lambda access: (access[1][0], access[0], access[1][1]))

        def starts(accesses: list[tuple[int, Coord]], first: int) -> tuple[int, ...]:
            sizes = (sum(x == column for _, (x, _) in accesses) for column in range(COLUMNS - 1))
            return tuple(accumulate(sizes, initial=first))

        loads, stores = in_order(list(self.loaded)), in_order(list(self.stored))
        words = [*[ZERO] * spares, *(self.loaded[access] for access in loads)]
        positions = {self.stored[access]: n for n, access in enumerate(stores, len(words))}
        return Program(
            instructions=(*padding, *map(instruction, rows)),
            loop=range(first, len(padding) + times.index(self.end - 1) + 1),
            words=(*words, *[ZERO] * len(stores)),
            results=tuple(positions[number] for number in range(len(stores))),
            reads=starts(loads, spares),
            writes=starts(stores, len(words)),
        )


def _source(place: Place, tile: Coord) -> Source:
    """A tile's y is its row."""
    if isinstance(place, Register):
        return Source(Source.R0 + place.number)
    x, y = tile
    return next(
        Source[name]
        for name, (down, right) in OFFSETS.items()
        if place.other == ((x + right) % COLUMNS, (y + down) % ROWS)
    )
