"""Ways to compute a producer inside its consumer."""

import math
from collections.abc import Iterator
from contextlib import suppress

from neura.dialects.scalars import buffer_type
from neura.isa.types import byte_size
from neura.placement.tile_loops import tile_sizes
from neura.schedule.directives import Directive
from neura.schedule.program import Program
from neura.schedule.reorder import band_of
from neura.schedule.tree import Load, Loop, Refusal, Store, loops_in, walk

_LARGEST_INLINED = 16
_MOST_RECOMPUTED = 3


def with_inlined(
    program: Program, producer: str, consumer: str, is_free: bool = False
) -> tuple[Program, list[Directive]] | None:
    """The program with a small producer computed where its consumer reads it, if that is cheap.

    A producer that `is_free` may be computed again any number of times.
    """
    made, reader = (loops_in(program.stages[name].body) for name in (producer, consumer))
    if not made or not reader or len(made[-1].body) > _LARGEST_INLINED:
        return None
    before, after = (math.prod(loop.level.trips or 0 for loop in nest) for nest in (made, reader))
    most = after if is_free else _MOST_RECOMPUTED * before
    if band_of(made[0])[-1] is not made[-1] or not 0 < after <= most:
        return None
    moves = [Directive("compute_at", (reader[-1].name,), (), producer)]
    moves += [Directive("unroll", (loop.name,)) for loop in reversed(made)]
    moves.append(Directive("forward", stage=consumer))
    other = program.copy()
    try:
        other.apply(moves[0])
        inside = [
            loop
            for loop in loops_in(other.stages[consumer].body)
            if loop.name.startswith(f"{producer}.")
        ]
        if not 0 < after * math.prod(loop.level.trips or 0 for loop in inside) <= most:
            return None
        for move in moves[1:]:
            other.apply(move)
    except Refusal:
        return None
    return other, moves


def with_tiled(
    program: Program, producer: str, consumer: str, room: int
) -> Iterator[tuple[Program, list[Directive]]]:
    """The producer computed in tiles of its consumer that may fit in `room`: tall, then wide."""
    bodies = [program.stages[name].body for name in (producer, consumer)]
    if len(bodies[1]) != 1 or not isinstance(outer := bodies[1][0], Loop):
        return
    band = band_of(outer)[:2]
    accesses = (
        statement
        for body in bodies
        for statement in walk(body)
        if isinstance(statement, Load | Store)
    )
    point_bytes = sum(
        byte_size(buffer_type(buffer.type).element)
        for buffer in {access.buffer for access in accesses}
    )
    # With double buffers, and the edges that a stencil adds.
    points, trips = room // max(2 * point_bytes, 1), [loop.level.trips or 0 for loop in band]
    if not 0 < 2 * points < math.prod(trips):
        return
    for first in (0, -1)[: len(band)]:
        sizes = [1] * len(band)
        for n, wish in ((first, math.isqrt(2 * points)), (-1 - first, points)):
            wish = wish // math.prod(sizes) * sizes[n] if len(band) > 1 else points
            sizes[n] = max(
                size for size in [1, *tile_sizes(trips[n], True, False)] if size <= max(wish, 1)
            )
        moves = [Directive("tile", tuple(loop.name for loop in band), tuple(sizes))]
        moves.append(Directive("compute_at", (f"{band[-1].name}_outer",), (), producer))
        other = program.copy()
        with suppress(Refusal):
            for move in moves:
                other.apply(move)
            yield other, moves
