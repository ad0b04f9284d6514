"""Gives each local buffer an address and strides, so that few accesses of a cycle share a bank.

Accesses that meet in a bank stall the array. The kernels are mapped by now, so sampled traces say
which accesses share a cycle, and a layout is scored by counting the stalls in those. The choices
are which dimension varies fastest, the padding after each row, and the first bank. Their
combinations over all buffers are too many to try, so the search is coordinate descent: it gives one
layout class its best choice while the others stand still, for a few rounds.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from neura.arch.model import Scratchpad
from neura.arch.transfers import WORD_BYTES
from neura.codegen.addresses import SAMPLES, Numbers, Trace
from neura.isa.types import byte_size

_ROUNDS = 3
_MOST_CHOICES = 16
"""The most paddings, and the most first banks, to try."""


@dataclass(eq=False)
class LayoutClass:
    """A set of local buffers that take turns as one kernel argument, and so share a layout.

    Each starts at an address that leaves `residue` when divided by `period`.
    """

    element: str
    shape: tuple[int, ...]
    alignment: int
    strides: tuple[int, ...] = ()
    residue: int = 0
    period: int = 1
    traces: list[tuple[int, Trace]] = field(default_factory=list)
    """The sampled accesses, each with the number of its kernel."""
    moves_quickly: Callable[[Sequence[int]], bool] = lambda strides: True
    """Whether transfers to and from a buffer with such strides are quick enough."""

    def __post_init__(self) -> None:
        self.strides = _strides(self.shape, range(len(self.shape)), 0)
        self.period = self.alignment

    @property
    def bytes(self) -> int:
        reach = sum(stride * (size - 1) for stride, size in zip(self.strides, self.shape))
        return (reach + 1) * byte_size(self.element) if all(self.shape) else 0


@dataclass(frozen=True, eq=False)
class LiveRange:
    """The time for which a local buffer is in use: from the op at position `first` to `last`."""

    layout_class: LayoutClass
    first: int
    last: int


def _strides(shape: Sequence[int], order: Sequence[int], padding: int) -> tuple[int, ...]:
    """`order` has the dimensions, the slowest first. Each run of the last is padded."""
    strides, stride = [0] * len(shape), 1
    for position, dimension in enumerate(reversed(order)):
        strides[dimension] = stride
        stride *= shape[dimension]
        if position == 0:
            stride += padding
    return tuple(strides)


def addresses(live_ranges: Sequence[LiveRange], reuse: bool = True) -> dict[LiveRange, int]:
    """Allocates as on a stack: each buffer goes above the earlier ones that are still in use."""
    placed: dict[LiveRange, int] = {}
    live: list[LiveRange] = []
    for live_range in live_ranges:
        live = [other for other in live if other.last >= live_range.first or not reuse]
        top = placed[live[-1]] + live[-1].layout_class.bytes if live else 0
        layout_class = live_range.layout_class
        placed[live_range] = top + (layout_class.residue - top) % layout_class.period
        live.append(live_range)
    return placed


def peak(placed: Mapping[LiveRange, int]) -> int:
    return max(
        (address + live_range.layout_class.bytes for live_range, address in placed.items()),
        default=0,
    )


def lay_out(live_ranges: Sequence[LiveRange], scratchpad: Scratchpad) -> dict[LiveRange, int]:
    """Changes the layout classes, one at a time, while that lessens the stalls and all fits."""
    for group in _groups(live_ranges):
        layout_classes = list(dict.fromkeys(live_range.layout_class for live_range in group))
        search = _Search(group, layout_classes, scratchpad)
        for _ in range(_ROUNDS):
            improved = [search.improve(layout_class) for layout_class in layout_classes]
            if not any(improved):
                break
    return addresses(live_ranges)


def _groups(live_ranges: Sequence[LiveRange]) -> Iterator[list[LiveRange]]:
    """Runs of buffers that share neither time nor a layout class with the rest."""
    ends = {
        live_range.layout_class: max(
            other.last for other in live_ranges if other.layout_class is live_range.layout_class
        )
        for live_range in live_ranges
    }
    group: list[LiveRange] = []
    for live_range in live_ranges:
        if group and live_range.first > max(ends[other.layout_class] for other in group):
            yield group
            group = []
        group.append(live_range)
    if group:
        yield group


class _Search:
    """The search for the layouts of one group of buffers. It changes the classes in place."""

    def __init__(
        self,
        live_ranges: Sequence[LiveRange],
        layout_classes: list[LayoutClass],
        scratchpad: Scratchpad,
    ) -> None:
        self.live_ranges, self.layout_classes = live_ranges, layout_classes
        self.scratchpad = scratchpad
        slots = {
            (kernel, trace.slot)
            for layout_class in layout_classes
            for kernel, trace in layout_class.traces
        }
        self.slots = {slot: n for n, slot in enumerate(sorted(slots))}
        self._loads: dict[tuple[LayoutClass, tuple[int, ...], int], Numbers] = {}

    def _load(self, layout_class: LayoutClass, address: int) -> Numbers:
        """How many of the class's accesses each bank gets, in each sample of each slot."""
        word, within = divmod(address, WORD_BYTES)
        if (key := (layout_class, layout_class.strides, within)) not in self._loads:
            self._loads[key] = np.tile(self._count(layout_class, within), (2, 1))
        first = -word % self.scratchpad.banks
        return self._loads[key][first : first + self.scratchpad.banks]

    def _count(self, layout_class: LayoutClass, address: int) -> Numbers:
        banks, size = self.scratchpad.banks, byte_size(layout_class.element)
        cells, cycles = [np.zeros(0, np.int64)], len(self.slots) * SAMPLES
        for kernel, trace in layout_class.traces:
            strides = np.array((1,) if trace.flat else layout_class.strides, np.int64)
            word = (address + size * (strides @ trace.subscripts)) // WORD_BYTES
            cycle = self.slots[kernel, trace.slot] * SAMPLES + np.arange(SAMPLES)
            for part in range(max(size // WORD_BYTES, 1)):
                cells.append(((word + part) % banks * cycles + cycle)[trace.active])
        counts = np.bincount(np.concatenate(cells), minlength=banks * cycles)
        return counts.reshape(banks, cycles).astype(np.int16)

    def _stalls(self) -> float:
        """The score of the present layouts; infinite if they do not fit."""
        placed = addresses(self.live_ranges)
        if peak(placed) > self.scratchpad.bytes:
            return math.inf
        turns: dict[LayoutClass, list[int]] = {}
        for live_range, address in placed.items():
            turns.setdefault(live_range.layout_class, []).append(address)
        # The first buffers of each class are in use together, and so are the last.
        stalls = 0
        for turn, times in Counter(tuple(at[n] for at in turns.values()) for n in (0, -1)).items():
            load = reduce(np.add, map(self._load, turns, turn))
            stalls += times * int(np.maximum(load.max(0), 1).sum() - load.shape[1])
        return stalls

    def improve(self, layout_class: LayoutClass) -> bool:
        """Gives the class its best layout, and says whether that lessened the stalls."""
        if not layout_class.traces or not (start := self._stalls()):
            return False
        best, kept = start, (layout_class.strides, layout_class.residue, layout_class.period)
        for strides in self._layouts(layout_class):
            for residue, period in self._starts(layout_class):
                layout_class.strides = strides
                layout_class.residue, layout_class.period = residue, period
                if (stalls := self._stalls()) < best:
                    best, kept = stalls, (strides, residue, period)
            if not best:
                break
        layout_class.strides, layout_class.residue, layout_class.period = kept
        return best < start

    def _layouts(self, layout_class: LayoutClass) -> list[tuple[int, ...]]:
        shape, size = layout_class.shape, byte_size(layout_class.element)
        if any(trace.flat for _, trace in layout_class.traces):
            return [layout_class.strides]  # The instructions have the strides in them.
        dimensions = range(len(shape))
        orders = [[*(n for n in dimensions if n != last), last] for last in reversed(dimensions)]
        unit = max(WORD_BYTES // size, 1)
        paddings = range(0, unit * min(self.scratchpad.banks, _MOST_CHOICES), unit)
        found = (_strides(shape, order, padding) for padding in paddings for order in orders[:3])
        return list(
            dict.fromkeys((layout_class.strides, *filter(layout_class.moves_quickly, found)))
        )

    def _starts(self, layout_class: LayoutClass) -> list[tuple[int, int]]:
        size = byte_size(layout_class.element)
        period, unit = math.lcm(self.scratchpad.banks * WORD_BYTES, size), max(size, WORD_BYTES)
        return [
            (0, layout_class.alignment),
            *((residue, period) for residue in range(0, period, unit)[:_MOST_CHOICES]),
        ]
