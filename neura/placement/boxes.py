"""Rectangles of subscripts with constant bounds, and sets of them."""

import math
from collections.abc import Iterable, Iterator

from neura.dialects.scalars import buffer_type
from neura.placement.footprints import Footprint

Box = tuple[tuple[int, int], ...]
"""For each dimension, the first subscript and the one after the last."""


def box_of(footprint: Footprint) -> tuple[Box, bool]:
    """A box of the buffer that holds the footprint, and whether it holds no more than that.

    The buffer must have a fixed shape.
    """
    box, is_exact = [], True
    for interval, size in zip(footprint.intervals, buffer_type(footprint.buffer.type).shape):
        assert size is not None
        start, counts = interval.start.value, [count.value for count in interval.counts]
        is_exact &= start is not None and None not in counts
        count = min(count for count in counts if count is not None)
        box.append((0, size) if start is None else (max(start, 0), min(start + count, size)))
    return tuple(box), is_exact


def volume(box: Box) -> int:
    return math.prod(max(end - start, 0) for start, end in box)


def common(box: Box, others: Iterable[Box]) -> Iterator[Box]:
    """The parts of the box that lie in each of the others."""
    for other in others:
        part = tuple((max(a, c), min(b, d)) for (a, b), (c, d) in zip(box, other))
        if volume(part):
            yield part


def without(boxes: Iterable[Box], holes: Iterable[Box]) -> list[Box]:
    """What is left of the boxes, which do not overlap, outside the holes."""
    left = [box for box in boxes if volume(box)]
    for hole in holes:
        left = [part for box in left for part in _around(box, hole)]
    return left


def _around(box: Box, hole: Box) -> Iterator[Box]:
    if (inside := next(common(box, [hole]), None)) is None:
        yield box
        return
    for n, ((start, end), (first, last)) in enumerate(zip(box, inside)):
        for side in ((start, first), (last, end)):
            if side[0] < side[1]:
                yield (*inside[:n], side, *box[n + 1 :])


def joined(boxes: Iterable[Box]) -> list[Box]:
    """The same elements, with any two boxes that lie end to end as one."""
    found: list[Box] = []
    for box in sorted(boxes):
        for position, other in enumerate(found):
            differing = [n for n in range(len(box)) if box[n] != other[n]]
            if len(differing) == 1 and other[n := differing[0]][1] == box[n][0]:
                found[position] = (*box[:n], (other[n][0], box[n][1]), *box[n + 1 :])
                break
        else:
            found.append(box)
    return found
