"""Gives each local buffer an address and strides, so that few accesses of a cycle share a bank."""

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
"""Of paddings, and of first banks."""


@dataclass(eq=False)
class LayoutClass:
    """Local buffers that take turns as one argument of a kernel, and so are laid out alike.

    Each starts at an address that leaves `residue` when divided by `period`.
    """

    element: str
    shape: tuple[int, ...]
    alignment: int
    strides: tuple[int, ...] = ()
    residue: int = 0
    period: int = 1
    traces: list[tuple[int, Trace]] = field(default_factory=list)
    """With the number of its kernel."""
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
    """A local buffer, in use from the op at position `first` to that at `last`."""

    family: LayoutClass
    first: int
    last: int


def _strides(shape: Sequence[int], order: Sequence[int], padding: int) -> tuple[int, ...]:
    """`order` has the dimensions, the slowest first. Each run of the last is padded."""
    strides, stride = [0] * len(shape), 1
    for position, dimension in enumerate(reversed(order)):
        strides[dimension] = stride
        stride = stride * shape[dimension] + padding * (position == 0)
    return tuple(strides)


def addresses(tenants: Sequence[LiveRange], reuse: bool = True) -> dict[LiveRange, int]:
    """Each goes above those before it, unless they are no longer in use."""
    placed: dict[LiveRange, int] = {}
    live: list[LiveRange] = []
    for each in tenants:
        live = [x for x in live if x.last >= each.first or not reuse]
        top = placed[live[-1]] + live[-1].family.bytes if live else 0
        placed[each] = top + (each.family.residue - top) % each.family.period
        live.append(each)
    return placed


def peak(placed: Mapping[LiveRange, int]) -> int:
    return max((address + each.family.bytes for each, address in placed.items()), default=0)


def lay_out(tenants: Sequence[LiveRange], pad: Scratchpad) -> dict[LiveRange, int]:
    """Changes the families, one at a time, while that lessens the stalls and all still fits."""
    for group in _groups(tenants):
        families = list(dict.fromkeys(each.family for each in group))
        search = _Search(group, families, pad)
        for _ in range(_ROUNDS):
            if not sum(map(search.improve, families)):
                break
    return addresses(tenants)


def _groups(tenants: Sequence[LiveRange]) -> Iterator[list[LiveRange]]:
    """Runs of buffers that share neither time nor a family with the rest."""
    ends = {
        each.family: max(x.last for x in tenants if x.family is each.family) for each in tenants
    }
    group: list[LiveRange] = []
    for each in tenants:
        if group and each.first > max(ends[x.family] for x in group):
            yield group
            group = []
        group.append(each)
    if group:
        yield group


class _Search:
    def __init__(
        self, tenants: Sequence[LiveRange], families: list[LayoutClass], pad: Scratchpad
    ) -> None:
        self.tenants, self.families, self.pad = tenants, families, pad
        slots = {(kernel, x.slot) for each in families for kernel, x in each.traces}
        self.slots = {slot: n for n, slot in enumerate(sorted(slots))}
        self._loads: dict[tuple[LayoutClass, tuple[int, ...], int], Numbers] = {}

    def _load(self, family: LayoutClass, address: int) -> Numbers:
        """How many of the family's accesses each bank gets, in each sample of each slot."""
        word, within = divmod(address, WORD_BYTES)
        if (key := (family, family.strides, within)) not in self._loads:
            self._loads[key] = np.tile(self._count(family, within), (2, 1))
        first = -word % self.pad.banks
        return self._loads[key][first : first + self.pad.banks]

    def _count(self, family: LayoutClass, address: int) -> Numbers:
        banks, size = self.pad.banks, byte_size(family.element)
        cells, cycles = [np.zeros(0, np.int64)], len(self.slots) * SAMPLES
        for kernel, trace in family.traces:
            strides = np.array((1,) if trace.flat else family.strides, np.int64)
            word = (address + size * (strides @ trace.subscripts)) // WORD_BYTES
            cycle = self.slots[kernel, trace.slot] * SAMPLES + np.arange(SAMPLES)
            for part in range(max(size // WORD_BYTES, 1)):
                cells.append(((word + part) % banks * cycles + cycle)[trace.active])
        counts = np.bincount(np.concatenate(cells), minlength=banks * cycles)
        return counts.reshape(banks, cycles).astype(np.int16)

    def _stalls(self) -> float:
        placed = addresses(self.tenants)
        if peak(placed) > self.pad.bytes:
            return math.inf
        turns: dict[LayoutClass, list[int]] = {}
        for each, address in placed.items():
            turns.setdefault(each.family, []).append(address)
        # The first buffers of each family are in use together, and so are the last.
        stalls = 0
        for turn, times in Counter(tuple(at[n] for at in turns.values()) for n in (0, -1)).items():
            load = reduce(np.add, map(self._load, turns, turn))
            stalls += times * int(np.maximum(load.max(0), 1).sum() - load.shape[1])
        return stalls

    def improve(self, family: LayoutClass) -> bool:
        if not family.traces or not (start := self._stalls()):
            return False
        best, kept = start, (family.strides, family.residue, family.period)
        for strides in self._layouts(family):
            for residue, period in self._starts(family):
                family.strides, family.residue, family.period = strides, residue, period
                if (stalls := self._stalls()) < best:
                    best, kept = stalls, (strides, residue, period)
            if not best:
                break
        family.strides, family.residue, family.period = kept
        return best < start

    def _layouts(self, family: LayoutClass) -> list[tuple[int, ...]]:
        shape, size = family.shape, byte_size(family.element)
        if any(trace.flat for _, trace in family.traces):
            return [family.strides]  # The instructions have the strides in them.
        dimensions = range(len(shape))
        orders = [[*(n for n in dimensions if n != last), last] for last in reversed(dimensions)]
        unit = max(WORD_BYTES // size, 1)
        paddings = range(0, unit * min(self.pad.banks, _MOST_CHOICES), unit)
        found = (_strides(shape, order, n) for n in paddings for order in orders[:3])
        return list(dict.fromkeys((family.strides, *filter(family.moves_quickly, found))))

    def _starts(self, family: LayoutClass) -> list[tuple[int, int]]:
        size = byte_size(family.element)
        period, unit = math.lcm(self.pad.banks * WORD_BYTES, size), max(size, WORD_BYTES)
        return [
            (0, family.alignment),
            *((n, period) for n in range(0, period, unit)[:_MOST_CHOICES]),
        ]
