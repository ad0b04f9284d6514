"""Lets each tile of a loop fill its own sliding window, so that no tile waits for another's.

Before:  for T carry(a) { for i in T carry(a) { b = A[i + 1]; S(a, b); a = b } }
After:   for T { a = A[T]; for i in T carry(a) { b = A[i + 1]; S(a, b); a = b } }
"""

from collections.abc import Collection
from dataclasses import replace

from xdsl.ir import SSAValue

from neura.analysis.memory import overlaps
from neura.placement.tile_loops import TileLoop
from neura.schedule.editing import bind_sum, compute
from neura.schedule.legality import roots_touched
from neura.schedule.tree import (
    Carry,
    If,
    Load,
    Loop,
    Statement,
    defined_in,
    index_of,
    use,
    variable,
    variables_in,
)


def with_own_windows(tiled: TileLoop, whole: Loop, unwanted: Collection[SSAValue]) -> TileLoop:
    """`tiled` is the `whole` loop in strips. It is unchanged unless all that it carries are loads.

    Those may not be of `unwanted` buffers, nor give `unwanted` results.
    """
    tiles, sources = tiled.loop, [_source(carry, whole) for carry in whole.carries]
    if not tiled.strips or not sources or len(tiles.lower) > 1:
        return tiled
    loads: list[Load] = []
    for carry, source in zip(whole.carries, sources):
        if source is None or carry.result in unwanted or source[0].buffer in unwanted:
            return tiled
        load, age = source
        if age * whole.step.constant > tiles.step.constant:
            return tiled
        then = {whole.index: index_of(tiles.index) - whole.step * age}
        subscripts = tuple(bind_sum(subscript, {**then}) for subscript in load.subscripts)
        loads.append(Load(variable(load.result.type), load.buffer, subscripts, load.origin))
    out: list[Statement] = []
    is_first = compute(out, tiles.origin, "icmp_eq", index_of(tiles.index), tiles.lower[0])
    yields = tuple(x.initial for x in tiles.carries), tuple(use(x.result) for x in loads)
    held = tuple(carry.variable for carry in tiles.carries)
    out.append(If(held, is_first, ((), tuple(loads)), yields, tiles.origin))
    return replace(tiled, loop=replace(tiles, carries=(), body=(*out, *tiles.body)))


def _source(carry: Carry, loop: Loop) -> tuple[Load, int] | None:
    """The load whose value the carry has, and how many iterations ago that ran."""
    carries = {use(other.variable): other for other in loop.carries}
    loads = {use(load.result): load for load in loop.body if isinstance(load, Load)}
    for age in range(1, len(carries) + 1):
        if load := loads.get(carry.next):
            changing = defined_in([loop]) - {loop.index}
            is_written = overlaps(load.buffer, roots_touched([loop], writes=True))
            is_steady = changing.isdisjoint(variables_in((load.buffer, *load.subscripts)))
            return (load, age) if is_steady and not is_written else None
        if carry.next not in carries:
            break
        carry = carries[carry.next]
    return None
