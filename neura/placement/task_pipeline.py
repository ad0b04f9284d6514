"""Task pipelining: a chain of stages on different arrays, each a few tiles behind its producers.

The loops over tiles are fused, each shifted by a constant lag. It must be long enough that all a
consumer's tile touches has been copied out, and that no later tile of a producer touches it. No
loop's own iterations are reordered, so this also serves loops that cannot be spread over arrays.
"""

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
        for dimension, (ahead, behind) in enumerate(zip(a.intervals, b.intervals)):
            producer_stride = a.stride(producer.index, dimension) * producer.step.constant
            consumer_stride = b.stride(consumer.index, dimension) * consumer.step.constant
            first = bind_sum(ahead.start, {producer.index: producer.lower[0]})
            gap = (bind_sum(behind.start, {consumer.index: consumer.lower[0]}) - first).value
            if gap is not None and min(producer_stride, consumer_stride) > 0:
                # A consumer with the longer stride catches up, most of all at its last tile.
                last_tile = (consumer.level.trips or 1) - 1
                gained = max(consumer_stride - producer_stride, 0) * last_tile
                lags.append(-(-(gap + behind.size + gained) // producer_stride))
        if not lags:
            return None
        lag = max(lag, min(lags))
    return lag


def task_pipeline_code(tilings: Sequence[Tiling], lags: Sequence[int]) -> Body:
    """The fused loop over the stages' tiles, here of a producer P and a consumer C.

    Each tiling has one array, no double buffers, and a body that is one loop from zero.

    for t { out P(t - 1); out C(t - lag - 1); in P(t); in C(t - lag); P(t); C(t - lag) }

    A tile that does not exist is launched with no trips. Under a condition, what it carries would
    be waited for before the other array could start.
    """
    origin, step = tilings[-1].loop.origin, variable(INDEX)
    before: list[Statement] = []
    parts = [_Part(tiling, index_of(step) - lag) for tiling, lag in zip(tilings, lags)]
    after: list[Statement] = []
    outs: list[Statement] = []
    ins: list[Statement] = []
    runs: list[Statement] = []
    carries: list[Carry] = []
    for part in parts:
        tiling, loop = part.tiling, part.tiling.loop
        [array] = tiling.arrays
        kept, single = (
            declare(before, origin, array, () if array in tiling.direct else footprints)
            for footprints in (tiling.kept, tiling.single)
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
        carries += [
            replace(carry, next=use(result)) for carry, result in zip(loop.carries, results)
        ]
    steps = max((tiling.loop.level.trips or 0) + lag for tiling, lag in zip(tilings, lags)) + 1
    body = (*outs, *ins, *runs)
    loop = Loop("", step, (Linear(),), (Linear(steps),), Linear(1), tuple(carries), body, origin)
    return (*before, loop, *after)


@dataclass(frozen=True)
class _Part:
    """A stage, with the number of the tile that it runs in this step."""

    tiling: Tiling
    tile: Linear

    def at(self, back: int) -> Bindings:
        """The loop's index at the tile `back` steps earlier."""
        loop = self.tiling.loop
        return {loop.index: loop.lower[0] + (self.tile - back) * loop.step.constant}
