"""The boxes of elements that a piece of code touches, which are what transfers move."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import permutations

from xdsl.ir import SSAValue

from neura.analysis.linear import Linear, combine, values_in
from neura.dialects.scalars import buffer_type
from neura.isa.types import byte_size
from neura.placement.accesses import Pattern
from neura.schedule.limits import lasts_of, shared_limits
from neura.schedule.registers import range_of
from neura.schedule.tree import Loop, extremes, variables_in

_ALIGNMENT = 8
_MOST_PIECES = 12

_Piece = list[tuple[Linear, tuple[Linear, ...]]]
"""For each dimension, the first subscript, and sums of which the least is the last."""


@dataclass(frozen=True, slots=True)
class Interval:
    """Subscripts run from `start` to below each of `ends`, and there are at most `size`.

    If it is `open`, that holds only while the buffer itself is no larger than `size`.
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
    buffer: SSAValue
    patterns: tuple[Pattern, ...]
    sides: tuple[Interval, ...]
    comes_in: bool
    goes_out: bool

    @property
    def element_bytes(self) -> int:
        return byte_size(buffer_type(self.buffer.type).element)

    @property
    def bytes(self) -> int:
        """The room that it takes, with what its alignment may add."""
        size = math.prod(side.size for side in self.sides) * self.element_bytes
        return -(-size // _ALIGNMENT) * _ALIGNMENT

    def moves_with(self, index: SSAValue) -> bool:
        return index in variables_in(side.start for side in self.sides)

    def fixed(self, index: SSAValue) -> "Footprint":
        """For a box that does not move with `index`: one that serves all its values."""
        sides = tuple(
            replace(side, ends=tuple(x for x in side.ends if index not in x.values()))
            for side in self.sides
        )
        return replace(self, sides=sides, comes_in=self.comes_in or self.goes_out)

    def pace(self, index: SSAValue, dimension: int) -> int:
        """How far a side moves for each unit of `index`; 0 if that is not a constant."""
        terms = self.sides[dimension].start.terms
        others = (x for atom in terms if atom is not index for x in values_in(atom))
        return 0 if index in others else terms.get(index, 0)

    def is_apart(self, loop: Loop, inner: Loop | None = None) -> bool:
        """Whether no two iterations of the loop share an element, wherever `inner` has got to."""
        step = loop.step.value or 0
        return any(
            abs(self.pace(loop.index, n)) * step >= max(side.size, 1)
            for n, side in enumerate(self.sides)
            if inner is None or inner.index not in side.start.values()
        )


@dataclass(frozen=True)
class Scope:
    """Code runs in `loops`, and changes the values `changing`. `around` are the loops further out.

    `extent` guesses a size that a buffer's type leaves open.
    """

    loops: tuple[Loop, ...]
    changing: set[SSAValue]
    around: Sequence[Loop]
    extent: Callable[[SSAValue, int], int]

    def boxes(self, patterns: Sequence[Pattern]) -> list[Footprint]:
        """One for each buffer; several for one that is only read, if that takes less room."""
        by_buffer: dict[SSAValue, list[Pattern]] = {}
        for each in patterns:
            by_buffer.setdefault(each.buffer, []).append(each)
        found = []
        for group in by_buffer.values():
            whole, kinds = self._box(group), dict[object, list[Pattern]]()
            for each in group:
                kinds.setdefault(self._anchors(each), []).append(each)
            can_part = len(kinds) > 1 and not whole.goes_out and None not in kinds
            parts = list(map(self._box, kinds.values())) if can_part else [whole]
            found += parts if sum(x.bytes for x in parts) < whole.bytes else [whole]
        return found

    def _anchors(self, pattern: Pattern) -> object:
        """The terms of the subscripts that say where the box lies."""
        inner = self.changing - {loop.index for loop in self.loops}
        return pattern.terms and tuple(
            frozenset(x for x in terms.terms.items() if inner.isdisjoint(values_in(x[0])))
            for terms in pattern.terms
        )

    def _box(self, patterns: Sequence[Pattern]) -> Footprint:
        buffer = patterns[0].buffer
        sides = tuple(self._side(patterns, n) for n in range(buffer_type(buffer.type).rank))
        kept = not all(each.writes for each in patterns) or not self._fill(patterns, sides)
        return Footprint(
            buffer, tuple(patterns), sides, kept, any(each.writes for each in patterns)
        )

    def _is_fixed(self, loop: Loop) -> bool:
        fixed = self.changing.isdisjoint(variables_in(loop.bounds))
        return fixed and len(loop.lower) == 1 and (loop.step.value or 0) > 0

    def _lasts(self, loop: Loop) -> list[Linear]:
        if loop.step.value == 1 or not self._is_fixed(loop):
            return lasts_of(loop)
        trips = [combine("floordiv", end - 1 - loop.lower[0], loop.step) for end in loop.upper]
        step = loop.step.constant
        return [loop.lower[0] + x * step for x in trips if x] if all(trips) else lasts_of(loop)

    def _limits(self, patterns: Sequence[Pattern], dimension: int, upper: bool) -> list[Linear]:
        if any(each.terms is None for each in patterns):
            return []
        subscripts = ((x.extreme(dimension, upper), (*self.loops, *x.loops)) for x in patterns)
        return shared_limits(subscripts, self.changing, upper, self._lasts)

    def _side(self, patterns: Sequence[Pattern], dimension: int) -> Interval:
        buffer = patterns[0].buffer
        ends = tuple(x + 1 for x in self._limits(patterns, dimension, True))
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

    def _fill(self, patterns: Sequence[Pattern], sides: Sequence[Interval]) -> bool:
        """Whether the stores surely write every element of the box."""
        pieces = list(filter(None, map(self._piece, patterns[:_MOST_PIECES])))
        for _ in patterns[1:_MOST_PIECES]:
            for a, b in permutations(pieces, 2):
                if joined := _joined(a, b):
                    pieces = [joined, *(x for x in pieces if x is not a and x is not b)]
                    break
        return any(
            all(
                first == side.start and all(x + 1 in side.ends for x in lasts)
                for (first, lasts), side in zip(piece, sides)
            )
            for piece in pieces
        )

    def _piece(self, pattern: Pattern) -> _Piece | None:
        """The box that the stores fill, if they fill one."""
        loops = {loop.index: loop for loop in (*self.loops, *pattern.loops)}
        if pattern.guarded or not pattern.terms or not all(map(self._is_fixed, loops.values())):
            return None
        piece: _Piece = []
        count = 1
        for n, terms in enumerate(pattern.terms):
            width = (pattern.extreme(n, True) - pattern.extreme(n, False)).constant + 1
            moving = [x for x in terms.terms if not self.changing.isdisjoint(values_in(x))]
            if moving:
                loop = loops.pop(moving[0], None) if isinstance(moving[0], SSAValue) else None
                if (
                    len(moving) > 1
                    or not loop
                    or terms.terms[moving[0]] * loop.step.constant != width
                ):
                    return None
            firsts, lasts = (self._limits([pattern], n, upper) for upper in (False, True))
            if len(firsts) != 1 or not lasts:
                return None
            piece.append((firsts[0], tuple(lasts)))
            count *= width
        whole = count == len(pattern.offsets) and all(x.level.trips for x in loops.values())
        return piece if whole else None


def _joined(a: _Piece, b: _Piece) -> _Piece | None:
    """The two as one, if `b` begins where `a` ends."""
    differing = [n for n in range(len(a)) if a[n] != b[n]]
    if len(differing) != 1:
        return None
    [n] = differing
    (first, lasts), (following, ends) = a[n], b[n]
    sizes = [(x - start).value for start, each in (a[n], b[n]) for x in each]
    if lasts != (following - 1,) or not all(size is not None and size >= 0 for size in sizes):
        return None
    return [*a[:n], (first, ends), *a[n + 1 :]]
