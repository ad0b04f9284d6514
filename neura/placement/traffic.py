"""The cycles of code together with its transfers."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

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
from neura.placement.tile_pipeline import Tiling

_ISSUE_OPS = 4
"""The host's ops for one transfer: its box, and the transfer itself."""
_TILE_OPS = 7
"""And for one tile: its index and the tests for whether it exists."""
_THRIFT = 0.05
"""The weight of a cycle of transfer that nothing waits for, so that less traffic wins a tie."""


@dataclass(frozen=True, slots=True)
class Work:
    """One run of some code, with its data in reach. `config` is paid once for all its runs."""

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
    if sum(x.ii for x in launches_in(items)) > fabric.ctrl_mem_items + 1.5:
        launch, config = launch + config, 0
    return Work(steady + fill, launch, host, config)


@dataclass(frozen=True)
class Traffic:
    arch: Architecture
    likely: LikelyValues

    def _counts(self, box: Footprint) -> list[int]:
        """The likely elements along each side."""
        found = []
        for side, whole in zip(box.sides, buffer_type(box.buffer.type).shape):
            counts = (n for x in side.counts if (n := self.likely.value(x)) is not None)
            found.append(max(min(side.size if whole is None else whole, *counts), 1))
        return found

    def _descriptors(self, box: Footprint) -> list[Descriptor]:
        """For a local copy in row-major order."""
        home = buffer_type(box.buffer.type)
        local = BufferType.row_major(home.element, tuple(side.size for side in box.sides))
        return likely_descriptors(home, local.strides, self._counts(box))

    def moving(self, arrays: Sequence[int], boxes: Sequence[Footprint], inwards: bool) -> float:
        """Until each array has had its transfers of the boxes. They share the first link."""
        arch, moved = self.arch, [x for x in boxes if (x.comes_in if inwards else x.goes_out)]
        far = [array for array in arrays if not arch.reaches_home(array)]
        if arch.buses:  # The engines take turns at one port.
            descriptors = [x for box in moved for x in self._descriptors(box)]
            return sum(port_cycles(x, arch, array) for array in far for x in descriptors)
        sizes = [box.element_bytes * math.prod(self._counts(box)) for box in moved]
        engines = (sum(transfer_cycles(arch, array, size) for size in sizes) for array in far)
        sharing = Counter(route(arch, array)[1] for array in far if array)
        links = max(sharing.values(), default=0) * sum(link_cycles(arch, size) for size in sizes)
        return max(max(engines, default=0), links)

    def both_ways(self, arrays: Sequence[int], boxes: Sequence[Footprint]) -> float:
        return self.moving(arrays, boxes, True) + self.moving(arrays, boxes, False)

    def issuing(self, boxes: Sequence[Footprint]) -> float:
        count = sum(box.comes_in + box.goes_out for box in boxes)
        cycles = _ISSUE_OPS * count * self.arch.costs.host_op
        if self.arch.buses:
            for box in boxes:
                writes = sum(issue_cycles(len(x.dimensions)) for x in self._descriptors(box))
                cycles += (box.comes_in + box.goes_out) * writes
        return cycles + (WAIT_CYCLES if self.arch.buses and count else 0)

    def reaching(self, array: int, boxes: Iterable[Footprint], kernels: set[object]) -> float:
        """What the host pays on top for its own accesses to the boxes."""
        return sum(
            prices.host_access(self.arch, array, box.element_bytes)
            * len(each.accesses)
            * math.prod(self.likely.span(loop.level)[2] for loop in each.loops)
            for box in boxes
            for each in box.patterns
            if each.terms is not None and kernels.isdisjoint(loop.index for loop in each.loops)
        )

    def tiled(self, tiling: Tiling, tile: Work, tiles: float) -> float:
        """`tiles` counts a short one as a fraction."""
        arrays, moved = tiling.arrays, (*tiling.single, *tiling.double)
        costs = self.arch.costs
        issue = self.issuing(moved) + _TILE_OPS * costs.host_op + costs.host_iteration
        # The host gets ready for a launch while the kernel before it runs.
        host = tile.host if tiling.loop.carries else max(tile.host - tile.kernels, tile.host / 2)
        each = tile.kernels + tile.launch + host + issue + self.both_ways(arrays, tiling.single)
        traffic = self.both_ways(arrays, moved)
        period = max(each, traffic, len(arrays) * (tile.launch + tile.host + issue))
        rounds = math.ceil(math.ceil(tiles) / tiling.turns)
        if tiling.turns == 1:
            period -= (1 - tiles / max(rounds, 1)) * tile.kernels
        ends = self.both_ways(arrays, (*tiling.kept, *tiling.double)) + self.issuing(tiling.kept)
        start = len(arrays) * (tile.config + 2 * issue) + (len(arrays) - 1) * tile.launch
        return start + ends + rounds * (period + _THRIFT * traffic)
