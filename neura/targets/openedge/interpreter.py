"""Runs OpenEdgeCGRA's context memory, with the results and the cycles of its circuit.

All cells read their operands, then all write. A value that the circuit leaves to chance is None
here. It spreads to what is computed from it, and is an error in an access or a branch.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neura.errors import NeuraError
from neura.targets.faults import PastCycleLimit
from neura.targets.openedge.encoding import (
    BRANCHES,
    COLUMNS,
    LENGTHS,
    LOADS,
    MULTIPLIES,
    OFFSETS,
    REGISTERS,
    ROWS,
    SELECTS,
    STORES,
    Instruction,
    Opcode,
    Operation,
    Source,
    extent,
    from_context,
    signed,
)

MULTIPLY_CYCLES = 3
FETCH_CYCLES = 1
"""Before the first instruction. Later fetches overlap the instruction before."""
LAUNCH_CYCLES = 5
"""To accept a launch, before its columns are started one by one."""
RESIDENT_COLUMN_CYCLES = 2
LOADED_COLUMN_CYCLES = 3
"""And one for each instruction."""

_ARITHMETIC: dict[Opcode, Callable[[int, int], int]] = {
    Opcode.SADD: lambda a, b: signed(a + b),
    Opcode.SSUB: lambda a, b: signed(a - b),
    Opcode.SMUL: lambda a, b: signed(a * b),
    Opcode.FXPMUL: lambda a, b: signed(a * b >> 15),
    Opcode.SLT: lambda a, b: signed(a << b % 32),
    Opcode.SRT: lambda a, b: signed(a % 2**32 >> b % 32),
    Opcode.SRA: lambda a, b: a >> b % 32,
    Opcode.LAND: operator.and_,
    Opcode.LOR: operator.or_,
    Opcode.LXOR: operator.xor,
    Opcode.LNAND: lambda a, b: ~(a & b),
    Opcode.LNOR: lambda a, b: ~(a | b),
    Opcode.LXNOR: lambda a, b: ~(a ^ b),
}
_TAKEN: dict[Opcode, Callable[[int, int], bool]] = {
    Opcode.BEQ: operator.eq,
    Opcode.BNE: operator.ne,
    Opcode.BLT: operator.lt,
    Opcode.BGE: operator.ge,
}


@dataclass(frozen=True, slots=True)
class Cycles:
    """The time of one launch, from writing the kernel's id to the interrupt."""

    execution: int
    overhead: int

    @property
    def total(self) -> int:
        return self.execution + self.overhead


def instruction_cycles(instruction: Instruction, ports: int) -> int:
    """A port serves one access a cycle, and the last takes one more. Multiplies run meanwhile."""
    accesses = [sum(op.opcode in LOADS | STORES for op in column) for column in zip(*instruction)]
    multiplies = any(op.opcode in MULTIPLIES for row in instruction for op in row)
    queue = sum(accesses) if ports == 1 else max(accesses)
    return max(1 + queue, MULTIPLY_CYCLES if multiplies else 1)


# A launch's values lie in one list. Each cell has an output register, its flags, and R0 to R3.
# The flags are held as the result that set them. At launch neither is set, although the output
# register is zero.
_CELL_AT_LAUNCH = [0, 1] + [0] * REGISTERS
_FLAGS, _R0 = 1, 2


class _Cell(NamedTuple):
    """A decoded operation. Its operands and destinations are indices into the list of values."""

    row: int
    column: int
    op: Operation
    a: int
    b: int
    flags: int
    output: int
    register: int | None


class _Step(NamedTuple):
    """A decoded instruction: its cells without the NOPs, row by row."""

    cells: list[_Cell]
    cycles: int


class _Fault(Exception):
    """What a cell did wrong."""


class Machine:
    """The array, on a memory whose first byte has address `base`.

    `ports` is 4 for a port to each column, or 1 for a port that they share.
    """

    def __init__(
        self,
        context: Sequence[int],
        memory: bytearray | NDArray[np.generic],
        ports: int = COLUMNS,
        base: int = 0,
    ) -> None:
        if ports not in (1, COLUMNS):
            raise ValueError(f"the array has 1 or {COLUMNS} ports, not {ports}")
        self._context = tuple(context)
        self.attach(memory)
        self._ports = ports
        self._base = base
        self._decoded: dict[int, tuple[list[_Step], list[int | None]]] = {}
        self._resident = [0] * COLUMNS  # The kernel that each column ran last.

    def attach(self, memory: bytearray | NDArray[np.generic]) -> None:
        """Later launches use this memory."""
        view = memoryview(memory).cast("B")  # type: ignore[arg-type]
        self._words = view[: len(view) // 4 * 4].cast("i")

    def launch(
        self,
        kernel_id: int,
        read_pointers: Sequence[int] = (0,) * COLUMNS,
        write_pointers: Sequence[int] = (0,) * COLUMNS,
        cycle_limit: int = 10_000_000,
    ) -> Cycles:
        """Runs a kernel until EXIT, with each column's pointers at these byte addresses."""
        place = extent(self._context, kernel_id)
        overhead = LAUNCH_CYCLES
        for column in range(place.columns):
            resident = self._resident[column] == kernel_id
            overhead += RESIDENT_COLUMN_CYCLES if resident else LOADED_COLUMN_CYCLES + place.length
            self._resident[column] = kernel_id

        if kernel_id not in self._decoded:
            self._decoded[kernel_id] = _decode(from_context(self._context, kernel_id), self._ports)
        steps, initial = self._decoded[kernel_id]
        values = list(initial)
        pointers = {Opcode.LWD: list(read_pointers), Opcode.SWD: list(write_pointers)}
        cycles = FETCH_CYCLES
        index: int | None = 0
        while index is not None:
            if index >= len(steps):
                raise NeuraError(
                    f"kernel {kernel_id} reaches instruction {index}, but has only {len(steps)}"
                )
            cycles += steps[index].cycles
            if cycles > cycle_limit:
                raise PastCycleLimit(f"it has not ended after {cycle_limit:,} cycles")
            try:
                index = self._execute(steps[index], index, values, pointers)
            except _Fault as fault:
                raise NeuraError(f"kernel {kernel_id}, instruction {index}: {fault}") from None
        return Cycles(cycles, overhead)

    def _execute(
        self, step: _Step, index: int, values: list[int | None], pointers: dict[Opcode, list[int]]
    ) -> int | None:
        """Returns the next instruction, or None after EXIT."""
        before = values.copy()
        accesses: list[tuple[int, _Cell]] = []
        target = None
        exits = False
        for cell in step.cells:
            a, b, flags, opcode = before[cell.a], before[cell.b], before[cell.flags], cell.op.opcode
            output = result = None
            if compute := _ARITHMETIC.get(opcode):
                output = result = None if a is None or b is None else compute(a, b)
            elif opcode in SELECTS:
                if flags is not None:
                    output = result = (
                        a if (flags < 0 if opcode is Opcode.BSFA else not flags) else b
                    )
            elif a is None or b is None:
                raise _fault(cell, "uses a value that a store, a branch or a race has spoilt")
            elif opcode in LOADS | STORES:
                accesses.append((word := self._word(cell, b, pointers), cell))
                if opcode in LOADS:
                    output = result = self._words[word]
                else:
                    self._words[word] = a
            elif opcode is Opcode.EXIT:
                exits = True
            else:
                result = int(opcode is Opcode.JUMP or _TAKEN[opcode](a, b))
                if result and target is not None:
                    raise _fault(cell, "is the second branch taken in one instruction")
                if result:
                    target = (cell.op.immediate if opcode in BRANCHES else a + b) % LENGTHS[-1]
            _give(cell, output, result, values)
        _settle_races(accesses, values)
        if target is not None:  # A taken branch overrules EXIT.
            return target
        return None if exits else index + 1

    def _word(self, cell: _Cell, address: int, pointers: dict[Opcode, list[int]]) -> int:
        """The index of the word that a load or store reaches."""
        if columns := pointers.get(cell.op.opcode):
            address = columns[cell.column]
            columns[cell.column] += cell.op.immediate
        address %= 2**32
        word, misalignment = divmod(address - self._base, 4)
        if misalignment:
            raise _fault(cell, f"uses address {address:#x}, which is not a multiple of 4")
        if not 0 <= word < len(self._words):
            raise _fault(cell, f"uses address {address:#x}, which is outside the memory")
        return word


def _give(cell: _Cell, output: int | None, result: int | None, values: list[int | None]) -> None:
    values[cell.output] = values[cell.output + _FLAGS] = output
    if cell.register is not None:
        values[cell.register] = result


def _settle_races(accesses: list[tuple[int, _Cell]], values: list[int | None]) -> None:
    """A column's accesses go in row order. Between columns, the bus decides."""
    for (word, cell), (other_word, other) in permutations(accesses, 2):
        if word == other_word and cell.column != other.column and other.op.opcode in STORES:
            if cell.op.opcode in STORES:
                raise _fault(other, f"races with column {cell.column} for one word")
            _give(cell, None, None, values)


def _fault(cell: _Cell, cause: str) -> _Fault:
    return _Fault(f"{cell.op.opcode.name} in row {cell.row}, column {cell.column} {cause}")


def _decode(kernel: Sequence[Instruction], ports: int) -> tuple[list[_Step], list[int | None]]:
    """The steps, and the values at launch: the cells', and then the constants."""
    values: list[int | None] = [*_CELL_AT_LAUNCH] * (ROWS * COLUMNS)
    constants: dict[int, int] = {}

    def constant(value: int) -> int:
        if value not in constants:
            constants[value] = len(values)
            values.append(value)
        return constants[value]

    def cell(row: int, column: int, op: Operation) -> _Cell:
        def output(name: str) -> int:
            down, right = OFFSETS[name]
            number = (row + down) % ROWS * COLUMNS + (column + right) % COLUMNS
            return number * len(_CELL_AT_LAUNCH)

        def operand(source: Source, used: bool) -> int:
            if not used or source is Source.ZERO:
                return constant(0)
            if source is Source.IMM:
                return constant(op.immediate)
            return output(source.name) if source.name in OFFSETS else r0 + source - Source.R0

        r0 = output("SELF") + _R0
        return _Cell(
            row,
            column,
            op,
            a=operand(op.a, used=op.opcode not in (*LOADS, Opcode.EXIT)),
            b=operand(op.b, used=op.opcode not in (Opcode.LWD, Opcode.SWD, Opcode.EXIT)),
            flags=output(op.flags.name) + _FLAGS if op.opcode in SELECTS else constant(0),
            output=output("SELF"),
            register=None if op.register is None else r0 + op.register,
        )

    steps = []
    for each in kernel:
        ops = [(r, c, op) for r, row in enumerate(each) for c, op in enumerate(row)]
        cells = [cell(r, c, op) for r, c, op in ops if op.opcode is not Opcode.NOP]
        steps.append(_Step(cells, instruction_cycles(each, ports)))
    return steps, values
