"""Register writes as text, with each control word taken apart again."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from neura.arch.model import REGISTERS_PER_FILE, Architecture, Coord
from neura.encoding.assembler import Write
from neura.encoding.control_word import (
    FIRST_OPERAND_PLACE,
    FIRST_ROUTED_PLACE,
    FROM_CONSTANT,
    FROM_LITERAL,
    NO_OP,
    ControlWord,
    control_word,
    neighbours,
)
from neura.encoding.registers import REGISTER_BITS, AddressRegion, Control, register_map
from neura.isa.kernel import Port, Register
from neura.isa.operands import spell


def disassemble(writes: Iterable[Write], arch: Architecture) -> str:
    """A line for each write. The writes of one control word share theirs."""
    registers, word = register_map(arch), control_word(arch)

    def target(write: Write) -> tuple[int, AddressRegion, int, int]:
        array, region, index, tile = registers.locate(write[0])
        return (
            array,
            region,
            index >> registers.part_bits if region is AddressRegion.WORD else index,
            tile,
        )

    lines = []
    for (array, region, index, tile), group in groupby(writes, target):
        at = arch.arrays[array].tiles[tile].at
        place = f"array {array}, tile {at}"
        if region is AddressRegion.WORD:
            bits = sum(
                value << registers.locate(address)[2] % (1 << registers.part_bits) * REGISTER_BITS
                for address, value in group
            )
            text = "; ".join(_Word(word, bits, arch.arrays[array], at).parts())
            lines.append(f"{place}, slot {index}: {text}")
        elif region is AddressRegion.CONSTANT:
            lines += (f"{place}, entry {index}: {value:#x}" for _, value in group)
        elif region is AddressRegion.BINDING:
            lines += (f"{place}, entry {index}: launch value {value}" for _, value in group)
        else:
            lines += (f"array {array}: {Control(index).name} {value}" for _, value in group)
    return "".join(f"{line}\n" for line in lines)


class _Word:
    """The control word `bits` of the tile `at`."""

    def __init__(self, word: ControlWord, bits: int, array: Architecture, at: Coord) -> None:
        self.word, self.fields, self.at = word, word.unpack(bits), at
        self.heard, self.driven = neighbours(array)[at]

    def parts(self) -> Iterator[str]:
        """Its op, and then each route."""
        fields = self.fields
        if self.word.opcodes[fields["opcode"][0]] != NO_OP:
            yield self._op()
        for link, source in enumerate(fields["link_source"]):
            if source:
                note = " (passes)" if self.word.passes and fields["link_pass"][link] else ""
                yield f"{self._routed(source)} -> {spell(Port(self.driven[link]), self.at)}{note}"
        for file, source in enumerate(fields["file_source"]):
            if source:
                yield f"{self._routed(source)} -> {self._register(file, 'file_write')}"

    def _op(self) -> str:
        one = {name: values[0] for name, values in self.fields.items()}
        operands = [self._operand(n) for n in range(self.word.sizes.operands)]
        notes = [f"{one['top_bit'] + 1} bits", f"stage {one['stage']}"]
        notes += [f"{name} {one[name]}" for name in ("literal", "kept") if one[name]]
        notes += ["guarded"] if one["guarded"] else []
        opcode = self.word.opcodes[one["opcode"]].upper()
        return f"{opcode} {', '.join(operands)} ({', '.join(notes)})"

    def _operand(self, position: int) -> str:
        source, entry, initial = (
            self.fields[f"operand_{name}"][position] for name in ("source", "entry", "initial")
        )
        if source == FROM_CONSTANT:
            text = f"entry {(entry + initial) % self.word.sizes.constants}"
        else:
            text = (
                "literal" if source == FROM_LITERAL else self._place(source - FIRST_OPERAND_PLACE)
            )
        return f"{text} after {initial} from entry {entry}" if initial else text

    def _register(self, file: int, field: str) -> str:
        return spell(Register(file * REGISTERS_PER_FILE + self.fields[field][file]))

    def _place(self, place: int) -> str:
        if place < self.word.links:
            return spell(Port(self.heard[place]), self.at)
        return self._register(place - self.word.links, "file_read")

    def _routed(self, source: int) -> str:
        result = source - FIRST_ROUTED_PLACE - self.word.links - self.word.files
        if result < 0:
            return self._place(source - FIRST_ROUTED_PLACE)
        return f"result of latency {self.word.latencies[result]}"
