"""Exact distances, without the solver, where each subscript follows one loop of fixed length.

These are the textbook's ZIV and strong SIV tests. They serve most accesses of a dense nest, for
which the solver's time grows quickly with the depth.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from xdsl.ir import SSAValue

from neura.analysis.linear import Linear
from neura.analysis.loops import Level
from neura.analysis.solver import Range

if TYPE_CHECKING:
    from neura.analysis.dependence import Dependences


@dataclass(frozen=True, slots=True)
class Separable:
    """The subscripts of accesses that differ only in their constants.

    `reaches` has the greatest distance in each level, and then in each loop further in that moves
    a subscript. `moves` has for each subscript its place there, and its stride: 0 if it is fixed.
    """

    reaches: tuple[int, ...]
    moves: tuple[tuple[int, int], ...]

    def distances(self, gaps: Sequence[int], box: Sequence[Range]) -> tuple[Range, ...] | None:
        """Those in `box` at which an access meets one whose constants are greater by `gaps`."""
        ranges: list[Range] = [(-reach, reach) for reach in self.reaches]
        limits = list(enumerate(box))
        for (place, stride), gap in zip(self.moves, gaps):
            if gap % stride if stride else gap:
                return None
            if stride:
                limits.append((place, (-gap // stride, -gap // stride)))
        for place, (low, high) in limits:
            ranges[place] = max(low, ranges[place][0]), min(high, ranges[place][1])
        return None if any(low > high for low, high in ranges) else tuple(ranges[: len(box)])


def separable(owner: "Dependences", subscripts: Sequence[Linear]) -> Separable | None:
    """None unless the loops are rectangular, and no subscript has two terms that they change."""
    levels, places, moves = list(owner.levels), dict(owner.positions), list[tuple[int, int]]()
    for subscript in subscripts:
        moving = [atom for atom in subscript.terms if owner.depth(atom)]
        if not moving:
            moves.append((0, 0))
            continue
        if moving[1:] or not isinstance(index := moving[0], SSAValue):
            return None
        if index not in places:
            if (inner := owner.level_indexed_by(index)) is None:
                return None
            places[index] = len(levels)
            levels.append(inner)
        step = levels[places[index]].step.constant
        moves.append((places[index], subscript.terms[index] * step))
    reaches = tuple(_fixed_trips(owner, level) - 1 for level in levels)
    return None if -1 in reaches else Separable(reaches, tuple(moves))


def _fixed_trips(owner: "Dependences", level: Level) -> int:
    """0 unless the loop always takes the same values, and their number is known."""
    if level.index is None or len(level.lower) != 1 or any(map(owner.depth, level.lower[0].terms)):
        return 0
    return level.trips or 0
