"""A transfer as the descriptors that its engine is given.

`neura_transfer` in the driver makes the same. The tests that compare cycle counts hold the two
together.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from neura.arch.model import Architecture
from neura.arch.transfers import WORD_BYTES
from neura.encoding.registers import DIMENSIONS
from neura.encoding.sizes import buses_of


class Dimension(NamedTuple):
    """One loop of a transfer. Strides are in bytes."""

    trips: int
    home_stride: int
    local_stride: int


@dataclass(frozen=True, slots=True)
class Descriptor:
    """A strided block of pieces of 1, 2 or 4 bytes. Its innermost dimension is first."""

    home: int
    local: int
    piece: int
    dimensions: tuple[Dimension, ...]

    def ends(self) -> Iterator["Descriptor"]:
        """Between two locals: how the home's array walks it, and then the local's.

        Each takes its memory for the local one, and a home where all rows start at 0.
        """
        piece = self.piece
        for first, side in ((self.home, 1), (self.local, 2)):
            loops = (
                Dimension(loop.trips, 0 if n else piece, loop[side])
                for n, loop in enumerate(self.dimensions)
            )
            yield Descriptor(0, first, piece, tuple(loops))


def direct_steps(descriptor: Descriptor, lanes: int) -> int:
    """Between two locals, every step but the last of a row is full."""
    row, *outer = descriptor.dimensions
    return -(-row.trips // lanes) * math.prod(loop.trips for loop in outer)


def direct_lanes(arch: Architecture) -> int:
    """The pieces in a step between two locals: what every engine can move."""
    engines = (array for array in range(len(arch.arrays)) if not arch.reaches_home(array))
    return min((lanes_of(arch, array) for array in engines), default=1)


def lanes_of(arch: Architecture, array: int) -> int:
    """The pieces that the array's engine can move in a cycle: a power of two."""
    bandwidths = [buses_of(arch).data_width // 8]
    if pad := arch.arrays[array].scratchpad:
        bandwidths += [pad.bandwidth, pad.banks * WORD_BYTES]
    if array and arch.system:
        bandwidths.append(arch.system.bandwidth)
    return 1 << max(min(bandwidths) // WORD_BYTES, 1).bit_length() - 1


def describe(
    home: int, local: int, size: int, box: Sequence[Dimension], allocated: int
) -> Iterator[Descriptor]:
    """The descriptors for a box of elements of `size` bytes. Its outermost dimension is first.

    `home` counts from the start of an allocation of `allocated` bytes. A view may reach past that,
    and then only the parts of the box inside it are moved.
    """
    reaches = [(loop.trips - 1) * loop.home_stride for loop in box]
    lowest = home + sum(reach for reach in reaches if reach < 0)
    highest = home + sum(reach for reach in reaches if reach > 0)
    if lowest >= 0 and highest < allocated:
        yield from _whole(home, local, size, box)
    elif box:
        for corner in _corners(home, local, box[:1]):
            yield from describe(*corner, size, box[1:], allocated)


def _whole(home: int, local: int, size: int, box: Sequence[Dimension]) -> list[Descriptor]:
    piece = min(size, WORD_BYTES)
    loops = _merged([Dimension(size // piece, piece, piece), *reversed(box)])
    loops = loops or [Dimension(1, piece, piece)]
    while piece < WORD_BYTES and _pairs_up(home, local, piece, loops):
        piece *= 2
        loops[0] = Dimension(loops[0].trips // 2, piece, piece)
    if len(loops) <= DIMENSIONS:
        return [Descriptor(home, local, piece, tuple(loops))]
    return [
        Descriptor(*corner, piece, tuple(loops[:DIMENSIONS]))
        for corner in _corners(home, local, loops[DIMENSIONS:])
    ]


def _merged(loops: Sequence[Dimension]) -> list[Dimension]:
    """Without loops of one trip, and with each loop that continues the one inside it joined."""
    merged: list[Dimension] = []
    for loop in (loop for loop in loops if loop.trips != 1):
        trips, home, local = merged[-1] if merged else (0, 0, 0)
        if merged and (loop.home_stride, loop.local_stride) == (trips * home, trips * local):
            merged[-1] = Dimension(trips * loop.trips, home, local)
        else:
            merged.append(loop)
    return merged


def _pairs_up(home: int, local: int, piece: int, loops: Sequence[Dimension]) -> bool:
    """Whether each two pieces of a row are one aligned piece of twice the size."""
    row, *outer = loops
    starts = [home, local, *(stride for loop in outer for stride in loop[1:])]
    contiguous = row.home_stride == row.local_stride == piece
    return contiguous and row.trips % 2 == 0 and all(at % (2 * piece) == 0 for at in starts)


def _corners(home: int, local: int, loops: Sequence[Dimension]) -> Iterator[tuple[int, int]]:
    """The addresses in each iteration of `loops`, of which the first runs fastest."""
    outermost_first = loops[::-1]
    for trip in product(*(range(loop.trips) for loop in outermost_first)):
        yield (
            home + sum(n * loop.home_stride for n, loop in zip(trip, outermost_first)),
            local + sum(n * loop.local_stride for n, loop in zip(trip, outermost_first)),
        )
