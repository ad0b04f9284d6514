"""The C for OpenEdgeCGRA's host: the context memory's words, and the program that launches them."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from neura.arch.model import Costs
from neura.hardware.firmware.program import WRITTEN, greatest_rank, host_source, program_header
from neura.hardware.firmware.scalars import from_word, to_word
from neura.hardware.firmware.statements import Body
from neura.hardware.firmware.target import host_runtime
from neura.isa.host import HostProgram, Statement
from neura.isa.pool import ALIGNMENT
from neura.isa.types import Constant, byte_size
from neura.targets.launch import BlockAddress, ElementAddress, Word
from neura.targets.openedge.assembly import Program
from neura.targets.openedge.contexts import FLUSH, FLUSH_ID, Context, lines_in
from neura.targets.openedge.encoding import KERNEL_WORDS
from neura.targets.target import TargetKernel

_Kernels = Mapping[str, TargetKernel[Program]]


def driver_files(
    host: HostProgram, kernels: _Kernels, contexts: Sequence[Context]
) -> dict[str, bytes]:
    block = max([1, *(len(kernel.launch.words) for kernel in kernels.values())])
    sizes = {"ALIGNMENT": ALIGNMENT, "MAX_RANK": greatest_rank(host), "BLOCK_WORDS": block}
    texts = {
        "neura_hardware.h": _header("HARDWARE", "The sizes of this program.", _defines(sizes)),
        "neura_bitstream.h": _bitstream(contexts),
        "neura_program.h": program_header(host),
        "neura_program.c": host_source(_Body(host, kernels), _tables(kernels, contexts), 0),
    }
    own = {path.name: path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.[ch]"))}
    return {name: text.encode() for name, text in texts.items()} | own | host_runtime()


def _header(name: str, comment: str, *parts: str) -> str:
    guard = f"/* {WRITTEN} {comment} */\n#ifndef NEURA_{name}_H\n#define NEURA_{name}_H"
    return "\n\n".join([guard, *parts, "#endif\n"])


def _defines(numbers: Mapping[str, int]) -> str:
    return "\n".join(f"#define NEURA_{name} {value}" for name, value in numbers.items())


def _array(name: str, words: Sequence[int]) -> str:
    listed = textwrap.indent(textwrap.fill(" ".join(f"{word:#x}," for word in words), 96), "    ")
    return f"static const uint32_t {name}[{len(words)}] = {{\n{listed}\n}};"


def _arrays(suffix: object, words: Sequence[int]) -> list[str]:
    lines, kernels = words[:KERNEL_WORDS], words[KERNEL_WORDS:]
    return [_array(f"neura_cmem_{suffix}", lines), _array(f"neura_kmem_{suffix}", kernels)]


def _bitstream(contexts: Sequence[Context]) -> str:
    parts = ["#include <stdint.h>"]
    for number, context in enumerate(contexts):
        ids = _defines({f"{name.upper()}_ID": id for name, id in context.ids.items()})
        parts += [ids, *_arrays(number, context.words)]
    return _header("BITSTREAM", "Each pair of arrays fills the context memory.", *parts)


def _context(suffix: object, words: Sequence[int]) -> str:
    fields = f"neura_cmem_{suffix}, neura_kmem_{suffix}, {lines_in(words)}"
    return f"static const neura_context context_{suffix} = {{{fields}}};"


def _listed(numbers: Iterable[int]) -> str:
    return f"{{{', '.join(map(str, numbers))}}}"


def _tables(kernels: _Kernels, contexts: Sequence[Context]) -> list[str]:
    if not kernels:
        return []
    lines = [_context("flush", FLUSH)]
    lines.append(f"static const neura_kernel flush = {{&context_flush, {FLUSH_ID}, {{0}}, {{0}}}};")
    for number, context in enumerate(contexts):
        lines.append(_context(number, context.words))
        for name, id in context.ids.items():
            code = kernels[name].code
            fields = f"&context_{number}, {id}, {_listed(code.reads)}, {_listed(code.writes)}"
            lines.append(f"static const neura_kernel {name} = {{{fields}}};")
    return ['#include "neura_bitstream.h"', *_arrays("flush", FLUSH), "\n".join(lines)]


class _Body(Body):
    """A launch fills the block and runs the kernel to its end. The wait reads the results."""

    def __init__(self, program: HostProgram, kernels: _Kernels) -> None:
        self._kernels = kernels
        super().__init__(program, {}, Costs())

    def _launch(self, statement: Statement) -> None:
        self._settle()
        launch = self._kernels[statement.name].launch
        for position, word in enumerate(launch.words):
            if position not in launch.results:
                self._line(f"device->block[{position}] = {self._word(word, statement)};")
        self._line(f"neura_launch(device, &{statement.name}, &flush);")

    def _wait(self, statement: Statement) -> None:
        positions = self._kernels[statement.name].launch.results
        for result, position in zip(statement.results, positions):
            type = str(self.program.variables[result])
            self._line(f"v{result} = {from_word(type, f'device->block[{position}]')};")

    def _word(self, word: Word, launch: Statement) -> str:
        match word:
            case Constant():
                return f"{word.word}u"
            case BlockAddress(position):
                return f"neura_bus_address(device, &device->block[{position}])"
            case ElementAddress(argument, position):
                buffer = launch.operands[argument.number]
                size = byte_size(self._buffer(buffer).element)
                offset = f"{size}u * {self._word(position, launch)}"
                return f"neura_bus_address(device, v{buffer}.data) + {offset}"
        operand = launch.operands[word.number]
        return f"(uint32_t){to_word(str(self.program.type_of(operand)), self._value(operand))}"
