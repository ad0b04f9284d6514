"""Tiles any of a nest's loops at once, with the loops over tiles in any order.

Before:  for i { for k { a = A[i, k]; for j { C[i, j] += a * B[k, j] } } }
After:   for J { for K { for I {
           for i in I { for k in K { a = A[i, k]; for j in J { C[i, j] += a * B[k, j] } } } } } }

Two tiles that write an element differ only in the outermost loop whose iterations do not write
apart, and its tiles keep their order. So no dependence is reversed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from xdsl.ir import SSAValue

from neura.analysis.linear import Linear
from neura.analysis.memory import overlaps
from neura.dialects.tiling import TilingChoice
from neura.placement.footprints import Footprint
from neura.placement.tile_loops import FootprintAnalysis, TileLoop
from neura.placement.tile_pipeline import counted_from_zero
from neura.schedule.legality import roots_touched
from neura.schedule.tree import (
    Body,
    Compute,
    Load,
    Loop,
    Other,
    Statement,
    Store,
    holds_loop,
    index_of,
    use,
    used_in,
    variable,
    variables_in,
    walk,
)


@dataclass(frozen=True)
class Spine:
    """The outer loops of a nest, each the only loop in the one before, and how they may be tiled.

    `free` has the positions of the loops that may be tiled, and `parallel` of those whose
    iterations write apart. `point` is the nest in tiles of one iteration of each loop.
    """

    loops: tuple[Loop, ...]
    free: tuple[int, ...]
    parallel: frozenset[int]
    point: TileLoop

    @property
    def trips(self) -> list[int]:
        return [loop.level.trips or 1 for loop in self.loops]

    def tiled(self, sizes: Sequence[int], order: Sequence[int], spread: int = 0) -> TileLoop | None:
        """`order` has the loops to tile, the outermost first. None if that is not legal.

        The first `spread` of them are shared out: each array has one tile of each.
        """
        if len(set(order)) < len(order) or not set(order) <= set(self.free):
            return None
        if not set(order[:spread]) <= self.parallel or spread >= len(order):
            return None
        return _tiled(self.loops, dict(zip(order, sizes)), spread)


def spine_of(nest: Loop, around: Sequence[Loop], analysis: FootprintAnalysis) -> Spine | None:
    loops = _spine_loops(nest)
    if len(loops) < 2 or any(isinstance(statement, Other) for statement in walk([nest])):
        return None
    point = _tiled(loops, dict.fromkeys(range(len(loops)), 1), 0, keeps_points=True)
    footprints = analysis.footprints(point.core, (), [*around, *point.tile_loops], None)
    if footprints is None or any(each.buffer in analysis.transient for each in footprints):
        return None
    written = [footprint for footprint in footprints if footprint.goes_out]
    parallel = {
        position
        for position, loop in enumerate(point.tile_loops)
        if not loops[position].carries and all(_writes_apart(each, loop, point) for each in written)
    }
    ordered = [n for n, loop in enumerate(loops) if n not in parallel and loop.level.trips != 1]
    return Spine(tuple(loops), tuple(sorted({*parallel, *ordered[:1]})), frozenset(parallel), point)


def _writes_apart(footprint: Footprint, loop: Loop, point: TileLoop) -> bool:
    """Whether two iterations of the loop share no element, wherever the others have got to."""
    return footprint.is_disjoint_across(loop, *(x for x in point.tile_loops if x is not loop))


def _spine_loops(nest: Loop) -> list[Loop]:
    """It ends above a loop whose tiles could not each repeat the code beside it."""
    written, loops = roots_touched([nest], writes=True), list[Loop]()
    loop: Statement = nest
    beside: Body = ()
    while isinstance(loop, Loop) and _is_regular(loop):
        stores = [statement for statement in beside if isinstance(statement, Store)]
        if loop.carries and not _resumes(loop, beside):
            break
        if not loop.carries and not all(
            isinstance(statement, Compute)
            or (isinstance(statement, Load) and not overlaps(statement.buffer, written))
            for statement in beside
        ):
            break
        loops.append(loop)
        inner = [statement for statement in loop.body if holds_loop(statement)]
        if stores or len(inner) != 1:
            break
        beside = tuple(statement for statement in loop.body if statement is not inner[0])
        loop = inner[0]
    return loops


def _is_regular(loop: Loop) -> bool:
    constant = all(bound.value is not None for bound in loop.bounds)
    return constant and len(loop.lower) == len(loop.upper) == 1 and bool(loop.level.trips)


def _resumes(loop: Loop, beside: Body) -> bool:
    """Whether all that the loop carries is loaded before it, and stored back there after it.

    A tile can then go on where the one before stopped.
    """
    loads = {use(load.result): load for load in beside if isinstance(load, Load)}
    stores = {store.value: store for store in beside if isinstance(store, Store)}
    places, own = set[tuple[SSAValue, tuple[Linear, ...]]](), set[Statement]()
    for carry in loop.carries:
        load, store = loads.get(carry.initial), stores.get(use(carry.result))
        if (
            not load
            or not store
            or (load.buffer, load.subscripts) != (store.buffer, store.subscripts)
        ):
            return False
        own |= {load, store}
        places.add((load.buffer, load.subscripts))
    others = [statement for statement in beside if statement not in own]
    kept = roots_touched(list(own), writes=True)
    firsts = set(variables_in(carry.initial for carry in loop.carries))
    used = used_in([*others, *loop.body]) | set(variables_in(carry.next for carry in loop.carries))
    used.update(variables_in(subscript for _, at in places for subscript in at))
    written = roots_touched([*loop.body, *own], writes=True)
    forms = {(buffer, tuple(x - x.constant for x in at)) for buffer, at in places}
    return (
        len(places) == len(loop.carries)
        and len(forms) == len(kept)  # They differ by constants, and so are different elements.
        and used.isdisjoint({*firsts, *(carry.result for carry in loop.carries)})
        and kept.isdisjoint(roots_touched(loop.body, False) | roots_touched(loop.body, True))
        and all(
            isinstance(statement, Compute)
            or (isinstance(statement, Load) and not overlaps(statement.buffer, written))
            for statement in others
        )
    )


def _tiled(
    loops: Sequence[Loop], sizes: dict[int, int], spread: int, keeps_points: bool = False
) -> TileLoop:
    """`sizes` has the tile size of some of the loops, by position, in the order of the tiles."""
    tile_loops: dict[int, Loop] = {}
    core: Body = ()
    code: Body = ()
    renamed: dict[SSAValue, SSAValue] = {}
    for position, loop in reversed(list(enumerate(loops))):
        inner = loops[position + 1] if position + 1 < len(loops) else None
        seen, run = (
            replace(loop, body=tuple(y for x in loop.body for y in (new if x is inner else (x,))))
            for new in (core, code)
        )
        if position in sizes:
            size, index = sizes[position], variable(loop.index.type)
            stride = loop.step * size
            ends = (
                index_of(index) + stride,
                *(loop.upper if (loop.level.trips or 0) % size else ()),
            )
            tile_loops[position] = replace(
                loop, name=f"{loop.name}_outer", index=index, step=stride, carries=(), body=()
            )
            seen, run = (replace(x, lower=(index_of(index),), upper=ends) for x in (seen, run))
            if (
                size == 1
                and not keeps_points
                and not loop.carries
                and any(map(holds_loop, run.body))
            ):
                tile_loops[position] = replace(tile_loops[position], index=loop.index)
                core, code = seen.body, run.body
                continue
            run = counted_from_zero(run)
            renamed[loop.index] = run.index
        core, code = (seen,), (run,)
    *outers, last = (tile_loops[position] for position in sizes)
    bands, rest = tuple(outers[:spread]), tuple(outers[spread:])
    choice = TilingChoice("blocks", tuple(sizes.values()), order=tuple(sizes), bands=spread)
    return TileLoop(
        replace(last, body=code),
        (),
        core,
        choice,
        rest,
        bands,
        renamed,
        tuple(loops[position] for position in sizes),
    )
