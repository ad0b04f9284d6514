"""Gives a kernel's immediates their places in the tiles, and checks it against the limits.

An immediate is the literal of a control word, or an entry of its tile's constant memory. An entry
holds a fixed word, or is bound to a launch value, which one write then hands to every tile. Nothing
here depends on how a local buffer is laid out, so a kernel can be checked before that is chosen.
"""

from collections import defaultdict
from dataclasses import dataclass, replace

from neura.arch.model import Architecture, Coord
from neura.encoding.launch_values import Base, LaunchValue, Offset, Stride
from neura.encoding.sizes import PastLimit, Sizes, sizes_of
from neura.isa.kernel import MOVE, Argument, Immediate, Instruction, Kernel, Port, Register, Result
from neura.isa.ops import ENTRIES
from neura.isa.types import WIDTH, Constant, index

Entry = int | LaunchValue
"""What an entry of a constant memory holds: a word, or a value that the kernel's arguments give."""


@dataclass(frozen=True, slots=True)
class Literal:
    """An operand that the control word itself holds."""

    value: int


@dataclass(frozen=True, slots=True)
class Operand:
    """One operand of a control word. A `place` of None is the constant memory.

    `entries` stand in a row in that memory: the values of the first `initial` iterations, and then
    the operand itself if it is a constant, or its stride if it is an index.
    """

    place: Port | Register | Literal | None = None
    initial: int = 0
    entries: tuple[Entry, ...] = ()


@dataclass(frozen=True, slots=True)
class AllocatedOp:
    """An instruction with its operands in the positions that the circuit reads them from.

    An access has a `base`, which stands just before the entries of its first operand, and an
    `offset`, whose bytes are its literal. `kept` numbers the register, from 1, that keeps its
    result.
    """

    instruction: Instruction
    operands: tuple[Operand, ...]
    base: Base | None = None
    offset: Stride | None = None
    kept: int = 0

    def rows(self) -> list[tuple[Entry, ...]]:
        """For each operand, the entries that must stand in a row."""
        rows = [operand.entries for operand in self.operands]
        if self.base:
            rows[0] = (self.base, *rows[0])
        return rows


@dataclass(frozen=True, slots=True)
class Allocation:
    """A kernel's ops, each tile's constant memory, and the values that a launch writes.

    `results` has the tile and the kept register of each result, or None if no op gives it.
    """

    operations: tuple[AllocatedOp, ...]
    constants: dict[Coord, tuple[Entry, ...]]
    launch_values: tuple[LaunchValue, ...]
    results: tuple[tuple[Coord, int] | None, ...]


def allocate(kernel: Kernel, arch: Architecture) -> Allocation:
    """Raises PastLimit if the kernel does not fit the circuit of the array."""
    sizes = sizes_of(arch)
    operations, results = _keep(kernel, [_operation(op, kernel, sizes) for op in kernel.ops])
    rows: dict[Coord, list[tuple[Entry, ...]]] = defaultdict(list)
    for operation in operations:
        rows[operation.instruction.tile] += operation.rows()
    constants = {tile: _pack(wanted) for tile, wanted in sorted(rows.items())}
    entries = dict.fromkeys(entry for memory in constants.values() for entry in memory)
    bound = (entry for entry in entries if not isinstance(entry, int))
    values = tuple(value for value in bound if _changes_by_launch(value, kernel))
    allocation = Allocation(tuple(operations), constants, values, results)
    _check(allocation, kernel, sizes)
    return allocation


def find_row(row: tuple[Entry, ...], memory: tuple[Entry, ...]) -> int | None:
    """Where `row` stands in `memory`."""
    starts = range(len(memory) - len(row) + 1)
    return next((at for at in starts if memory[at : at + len(row)] == row), None)


def _pack(rows: list[tuple[Entry, ...]]) -> tuple[Entry, ...]:
    """The longest rows go first, so that shorter ones are found inside them."""
    memory: tuple[Entry, ...] = ()
    for row in sorted(rows, key=len, reverse=True):
        if find_row(row, memory) is None:
            memory += row
    return memory


def _changes_by_launch(value: LaunchValue, kernel: Kernel) -> bool:
    return not isinstance(value, Stride) or value.bytes(kernel) is None


def _entry(immediate: Immediate, sizes: Sizes) -> Entry:
    if isinstance(immediate, Argument):
        return immediate
    return immediate.word % (1 << sizes.data_width)


def _operation(op: Instruction, kernel: Kernel, sizes: Sizes) -> AllocatedOp:
    if op.accesses_memory:
        return _access(op, kernel, sizes)
    if op.opcode == "counter":
        start, _, step = kernel.counters[op.level]
        bounds = (Operand(entries=(_entry(bound, sizes),)) for bound in (start, step))
        return AllocatedOp(op, tuple(bounds))
    operands: list[Operand] = []
    for position, source in enumerate(op.sources):
        operand = _operand(op, position, sizes)
        if op.types[position] == "buffer":
            operand = Operand(entries=(Offset(op.buffer),))
        elif isinstance(source.place, Constant) and not op.is_cast:
            literal = _literal(source.place, sizes)
            taken = {other.place for other in operands if isinstance(other.place, Literal)}
            if literal and taken <= {literal}:
                operand = Operand(literal, operand.initial, operand.entries[:-1])
        operands.append(operand)
    return AllocatedOp(op, _guard_last(op, operands, sizes))


def _literal(constant: Constant, sizes: Sizes) -> Literal | None:
    """A literal is as wide as an address, and the tile extends its sign."""
    word, half = constant.word % (1 << sizes.data_width), 1 << sizes.address_width - 1
    if word < half:
        return Literal(word)
    negative = word - (1 << sizes.data_width)
    return Literal(negative) if negative >= -half else None


def _operand(op: Instruction, position: int, sizes: Sizes) -> Operand:
    source = op.sources[position]
    initial = tuple(_entry(value, sizes) for value in source.initial)
    if isinstance(source.place, Port | Register):
        return Operand(source.place, len(initial), initial)
    return Operand(None, len(initial), (*initial, _entry(source.place, sizes)))


def _guard_last(op: Instruction, operands: list[Operand], sizes: Sizes) -> tuple[Operand, ...]:
    """The circuit reads a guard from the last operand that a control word has."""
    if not op.guarded:
        return tuple(operands or [Operand()])
    unused = [Operand()] * (sizes.operands - len(operands))
    return (*operands[:-1], *unused, operands[-1])


def _access(op: Instruction, kernel: Kernel, sizes: Sizes) -> AllocatedOp:
    """An address is base + offset + Σ index × stride. Immediate indices go into the first two."""
    indexed = ENTRIES[op.opcode].indexed
    by_dimension = indexed and not op.flat
    subscripts = op.subscripts if indexed else ((0, 1),)
    constant = tuple(row[0] for row in subscripts)
    operands = [_operand(op, 0, sizes)] if op.stores else []
    terms: list[tuple[Immediate, Stride]] = []
    first_index = 2 if op.stores else 1
    last_index = len(op.sources) - 1 if op.guarded else len(op.sources)
    for column, position in enumerate(range(first_index, last_index), 1):
        factors = tuple(row[column] for row in subscripts)
        source, stride = op.sources[position], Stride(op.buffer, factors, by_dimension)
        if isinstance(source.place, Port | Register):
            operand = _operand(op, position, sizes)
            operands.append(replace(operand, entries=(*operand.entries, stride)))
        elif source.initial:
            raise PastLimit(f"an index of {op.opcode} is an immediate that has initial values")
        elif isinstance(source.place, Constant):
            constant = tuple(c + source.place.signed * f for c, f in zip(constant, factors))
        else:
            terms.append((source.place, stride))
    offset, dynamic = Stride(op.buffer, constant, by_dimension).split(kernel)
    if any(dynamic.factors):
        terms.append((index(1), dynamic))
    if op.guarded:
        operands.append(_operand(op, last_index, sizes))
    base = Base(op.buffer, indexed, tuple(terms))
    return AllocatedOp(op, _guard_last(op, operands, sizes), base, offset)


def _keep(
    kernel: Kernel, operations: list[AllocatedOp]
) -> tuple[list[AllocatedOp], tuple[tuple[Coord, int] | None, ...]]:
    """Gives a kept register to each counter, and to each op that gives a result."""
    for move in kernel.instructions:
        if move.opcode == MOVE and any(isinstance(to, Result) for to in move.destinations):
            raise PastLimit("a move gives a result, which in the circuit only an op can")
    taken: dict[Coord, int] = defaultdict(int)
    results: dict[int, tuple[Coord, int]] = {}
    keeping = []
    for operation in operations:
        op = operation.instruction
        given = [to.number for to in op.destinations if isinstance(to, Result)]
        if results.keys() & given:
            raise PastLimit("two ops give one result")
        if given or op.opcode == "counter":
            taken[op.tile] += 1
            operation = replace(operation, kept=taken[op.tile])
            results |= dict.fromkeys(given, (op.tile, operation.kept))
        keeping.append(operation)
    return keeping, tuple(map(results.get, range(len(kernel.results))))


def _check(allocation: Allocation, kernel: Kernel, sizes: Sizes) -> None:
    def require(key: str, needed: int, what: str) -> None:
        if needed > (most := getattr(sizes, key)):
            raise PastLimit(f"{what.format(needed)}, and '{key}' is {most}", key)

    require("counter_depth", len(kernel.counters), "it has {} counters")
    require("launch_values", len(allocation.launch_values), "a launch passes {} values")
    for tile, memory in allocation.constants.items():
        require("constants", len(memory), f"tile {tile} needs {{}} constants")
    for operation in allocation.operations:
        op = operation.instruction
        name = f"{op.opcode} on tile {op.tile}"
        require("pipeline_stages", op.time // kernel.ii + 1, "it has {} pipeline stages")
        require("operands", len(operation.operands), f"{name} has {{}} operands")
        require("kept_values", operation.kept, f"tile {op.tile} keeps {{}} counters and results")
        distance = max(operand.initial for operand in operation.operands)
        require("initial_values", distance, f"{name} has an operand from {{}} iterations before")
        if op.opcode == "frem" and not sizes.float_remainder:
            raise PastLimit("it has a frem, and 'float_remainder' is false", "float_remainder")
        width = max(WIDTH.get(type or "", 0) for type in (op.type, *op.types))
        require("data_width", width, f"{name} has a value of {{}} bits")
