"""OpenEdgeCGRA's instructions: as words, as its context memory, and as its simulator's text.

    31   28 27   24 23     19 18      17    16    15  13 12         0
    |  a   |   b   |  opcode | register | write | flags | immediate |

The context memory has a bank of 128 lines for each row, and then 16 kernel words. A kernel of n
instructions takes n lines of every bank for each of its columns. Its kernel word says where:

    15     12 11         5 4     0
    | columns | first line | n - 1 |
"""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

from neura.errors import NeuraError

ROWS = COLUMNS = 4
REGISTERS = 4
IMMEDIATES = range(-4096, 4096)
LENGTHS = range(3, 33)
"""The instructions of a kernel. The controller does not load fewer than three correctly."""
LINES = 128
KERNEL_IDS = range(1, 16)
KERNEL_WORDS = ROWS * LINES
"""The index of the kernel word of id 0, which launches nothing."""
CONTEXT_WORDS = KERNEL_WORDS + KERNEL_IDS.stop


class Source(IntEnum):
    """An operand. SELF and RCL to RCB are the output registers of the cell and its neighbours."""

    ZERO = 0
    SELF = 1
    RCL = 2
    RCR = 3
    RCT = 4
    RCB = 5
    R0 = 6
    R1 = 7
    R2 = 8
    R3 = 9
    IMM = 10


class FlagSource(IntEnum):
    """The cell whose last result, by being negative or zero, decides a select."""

    SELF = 0
    RCL = 1
    RCR = 2
    RCT = 3
    RCB = 4


OFFSETS = {"SELF": (0, 0), "RCL": (0, -1), "RCR": (0, 1), "RCT": (-1, 0), "RCB": (1, 0)}
"""By a source's name, the rows and columns from the reader to that cell, around the torus."""


class Opcode(IntEnum):
    NOP = 0
    SADD = 1
    SSUB = 2
    SMUL = 3
    FXPMUL = 4  # a × b >> 15
    SLT = 5  # shift left
    SRT = 6  # shift right
    SRA = 7  # shift right, signed
    LAND = 8
    LOR = 9
    LXOR = 10
    LNAND = 11
    LNOR = 12
    LXNOR = 13
    BSFA = 14  # a if the flag source is negative, else b
    BZFA = 15  # a if the flag source is zero, else b
    BEQ = 16
    BNE = 17
    BLT = 18
    BGE = 19
    JUMP = 20  # to a + b
    LWD = 21  # load at the column's read pointer, then add the immediate to it
    SWD = 22  # store a at the column's write pointer, then add the immediate to it
    LWI = 23  # load at b
    SWI = 24  # store a at b
    EXIT = 25


MULTIPLIES = frozenset({Opcode.SMUL, Opcode.FXPMUL})
SELECTS = frozenset({Opcode.BSFA, Opcode.BZFA})
BRANCHES = frozenset({Opcode.BEQ, Opcode.BNE, Opcode.BLT, Opcode.BGE})
LOADS = frozenset({Opcode.LWD, Opcode.LWI})
STORES = frozenset({Opcode.SWD, Opcode.SWI})
_WITHOUT_RESULT = STORES | {Opcode.NOP, Opcode.JUMP, Opcode.EXIT}


@dataclass(frozen=True, slots=True)
class Operation:
    """What one cell does in one instruction."""

    opcode: Opcode = Opcode.NOP
    a: Source = Source.ZERO
    b: Source = Source.ZERO
    register: int | None = None
    """Gets the result, as the output register does. A branch's result is 1 if taken, else 0."""
    flags: FlagSource = FlagSource.SELF
    immediate: int = 0
    """The value of IMM, a branch's target, or the bytes by which LWD or SWD moves its pointer."""

    def __post_init__(self) -> None:
        if self.immediate not in IMMEDIATES:
            raise ValueError(f"the immediate {self.immediate} does not fit 13 bits")
        if self.register is not None and self.register not in range(REGISTERS):
            raise ValueError(f"a cell has no register {self.register}")
        if self.register is not None and self.opcode in _WITHOUT_RESULT:
            raise ValueError(f"{self.opcode.name} has no result for a register")

    def to_word(self) -> int:
        destination = 0 if self.register is None else self.register << 1 | 1
        fields = self.a << 28 | self.b << 24 | self.opcode << 19 | destination << 16
        return fields | self.flags << 13 | self.immediate & 0x1FFF

    @staticmethod
    def from_word(word: int) -> "Operation":
        """Raises ValueError if a field holds a code that has no meaning."""
        return Operation(
            opcode=Opcode(word >> 19 & 31),
            a=Source(word >> 28),
            b=Source(word >> 24 & 15),
            register=word >> 17 & 3 if word >> 16 & 1 else None,
            flags=FlagSource(word >> 13 & 7),
            immediate=(word & 0xFFF) - (word & 0x1000),
        )


NOP = Operation()

Instruction = tuple[tuple[Operation, ...], ...]
"""The operations of all cells, by row and then column."""
Kernel = Sequence[Instruction]


def instruction(cells: Mapping[tuple[int, int], Operation]) -> Instruction:
    """The instruction with these operations by (row, column), and NOP elsewhere."""
    if any(row not in range(ROWS) or column not in range(COLUMNS) for row, column in cells):
        raise ValueError(f"not all of {sorted(cells)} are cells")
    return tuple(
        tuple(cells.get((row, column), NOP) for column in range(COLUMNS)) for row in range(ROWS)
    )


def columns_used(kernel: Kernel) -> int:
    """The columns up to the last with an operation. The rest need no lines and no loading."""
    busy = (c for each in kernel for row in each for c in range(COLUMNS) if row[c] != NOP)
    return max(busy, default=0) + 1


def lines_used(kernel: Kernel) -> int:
    return len(kernel) * columns_used(kernel)


def fits(kernels: Sequence[Kernel]) -> bool:
    """Whether the context memory holds all of these at once."""
    return len(kernels) <= len(KERNEL_IDS) and sum(map(lines_used, kernels)) <= LINES


def to_context(kernels: Sequence[Kernel], ids: Sequence[int] = KERNEL_IDS) -> list[int]:
    """All words of a context memory that holds these kernels, under the first of the `ids`."""
    if not fits(kernels):
        raise ValueError("the kernels do not fit the context memory")
    words = [0] * CONTEXT_WORDS
    line = 0
    for kernel_id, kernel in zip(ids, kernels):
        if len(kernel) not in LENGTHS:
            raise ValueError(f"a kernel cannot have {len(kernel)} instructions")
        columns = columns_used(kernel)
        words[KERNEL_WORDS + kernel_id] = (2**columns - 1) << 12 | line << 5 | len(kernel) - 1
        for column in range(columns):
            for each in kernel:
                for row in range(ROWS):
                    words[row * LINES + line] = each[row][column].to_word()
                line += 1
    return words


@dataclass(frozen=True, slots=True)
class Extent:
    """Where a kernel lies in the context memory."""

    first_line: int
    length: int
    columns: int


def extent(words: Sequence[int], kernel_id: int) -> Extent:
    """What the kernel word of this id says."""
    if len(words) != CONTEXT_WORDS:
        raise _damaged(f"has {len(words)} words, not {CONTEXT_WORDS}")
    if kernel_id not in KERNEL_IDS or not (word := words[KERNEL_WORDS + kernel_id]):
        raise _damaged(f"has no kernel {kernel_id}")
    mask = word >> 12
    found = Extent(word >> 5 & 127, (word & 31) + 1, mask.bit_length())
    end = found.first_line + found.length * found.columns
    if mask not in (0b1, 0b11, 0b111, 0b1111) or found.length not in LENGTHS or end > LINES:
        raise _damaged(f"has the impossible word {word:#x} for kernel {kernel_id}")
    return found


def from_context(words: Sequence[int], kernel_id: int) -> list[Instruction]:
    """The kernel of this id."""
    place = extent(words, kernel_id)

    def operation(index: int, row: int, column: int) -> Operation:
        position = row * LINES + place.first_line + column * place.length + index
        try:
            return Operation.from_word(words[position])
        except ValueError as error:
            raise _damaged(f"has no operation in word {position}: {error}") from None

    cells = [(row, column) for row in range(ROWS) for column in range(place.columns)]
    return [
        instruction({cell: operation(index, *cell) for cell in cells})
        for index in range(place.length)
    ]


def _damaged(cause: str) -> NeuraError:
    return NeuraError(f"the context memory {cause}", fix="compile the program again")


def to_csv(kernel: Kernel) -> str:
    """The kernel as the ESL-CGRA simulator reads it.

    That simulator ignores a branch to instruction 0, so such a kernel gets a leading NOP. Raises
    ValueError for an operation that it cannot be told. Two differences remain: it does not take
    a shift count from a register modulo 32, and it starts with the zero flags set.
    """
    operations = [op for each in kernel for row in each for op in row]
    shift = int(any(_target(op) == 0 for op in operations))
    rows: list[list[str]] = []
    for index, each in enumerate([instruction({})] * shift + list(kernel)):
        rows.append([str(index)] + [""] * (COLUMNS - 1))
        rows += [[_text(op, shift) for op in row] for row in each]
    return _csv(rows)


def memory_csv(words: Mapping[int, int]) -> str:
    """That simulator's memory, from words by byte address. It reads any other word as -1."""
    rows = [(address, signed(word)) for address, word in sorted(words.items())]
    return _csv([("Address", "Data"), *rows])


def signed(value: int) -> int:
    """The low 32 bits, as a signed number."""
    return (value + 0x8000_0000 & 0xFFFF_FFFF) - 0x8000_0000


def _csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _target(op: Operation) -> int | None:
    """Where a branch or a jump goes, if that is a constant."""
    if op.opcode in BRANCHES:
        return op.immediate % LENGTHS[-1]
    if op.opcode is Opcode.JUMP and {op.a, op.b} <= {Source.ZERO, Source.IMM}:
        return op.immediate * [op.a, op.b].count(Source.IMM) % LENGTHS[-1]
    return None


def _text(op: Operation, shift: int) -> str:
    """`shift` is added to a branch's target."""
    a, b = (str(op.immediate) if each is Source.IMM else each.name for each in (op.a, op.b))
    result = "ROUT" if op.register is None else f"R{op.register}"
    target = _target(op)
    match op.opcode:
        case Opcode.NOP | Opcode.EXIT:
            return op.opcode.name
        case Opcode.JUMP if target is not None:
            operands = ["ZERO", str(target + shift)]
        case _ if target is not None and op.register is None:
            operands = [a, b, str(target + shift)]
        case Opcode.LWD if op.immediate == 4:
            operands = [result]
        case Opcode.SWD if op.immediate == 4:
            operands = [a]
        case _ if op.opcode in BRANCHES | {Opcode.JUMP, Opcode.LWD, Opcode.SWD, Opcode.FXPMUL}:
            raise ValueError(f"the simulator's text has no form for this {op.opcode.name}")
        case Opcode.LWI:
            operands = [result, b]
        case Opcode.SWI:
            operands = [a, b]
        case Opcode.BSFA | Opcode.BZFA:
            operands = [result, a, b, op.flags.name]
        case Opcode.SLT | Opcode.SRT | Opcode.SRA if op.b is Source.IMM:
            operands = [result, a, str(op.immediate % 32)]
        case _:
            operands = [result, a, b]
    return f"{op.opcode.name} {', '.join(operands)}"
