"""Ways to make one stage of two neighbours."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from neura.analysis.dependence import LATER, SAME
from neura.cost.measure import measure
from neura.dialects.scalars import buffer_type
from neura.isa.types import byte_size
from neura.mapper.memo import MappingMemo
from neura.placement.tile_loops import tile_sizes
from neura.schedule.apply import apply
from neura.schedule.directives import Directive
from neura.schedule.legality import BodyDependences, roots_touched
from neura.schedule.program import Program
from neura.schedule.reorder import band_of
from neura.schedule.stage import Stage
from neura.schedule.tree import Load, Loop, Refusal, Store, loops_in, walk

_LARGEST_FUSED = 40
_LARGEST_INLINED = 16
_MOST_RECOMPUTED = 3


def with_inlined(
    program: Program, producer: str, consumer: str
) -> tuple[Program, list[Directive]] | None:
    """The program with a small producer computed where its consumer reads it, if that is cheap."""
    made, reader = (loops_in(program.stages[name].body) for name in (producer, consumer))
    if not made or not reader or len(made[-1].body) > _LARGEST_INLINED:
        return None
    before, after = (math.prod(loop.level.trips or 0 for loop in each) for each in (made, reader))
    if band_of(made[0])[-1] is not made[-1] or not 0 < after <= _MOST_RECOMPUTED * before:
        return None
    moves = [Directive("compute_at", (reader[-1].name,), (), producer)]
    moves += [Directive("unroll", (loop.name,)) for loop in reversed(made)]
    moves.append(Directive("forward", stage=consumer))
    other = program.copy()
    try:
        other.apply(moves[0])
        inside = [
            x for x in loops_in(other.stages[consumer].body) if x.name.startswith(f"{producer}.")
        ]
        if (
            not 0
            < after * math.prod(x.level.trips or 0 for x in inside)
            <= _MOST_RECOMPUTED * before
        ):
            return None
        for each in moves[1:]:
            other.apply(each)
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
    accesses = (x for body in bodies for x in walk(body) if isinstance(x, Load | Store))
    each_point = sum(byte_size(buffer_type(x.type).element) for x in {x.buffer for x in accesses})
    # With double buffers, and the edges that a stencil adds.
    points, trips = room // max(2 * each_point, 1), [loop.level.trips or 0 for loop in band]
    if not 0 < 2 * points < math.prod(trips):
        return
    for first in (0, -1)[: len(band)]:
        sizes = [1] * len(band)
        for n, wish in ((first, math.isqrt(2 * points)), (-1 - first, points)):
            wish = wish // math.prod(sizes) * sizes[n] if len(band) > 1 else points
            sizes[n] = max(x for x in [1, *tile_sizes(trips[n], True, False)] if x <= max(wish, 1))
        moves = [Directive("tile", tuple(loop.name for loop in band), tuple(sizes))]
        moves.append(Directive("compute_at", (f"{band[-1].name}_outer",), (), producer))
        other = program.copy()
        with suppress(Refusal):
            for each in moves:
                other.apply(each)
            yield other, moves


def _pointwise(stage: Stage) -> list[Loop]:
    """The loops of a perfect nest of fixed size whose iterations are independent."""
    if len(stage.body) != 1 or not isinstance(outer := stage.body[0], Loop):
        return []
    band = band_of(outer)
    body = band[-1].body
    if (
        loops_in(body)
        or any(x.carries or not x.level.trips or len(x.body) > 1 for x in band[:-1])
        or band[-1].carries
    ):
        return []
    region = BodyDependences(band, body)
    boxes = [[*[SAME] * k, LATER] for k in range(len(band))]
    serial = any(region.distances(a, b, box) for a, b, _ in region.pairs() for box in boxes)
    return [] if serial else band


def fuse_neighbours(program: Program, mappings: MappingMemo) -> list[Directive]:
    """Fuses element-wise stages where one reads what the one before wrote, which saves the load."""
    added, stages = [], program.standing()
    free = {stage for stage in stages if stage.changed is None and not stage.placing}
    for first, second in pairwise(stages):
        if (
            not {first, second} <= free
            or not (a := _pointwise(first))
            or not (b := _pointwise(second))
        ):
            continue
        alike = [x.bounds for x in a] == [x.bounds for x in b] and a[-1].level.trips
        feeds = roots_touched(first.body, True) & roots_touched(second.body, False)
        if not alike or not feeds or len(a[-1].body) + len(b[-1].body) > _LARGEST_FUSED:
            continue
        fusions = [Directive("fuse", (x.name, y.name)) for x, y in zip(a, b)]
        fusions.append(Directive("forward", stage=second.name))
        try:
            body = (*first.body, *second.body)
            for each in fusions:
                body = apply(body, each, program.setting(second))
            drafts = [
                measure(second, x, program.setting(second).arch, {}, mappings)
                for x in (body, (*first.body, *second.body))
            ]
            if not drafts[0] or not drafts[1] or drafts[0].cycles > drafts[1].cycles:
                continue
            for each in fusions:
                program.apply(each)
        except Refusal:
            continue
        added += fusions
    return added
