"""The ways to cut a loop into tiles, and the boxes that a tile then needs."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from xdsl.ir import SSAValue

from neura.analysis.memory import has_distinct_elements, may_overlap, root_of
from neura.placement.accesses import Immovable, Pattern, patterns_in
from neura.placement.footprints import Footprint, Scope
from neura.placement.tile_pipeline import counted_from_zero
from neura.schedule.editing import map_bodies
from neura.schedule.reorder import band_of, interchange, strip_mine
from neura.schedule.tree import (
    INDEX,
    Allocate,
    Body,
    Compute,
    Loop,
    Refusal,
    Statement,
    defined_in,
    variables_in,
    walk,
)

_MOST_GROWTH = 64


@dataclass(frozen=True)
class TileLoop:
    """A tile is an iteration of `loop`, inside an iteration of `outer` if there is one.

    `strips` are the loops over the points of a tile, and `core` is what runs at each point.
    """

    outer: Loop | None
    loop: Loop
    strips: tuple[Loop, ...]
    core: Body
    sizes: tuple[int, ...] = ()
    """Those that the cut was asked for."""
    banded: bool = False
    """Whether each iteration of `outer` has an array to itself."""


def cut(loop: Loop, size: int, keep_strip: bool) -> TileLoop:
    """A tile of one iteration needs no loop of its own, unless that is to be part of a kernel."""
    if size == 1 and not keep_strip:
        return TileLoop(None, loop, (), loop.body)
    tiles = strip_mine(loop, size)
    [strip] = tiles.body
    assert isinstance(strip, Loop)
    return TileLoop(
        None, replace(tiles, body=(counted_from_zero(strip),)), (strip,), loop.body, (size,)
    )


def cut_twice(outer: Loop, inner: Loop, sizes: tuple[int, int]) -> TileLoop:
    """For loops that `can_swap` allows."""
    rows, columns = strip_mine(outer, sizes[0]), strip_mine(inner, sizes[1])
    [row], [column] = rows.body, columns.body
    assert isinstance(row, Loop) and isinstance(column, Loop)
    core = (*outer.body[:-1], *inner.body)
    nest = replace(row, body=(counted_from_zero(replace(column, body=core)),))
    return TileLoop(
        rows, replace(columns, body=(counted_from_zero(nest),)), (row, column), core, sizes
    )


def cut_in_bands(outer: Loop, inner: Loop, arrays: int, size: int) -> TileLoop | None:
    """A band of `outer` for each array, in tiles of `inner`. None if an array would get no band."""
    trips = outer.level.trips or 0
    band = -(-trips // arrays)
    if band * (arrays - 1) >= trips or len(outer.lower) > 1:
        return None
    return replace(cut_twice(outer, inner, (band, size)), sizes=(size,), banded=True)


def can_swap(outer: Loop, around: Sequence[Loop]) -> Loop | None:
    """The loop just inside, if the two may be tiled together."""
    band = band_of(outer)
    if len(band) < 2 or not (band[1].step.value or 0) > 0 or outer.name == band[1].name:
        return None
    try:
        interchange(outer, [band[1].name, outer.name], around)
    except Refusal:
        return None
    return band[1]


def tile_sizes(trips: int, exact: bool, fine: bool) -> list[int]:
    """Rising sizes below `trips`. If that is `exact`, they divide it where one near does.

    They lie near the powers of two, and if `fine` also near three times those.
    """
    sizes = set()
    for power in range(trips.bit_length()):
        for wish in (1 << power, 3 << power) if fine else (1 << power,):
            near = range(max(wish * 3 // 4, 1), min(wish * 4 // 3, wish + 256) + 1)
            divisors = [n for n in near[-512:] if trips % n == 0]
            tiles = -(-trips // wish)
            even = -(-trips // tiles)
            sizes.add(min(divisors, key=lambda n: abs(n - wish), default=even) if exact else wish)
    return sorted(size for size in sizes if size < trips)


def lifted(loop: Loop) -> Body:
    """With the index arithmetic that does not change moved in front, where boxes can use it."""
    changing, steady = defined_in([loop]), dict[Statement, None]()
    for each in walk(loop.body):
        pure = isinstance(each, Compute) and not each.can_fault and each.result.type == INDEX
        if isinstance(each, Compute) and pure and changing.isdisjoint(variables_in(each.operands)):
            changing.remove(each.result)
            steady[each] = None
    if not steady:
        return (loop,)
    return (*steady, *map_bodies((loop,), lambda x: () if x in steady else (x,)))


class FootprintAnalysis:
    """Finds the boxes of any part of one stage."""

    def __init__(self, stage: Body, extent: Callable[[SSAValue, int], int]) -> None:
        self.extent = extent
        self.transient = {
            each.result: each.within
            for each in walk(stage)
            if isinstance(each, Allocate) and each.within and _stays_within(stage, each)
        }
        self._surveys: dict[Body, tuple[list[Pattern], set[SSAValue]] | None] = {}

    def _survey(self, body: Body) -> tuple[list[Pattern], set[SSAValue]] | None:
        """The code's accesses and the values that it defines; None if its data cannot be moved."""
        if body not in self._surveys:
            try:
                self._surveys[body] = patterns_in(body), defined_in(body)
            except Immovable:
                self._surveys[body] = None
        return self._surveys[body]

    def boxes(
        self,
        body: Body,
        strips: tuple[Loop, ...],
        around: Sequence[Loop],
        kernels: Collection[SSAValue] | None,
        tiled: Loop | None = None,
    ) -> list[Footprint] | None:
        """Of the buffers that the loops with an index in `kernels` use, or else of all.

        What the host only reads, it reads from its own memory. `tiled` is the loop that was cut.
        """
        if (survey := self._survey(body)) is None:
            return None
        patterns, defined = survey
        inside = [
            x
            for x in patterns
            if kernels is None
            or x.terms is None
            or any(loop.index in kernels for loop in (*strips, *x.loops))
        ]
        used, written = {x.buffer for x in inside}, {x.buffer for x in patterns if x.writes}
        if _may_alias(used, {x.buffer for x in patterns}, written):
            return None
        moved = [x for x in patterns if x in inside or x.buffer in used & written]
        loops = [*strips, *([tiled] if tiled else ())]
        changing = defined | {x.index for x in strips}
        changing |= {carry.variable for loop in loops for carry in loop.carries}
        scope = Scope(strips, changing, around, self.extent)
        return [self._settled(box, loops) for box in scope.boxes(moved)]

    def _settled(self, box: Footprint, loops: Sequence[Loop]) -> Footprint:
        """An intermediate that is made and used up inside the code is never moved."""
        within = self.transient.get(box.buffer)
        if within and all(_is_in(within, (*loops, *x.loops)) for x in box.patterns):
            return replace(box, comes_in=False, goes_out=False)
        return box


def _may_alias(moved: set[SSAValue], buffers: set[SSAValue], written: set[SSAValue]) -> bool:
    return not all(map(has_distinct_elements, moved & written)) or any(
        a is not b and {a, b} & written and may_overlap(root_of(a), root_of(b))
        for a in moved
        for b in buffers
    )


def _is_in(name: str, loops: Sequence[Loop]) -> bool:
    names = (name, f"{name}_rest", f"{name}_inner")
    return any(loop.name in names for loop in loops)


def _stays_within(stage: Body, made: Allocate) -> bool:
    """Whether later directives have left every access to the buffer inside its loop."""
    try:
        patterns = patterns_in(tuple(x for x in stage if not isinstance(x, Allocate)))
    except Immovable:
        return False
    return all(_is_in(made.within, x.loops) for x in patterns if x.buffer is made.result)


def grown(
    boxes: Mapping[Footprint, int], room: int, fully: bool = False
) -> Callable[[Footprint], Footprint]:
    """Doubles the open sides while all fits. `boxes` says how many copies each has.

    With `fully`, the sides grow by any whole factor, and so leave less of the room unused.
    """

    def widened(times: int) -> dict[Footprint, Footprint]:
        return {
            box: replace(
                box,
                sides=tuple(replace(x, size=x.size * times) if x.open else x for x in box.sides),
            )
            for box in boxes
        }

    def fits(times: int) -> bool:
        return sum(new.bytes * boxes[old] for old, new in widened(times).items()) <= room

    factors = range(_MOST_GROWTH, 1, -1) if fully else (16, 8, 4, 2)
    return widened(next(filter(fits, factors), 1)).__getitem__
