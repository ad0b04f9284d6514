"""The footprints of a piece of code: the elements of each buffer that transfers must move.

A footprint is a rectangular bound on the elements touched, since one transfer moves a rectangle.
Its position may depend on the loops around the code, but its size is a constant, so that the local
buffer that holds it can be given a fixed address.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import permutations

from xdsl.ir import SSAValue

from neura.analysis.linear import Linear, combine, values_in
from neura.banks.allocation import ALIGNMENT
from neura.dialects.scalars import buffer_type
from neura.isa.types import byte_size
from neura.placement.accesses import Pattern
from neura.schedule.limits import last_indices, shared_limits
from neura.schedule.ranges import range_of
from neura.schedule.tree import Loop, extremes, variables_in

_MOST_PIECES = 12

_Piece = list[tuple[Linear, tuple[Linear, ...]]]
"""A rectangle: per dimension, the first subscript, and sums of which the least is the last."""


@dataclass(frozen=True, slots=True)
class Interval:
    """The range of subscripts that a footprint covers in one dimension.

    They run from `start` to below each of `ends`, and there are at most `size`. If it is `open`,
    the size is a guess, which holds only while the buffer itself is no larger.
    """

    start: Linear
    ends: tuple[Linear, ...]
    size: int
    open: bool = False

    @property
    def counts(self) -> tuple[Linear, ...]:
        """The least of these is how many to move."""
        return extremes([*(end - self.start for end in self.ends), Linear(self.size)], min)


@dataclass(frozen=True, eq=False)
class Footprint:
    """A rectangle of `buffer` that holds every element that the `patterns` access.

    It is copied to the array before the code runs if it `comes_in`, and back afterwards if it
    `goes_out`. One that is only written still comes in unless the stores surely cover it, since all
    of it is copied back.
    """

    buffer: SSAValue
    patterns: tuple[Pattern, ...]
    intervals: tuple[Interval, ...]
    comes_in: bool
    goes_out: bool

    @property
    def element_bytes(self) -> int:
        return byte_size(buffer_type(self.buffer.type).element)

    @property
    def bytes(self) -> int:
        """The room that it takes, with what its alignment may add."""
        size = math.prod(interval.size for interval in self.intervals) * self.element_bytes
        return -(-size // ALIGNMENT) * ALIGNMENT

    def moves_with(self, index: SSAValue) -> bool:
        return index in variables_in(interval.start for interval in self.intervals)

    def varies_with(self, index: SSAValue) -> bool:
        """Whether it moves with the index, or changes its size."""
        ends = (end for interval in self.intervals for end in interval.ends)
        return self.moves_with(index) or index in variables_in(ends)

    def fixed(self, index: SSAValue) -> "Footprint":
        """For a footprint that does not move with `index`: one that serves all its values."""
        intervals = tuple(
            replace(interval, ends=tuple(end for end in interval.ends if index not in end.values()))
            for interval in self.intervals
        )
        return replace(self, intervals=intervals, comes_in=self.comes_in or self.goes_out)

    def stride(self, index: SSAValue, dimension: int) -> int:
        """How far an interval moves for each unit of `index`; 0 if that is not a constant."""
        terms = self.intervals[dimension].start.terms
        others = (value for atom in terms if atom is not index for value in values_in(atom))
        return 0 if index in others else terms.get(index, 0)

    def is_disjoint_across(self, loop: Loop, *others: Loop) -> bool:
        """Whether no two iterations of the loop share an element, wherever the `others` are."""
        step = loop.step.value or 0
        return any(
            abs(self.stride(loop.index, dimension)) * step >= max(interval.size, 1)
            for dimension, interval in enumerate(self.intervals)
            if all(other.index not in interval.start.values() for other in others)
        )


@dataclass(frozen=True)
class Scope:
    """The loop context in which the footprints of some code are computed.

    The code runs in `loops` and changes the values `changing`, so a footprint's bounds may use none
    of those. `around` are the loops further out. `extent` guesses a size that a buffer's type
    leaves open.
    """

    loops: tuple[Loop, ...]
    changing: set[SSAValue]
    around: Sequence[Loop]
    extent: Callable[[SSAValue, int], int]

    def footprints(self, patterns: Sequence[Pattern]) -> list[Footprint]:
        """One for each buffer; several for one that is only read, if that takes less room."""
        by_buffer: dict[SSAValue, list[Pattern]] = {}
        for pattern in patterns:
            by_buffer.setdefault(pattern.buffer, []).append(pattern)
        found = []
        for group in by_buffer.values():
            whole, kinds = self._footprint(group), dict[object, list[Pattern]]()
            for pattern in group:
                kinds.setdefault(self._anchors(pattern), []).append(pattern)
            can_part = len(kinds) > 1 and not whole.goes_out and None not in kinds
            parts = list(map(self._footprint, kinds.values())) if can_part else [whole]
            found += parts if sum(part.bytes for part in parts) < whole.bytes else [whole]
        return found

    def _anchors(self, pattern: Pattern) -> object:
        """The terms of the subscripts that say where the footprint lies."""
        inner = self.changing - {loop.index for loop in self.loops}
        return pattern.terms and tuple(
            frozenset(
                (atom, factor)
                for atom, factor in terms.terms.items()
                if inner.isdisjoint(values_in(atom))
            )
            for terms in pattern.terms
        )

    def _footprint(self, patterns: Sequence[Pattern]) -> Footprint:
        buffer = patterns[0].buffer
        intervals = tuple(
            self._interval(patterns, dimension)
            for dimension in range(buffer_type(buffer.type).rank)
        )
        writes = [pattern.writes for pattern in patterns]
        stores = [pattern for pattern in patterns if pattern.writes]
        reads_old = any(not pattern.writes and not pattern.reads_back for pattern in patterns)
        comes_in = reads_old or not self._fill(stores, intervals)
        return Footprint(buffer, tuple(patterns), intervals, comes_in, goes_out=any(writes))

    def _is_fixed(self, loop: Loop) -> bool:
        fixed = self.changing.isdisjoint(variables_in(loop.bounds))
        return fixed and len(loop.lower) == 1 and (loop.step.value or 0) > 0

    def _lasts(self, loop: Loop) -> list[Linear]:
        if loop.step.value == 1 or not self._is_fixed(loop):
            return last_indices(loop)
        trips = [combine("floordiv", end - 1 - loop.lower[0], loop.step) for end in loop.upper]
        step = loop.step.constant
        if not all(trips):
            return last_indices(loop)
        return [loop.lower[0] + count * step for count in trips if count]

    def _limits(self, patterns: Sequence[Pattern], dimension: int, upper: bool) -> list[Linear]:
        if any(pattern.terms is None for pattern in patterns):
            return []
        subscripts = (
            (pattern.extreme(dimension, upper), (*self.loops, *pattern.loops))
            for pattern in patterns
        )
        return shared_limits(subscripts, self.changing, upper, self._lasts)

    def _interval(self, patterns: Sequence[Pattern], dimension: int) -> Interval:
        buffer = patterns[0].buffer
        ends = tuple(last + 1 for last in self._limits(patterns, dimension, True))
        options = [
            (max(math.ceil(most), 0), start)
            for start in self._limits(patterns, dimension, False)
            for end in ends
            if abs(most := range_of(end - start, self.around)[1]) < math.inf
        ]
        if (whole := buffer_type(buffer.type).shape[dimension]) is not None:
            options.append((whole, Linear()))
        if not options:
            return Interval(Linear(), ends, self.extent(buffer, dimension), True)
        # Of two starts that need equal room, the one that stands still saves transfers.
        size, start = min(options, key=lambda option: (option[0], len(option[1].terms)))
        return Interval(start, ends, size)

    def _fill(self, patterns: Sequence[Pattern], intervals: Sequence[Interval]) -> bool:
        """Whether the stores surely write every element of the footprint."""
        pieces = list(filter(None, map(self._piece, patterns[:_MOST_PIECES])))
        for _ in patterns[1:_MOST_PIECES]:
            for a, b in permutations(pieces, 2):
                if joined := _joined(a, b):
                    pieces = [
                        joined,
                        *(piece for piece in pieces if piece is not a and piece is not b),
                    ]
                    break
        return any(
            all(
                first == interval.start and all(last + 1 in interval.ends for last in lasts)
                for (first, lasts), interval in zip(piece, intervals)
            )
            for piece in pieces
        )

    def _piece(self, pattern: Pattern) -> _Piece | None:
        """The rectangle that the stores fill, if they fill one."""
        loops = {loop.index: loop for loop in (*self.loops, *pattern.loops)}
        if pattern.guarded or not pattern.terms or not all(map(self._is_fixed, loops.values())):
            return None
        piece: _Piece = []
        count = 1
        for dimension, terms in enumerate(pattern.terms):
            span = pattern.extreme(dimension, True) - pattern.extreme(dimension, False)
            width = span.constant + 1
            moving = [atom for atom in terms.terms if not self.changing.isdisjoint(values_in(atom))]
            if moving:
                loop = loops.pop(moving[0], None) if isinstance(moving[0], SSAValue) else None
                if (
                    len(moving) > 1
                    or not loop
                    or terms.terms[moving[0]] * loop.step.constant != width
                ):
                    return None
            firsts, lasts = (self._limits([pattern], dimension, upper) for upper in (False, True))
            if len(firsts) != 1 or not lasts:
                return None
            piece.append((firsts[0], tuple(lasts)))
            count *= width
        others_run = all(other.level.trips for other in loops.values())
        return piece if count == len(pattern.offsets) and others_run else None


def _joined(a: _Piece, b: _Piece) -> _Piece | None:
    """The two as one, if `b` begins where `a` ends."""
    differing = [dimension for dimension in range(len(a)) if a[dimension] != b[dimension]]
    if len(differing) != 1:
        return None
    [dimension] = differing
    (first, lasts), (following, ends) = a[dimension], b[dimension]
    sizes = [
        (limit - start).value for start, limits in (a[dimension], b[dimension]) for limit in limits
    ]
    if lasts != (following - 1,) or not all(size is not None and size >= 0 for size in sizes):
        return None
    return [*a[:dimension], (first, ends), *a[dimension + 1 :]]
