"""Halos: what a tile shares with the one before, which need not come from the host's memory again.

Before:  in A[t : t + 10] -> odd
After:   in even[8 : 10] -> odd[0 : 2];  in A[t + 2 : t + 10] -> odd[2 : 10]
"""

from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from neura.analysis.linear import Linear
from neura.placement.footprints import Footprint
from neura.placement.local_copies import box_at, least
from neura.placement.statements import Move
from neura.schedule.tree import Bindings, Loop, Statement, variables_in

_LEAST_SHARE = 16
"""A halo must be at least this fraction of its tile, to be worth a transfer of its own."""


@dataclass(frozen=True)
class Halo:
    """The first `width` subscripts of a footprint in one dimension: the previous tile's last."""

    footprint: Footprint
    dimension: int
    width: int

    def moves(
        self, origin: Operation, previous: SSAValue, local: SSAValue, tile: Bindings
    ) -> list[Statement]:
        """Fills `local` for a tile that is not the first."""
        out: list[Statement] = []
        starts, sizes = box_at(out, origin, self.footprint, tile)
        size, zeros = self.footprint.intervals[self.dimension].size, [Linear()] * len(starts)

        def with_(sums: list[Linear], value: Linear) -> list[Linear]:
            return [value if n == self.dimension else old for n, old in enumerate(sums)]

        rest = least(out, origin, [sizes[self.dimension] - self.width, Linear()], "max")
        shared = (*with_(zeros, Linear(size - self.width)), *with_(sizes, Linear(self.width)))
        new = (*with_(starts, starts[self.dimension] + self.width), *with_(sizes, rest))
        at = with_(zeros, Linear(self.width))
        return [
            *out,
            Move(origin, (), (previous, local, *shared), True, False),
            Move(origin, (), (self.footprint.buffer, local, *new, *at), True, False),
        ]


def halo_of(footprint: Footprint, loop: Loop) -> Halo | None:
    """Only of a footprint that is read, and that slides along one dimension as the tiles go by."""
    moving = [
        dimension
        for dimension, interval in enumerate(footprint.intervals)
        if loop.index in variables_in((interval.start, *interval.ends))
    ]
    if footprint.goes_out or len(moving) != 1:
        return None
    [dimension] = moving
    interval = footprint.intervals[dimension]
    shift = footprint.stride(loop.index, dimension) * loop.step.constant
    slides = all(
        (end - interval.start).value is not None or loop.index not in end.values()
        for end in interval.ends
    )
    width = interval.size - shift
    if shift <= 0 or interval.open or not slides or width * _LEAST_SHARE < interval.size:
        return None
    return Halo(footprint, dimension, width)
