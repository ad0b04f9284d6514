"""`compute_at` and `store_at`: a producer computed inside a loop of its consumer."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.ir import Operation, SSAValue

from neura.analysis.linear import Linear
from neura.dialects.scalars import buffer_type
from neura.schedule.directives import Directive
from neura.schedule.editing import copy, map_bodies, map_loops
from neura.schedule.limits import shared_limits
from neura.schedule.ranges import range_of
from neura.schedule.reorder import band_of
from neura.schedule.rfactor import new_buffer
from neura.schedule.tree import (
    Allocate,
    Body,
    If,
    Load,
    Loop,
    Other,
    Refusal,
    Statement,
    Store,
    bodies_of,
    defined_in,
    extremes,
    index_of,
    walk,
)

_Span = tuple[list[Linear], list[Linear]]
"""Sums that no subscript is below, and sums that none is above."""


def product_of(body: Body) -> SSAValue:
    """The one buffer that a producer writes."""
    written = list(
        dict.fromkeys(statement.buffer for statement in walk(body) if isinstance(statement, Store))
    )
    if len(written) != 1 or any(isinstance(statement, Other) for statement in walk(body)):
        raise Refusal("the producer must write one buffer and do nothing else", "distribute it")
    return written[0]


def compute_as_scheduled(
    producer: Body, history: Sequence[tuple[Body, Directive]], consumer: Body, at: str
) -> tuple[Body, list[Directive]]:
    """`compute_at`, for a producer that directives may have tiled or unrolled.

    Its loops then no longer pick one element each. So it moves as it was before those directives,
    which are returned, to be applied again: as in Halide, its tiles start where the box starts.
    """
    undone: list[Directive] = []
    for earlier, directive in reversed(history):
        with suppress(Refusal):
            return compute_at(producer, consumer, at), undone
        producer, undone = earlier, [directive, *undone]
    return compute_at(producer, consumer, at), undone


def compute_at(producer: Body, consumer: Body, at: str) -> Body:
    """Moves a producer into loop `at` of its consumer, to make what each iteration reads.

    Before:  for y { t[y] = f(y) }   for y { out[y] = t[y] + t[y + 1] }
    After:   for y { for p in y..y + 2 { t[p] = f(p) }   out[y] = t[y] + t[y + 1] }

    As with Halide's directive of this name, it trades repeated work for locality. Bounds inference
    finds a box around the consumer's reads in one iteration, and the producer's loops run over that
    box. Boxes may overlap, so the producer must give the same result when it computes an element
    twice.
    """
    buffer, nest = product_of(producer), producer[-1]
    if not isinstance(nest, Loop) or len(producer) > 1:
        raise Refusal(
            "the producer is not one nest", "fuse its loops, or leave it at the top level"
        )
    band, dimensions = _pure_loops(nest, buffer)
    inside = 0

    def place(loop: Loop, outer: Sequence[Loop]) -> Body:
        nonlocal inside
        if loop.name != at:
            return (loop,)
        inside += len(_accesses(loop.body, buffer))
        body = band[-1].body
        for level in reversed(band):
            lower, upper = level.lower, level.upper
            dimension, shift = dimensions[level.index]
            least, most = _span(loop.body, buffer, dimension)
            starts, ends = [low - shift for low in least], [high - shift + 1 for high in most]
            # The producer's own bounds stay only where the box could pass them.
            facts = [*outer, loop]
            starts += [
                bound
                for bound in lower
                if all(range_of(start - bound, facts)[0] < 0 for start in starts)
            ]
            ends += [
                bound for bound in upper if all(range_of(bound - end, facts)[0] < 0 for end in ends)
            ]
            lower, upper = extremes(starts, max), extremes(ends, min)
            around = () if level is band[-1] else level.body[:-1]
            body = (replace(level, lower=lower, upper=upper, body=(*around, *body)),)
        return (replace(loop, body=(*copy(body, {}), *loop.body)),)

    placed = map_loops(consumer, place)
    if inside != len(_accesses(consumer, buffer)) or not inside:
        raise Refusal(f"not every read of its buffer is inside {at}", "choose a loop further out")
    return placed


def _pure_loops(nest: Loop, buffer: SSAValue) -> tuple[list[Loop], dict[SSAValue, tuple[int, int]]]:
    """The outer loops, which each pick one dimension's element: by index, that and an offset."""
    places = {access.subscripts for access, _ in _accesses((nest,), buffer)}
    band, dimensions = [], {}
    for loop in band_of(nest):
        for dimension, subscript in enumerate(next(iter(places))):
            if (shift := (subscript - index_of(loop.index)).value) is not None:
                dimensions[loop.index] = dimension, shift
        if loop.index not in dimensions or loop.carries or loop.step.value != 1:
            break
        band.append(loop)
    first = _accesses((nest,), buffer)[0]
    # Computing an element twice must give the same, so it has to start from a store.
    restarts = isinstance(first[0], Store) and not any(
        isinstance(enclosing, If) for enclosing in first[1]
    )
    reads = any(isinstance(access, Load) for access, _ in _accesses((nest,), buffer))
    if len(places) > 1 or not band or (reads and not (restarts and len(first[1]) == len(band))):
        raise Refusal(
            "the producer must compute each element anew, at its loops' indices plus constants",
            "leave it at the top level",
        )
    return band, dimensions


def _accesses(
    body: Body, buffer: SSAValue, path: tuple[Statement, ...] = ()
) -> list[tuple[Load | Store, tuple[Statement, ...]]]:
    found: list[tuple[Load | Store, tuple[Statement, ...]]] = []
    for statement in body:
        if isinstance(statement, Load | Store) and statement.buffer is buffer:
            found.append((statement, path))
        elif isinstance(statement, Other) and buffer in statement.free:
            raise Refusal(f"'{statement.origin.name}' uses the buffer", "leave it at the top level")
        for inner in bodies_of(statement):
            found += _accesses(inner, buffer, (*path, statement))
    return found


def _span(body: Body, buffer: SSAValue, dimension: int) -> _Span:
    """In terms of what `body` does not define. A side is empty if nothing is known of it."""
    subscripts = [
        (
            access.subscripts[dimension],
            [enclosing for enclosing in path if isinstance(enclosing, Loop)],
        )
        for access, path in _accesses(body, buffer)
    ]
    least, most = (shared_limits(subscripts, defined_in(body), upper) for upper in (False, True))
    return least, most


def store_at(consumer: Body, buffer: SSAValue, at: str) -> Body:
    """Shrinks the buffer to what one iteration of loop `at` touches.

    Before:  t[n + 1];  for y { ... t[y] ... t[y + 1] ... }
    After:   t[2];      for y { ... t[0] ... t[1] ... }

    A dimension keeps its size unless the part that is touched has a smaller, constant length.
    """
    loops = [
        statement
        for statement in walk(consumer)
        if isinstance(statement, Loop) and statement.name == at
    ]
    if sum(len(_accesses(loop.body, buffer)) for loop in loops) != len(_accesses(consumer, buffer)):
        raise Refusal(f"the producer is not computed inside {at}", "choose a loop further out")
    shape = buffer_type(buffer.type).shape
    assert isinstance(buffer.type, MemRefType)
    allocation = buffer.owner
    assert isinstance(allocation, Operation)
    given = allocation.operands
    element, allocations = buffer.type.element_type, []

    def shrink(loop: Loop, _: object) -> Body:
        if loop.name != at:
            return (loop,)
        starts, sizes, open_sizes = list[Linear](), list[int](), list[Linear]()
        for dimension, whole in enumerate(shape):
            least, most = _span(loop.body, buffer, dimension)
            options = [
                (n + 1, low)
                for low in least
                for high in most
                if (n := (high - low).value) is not None
            ]
            options += [(whole, Linear())] if whole is not None else []
            if not options:
                starts.append(Linear())
                sizes.append(DYNAMIC_INDEX)
                open_sizes.append(index_of(given[shape[:dimension].count(None)]))
                continue
            size, start = min(reversed(options), key=lambda option: option[0])
            starts.append(start)
            sizes.append(max(size, 0))
        small = new_buffer(MemRefType(element, sizes))
        allocations.append(Allocate(small, tuple(open_sizes), allocation, at))
        return (replace(loop, body=_moved(loop.body, buffer, small, starts)),)

    body = map_loops(consumer, shrink)
    return (*allocations, *body)


def _moved(body: Body, old: SSAValue, new: SSAValue, starts: list[Linear]) -> Body:
    def move(statement: Statement) -> Body:
        if isinstance(statement, Load | Store) and statement.buffer is old:
            subscripts = tuple(
                subscript - start for subscript, start in zip(statement.subscripts, starts)
            )
            return (replace(statement, buffer=new, subscripts=subscripts),)
        return (statement,)

    return map_bodies(body, move)
