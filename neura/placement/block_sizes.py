"""Finds promising sizes and orders for the blocks of a nest, by a rough count of their cycles.

There are thousands, too many to build. But a footprint's extent is linear in the tile sizes, so
all can be counted at once, as arrays. The planner then builds and forecasts the best few.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from neura.arch.transfers import route, transfer_cycles
from neura.cost.timing import PARTS, cycles_of
from neura.dialects.scalars import buffer_type
from neura.placement.blocks import Spine
from neura.placement.footprints import Footprint
from neura.placement.tile_loops import TileLoop, tile_sizes
from neura.placement.tiling_space import PlanRules, TilingSpace
from neura.schedule.tree import Loop

Figures = NDArray[np.float64]
"""One figure for each choice of sizes."""

_BEST = 3
_MOST_CHOICES = 20_000
_TILE_CYCLES = 24
"""About what the host spends on a tile, besides its launches."""
_PER_BYTE = 1 << 20


@dataclass(frozen=True)
class _Moved:
    """A footprint's bytes and cycles of transfer in a tile, and the loops that it moves with."""

    bytes: Figures
    cycles: Figures
    loops: frozenset[int]


def promising_blocks(
    space: TilingSpace, spine: Spine, around: Sequence[Loop], rules: PlanRules
) -> Iterator[TileLoop]:
    nest = spine.loops[0]
    kernels, facts = space.kernels(nest, around), [*around, *spine.point.tile_loops]
    footprints = space.analysis.footprints(spine.point.core, (), facts, kernels)
    footprints = [each for each in footprints or () if each.buffer not in rules.resident]
    if not footprints or not spine.free:
        return
    count = _Count(space, spine, around, rules, footprints)
    ranked = sorted(
        (float(cycles[best]), order, spread, best)
        for order, spread in _orders(spine, len(rules.arrays) > 1)
        for cycles in count.cycles(order, spread)
        for best in map(int, np.argsort(cycles, kind="stable")[:2])
    )
    seen: set[object] = set()
    for total, order, spread, best in ranked:
        cut = [loop for loop in order if count.tiles[loop][best] > 1]
        sizes = [int(count.sizes[loop][best]) for loop in cut]
        if total == math.inf or len(seen) == _BEST:
            return
        if (key := (*cut, *sizes, spread)) not in seen and (
            found := spine.tiled(sizes, cut, spread)
        ):
            seen.add(key)
            yield found


def _orders(spine: Spine, spreads: bool) -> Iterator[tuple[tuple[int, ...], int]]:
    """Orders of the loops over tiles, each with how many of the first are shared among arrays."""
    for last in spine.free:
        rest = [loop for loop in spine.free if loop != last]
        parallel = [loop for loop in rest if loop in spine.parallel]
        for spread in (0, 1, 2) if spreads else (0,):
            for bands in combinations(parallel, spread):
                outers = tuple(loop for loop in rest if loop not in bands)
                for order in dict.fromkeys((outers, outers[::-1])):
                    yield (*bands, *order, last), spread


def _sizes_to_try(spine: Spine) -> list[list[int]]:
    for fine in (True, False):
        sizes = [
            [*tile_sizes(trips, True, fine), trips] if loop in spine.free else [trips]
            for loop, trips in enumerate(spine.trips)
        ]
        if math.prod(map(len, sizes)) <= _MOST_CHOICES:
            break
    while math.prod(map(len, sizes)) > _MOST_CHOICES:
        longest = max(sizes, key=len)
        longest[:] = longest[::-2][::-1]
    return sizes


class _Count:
    """The rough cycles of a nest, for every choice of tile sizes at once."""

    def __init__(
        self,
        space: TilingSpace,
        spine: Spine,
        around: Sequence[Loop],
        rules: PlanRules,
        footprints: Sequence[Footprint],
    ) -> None:
        self.space, self.spine, self.rules = space, spine, rules
        grid = np.meshgrid(*(np.array(sizes, float) for sizes in _sizes_to_try(spine)))
        self.sizes: list[Figures] = [sizes.ravel() for sizes in grid]
        self.tiles = [np.ceil(trips / sizes) for trips, sizes in zip(spine.trips, self.sizes)]
        self.moved = list(map(self._moved, footprints))
        items = space.grouping.items(spine.loops[:1], around)
        parts = dict(zip(PARTS, cycles_of(items, space.fabric, space.likely)))
        # Each tile of a loop that the array runs is a launch of its own.
        kernels = space.kernels(spine.loops[0], around)
        launches = self._product(n for n, loop in enumerate(spine.loops) if loop.index in kernels)
        every = self._product(range(len(spine.loops)))
        full = math.prod(sizes / trips for sizes, trips in zip(self.sizes, spine.trips))
        self.array = parts["steady"] * (full + 1 / every) / 2
        self.array += (parts["fill"] + parts["launch"]) * launches / every
        self.host = (parts["launch"] + parts["host"]) * launches / every + _TILE_CYCLES

    def _product(self, loops: Iterator[int] | Sequence[int]) -> Figures:
        return math.prod((self.tiles[loop] for loop in loops), start=np.ones_like(self.tiles[0]))

    def _moved(self, footprint: Footprint) -> _Moved:
        arch, array = self.space.arch, self.rules.arrays[-1]
        tile_loops, extents = self.spine.point.tile_loops, []
        for dimension, whole in enumerate(buffer_type(footprint.buffer.type).shape):
            extent = np.full_like(self.tiles[0], footprint.intervals[dimension].size)
            for loop, sizes in zip(tile_loops, self.sizes):
                extent += (
                    abs(footprint.stride(loop.index, dimension)) * loop.step.constant * (sizes - 1)
                )
            extents.append(np.minimum(extent, whole or math.inf))
        size = math.prod(extents, start=np.full_like(self.tiles[0], footprint.element_bytes))
        latency = transfer_cycles(arch, array, 0)
        rate = (transfer_cycles(arch, array, _PER_BYTE) - latency) / _PER_BYTE
        cycles = latency + rate * size
        if arch.buses and extents:  # Each row takes a step more than its bytes would.
            cycles += size / (extents[-1] * footprint.element_bytes)
        loops = (n for n, loop in enumerate(tile_loops) if footprint.moves_with(loop.index))
        return _Moved(size, cycles * (footprint.comes_in + footprint.goes_out), frozenset(loops))

    def _sharing(self, arrays: Sequence[int]) -> int:
        """How many of the arrays' transfers take turns, at the data port or on the busiest link."""
        arch = self.space.arch
        if arch.buses:
            return len(arrays)
        return max(Counter(route(arch, array)[1] for array in arrays if array).values(), default=1)

    def cycles(self, order: Sequence[int], spread: int) -> Iterator[Figures]:
        """With single buffers, and with double ones. Infinite where the choice cannot be."""
        *outers, last = order[spread:]
        arrays = self.rules.arrays if spread or last in self.spine.parallel else (0,)
        count, sharing = len(arrays), self._sharing(arrays)
        rounds = self.tiles[last] if spread else np.ceil(self.tiles[last] / count)
        bands = self._product(order[:spread])
        is_possible = (self.tiles[last] > 1) & (
            (2 * bands > count) & (bands <= count) | (not spread)
        )
        for loop in order[:spread]:
            is_possible &= self.tiles[loop] > 1
        traffic, kept, room, double = (np.zeros_like(rounds) for _ in range(4))
        for moved in self.moved:
            room += moved.bytes
            if last in moved.loops:
                traffic += sharing * moved.cycles
                double += moved.bytes
            else:
                times = changes = np.ones_like(rounds)
                for loop in outers:
                    times = times * self.tiles[loop]
                    if loop in moved.loops:
                        changes = np.where(self.tiles[loop] > 1, times, changes)
                kept += sharing * moved.cycles * changes
        busiest = np.maximum(self.array + _TILE_CYCLES / 2, count * self.host)
        for extra, loop_cycles in (
            (0, rounds * (busiest + traffic)),
            (double, rounds * np.maximum(busiest, traffic) + traffic),
        ):
            fits = is_possible & (room + extra <= self.space.room(self.rules))
            yield np.where(fits, kept + self._product(outers) * loop_cycles, math.inf)
