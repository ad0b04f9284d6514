"""Turns a bundle's kernels into the register writes that configure them.

An array's control memory and each tile's constant memory are rings, which the kernels fill in
program order. So the kernels of one loop stay resident together whenever they fit, and the driver
need not relocate any.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from neura.arch.model import REGISTERS_PER_FILE, Architecture, Coord
from neura.encoding.allocation import AllocatedOp, Allocation, Entry, Literal, allocate, find_row
from neura.encoding.control_word import (
    FIRST_OPERAND_PLACE,
    FIRST_ROUTED_PLACE,
    FROM_CONSTANT,
    FROM_LITERAL,
    control_word,
    neighbours,
    unit_width,
)
from neura.encoding.launch_values import LaunchValue, Stride
from neura.encoding.registers import REGISTER_BITS, AddressRegion, Control, register_map
from neura.encoding.sizes import PastLimit
from neura.errors import NeuraError
from neura.isa.kernel import MOVE, Instruction, Kernel, Port, Register

Write = tuple[int, int]
"""A register's address, and the value for it."""


class Extent(NamedTuple):
    """What a kernel takes of a ring of `size` places."""

    first: int
    length: int
    size: int

    def covers(self, place: int) -> bool:
        return (place - self.first) % self.size < self.length

    def meets(self, other: "Extent") -> bool:
        if not self.length or not other.length:
            return False
        return self.covers(other.first) or other.covers(self.first)


@dataclass(frozen=True, slots=True)
class Configuration:
    """All that the driver knows of a kernel.

    `writes` load it, and `start` is the value for START. `results` has the address that each is
    read from, or None if it keeps its initial value. `extents` are its places in the control
    memory, and then in each tile's constant memory.
    """

    writes: tuple[Write, ...]
    start: int
    launch_values: tuple[LaunchValue, ...]
    results: tuple[int | None, ...]
    extents: tuple[Extent, ...]

    def overwrites(self, other: "Configuration") -> bool:
        """For two kernels of one array."""
        return any(map(Extent.meets, self.extents, other.extents))


def assemble(kernels: Mapping[str, Kernel], arch: Architecture) -> dict[str, Configuration]:
    """Raises NeuraError for a kernel that the circuit cannot hold."""
    filled: dict[int, Counter[Coord | None]] = defaultdict(Counter)
    configurations = {}
    for name, kernel in kernels.items():
        try:
            allocation = allocate(kernel, arch)
        except PastLimit as limit:
            fix = f"set '{limit.key}' in the architecture file, and compile again"
            raise NeuraError(
                f"{name} does not fit the circuit: {limit.reason}",
                kernel.location,
                fix if limit.key else "compile the program again",
            ) from None
        assembler = _Assembler(kernel, allocation, arch, filled[kernel.array])
        configurations[name] = assembler.configuration()
        filled[kernel.array][None] += kernel.ii
        filled[kernel.array].update({at: len(row) for at, row in allocation.constants.items()})
    return configurations


class _Assembler:
    """Encodes one kernel. `filled` has what those before it take of the rings.

    There a tile stands for its constant memory, and None for the control memory.
    """

    def __init__(
        self,
        kernel: Kernel,
        allocation: Allocation,
        arch: Architecture,
        filled: Counter[Coord | None],
    ) -> None:
        self.kernel, self.allocation, self.filled = kernel, allocation, filled
        self.array = arch.arrays[kernel.array]
        self.word, self.registers = control_word(arch), register_map(arch)
        self.numbers = {tile.at: number for number, tile in enumerate(self.array.tiles)}
        self.fields: dict[tuple[Coord, int], dict[tuple[str, int], int]] = defaultdict(dict)

    def _slot(self, time: int) -> int:
        return (self.filled[None] + time % self.kernel.ii) % self.array.ctrl_mem_items

    def _entry(self, tile: Coord, position: int) -> int:
        return (self.filled[tile] + position) % self.word.sizes.constants

    def _extents(self) -> Iterator[Extent]:
        yield Extent(self._slot(0), self.kernel.ii, self.array.ctrl_mem_items)
        for tile in self.numbers:
            entries = len(self.allocation.constants.get(tile, ()))
            yield Extent(self._entry(tile, 0), entries, self.word.sizes.constants)

    def _address(self, region: AddressRegion, index: int, tile: Coord | None = None) -> int:
        number = 0 if tile is None else self.numbers[tile]
        return self.registers.address(self.kernel.array, region, index, number)

    def configuration(self) -> Configuration:
        kernel = self.kernel
        for operation in self.allocation.operations:
            self._encode(operation)
        for instruction in kernel.instructions:
            self._route(instruction)
        length = kernel.length(self.array)
        return Configuration(
            (*self._word_writes(), *self._constant_writes()),
            self.registers.start(self._slot(0), kernel.ii, len(kernel.counters), length),
            self.allocation.launch_values,
            tuple(
                None if kept is None else self._address(AddressRegion.KEPT, kept[1], kept[0])
                for kept in self.allocation.results
            ),
            tuple(self._extents()),
        )

    def _word_writes(self) -> Iterator[Write]:
        """One write clears a slot in every tile, so only the parts that are not zero follow."""
        for time in range(self.kernel.ii):
            yield self._address(AddressRegion.CONTROL, Control.CLEAR), self._slot(time)
        for (tile, slot), fields in sorted(self.fields.items()):
            word, index = self.word.pack(fields), slot << self.registers.part_bits
            while word:
                word, part = divmod(word, 1 << REGISTER_BITS)
                if part:
                    yield self._address(AddressRegion.WORD, index, tile), part
                index += 1

    def _constant_writes(self) -> Iterator[Write]:
        for tile, memory in self.allocation.constants.items():
            for position, entry in enumerate(memory):
                region, value = self._constant(entry)
                yield self._address(region, self._entry(tile, position), tile), value

    def _constant(self, entry: Entry) -> tuple[AddressRegion, int]:
        if isinstance(entry, int):
            return AddressRegion.CONSTANT, entry
        if isinstance(entry, Stride) and (known := entry.bytes(self.kernel)) is not None:
            return AddressRegion.CONSTANT, known % (1 << self.word.sizes.address_width)
        return AddressRegion.BINDING, self.allocation.launch_values.index(entry) + 1

    def _set(self, tile: Coord, time: int, name: str, value: int, position: int = 0) -> None:
        self.fields[tile, self._slot(time)][name, position] = value

    def _read(self, op: Instruction, place: Port | Register) -> int:
        """The place's number among the tile's links and files. A file is told what to read."""
        if isinstance(place, Port):
            return neighbours(self.array)[op.tile][0].index(place.other)
        file, register = divmod(place.number, REGISTERS_PER_FILE)
        self._set(op.tile, op.time, "file_read", register, file)
        return self.word.links + file

    def _encode(self, operation: AllocatedOp) -> None:
        op = operation.instruction
        values = {
            "opcode": self.word.opcodes.index("add" if op.opcode == "gep" else op.opcode),
            "stage": op.time // self.kernel.ii,
            "top_bit": self._width(op) - 1,
            "guarded": int(op.guarded),
            "kept": operation.kept,
            "literal": self._literal(operation) % (1 << self.word.sizes.address_width),
        }
        for name, value in values.items():
            self._set(op.tile, op.time, name, value)
        memory = self.allocation.constants[op.tile]
        for position, (operand, row) in enumerate(zip(operation.operands, operation.rows())):
            source = FROM_CONSTANT if operand.place is None else FROM_LITERAL
            if isinstance(operand.place, Port | Register):
                source = FIRST_OPERAND_PLACE + self._read(op, operand.place)
            self._set(op.tile, op.time, "operand_source", source, position)
            self._set(op.tile, op.time, "operand_initial", operand.initial, position)
            if row:
                after_base = len(row) - len(operand.entries)
                entry = self._entry(op.tile, (find_row(row, memory) or 0) + after_base)
                self._set(op.tile, op.time, "operand_entry", entry, position)

    @staticmethod
    def _width(op: Instruction) -> int:
        """That of the first operand, but for ops whose first is a buffer or a predicate."""
        of_result = not op.types or op.types[0] == "buffer" or op.opcode == "sel"
        return unit_width(op.opcode, str(op.type) if of_result else op.types[0])

    def _literal(self, operation: AllocatedOp) -> int:
        op = operation.instruction
        if operation.offset:
            return operation.offset.bytes(self.kernel) or 0
        if op.opcode == "counter":
            return op.level
        if op.is_cast:
            return unit_width(op.opcode, str(op.type))
        places = (operand.place for operand in operation.operands)
        return next((place.value for place in places if isinstance(place, Literal)), 0)

    def _route(self, op: Instruction) -> None:
        """An op's destinations are in the word of the cycle in which it ends."""
        word, latency = self.word, op.latency(self.array)
        if op.opcode == MOVE:
            assert isinstance(op.sources[0].place, Port | Register)
            source = self._read(op, op.sources[0].place)
        else:
            source = word.links + word.files + word.latencies.index(latency)
        source, done = FIRST_ROUTED_PLACE + source, op.time + latency - 1
        for place in op.destinations:
            if isinstance(place, Port):
                link = neighbours(self.array)[op.tile][1].index(place.other)
                self._set(op.tile, done, "link_source", source, link)
                if op.passes:
                    self._set(op.tile, done, "link_pass", 1, link)
            elif isinstance(place, Register):
                file, register = divmod(place.number, REGISTERS_PER_FILE)
                self._set(op.tile, done, "file_source", source, file)
                self._set(op.tile, done, "file_write", register, file)
