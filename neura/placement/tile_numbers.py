"""Numbers the tiles of several nested loops in one run, so that their pipeline never drains.

Before:  for K { in A[K]; for J { in C[J + 1]; run(K, J); out C[J] } }
After:   for t { in C(t + 1); run(t); out C(t); if (t + 1) mod J == 0 { in A(t + 1) } }
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from neura.analysis.linear import Floor, Linear
from neura.placement.footprints import Footprint
from neura.schedule.tree import Bindings, Loop


def can_number(loops: Sequence[Loop], double: Sequence[Footprint]) -> bool:
    """Whether the loops over tiles, the outermost first, can run as one with these double buffers.

    The first tile of a row is then fetched before the last of the row before is copied out.
    """
    *outers, inner = loops
    return (
        not any(loop.carries or any(bound.terms for bound in loop.bounds) for loop in loops)
        and all(loop.level.trips and len(loop.lower) == 1 for loop in loops)
        and (inner.level.trips or 0) > 1
        and all(x.is_disjoint_across(inner, *outers) for x in double if x.goes_out)
    )


@dataclass(frozen=True)
class TileNumbers:
    """The tiles of `loops` in the order in which they run, from 0."""

    loops: tuple[Loop, ...]

    def period(self, depth: int) -> int:
        """How many tiles there are inside so many of the loops."""
        return math.prod(loop.level.trips or 1 for loop in self.loops[depth:])

    def within(self, number: Linear, depth: int) -> Linear:
        """A tile's number among those inside so many of the loops."""
        period = self.period(depth)
        return number - _floor(number, period) * period

    def indices(self, number: Linear) -> Bindings:
        found: Bindings = {}
        for depth, loop in enumerate(self.loops):
            trip = _floor(number, self.period(depth + 1))
            if depth:
                trip -= _floor(number, self.period(depth)) * (loop.level.trips or 1)
            found[loop.index] = loop.lower[0] + trip * loop.step.constant
        return found


def _floor(number: Linear, divisor: int) -> Linear:
    return number if divisor == 1 else Linear(0, {Floor(number, divisor): 1})
