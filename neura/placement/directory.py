"""Which memories hold the current value of each part of a resident buffer.

A resident buffer has a copy of its full shape on each array that works on it. Before code runs,
the parts that it needs and that its array lacks are fetched from the nearest memory that has them;
what it writes is then out of date everywhere else. This is a cache directory, kept by the compiler.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.ir import SSAValue

from neura.arch.model import Architecture
from neura.arch.transfers import route, transfer_cycles
from neura.dialects.scalars import buffer_type
from neura.isa.types import byte_size
from neura.placement.boxes import Box, box_of, common, joined, volume, without
from neura.placement.footprints import Footprint

Memory = int | None
"""An array's own memory, or None for the host's."""


@dataclass(frozen=True, slots=True)
class Fetch:
    """A transfer of a box of a resident buffer from one memory to another."""

    buffer: SSAValue
    box: Box
    source: Memory
    target: Memory

    @property
    def array(self) -> int:
        """Whose engine does it."""
        array = self.source if self.target is None else self.target
        assert array is not None
        return array

    def cycles(self, arch: Architecture) -> float:
        size = volume(self.box) * byte_size(buffer_type(self.buffer.type).element)
        return transfer_cycles(arch, self.array, size, None if self.target is None else self.source)


class Directory:
    """The state of one buffer, which starts in the host's memory."""

    def __init__(self, buffer: SSAValue, arch: Architecture) -> None:
        self.buffer, self.arch = buffer, arch
        self.whole: Box = tuple((0, size or 0) for size in buffer_type(buffer.type).shape)
        self.current: dict[Memory, list[Box]] = {None: [self.whole]}

    def run(self, shares: Sequence[tuple[Memory, Sequence[Footprint] | None]]) -> list[Fetch]:
        """Notes code that runs at once in several memories, and gives the fetches before it.

        Each share has its footprints of this buffer, or None if it may touch anything.
        """
        fetches: list[Fetch] = []
        written: list[tuple[Memory, Box]] = []
        for memory, footprints in shares:
            if footprints is None:
                fetches += self.fetch(self.whole, memory)
                written.append((memory, self.whole))
            for footprint in footprints or ():
                box, is_exact = box_of(footprint)
                if footprint.comes_in or not is_exact:
                    fetches += self.fetch(box, memory)
                if footprint.goes_out and volume(box):
                    written.append((memory, box))
        for memory, box in written:
            self.current = {at: without(boxes, [box]) for at, boxes in self.current.items()}
            self.current[memory] = joined([*self.current.get(memory, ()), box])
        return fetches

    def fetch(self, box: Box, target: Memory) -> list[Fetch]:
        """Brings the box up to date in a memory."""
        fetches = []
        missing = without([box], self.current.setdefault(target, []))
        for source in self._nearest(target):
            parts = joined(x for lacking in missing for x in common(lacking, self.current[source]))
            missing = without(missing, parts)
            for part in parts:
                if source is not None and target is not None and not self._reach(source, target):
                    fetches += self.fetch(part, None)
                    fetches.append(Fetch(self.buffer, part, None, target))
                else:
                    fetches.append(Fetch(self.buffer, part, source, target))
            self.current[target] = joined([*self.current[target], *parts])
        return fetches

    def _reach(self, source: int, target: int) -> bool:
        return self.arch.has_direct_transfers and bool(route(self.arch, target, source))

    def _nearest(self, target: Memory) -> Iterator[Memory]:
        """The other memories. The host's is first, so that a copy of an input is not waited for."""
        arrays = [memory for memory in self.current if memory not in (None, target)]
        if target is not None:
            yield None
        yield from sorted(arrays, key=lambda array: len(route(self.arch, array or 0, target or 0)))
