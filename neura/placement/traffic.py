"""Forecasts the cycles of code together with its transfers."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from neura.arch.model import Architecture
from neura.arch.transfers import link_cycles, route, transfer_cycles
from neura.cost import prices
from neura.cost.timing import Item, LikelyValues, cycles_of, launches_in
from neura.dataflow.fit import WAIT_CYCLES
from neura.dialects.scalars import buffer_type
from neura.encoding.costs import issue_cycles
from neura.encoding.descriptors import Descriptor
from neura.encoding.forecast import likely_descriptors, port_cycles
from neura.isa.types import BufferType
from neura.placement.footprints import Footprint
from neura.placement.halos import halo_of
from neura.placement.relays import choose_leaders
from neura.placement.tile_numbers import can_number
from neura.placement.tile_pipeline import Tiling, launches_of

_ISSUE_OPS = 4
"""The host's ops for one transfer: its starts and sizes, and the transfer itself."""
_TILE_OPS = 7
"""The host's ops for one tile: its index and the tests for whether it exists."""
_HIDDEN_TRANSFER_WEIGHT = 0.05
"""The weight of a cycle of transfer that nothing waits for, so that less traffic wins a tie."""
_BUSY_LINKS = 0.6
"""Arrays relay their tiles if a link would otherwise be busy for this share of the time."""
_HALO_SLACK = 4
"""Reusing a halo takes one more transfer, so so many times their issue must be to spare."""


@dataclass(frozen=True, slots=True)
class Work:
    """The cycles of one run of some code whose data is in reach.

    `config` is paid once for all its runs.
    """

    kernels: float
    launch: float
    host: float
    config: float

    @property
    def cycles(self) -> float:
        return self.kernels + self.launch + self.host + self.config

    def shared(self, runs: float) -> "Work":
        return Work(self.kernels / runs, self.launch / runs, self.host / runs, self.config)


def work_of(items: Sequence[Item], fabric: Architecture, likely: LikelyValues) -> Work:
    steady, fill, launch, config, host = cycles_of(items, fabric, likely)
    # Kernels that do not fit the control memory together are configured again on each run.
    if sum(kernel.ii for kernel in launches_in(items)) > fabric.ctrl_mem_items + 1.5:
        launch, config = launch + config, 0
    return Work(steady + fill, launch, host, config)


def _transfer_count(footprint: Footprint) -> int:
    return (1 if footprint.comes_in else 0) + (1 if footprint.goes_out else 0)


@dataclass(frozen=True)
class TransferCosts:
    """The cost model of transfers, in cycles, for the likely sizes of the footprints."""

    arch: Architecture
    likely: LikelyValues

    def _counts(self, footprint: Footprint) -> list[int]:
        """The likely number of elements in each dimension."""
        found = []
        for interval, whole in zip(footprint.intervals, buffer_type(footprint.buffer.type).shape):
            counts = (
                likely
                for count in interval.counts
                if (likely := self.likely.value(count)) is not None
            )
            found.append(max(min(interval.size if whole is None else whole, *counts), 1))
        return found

    def _descriptors(self, footprint: Footprint) -> list[Descriptor]:
        """For a local copy in row-major order."""
        home = buffer_type(footprint.buffer.type)
        local = BufferType.row_major(
            home.element, tuple(interval.size for interval in footprint.intervals)
        )
        return likely_descriptors(home, local.strides, self._counts(footprint))

    def moving(
        self, arrays: Sequence[int], footprints: Sequence[Footprint], inwards: bool
    ) -> float:
        """The cycles until each array has had its transfers. They share the first link."""
        arch = self.arch
        moved = [
            footprint
            for footprint in footprints
            if (footprint.comes_in if inwards else footprint.goes_out)
        ]
        far = [array for array in arrays if not arch.reaches_home(array)]
        if arch.buses:  # The engines take turns at one port.
            descriptors = [
                descriptor for footprint in moved for descriptor in self._descriptors(footprint)
            ]
            return sum(
                port_cycles(descriptor, arch, array) for array in far for descriptor in descriptors
            )
        sizes = [
            footprint.element_bytes * math.prod(self._counts(footprint)) for footprint in moved
        ]
        engines = (sum(transfer_cycles(arch, array, size) for size in sizes) for array in far)
        sharing = Counter(route(arch, array)[1] for array in far if array)
        links = max(sharing.values(), default=0) * sum(link_cycles(arch, size) for size in sizes)
        return max(max(engines, default=0), links)

    def both_ways(self, arrays: Sequence[int], footprints: Sequence[Footprint]) -> float:
        return self.moving(arrays, footprints, True) + self.moving(arrays, footprints, False)

    def issuing(self, footprints: Sequence[Footprint]) -> float:
        """The host's cycles to start the transfers of the footprints."""
        count = sum(map(_transfer_count, footprints))
        cycles = _ISSUE_OPS * count * self.arch.costs.host_op
        if self.arch.buses:
            for footprint in footprints:
                writes = sum(
                    issue_cycles(len(descriptor.dimensions))
                    for descriptor in self._descriptors(footprint)
                )
                cycles += _transfer_count(footprint) * writes
        return cycles + (WAIT_CYCLES if self.arch.buses and count else 0)

    def reaching(self, array: int, footprints: Iterable[Footprint], kernels: set[object]) -> float:
        """What the host pays on top for its own accesses to the footprints."""
        return sum(
            prices.host_access(self.arch, array, footprint.element_bytes)
            * len(pattern.accesses)
            * math.prod(self.likely.span(loop.level)[2] for loop in pattern.loops)
            for footprint in footprints
            for pattern in footprint.patterns
            if pattern.terms is not None
            and kernels.isdisjoint(loop.index for loop in pattern.loops)
        )

    def _bytes(self, footprints: Iterable[Footprint]) -> int:
        return sum(each.element_bytes * math.prod(self._counts(each)) for each in footprints)

    def _relaying(self, tiling: Tiling) -> tuple[dict[int, int], float]:
        """The leaders that suit the tiling, and the cycles of a round's transfers with those."""
        moved, far = (*tiling.single, *tiling.double), [n for n in tiling.arrays if n]
        shared = self._bytes(tiling.shared)
        own = self._bytes(footprint for footprint in moved if footprint.comes_in) - shared
        leaders, busiest = choose_leaders(self.arch, far, own, shared)
        inwards = max(link_cycles(self.arch, busiest), self.moving(far[-1:], moved, True))
        return leaders, inwards + self.moving(tiling.arrays, moved, False)

    def _traffic(self, tiling: Tiling) -> float:
        """The cycles of a round's transfers."""
        if tiling.leaders:
            return self._relaying(tiling)[1]
        return self.both_ways(tiling.arrays, (*tiling.single, *tiling.double))

    def overlapped(self, tiling: Tiling, tile: Work, is_one_launch: bool) -> Tiling:
        """The tiling, with whatever hides or spares its transfers, for a tile of this much work."""
        arch, issue = self.arch, self.issuing(tiling.double)
        may_relay = tiling.shared and tiling.arrays[2:] and not arch.buses
        if may_relay and self._traffic(tiling) > _BUSY_LINKS * tile.kernels:
            tiling = replace(tiling, leaders=self._relaying(tiling)[0])
        spare = tile.kernels - self._traffic(tiling) - issue
        if tiling.outers and tiling.double and not tiling.arrays[1:]:
            slides = arch.has_direct_transfers and any(
                halo_of(x, tiling.loop) for x in tiling.double
            )
            numbered = not slides and can_number((*tiling.outers, tiling.loop), tiling.double)
            tiling = replace(tiling, numbered=numbered)
        if not is_one_launch or tiling.single or not tiling.double or spare < 0:
            return tiling
        is_idle = min(spare, tile.kernels - tile.host) > _HALO_SLACK * issue
        reuses = arch.has_direct_transfers and is_idle and tiling.turns == 1 and not tiling.leaders
        return replace(tiling, launches_first=True, reuses_halos=reuses)

    def tiled(self, tiling: Tiling, tile: Work, counts: Sequence[float]) -> float:
        """The cycles of all the tiles. `counts` ends with those of the outer loops and of the loop.

        A short tile counts as a fraction.

        A round takes as long as the slowest of three things that overlap: one array's tile, with
        its single-buffered transfers; all the transfers; and the host's work for all the arrays.
        """
        arrays, moved = tiling.arrays, (*tiling.single, *tiling.double)
        costs, tiles = self.arch.costs, counts[-1]
        issue = self.issuing(moved) + _TILE_OPS * costs.host_op + costs.host_iteration
        # The host gets ready for a launch while the kernel before it runs.
        host = tile.host if tiling.loop.carries else max(tile.host - tile.kernels, tile.host / 2)
        per_array = (
            tile.kernels + tile.launch + host + issue + self.both_ways(arrays, tiling.single)
        )
        traffic = self._traffic(tiling)
        if tiling.launches_first:
            per_array = max(tile.kernels, tile.host + issue) + tile.launch
        elif (launches := launches_of(tiling.phases)) > 1 and tiling.double:
            # The next round's transfers wait until the last array has ended this round.
            per_array += (len(arrays) - 1) * (tile.launch + tile.host) / launches
        period = max(per_array, traffic, len(arrays) * (tile.launch + tile.host + issue))
        rounds = math.ceil(math.ceil(tiles) / tiling.turns)
        if tiling.turns == 1:
            period -= (1 - tiles / max(rounds, 1)) * tile.kernels
        fill = len(arrays) * 2 * issue + (len(arrays) - 1) * tile.launch
        fill += traffic if tiling.leaders else self.both_ways(arrays, tiling.double)
        once, cycles = (fill, 0.0) if tiling.numbered else (0.0, fill)
        cycles += (rounds + bool(tiling.leaders)) * (period + _HIDDEN_TRANSFER_WEIGHT * traffic)
        for depth in reversed(range(len(tiling.outers) + 1)):
            kept = [footprint for footprint in tiling.kept if tiling.depth(footprint) == depth]
            cycles += self.both_ways(arrays, kept) + self.issuing(kept)
            if depth:
                count = counts[depth - len(tiling.outers) - 2]
                cycles *= (count + math.ceil(count)) / 2
        return len(arrays) * tile.config + once + cycles
