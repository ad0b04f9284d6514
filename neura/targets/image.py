"""The machine's memory for one launch: the block, and a copy of each buffer that is passed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neura.isa.kernel import Argument
from neura.isa.types import WORD, Constant, signed
from neura.sim.memory import Array, Memory
from neura.targets.folder import json_file
from neura.targets.launch import WORD_BYTES, BlockAddress, ElementAddress, Launch, Word


@dataclass(frozen=True, slots=True)
class Buffer:
    """An allocation in the host's memory, and the bytes of each of its elements."""

    name: str
    address: int
    elements: int
    size: int

    @property
    def end(self) -> int:
        return self.address + self.elements * self.size


@dataclass(frozen=True, slots=True)
class _Copy:
    """Some of the host's memory, and the same elements as the image has them."""

    home: Array
    here: Array


class Image:
    """The `words` of a machine's memory, from address 0.

    Buffers with fixed addresses come first, then the block, then the other buffers. Those that
    overlap on the host overlap here too.
    """

    def __init__(
        self,
        launch: Launch,
        arguments: Sequence[int | Buffer],
        memory: Memory,
        addresses_bytes: bool,
    ) -> None:
        self.launch, self._arguments, self._in_bytes = launch, arguments, addresses_bytes
        self._word = WORD_BYTES if addresses_bytes else 1
        self.buffers = {Argument(n): x for n, x in enumerate(arguments) if isinstance(x, Buffer)}
        self.addresses = {argument: span.start for argument, span in launch.fixed}
        self.block = max((span.stop for _, span in launch.fixed), default=0)
        runs = [(span.start, self._part(argument, len(span))) for argument, span in launch.fixed]
        end = self.address_in_block(len(launch.words))
        for whole, members in self._overlapping():
            # A byte keeps its place in its word.
            start = end + (whole.address % WORD_BYTES if addresses_bytes else 0)
            runs.append((start, whole))
            for member in members:
                self.addresses[member] = start + self._distance(whole, self.buffers[member].address)
            end = start + self._distance(whole, whole.end)
            end += -end % self._word
        self.words = np.zeros(end // self._word, np.uint32)
        self._copies = [self._copy(start, buffer, memory) for start, buffer in runs]
        first = self.block // self._word
        self.words[first : first + len(launch.words)] = list(map(self._evaluate, launch.words))

    def address_in_block(self, position: int) -> int:
        return self.block + position * self._word

    def finish(self) -> list[int]:
        """Copies the buffers back to the host, and gives the kernel's results."""
        for copy in self._copies:
            copy.home[:] = copy.here
        return [int(self.words[self.block // self._word + n]) for n in self.launch.results]

    def layout(self, **more: object) -> bytes:
        """Where things lie, as JSON, with what a machine has `more` to say."""
        places = {
            "buffers": [
                {"name": buffer.name, "address": self.addresses[argument]}
                for argument, buffer in self.buffers.items()
            ],
            "results": [self.address_in_block(position) for position in self.launch.results],
        }
        return json_file(places | more)

    def _part(self, argument: Argument, elements: int) -> Buffer:
        buffer = self.buffers[argument]
        return Buffer(buffer.name, buffer.address, min(elements, buffer.elements), buffer.size)

    def _overlapping(self) -> list[tuple[Buffer, list[Argument]]]:
        """The buffers that have no address yet, in runs that overlap, each with its members.

        The runs are in the order of their arguments, so an image depends on no host's address.
        """
        runs: list[tuple[Buffer, list[Argument]]] = []
        free = [argument for argument in self.buffers if argument not in self.addresses]
        for argument in sorted(free, key=lambda argument: self.buffers[argument].address):
            buffer, members = self.buffers[argument], [argument]
            if runs and buffer.address < runs[-1][0].end:
                earlier, members = runs[-1][0], [*runs.pop()[1], argument]
                size = min(earlier.size, buffer.size)
                elements = (max(earlier.end, buffer.end) - earlier.address) // size
                buffer = Buffer(earlier.name, earlier.address, elements, size)
            runs.append((buffer, members))
        return sorted(runs, key=lambda run: min(member.number for member in run[1]))

    def _distance(self, buffer: Buffer, host_address: int) -> int:
        """From the buffer's start, in the machine's addresses."""
        return (host_address - buffer.address) // (1 if self._in_bytes else buffer.size)

    def _copy(self, start: int, buffer: Buffer, memory: Memory) -> _Copy:
        home = memory.block(buffer.address)[: buffer.end - buffer.address]
        if self._in_bytes:
            copy = _Copy(home, self.words.view(np.uint8)[start : start + len(home)])
        else:
            elements = home.view(f"u{buffer.size}")
            copy = _Copy(elements, self.words[start : start + len(elements)])
        copy.here[:] = copy.home
        return copy

    def _evaluate(self, word: Word) -> int:
        match word:
            case Constant():
                return word.word
            case BlockAddress(position):
                return self.address_in_block(position)
            case ElementAddress(buffer, position):
                scale = self.buffers[buffer].size if self._in_bytes else 1
                offset = scale * signed(WORD, self._evaluate(position))
                return (self.addresses[buffer] + offset) % (1 << 32)
        value = self._arguments[word.number]
        assert isinstance(value, int)
        return value % (1 << 32)
