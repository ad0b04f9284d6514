"""Splits an arena: an allocation of bytes that is used only through `memref.view`.

Views of one allocation may overlap anywhere, as far as the dependence analysis knows. Allocations
of their own never do.
"""

import math
from itertools import pairwise

from xdsl.ir import Operation

from neura.analysis.values import integer_of
from neura.dialects import memref
from neura.dialects.scalars import buffer_type
from neura.dialects.writer import Writer, erase, replace
from neura.isa.types import byte_size


def split_arenas(parent: Operation) -> None:
    for op in list(parent.walk()):
        if isinstance(op, memref.AllocOp | memref.AllocaOp):
            _split(op)


def _split(arena: memref.AllocOp | memref.AllocaOp) -> None:
    users = [use.operation for use in arena.memref.uses]
    views = [user for user in users if isinstance(user, memref.ViewOp)]
    frees = [user for user in users if isinstance(user, memref.DeallocOp)]
    if not views or len(views) + len(frees) < len(users) or not _lie_apart(views, arena):
        return
    w = Writer.before(arena)
    for view in views:
        w.origin = view
        own = w.add(
            memref.AllocOp([], [], view.result.type)
            if isinstance(arena, memref.AllocOp)
            else memref.AllocaOp.build(operands=[[], []], result_types=[view.result.type])
        ).results[0]
        replace(view, [own])
        for free in frees:
            Writer.before(free).add(memref.DeallocOp.get(own))
    for op in (*frees, arena):
        erase(op)


def _lie_apart(views: list[memref.ViewOp], arena: Operation) -> bool:
    """Whether each is known to be aligned and inside the arena, and to meet no other."""
    [size] = buffer_type(arena.results[0].type).shape
    spans = [(size or 0, math.inf)]
    for view in views:
        type, start = buffer_type(view.result.type), integer_of(view.shift)
        if start is None or start < 0 or view.sizes or start % byte_size(type.element):
            return False
        elements = math.prod(extent or 0 for extent in type.shape)
        spans.append((start, start + elements * byte_size(type.element)))
    return all(end <= start for (_, end), (start, _) in pairwise(sorted(spans)))
