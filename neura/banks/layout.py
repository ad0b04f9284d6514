"""Chooses the strides and the first bank of each local buffer, before its kernels are mapped.

Accesses that meet in a bank stall the array. Two that move through the banks in step meet either
always or never, and the mapper can keep the first kind in different cycles. Two that are out of
step meet now and then, wherever they stand. So a layout is scored by the square root of each pair's
chance to meet, which prefers a few sure conflicts to many occasional ones.

The choices are which dimension varies fastest, the padding after each row, and the first bank.
Their combinations over all buffers are too many to try, so the search is coordinate descent: it
gives one layout class its best choice while the others stand still, for a few rounds.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from neura.arch.model import Scratchpad
from neura.arch.transfers import WORD_BYTES
from neura.banks.allocation import ALIGNMENT, Lifetime, Request, first_fit, forever, peak
from neura.banks.conflicts import words_in, words_of
from neura.banks.traces import SAMPLES, Numbers, Trace
from neura.isa.types import BufferType, byte_size, lanes_of

_ROUNDS = 3
_MOST_PADDINGS = 16
_CLEAR_GAIN = 0.96
"""Other strides must lower the score this much, since the samples have noise."""
_ROOTS = np.array([math.isqrt(count * SAMPLES << 8) for count in range(4 * SAMPLES + 1)])
"""For so many samples in which two accesses meet, their score."""


@dataclass(eq=False)
class LayoutClass:
    """A set of local buffers that take turns as one kernel argument, and so share a layout.

    Each starts at an address that leaves `residue` when divided by `period`.
    """

    element: str
    shape: tuple[int, ...]
    strides: tuple[int, ...] = ()
    residue: int = 0
    period: int = 1
    uses: list["Use"] = field(default_factory=list)
    moves_quickly: Callable[[Sequence[int]], bool] = lambda strides: True
    """Whether transfers to and from a buffer with such strides are quick enough."""
    packed: set[str] = field(default_factory=set)
    """The types of the packed loads from it, which its layout must allow."""

    def __post_init__(self) -> None:
        self.strides = _strides(self.shape, range(len(self.shape)), 0)
        self.period = ALIGNMENT

    @property
    def widest(self) -> int:
        """The bytes of the widest access."""
        return max(map(byte_size, (self.element, *self.packed)))

    def allows(self, strides: tuple[int, ...]) -> bool:
        buffer = BufferType(self.element, self.shape, strides)
        return all(lanes_of(buffer, type) for type in self.packed) and self.moves_quickly(strides)

    @property
    def bytes(self) -> int:
        reach = sum(stride * (size - 1) for stride, size in zip(self.strides, self.shape))
        return (reach + 1) * byte_size(self.element) if all(self.shape) else 0


@dataclass(eq=False)
class Use:
    """One kernel's accesses to a layout class, each in the stage that it is likely to get.

    `others` are all the uses by that kernel, and `weight` is how much its conflicts count.
    """

    layout_class: LayoutClass
    traces: Sequence[Trace]
    weight: int
    others: Sequence["Use"]

    def words(self, strides: Sequence[int]) -> Numbers:
        """By access and sample, from the start of the buffer."""
        size = byte_size(self.layout_class.element)
        return np.concatenate([words_of(trace, strides, size) for trace in self.traces])

    @property
    def active(self) -> Numbers:
        return np.concatenate([trace.active for trace in self.traces])


Buffer = tuple[LayoutClass, Lifetime]


def _strides(shape: Sequence[int], order: Sequence[int], padding: int) -> tuple[int, ...]:
    """`order` has the dimensions, the slowest first. Each run of the last is padded."""
    strides, stride = [0] * len(shape), 1
    for position, dimension in enumerate(reversed(order)):
        strides[dimension] = stride
        stride *= shape[dimension]
        if position == 0:
            stride += padding
    return tuple(strides)


def requests(buffers: Sequence[Buffer], reuse: bool = True) -> list[Request]:
    return [
        Request(lifetime if reuse else forever(lifetime), kind.bytes, kind.period, kind.residue)
        for kind, lifetime in buffers
    ]


def lay_out(buffers: Sequence[Buffer], scratchpad: Scratchpad) -> list[int]:
    """Changes the layout classes, and gives each buffer's address.

    Bytes are used again only if they must be, since a transfer into them has to wait until the
    last kernel is done with them.
    """
    for group in _groups(buffers):
        search = _Search(group, scratchpad)
        for _ in range(_ROUNDS):
            improved = [search.improve(layout_class) for layout_class in search.layout_classes]
            if not any(improved):
                break
    return first_fit(requests(buffers, peak(requests(buffers, False)) > scratchpad.bytes))


def _groups(buffers: Sequence[Buffer]) -> Iterator[list[Buffer]]:
    """Runs of buffers that share neither time nor a layout class with the rest."""
    ends: dict[LayoutClass, float] = {}
    for layout_class, lifetime in buffers:
        ends[layout_class] = max(lifetime.last, ends.get(layout_class, 0))
    group: list[Buffer] = []
    end = 0.0
    for layout_class, lifetime in buffers:
        if group and lifetime.first > end:
            yield group
            group = []
        group.append((layout_class, lifetime))
        end = max(end, ends[layout_class])
    if group:
        yield group


class _Search:
    """The search for the layouts of one group of buffers. It changes the classes in place."""

    def __init__(self, buffers: Sequence[Buffer], scratchpad: Scratchpad) -> None:
        self.buffers, self.scratchpad, self.banks = buffers, scratchpad, scratchpad.banks
        self.layout_classes = list(dict.fromkeys(layout_class for layout_class, _ in buffers))
        for layout_class, word in self._first_words().items():
            if not layout_class.uses:
                continue
            self._try(layout_class, layout_class.strides, word)

    def _first_words(self) -> dict[LayoutClass, int]:
        placed = zip(self.buffers, first_fit(requests(self.buffers)))
        return {kind: address // WORD_BYTES for (kind, _), address in reversed(list(placed))}

    def _try(self, layout_class: LayoutClass, strides: tuple[int, ...], bank: int | None) -> bool:
        """Takes the layout if all still fits. With no `bank`, the buffers lie where they fall."""
        before = layout_class.strides, layout_class.residue, layout_class.period
        layout_class.strides = strides
        layout_class.residue, layout_class.period = 0, ALIGNMENT
        if bank is not None:
            layout_class.period = math.lcm(self.banks * WORD_BYTES, layout_class.widest)
            layout_class.residue = bank * WORD_BYTES % layout_class.period
        if not (fits := peak(requests(self.buffers)) <= self.scratchpad.bytes):
            layout_class.strides, layout_class.residue, layout_class.period = before
        return fits

    def improve(self, layout_class: LayoutClass) -> bool:
        """Gives the class its best layout that fits, and says whether that is another."""
        if not layout_class.uses:
            return False
        first_words, old = self._first_words(), layout_class.strides
        fixed = {
            other: other.words(other.layout_class.strides) + first_words[other.layout_class]
            for use in layout_class.uses
            for other in use.others
            if other is not use
        }
        scores = {
            strides: np.sum([self._scores(use, strides, fixed) for use in layout_class.uses], 0)
            for strides in self._layouts(layout_class)
        }
        bank, unit = (
            first_words[layout_class] % self.banks,
            words_in(layout_class.widest),
        )
        choices = [
            (int(by_bank[first]) / (1 if strides == old else _CLEAR_GAIN), order, first, strides)
            for order, (strides, by_bank) in enumerate(scores.items())
            for first in range(0, self.banks, unit)
        ]
        for score, _, first, strides in sorted(choices):
            if score >= scores[old][bank]:
                break
            if self._try(layout_class, strides, first):
                return True
            if first == bank and self._try(layout_class, strides, None):
                return True
        return False

    def _scores(self, use: Use, strides: Sequence[int], fixed: dict[Use, Numbers]) -> Numbers:
        """The score of the conflicts that the use's accesses have, for each first bank."""
        words, active = use.words(strides), use.active
        own = words_in(byte_size(use.layout_class.element))
        total = np.zeros(self.banks, np.int64)
        for other in use.others:
            theirs = words if other is use else fixed[other]
            size = words_in(byte_size(other.layout_class.element))
            pairs = np.arange(len(words) * len(theirs)).reshape(len(words), -1, 1)
            apart = (theirs - words[:, None]) % self.banks + pairs * self.banks
            counts = np.bincount(
                apart[active[:, None] & other.active], minlength=pairs.size * self.banks
            ).reshape(-1, self.banks)
            shifts = range(1) if own == size else range(1 - own, size)
            meetings = _ROOTS[sum(np.roll(counts, shift, 1) for shift in shifts)].sum(0)
            total += (
                meetings[0] // 2 - _ROOTS[active.sum(1)].sum() // 2 if other is use else meetings
            )
        return total * use.weight

    def _layouts(self, layout_class: LayoutClass) -> list[tuple[int, ...]]:
        shape, size = layout_class.shape, byte_size(layout_class.element)
        if any(trace.flat for use in layout_class.uses for trace in use.traces):
            return [layout_class.strides]  # The instructions have the strides in them.
        dimensions = [n for n in range(len(shape)) if shape[n] > 1]
        orders = [[*(n for n in range(len(shape)) if n != last), last] for last in dimensions[::-1]]
        unit = max(WORD_BYTES // size, 1)
        count = min(self.banks // words_in(size), _MOST_PADDINGS) if len(dimensions) > 1 else 0
        found = (
            _strides(shape, order, padding)
            for padding in range(0, unit * count, unit)
            for order in orders[:3]
        )
        return list(dict.fromkeys((layout_class.strides, *filter(layout_class.allows, found))))
