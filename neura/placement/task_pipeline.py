"""A producer on one array and its consumer on another, a few tiles behind."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from neura.analysis.linear import Linear
from neura.analysis.memory import has_distinct_elements, may_overlap, root_of
from neura.placement.footprints import Footprint
from neura.placement.local_copies import declare, moves, placed, when
from neura.placement.tile_pipeline import Tiling
from neura.schedule.editing import bind_sum, compute
from neura.schedule.tree import (
    INDEX,
    Bindings,
    Body,
    Carry,
    Loop,
    Statement,
    index_of,
    use,
    variable,
)


def lag_between(
    producer: Loop, made: Sequence[Footprint], consumer: Loop, used: Sequence[Footprint]
) -> int | None:
    """By how many tiles the consumer must trail, so as to meet nothing that is still to come.

    Both loops run over tiles, and have constant bounds. None if no lag is known to do.
    """
    lag = 1
    for a, b in ((a, b) for a in made for b in used if a.goes_out or b.goes_out):
        if not may_overlap(root_of(a.buffer), root_of(b.buffer)):
            continue
        if a.buffer is not b.buffer or not has_distinct_elements(a.buffer):
            return None
        lags = []
        for n, (ahead, behind) in enumerate(zip(a.sides, b.sides)):
            pace, follow = (
                x.pace(at.index, n) * at.step.constant for x, at in ((a, producer), (b, consumer))
            )
            first = bind_sum(ahead.start, {producer.index: producer.lower[0]})
            gap = (bind_sum(behind.start, {consumer.index: consumer.lower[0]}) - first).value
            if gap is not None and min(pace, follow) > 0:
                gained = max(follow - pace, 0) * ((consumer.level.trips or 1) - 1)
                lags.append(-(-(gap + behind.size + gained) // pace))
        if not lags:
            return None
        lag = max(lag, min(lags))
    return lag


def relay(producer: Tiling, consumer: Tiling, lag: int) -> Body:
    """Each tiling has one array, no double buffers, and a body that is one loop from zero.

    for t { out P(t - 1); out C(t - lag - 1); in P(t); in C(t - lag); P(t); C(t - lag) }

    A tile that does not exist is launched with no trips. Under a condition, what it carries would
    be waited for before the other array could start.
    """
    origin, step = consumer.loop.origin, variable(INDEX)
    before: list[Statement] = []
    parts = [_Part(producer, index_of(step)), _Part(consumer, index_of(step) - lag)]
    after: list[Statement] = []
    outs: list[Statement] = []
    ins: list[Statement] = []
    runs: list[Statement] = []
    carries: list[Carry] = []
    for part in parts:
        tiling, loop = part.tiling, part.tiling.loop
        [array] = tiling.arrays
        kept, single = (
            declare(before, origin, array, () if array in tiling.direct else boxes)
            for boxes in (tiling.kept, tiling.single)
        )
        before += moves(origin, kept, True)
        after += moves(origin, kept, False)
        for out, back, inwards in ((outs, 1, False), (ins, 0, True)):
            if found := moves(origin, single, inwards, part.at(back)):
                exists = compute(
                    out, origin, "icmp_ult", part.tile - back, Linear(loop.level.trips or 0)
                )
                out += when(origin, exists, found)
        [inner] = loop.body
        assert isinstance(inner, Loop)
        first, last = index_of(loop.index) - loop.lower[0], loop.upper[0] - index_of(loop.index)
        inner = replace(inner, upper=tuple(dict.fromkeys((*inner.upper, first + loop.step, last))))
        results = {variable(carry.variable.type): carry.next for carry in loop.carries}
        runs.append(placed(origin, array, (inner,), {**kept, **single}, part.at(0), results))
        carries += [replace(carry, next=use(x)) for carry, x in zip(loop.carries, results)]
    steps = max(producer.loop.level.trips or 0, (consumer.loop.level.trips or 0) + lag) + 1
    body = (*outs, *ins, *runs)
    loop = Loop("", step, (Linear(),), (Linear(steps),), Linear(1), tuple(carries), body, origin)
    return (*before, loop, *after)


@dataclass(frozen=True)
class _Part:
    tiling: Tiling
    tile: Linear

    def at(self, back: int) -> Bindings:
        loop = self.tiling.loop
        return {loop.index: loop.lower[0] + (self.tile - back) * loop.step.constant}
