"""The host's memory of one run: the job that `harness.c` reads, the buffers, and the arena."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from neura.arch.transfers import position
from neura.encoding.registers import Control
from neura.hardware.firmware.scalars import from_word, public_type, to_word
from neura.isa.bundle import Bundle
from neura.isa.host import HostProgram
from neura.isa.pool import ALIGNMENT
from neura.isa.types import BufferType, Type, byte_size, element_of, is_float
from neura.sim.memory import Array, Memory, dtype_of
from neura.sim.state import words_of
from neura.sim.usage import ArrayUse

_TALLIED = (
    *("busy_cycles", "stall_cycles", "launches"),
    *("bytes_in", "bytes_out", "transfer_cycles", "direct_bytes"),
)
"""The fields of `ArrayUse` that a register of the same name counts."""

# The words of harness.c's `job`.
_GIVEN, _ACTIVITIES, _TALLIES = 5, 5, len(_TALLIED)
_STATUS, _CYCLES = _GIVEN, _GIVEN + 1


def _value_types(program: HostProgram) -> list[Type]:
    """Those of the arguments, and then of the results."""
    return [program.variables[n] for n in (*range(program.arguments), *program.results)]


def call_source(program: HostProgram) -> str:
    """`neura_call`. A scalar is one word, and a buffer its address and then its layout."""
    before, passed, after, at = [], ["device"], [], 0
    for number, type in enumerate(_value_types(program)):
        is_result, name, word = number >= program.arguments, f"value{number}", f"values[{at}]"
        if isinstance(type, BufferType):
            layout = f"(const int64_t *)values + {at + 1}"
            before.append(
                f"neura_buffer {name} = neura_view(memory + {word}, {type.rank}, {layout});"
            )
            figures = [f"(uint8_t *){name}.data - memory", f"{name}.elements", f"{name}.offset"]
            figures += [
                f"{name}.{row}[{n}]" for row in ("sizes", "strides") for n in range(type.rank)
            ]
        else:
            given = from_word(type, word) if is_float(type) else f"({public_type(type)}){word}"
            before.append(f"{public_type(type)} {name} = {given};")
            figures = [to_word(type, name)]
        passed.append(f"&{name}" if is_result else name)
        after += [f"values[{at + n}] = (uint64_t)({figure});" for n, figure in enumerate(figures)]
        at += words_of(type)
    lines = [*before, f"const neura_status status = neura_run({', '.join(passed)});", *after]
    registers = ", ".join(str(int(Control[name.upper()])) for name in _TALLIED)
    return "\n".join(
        [
            *(f'#include "neura_{name}.h"' for name in ("program", "runtime", "scalars")),
            f"const int neura_tallied[] = {{{registers}}};",
            "neura_status neura_call(neura_device *device, uint8_t *memory, uint64_t *values) {",
            *(f"  {line}" for line in [*lines, "(void)memory, (void)values;", "return status;"]),
            "}\n",
        ]
    )


class Job:
    """Writes the memory to `path`, and reads what the run left in it."""

    def __init__(
        self, path: Path, bundle: Bundle, bitstream: bytes, inputs: Sequence[Array], arena: int
    ) -> None:
        self._bundle, self._inputs, self._types = bundle, inputs, _value_types(bundle.host)
        self._first_value = _CYCLES + _ACTIVITIES + _TALLIES * len(bundle.arch.arrays)
        self._end = 8 * (self._first_value + sum(map(words_of, self._types)))
        self._blocks: dict[int, Array] = {}
        given = [self._place(np.frombuffer(bitstream, np.uint8)), len(bitstream)]
        values = [
            word for type, array in zip(self._types, inputs) for word in self._words(type, array)
        ]
        given += [self._place(np.empty(0, np.uint8)), arena, 8 * self._first_value]
        self.bytes = self._end + arena + ALIGNMENT
        self.memory: Array = np.memmap(path, np.uint8, "w+", shape=self.bytes)
        for address, block in self._blocks.items():
            self.memory[address : address + len(block)] = block
        self._job = self.memory[: given[0]].view(np.int64)
        self._job[:_GIVEN] = given
        self._job[self._first_value :][: len(values)] = values

    def _place(self, block: Array) -> int:
        address = self._end + -self._end % ALIGNMENT
        self._blocks[address], self._end = block, address + len(block)
        return address

    def _words(self, type: Type, array: Array) -> list[int]:
        array = array.view(dtype_of(element_of(type)))
        if not isinstance(type, BufferType):
            return [int.from_bytes(array.tobytes(), "little", signed=True)]
        memory = Memory()
        address, *layout = memory.place(type, array)
        return [self._place(memory.block(address)), *layout]

    @property
    def status(self) -> int:
        return int(self._job[_STATUS])

    def activities(self) -> list[int]:
        """The host's cycles, in the order of the driver's `neura_activity`."""
        return [int(cycles) for cycles in self._job[_CYCLES : _CYCLES + _ACTIVITIES]]

    def usage(self) -> tuple[ArrayUse, ...]:
        """What the arrays' own counters read."""
        rows = self._job[_CYCLES + _ACTIVITIES : self._first_value].reshape(-1, _TALLIES).tolist()
        return tuple(
            ArrayUse(n, position(self._bundle.arch, n), **dict(zip(_TALLIED, row)))
            for n, row in enumerate(rows)
        )

    def outputs(self) -> dict[str, Array]:
        arguments, at, found = self._bundle.host.arguments, self._first_value, {}
        for number, type in enumerate(self._types):
            words = self._job[at : at + words_of(type)]
            at += words_of(type)
            if number >= arguments:
                found[f"result{number - arguments}"] = self._value(type, words)
            elif isinstance(type, BufferType):
                found[f"arg{number}"] = self._value(type, words).view(self._inputs[number].dtype)
        return found

    def _value(self, type: Type, words: Array) -> Array:
        dtype = dtype_of(element_of(type))
        if not isinstance(type, BufferType):
            return np.array(np.frombuffer(words.tobytes()[: byte_size(type)], dtype)[0])
        address, _, offset, *layout = words.tolist()
        shape, strides = layout[: type.rank], [n * dtype.itemsize for n in layout[type.rank :]]
        if 0 in shape:
            return np.empty(shape, dtype)
        first = address + offset * dtype.itemsize
        return np.ndarray(shape, dtype, self.memory, first, strides).copy()
