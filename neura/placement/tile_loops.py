"""Tiles a loop in one or two dimensions, and finds the footprints of a tile."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product

from xdsl.ir import SSAValue

from neura.analysis.linear import Linear
from neura.analysis.memory import has_distinct_elements, may_overlap, root_of
from neura.dialects.tiling import TilingChoice
from neura.placement.accesses import Immovable, Pattern, patterns_in
from neura.placement.footprints import Footprint, Scope
from neura.placement.tile_pipeline import counted_from_zero
from neura.schedule.domains import is_rectangular
from neura.schedule.editing import map_bodies, map_loops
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
    holds_loop,
    used_in,
    variables_in,
    walk,
)

_MOST_GROWTH = 64


@dataclass(frozen=True)
class TileLoop:
    """A loop after tiling, as its loops over tiles and its loops over the points of a tile.

    A tile is an iteration of `loop`, within the `outers`. Each array has one iteration of all the
    `bands` to itself. `strips` are the point loops, and `core` is what runs at each point; with no
    `strips`, `core` is a whole tile.
    """

    loop: Loop
    strips: tuple[Loop, ...]
    core: Body
    choice: TilingChoice
    """What was asked for."""
    outers: tuple[Loop, ...] = ()
    bands: tuple[Loop, ...] = ()
    renamed: Mapping[SSAValue, SSAValue] = field(default_factory=dict)
    """For a loop in `core` that counts from zero in the body of `loop`, its index there."""
    cut: tuple[Loop, ...] = ()
    """The loops of the nest that the first of `tile_loops` stand for."""

    def is_one_launch(self, kernels: Collection[SSAValue]) -> bool:
        """Whether a tile is a single kernel, with no result that the host would wait for."""
        loops = self.strips[:1] or [statement for statement in self.core if holds_loop(statement)]
        if len(loops) != 1 or not isinstance(loops[0], Loop):
            return False
        rest = [statement for statement in self.core if statement is not loops[0]]
        awaited = set() if self.strips else used_in(rest)
        has_results = self.loop.carries or any(x.result in awaited for x in loops[0].carries)
        return loops[0].index in kernels and not has_results

    def has_shares(self, arrays: int) -> bool:
        """Whether each of so many arrays gets one part of the nest, with constant bounds."""
        shared = self.bands or self.tile_loops
        are_fixed = all(len(x.bounds) == 3 and not any(y.terms for y in x.bounds) for x in shared)
        count = math.prod(loop.level.trips or 0 for loop in shared)
        is_cut = len(self.cut) >= len(shared) and (bool(self.bands) or not self.outers)
        return are_fixed and is_cut and count <= arrays

    def shares(self, nest: Loop, arrays: Sequence[int]) -> Iterator[tuple[int, Statement]]:
        """Each array with its part of the nest. `has_shares` must hold."""
        shared = self.bands or self.tile_loops
        starts = (range(x.lower[0].constant, x.upper[0].constant, x.step.constant) for x in shared)
        for array, firsts in zip(arrays, product(*starts)):
            part: Body = (nest,)
            for loop, tiles, first in zip(self.cut, shared, firsts):
                end = min(first + tiles.step.constant, tiles.upper[0].constant)
                part = map_loops(part, partial(_narrowed, loop.index, first, end))
            yield array, part[0]

    @property
    def tile_loops(self) -> tuple[Loop, ...]:
        return (*self.bands, *self.outers, self.loop)


def _narrowed(index: SSAValue, first: int, end: int, loop: Loop, _: object) -> Body:
    if loop.index is not index:
        return (loop,)
    return (replace(loop, lower=(Linear(first),), upper=(Linear(end),)),)


def tile_1d(loop: Loop, size: int, keep_strip: bool) -> TileLoop:
    """Strip-mines the loop. A tile of one iteration gets a point loop only if `keep_strip`.

    That is needed when the point loop is to be part of a kernel.
    """
    if size == 1 and not keep_strip:
        return TileLoop(loop, (), loop.body, TilingChoice("iterations"))
    tiles = strip_mine(loop, size)
    [strip] = tiles.body
    assert isinstance(strip, Loop)
    return TileLoop(
        replace(tiles, body=(counted_from_zero(strip),)),
        (strip,),
        loop.body,
        TilingChoice("tiles", (size,)),
        cut=(loop,),
    )


def tile_2d(outer: Loop, inner: Loop, sizes: tuple[int, int]) -> TileLoop:
    """Tiles two nested loops together. `can_swap` must allow it."""
    rows, columns = strip_mine(outer, sizes[0]), strip_mine(inner, sizes[1])
    [row], [column] = rows.body, columns.body
    assert isinstance(row, Loop) and isinstance(column, Loop)
    core = (*outer.body[:-1], *inner.body)
    nest = replace(row, body=(counted_from_zero(replace(column, body=core)),))
    return TileLoop(
        replace(columns, body=(counted_from_zero(nest),)),
        (row, column),
        core,
        TilingChoice("tiles", sizes),
        (rows,),
        cut=(outer, inner),
    )


def tile_in_bands(outer: Loop, inner: Loop, arrays: int, size: int) -> TileLoop | None:
    """A band of `outer` for each array, in tiles of `inner`. None if an array would get no band."""
    trips = outer.level.trips or 0
    band = -(-trips // arrays)
    if band * (arrays - 1) >= trips or len(outer.lower) > 1:
        return None
    tiled = tile_2d(outer, inner, (band, size))
    return replace(tiled, choice=TilingChoice("bands", (size,)), outers=(), bands=tiled.outers)


def can_swap(outer: Loop, around: Sequence[Loop]) -> Loop | None:
    """The loop just inside, if the two may be tiled together."""
    band = band_of(outer)
    if len(band) < 2 or not (band[1].step.value or 0) > 0 or outer.name == band[1].name:
        return None
    if not is_rectangular(band[:2]):
        return None
    try:
        interchange(outer, [band[1].name, outer.name], around, checks=True)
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
    """The loop with its invariant index arithmetic hoisted, so that footprints can use it."""
    changing, invariant = defined_in([loop]), dict[Statement, None]()
    for statement in walk(loop.body):
        if not isinstance(statement, Compute) or statement.can_fault:
            continue
        if statement.result.type == INDEX and changing.isdisjoint(variables_in(statement.operands)):
            changing.remove(statement.result)
            invariant[statement] = None
    if not invariant:
        return (loop,)
    return (
        *invariant,
        *map_bodies((loop,), lambda statement: () if statement in invariant else (statement,)),
    )


class FootprintAnalysis:
    """The analysis that finds the footprints of any part of one stage.

    `transient` has the buffers whose contents live only within one loop, with that loop's name.
    """

    def __init__(self, stage: Body, extent: Callable[[SSAValue, int], int]) -> None:
        self.extent = extent
        self.transient = {
            statement.result: statement.within
            for statement in walk(stage)
            if isinstance(statement, Allocate)
            and statement.within
            and _stays_within(stage, statement)
        }
        self._known_accesses: dict[Body, tuple[list[Pattern], set[SSAValue]] | None] = {}

    def _accesses(self, body: Body) -> tuple[list[Pattern], set[SSAValue]] | None:
        """The code's accesses and the values that it defines; None if its data cannot be moved."""
        if body not in self._known_accesses:
            try:
                self._known_accesses[body] = patterns_in(body), defined_in(body)
            except Immovable:
                self._known_accesses[body] = None
        return self._known_accesses[body]

    def footprints(
        self,
        body: Body,
        strips: tuple[Loop, ...],
        around: Sequence[Loop],
        kernels: Collection[SSAValue] | None,
        tiled: Loop | None = None,
    ) -> list[Footprint] | None:
        """The footprints of one run of `body` in `strips`; None if its data cannot be moved.

        They cover the buffers used by the loops with an index in `kernels`, or all if that is None.
        What the host only reads, it reads from its own memory. `tiled` is the loop over tiles.
        """
        if (accesses := self._accesses(body)) is None:
            return None
        patterns, defined = accesses
        inside = [
            pattern
            for pattern in patterns
            if kernels is None
            or pattern.terms is None
            or any(loop.index in kernels for loop in (*strips, *pattern.loops))
        ]
        used = {pattern.buffer for pattern in inside}
        written = {pattern.buffer for pattern in patterns if pattern.writes}
        if _may_alias(used, {pattern.buffer for pattern in patterns}, written):
            return None
        moved = [
            pattern for pattern in patterns if pattern in inside or pattern.buffer in used & written
        ]
        loops = [*strips, *([tiled] if tiled else ())]
        changing = defined | {strip.index for strip in strips}
        changing |= {carry.variable for loop in loops for carry in loop.carries}
        scope = Scope(strips, changing, around, self.extent)
        return [self._settled(footprint, loops) for footprint in scope.footprints(moved)]

    def _settled(self, footprint: Footprint, loops: Sequence[Loop]) -> Footprint:
        """An intermediate that is made and used up inside the code is never moved."""
        within = self.transient.get(footprint.buffer)
        if within and all(
            _is_in(within, (*loops, *pattern.loops)) for pattern in footprint.patterns
        ):
            return replace(footprint, comes_in=False, goes_out=False)
        return footprint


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
        patterns = patterns_in(
            tuple(statement for statement in stage if not isinstance(statement, Allocate))
        )
    except Immovable:
        return False
    return all(
        _is_in(made.within, pattern.loops) for pattern in patterns if pattern.buffer is made.result
    )


def grown(
    footprints: Mapping[Footprint, int], room: int, fully: bool = False
) -> Callable[[Footprint], Footprint]:
    """Doubles the open intervals while all fits. `footprints` says how many copies each has.

    An open interval's size is a guess, and a larger one serves more inputs. With `fully`, they grow
    by any whole factor, and so leave less of the room unused.
    """

    def widened(times: int) -> dict[Footprint, Footprint]:
        return {
            footprint: replace(
                footprint,
                intervals=tuple(
                    replace(interval, size=interval.size * times) if interval.open else interval
                    for interval in footprint.intervals
                ),
            )
            for footprint in footprints
        }

    def fits(times: int) -> bool:
        return sum(new.bytes * footprints[old] for old, new in widened(times).items()) <= room

    factors = range(_MOST_GROWTH, 1, -1) if fully else (16, 8, 4, 2)
    return widened(next(filter(fits, factors), 1)).__getitem__
