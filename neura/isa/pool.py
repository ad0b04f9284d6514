"""The pool: one block of the host's memory, in which buffers take the place of freed ones.

The simulator and the firmware lay it out alike, so its size is known before a run.
"""

from collections import Counter
from typing import NamedTuple

from neura.isa.host import HostProgram, Statement, roots_of, walk
from neura.isa.types import Constant, byte_size, element_of

ALIGNMENT = 64
"""The bytes at whose multiples buffers begin: the widest data bus."""


class Pool(NamedTuple):
    """`places` has the bytes of each buffer in the pool, by the variable of its `alloc`."""

    places: dict[int, range]
    size: int


def freed_once(program: HostProgram) -> dict[int, int]:
    """The buffers that are made and freed outside all blocks, each with its `free`'s position."""
    if not any(statement.op == "free" for statement in program.body):
        return {}
    roots, made = roots_of(program), _made_once(program)
    frees = (statement for statement in walk(program.body) if statement.op == "free")
    counts = Counter(root for free in frees for root in roots.get(free.operands[0], ()))
    return {
        buffer: position
        for position, statement in enumerate(program.body)
        if statement.op == "free" and isinstance(buffer := statement.operands[0], int)
        if made.get(buffer, position) < position and counts[buffer] == 1
    }


def _made_once(program: HostProgram) -> dict[int, int]:
    assigned = Counter(result for statement in walk(program.body) for result in statement.results)
    return {
        statement.results[0]: position
        for position, statement in enumerate(program.body)
        if statement.op == "alloc" and assigned[statement.results[0]] == 1
    }


def pool_of(program: HostProgram) -> Pool:
    """It has the buffers of fixed size that are made outside all blocks, if any of them is freed.

    The largest go first, each to the lowest bytes that are unused for as long as it lives.
    """
    freed = freed_once(program)
    made = _made_once(program) if freed else {}
    sizes = {
        buffer: size
        for buffer, position in made.items()
        if (size := _fixed_size(program, program.body[position]))
    }
    if freed.keys().isdisjoint(sizes):
        return Pool({}, 0)
    ends = {buffer: freed.get(buffer, len(program.body)) for buffer in sizes}
    places: dict[int, range] = {}
    for buffer in sorted(sizes, key=lambda buffer: -sizes[buffer]):
        beside = (places[x] for x in places if made[x] < ends[buffer] and made[buffer] < ends[x])
        start = 0
        for taken in sorted(beside, key=lambda taken: taken.start):
            if taken.start < start + sizes[buffer]:
                start = max(start, taken.stop)
        places[buffer] = range(start, start + sizes[buffer])
    return Pool(places, max(place.stop for place in places.values()))


def _fixed_size(program: HostProgram, alloc: Statement) -> int:
    """In bytes, rounded up to the alignment. It is 0 unless every figure is a natural number."""
    figures = [x.signed if isinstance(x, Constant) else -1 for x in alloc.operands]
    size = figures[0] * byte_size(element_of(program.variables[alloc.results[0]]))
    return size + -size % ALIGNMENT if min(figures) >= 0 else 0
