"""The control word: what one tile does in one slot of the II.

This is the only description of it. The Verilog's decoder, the assembler, the disassembler and the
manual's table all come from here. The widths follow from the architecture, and are the same for
every tile of every array; synthesis drops the bits that a tile has no use for.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from neura.arch.model import REGISTERS_PER_FILE, Architecture, Coord
from neura.encoding.sizes import bits_for, sizes_of
from neura.isa.fused import fused_opcodes
from neura.isa.ops import OPS, unit_of
from neura.isa.types import WIDTH

NO_OP = "nop"
TILE_OPCODES = (NO_OP, "mov", "counter", "exit", "load", "store", "load_indexed", "store_indexed")
"""The opcodes that the tile itself carries out. The rest go to its function units."""

FROM_CONSTANT, FROM_LITERAL, FIRST_OPERAND_PLACE = 0, 1, 2
"""An operand's source. From the last on come the links, and then the register files."""

FIRST_ROUTED_PLACE = 1
"""A route's source, where 0 is none: the links, the register files, and then the results."""


def unit_width(opcode: str, type: str) -> int:
    """A type as an op's fields give it: its width. A float cast tells `bf16` by its precision."""
    return 8 if type == "bf16" and opcode in ("fpext", "fptrunc") else WIDTH[type]


@dataclass(frozen=True, slots=True)
class Field:
    """A field of the control word: `count` numbers of `bits` bits each, the first at bit `at`."""

    name: str
    at: int
    bits: int
    count: int
    meaning: str


class ControlWord:
    """The layout for one architecture.

    `latencies` are the different latencies of its units. Ops of different latencies can end in one
    cycle, so a tile has a result for each.
    """

    def __init__(self, arch: Architecture) -> None:
        self.sizes = sizes_of(arch)
        arrays = list(dict.fromkeys(arch.arrays))
        self.links = max(1, *map(_most_links, arrays))
        registers = max(array.registers_at(at) for array in arrays for at in array.tile_at)
        self.files = max(1, registers // REGISTERS_PER_FILE)
        self.passes = any(array.hops_per_cycle > 1 for array in arrays)
        units = {unit for array in arrays for unit in array.units}
        computing = [op.name for op in OPS.values() if op.unit in units]
        self.opcodes = (*TILE_OPCODES, *computing, *fused_opcodes(arch))
        used = {unit_of(opcode) for opcode in self.opcodes[1:]}
        found = {array.latency(unit) for array in arrays for unit in array.units & used}
        self.latencies = tuple(sorted({1, *found}))

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        """From bit 0 up. Those that are most often zero come last, where they need no write."""
        sizes, links, files = self.sizes, self.links, self.files
        operands, register = sizes.operands, bits_for(REGISTERS_PER_FILE)
        route = bits_for(FIRST_ROUTED_PLACE + links + files + len(self.latencies))
        source = bits_for(FIRST_OPERAND_PLACE + links + files)
        rows = (
            ("link_source", route, links, "What each outgoing link is driven with"),
            (
                "link_pass",
                1,
                links * self.passes,
                "Whether it takes that link's value of this cycle",
            ),
            ("file_source", route, files, "What each register file is written with"),
            ("file_write", register, files, "The register that each file writes"),
            ("file_read", register, files, "The register that each file reads"),
            ("opcode", bits_for(len(self.opcodes)), 1, "The op that starts"),
            ("stage", bits_for(sizes.pipeline_stages), 1, "Its time div II"),
            ("top_bit", bits_for(sizes.data_width), 1, "The width of its type, less 1"),
            ("guarded", 1, 1, "Whether its last operand is a guard"),
            ("kept", bits_for(sizes.kept_values + 1), 1, "The register that keeps its result"),
            ("operand_source", source, operands, "Where each operand comes from"),
            ("operand_entry", bits_for(sizes.constants), operands, "Its first constant"),
            (
                "operand_initial",
                bits_for(sizes.initial_values + 1),
                operands,
                "The iterations in which it reads initial values",
            ),
            (
                "literal",
                sizes.address_width,
                1,
                "An operand, an offset in bytes, a counter's level, or a cast's width",
            ),
        )
        fields, at = [], 0
        for name, bits, count, meaning in rows:
            fields += [Field(name, at, bits, count, meaning)] if count else []
            at += bits * count
        return tuple(fields)

    @cached_property
    def bits(self) -> int:
        return sum(field.bits * field.count for field in self.fields)

    def field(self, name: str) -> Field:
        return next(field for field in self.fields if field.name == name)

    def pack(self, values: Mapping[tuple[str, int], int]) -> int:
        """The word with these values, each by its field's name and its position there."""
        word = 0
        for (name, position), value in values.items():
            field = self.field(name)
            assert 0 <= value < 1 << field.bits and position < field.count
            word |= value << field.at + position * field.bits
        return word

    def unpack(self, word: int) -> dict[str, list[int]]:
        return {
            field.name: [
                (word >> field.at + position * field.bits) % (1 << field.bits)
                for position in range(field.count)
            ]
            for field in self.fields
        }


@lru_cache(maxsize=16)
def control_word(arch: Architecture) -> ControlWord:
    return ControlWord(arch)


def _most_links(array: Architecture) -> int:
    ends = Counter(end for link in array.links for end in ((link.source, 0), (link.target, 1)))
    return max(ends.values(), default=0)


@lru_cache(maxsize=16)
def neighbours(array: Architecture) -> dict[Coord, tuple[Sequence[Coord], Sequence[Coord]]]:
    """For each tile, the tiles that it hears and those that it drives, in its ports' order."""
    found: dict[Coord, tuple[list[Coord], list[Coord]]] = {at: ([], []) for at in array.tile_at}
    for link in array.links:
        found[link.target][0].append(link.source)
        found[link.source][1].append(link.target)
    return dict(found)
