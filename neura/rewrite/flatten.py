"""Turns a nest into one loop, so that an array without counters launches it once."""

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

from neura.analysis.independence import hand_on
from neura.analysis.kernels import chain_of
from neura.analysis.linear import Linearizer
from neura.analysis.loops import counted, innermost_loops, is_for
from neura.dialects import taskflow
from neura.dialects.location import error_at
from neura.dialects.marks import FLATTEN
from neura.dialects.writer import Writer, erase, move_body, replace
from neura.rewrite.coalesce import Coalescing
from neura.rewrite.hyperblocks import with_counter


def has_flatten_marks(parent: Operation) -> bool:
    return any(FLATTEN in op.attributes for op in parent.walk())


def flatten_marked(parent: Operation) -> None:
    """Flattens each nest that a schedule has marked, the inner ones first."""
    for loop in [op for op in parent.walk(region_first=True) if FLATTEN in op.attributes]:
        del loop.attributes[FLATTEN]
        flatten(loop)


def flatten(outer: Operation) -> None:
    """Code between the loops runs under a test for the first or the last inner iteration."""
    if not is_for(outer):
        raise error_at(outer, f"'{FLATTEN}' is on '{outer.name}'", "put it on a for loop")
    loop, *others = innermost_loops(outer)
    failure = error_at(
        outer,
        "cannot flatten the nest: its loops do not form one chain with fixed bounds",
        "distribute it, or flatten a loop further in",
    )
    if others or not is_for(loop):
        raise failure
    carried, hyperblock = len(loop.results), with_counter(loop)
    while loop is not outer:
        parent = hyperblock.parent_op()
        if parent is None or not is_for(parent):
            raise failure
        if not (coalescing := Coalescing(parent, hyperblock, carried)).is_legal():
            raise failure
        loop, carried, hyperblock = parent, len(parent.results), coalescing.build()
        replace(loop, hyperblock.results[:carried])
    chain, w = chain_of(hyperblock), Writer.before(hyperblock)
    trips = [_trips(w, counter) for counter in chain]
    total: SSAValue | int = 1
    for count in trips:
        total = (
            total * count
            if isinstance(total, int) and isinstance(count, int)
            else w.op("mul", total, count)
        )

    def body(inner: Writer, rest: SSAValue, values: Sequence[SSAValue]) -> Sequence[SSAValue]:
        indices: list[SSAValue] = []
        for counter, count in reversed(list(zip(chain, trips))):
            start, _, step = counter.bounds
            trip = rest if counter is chain[0] else inner.op("mod", rest, count)
            indices.insert(0, inner.op("add", inner.op("mul", trip, step), start))
            hand_on(counter, indices[0].owner)
            rest = rest if counter is chain[0] else inner.op("floordiv", rest, count)
        return move_body(hyperblock.body.block, [*indices, *values], inner)[: len(values)]

    replace(hyperblock, w.loop((0, total, 1), hyperblock.iter_args, body).results)
    for counter in reversed(chain):
        erase(counter)


def _trips(w: Writer, counter: taskflow.CounterOp) -> int | SSAValue:
    start, end, step = bounds = counter.bounds
    known = counted(counter, counter.results[0], bounds, Linearizer()).trips
    return (
        w.op("max", w.op("ceildiv", w.op("sub", end, start), step), 0) if known is None else known
    )
