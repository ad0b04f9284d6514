"""Tables: small constant globals, whose elements are known at compile time."""

import itertools
import math
from collections.abc import Mapping, Sequence

from xdsl.dialects import func, memref

from neura.analysis.linear import Linear
from neura.analysis.memory import Root, may_overlap, written_roots
from neura.dialects.memref import global_bytes
from neura.dialects.scalars import buffer_type
from neura.isa.types import WIDTH, Constant, byte_size

Element = tuple[Linear, ...]
"""Constant subscripts."""
Tables = Mapping[Root, Mapping[Element, Constant]]

_LARGEST = 256


def elements_of(shape: Sequence[int | None]) -> list[Element]:
    """In row-major order."""
    return list(itertools.product(*([Linear(n) for n in range(size or 0)] for size in shape)))


def tables_of(function: func.FuncOp) -> Tables:
    """The elements of each table that the function leaves as it is."""
    module = function.parent_op()
    found: dict[Root, dict[Element, Constant]] = {}
    for op in module.regions[0].ops if module else ():
        if not isinstance(op, memref.GlobalOp) or "constant" not in op.properties:
            continue
        type = buffer_type(op.type)
        if math.prod(size or 0 for size in type.shape) <= _LARGEST and (data := global_bytes(op)):
            size = byte_size(type.element)
            words = (
                int.from_bytes(data[n : n + size], "little") for n in range(0, len(data), size)
            )
            mask = (1 << WIDTH[type.element]) - 1
            found[op.sym_name.data] = {
                element: Constant(type.element, word & mask)
                for element, word in zip(elements_of(type.shape), words)
            }
    written = written_roots([function]) if found else ()
    return {
        name: table
        for name, table in found.items()
        if not any(may_overlap(name, root) for root in written)
    }
