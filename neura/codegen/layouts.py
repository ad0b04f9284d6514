"""The offsets, sizes and strides of allocations and views, as host statements."""

from collections.abc import Iterator, Sequence
from typing import Any

from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX
from xdsl.ir import Operation

from neura.codegen.statements import Statements
from neura.dialects.scalars import buffer_type
from neura.isa.folding import fold
from neura.isa.host import Operand
from neura.isa.ops import OPS
from neura.isa.types import TRUE, BufferType, index

Layout = tuple[Operand, list[Operand], list[Operand]]
"""Offset, sizes and strides."""


def _op(s: Statements, opcode: str, *operands: Operand) -> Operand:
    type = "i1" if OPS[opcode].compares or opcode == "or" else "index"
    folded = fold(OPS[opcode], operands, type)
    return s.value(opcode, type, operands) if folded is None else folded


def _mixed(known: Sequence[Any], given: Iterator[Operand]) -> list[Operand]:
    return [next(given) if x in (None, DYNAMIC_INDEX) else index(x) for x in known]


def _row_major(s: Statements, sizes: Sequence[Operand], stride: Operand) -> list[Operand]:
    strides = [stride]
    for size in reversed(sizes[1:]):
        strides.insert(0, _op(s, "mul", strides[0], size))
    return strides[: len(sizes)]


def describe_allocation(s: Statements, type: BufferType, operands: list[Operand]) -> list[Operand]:
    """The number of elements to allocate, then the layout."""
    with s.layout():
        sizes = _mixed(type.shape, iter(operands))
        extent, *strides = _row_major(s, [index(1), *sizes], index(1))
    return [extent, index(0), *sizes, *strides]


def _layout_of(s: Statements, buffer: Operand, type: BufferType) -> Layout:
    def figures(op: str, known: Sequence[int | None]) -> list[Operand]:
        return [
            s.value(op, "index", [buffer, index(n)]) if x is None else index(x)
            for n, x in enumerate(known)
        ]

    offset = s.value("offset", "index", [buffer]) if type.offset is None else index(type.offset)
    return offset, figures("size", type.shape), figures("stride", type.strides)


def kept_dimensions(op: memref.SubviewOp) -> list[int]:
    """Which of the source's dimensions the view has. Those that it drops have size 1."""
    shape, kept = list(buffer_type(op.result.type).shape), []
    for n, size in enumerate(op.static_sizes.get_values()):
        if shape and shape[0] == (None if size == DYNAMIC_INDEX else size):
            kept.append(n)
            shape.pop(0)
    return kept


def describe_view(s: Statements, op: Operation, operands: list[Operand]) -> int:
    type = buffer_type(op.results[0].type)
    if op.name == "memref.view":
        _, *layout = describe_allocation(s, type, operands[2:])
        view = s.value("view_bytes", type, [*operands[:2], *layout])
    else:
        view = s.value("view", type, [operands[0], *_checked_layout(s, op, operands, type)])
    s.origins[view] = s.origins[operands[0]]
    return view


def _checked_layout(
    s: Statements, op: Operation, operands: list[Operand], type: BufferType
) -> list[Operand]:
    with s.layout():
        source = _layout_of(s, operands[0], buffer_type(op.operands[0].type))
        offset, sizes, strides = _view(s, op, source, operands, type)
        # Accesses rely on what the type says, so it must be so.
        claims = [(type.offset, offset, index(2)), *zip(type.shape, sizes, [index(2)] * type.rank)]
        for claimed, actual, size in [*claims, *zip(type.strides, strides, sizes)]:
            if claimed is not None:
                unused = _op(s, "icmp_slt", size, index(2))
                holds = _op(s, "or", _op(s, "icmp_eq", actual, index(claimed)), unused)
                if holds != TRUE:
                    s.add("check", (), [holds], name=f"the view is not a {type}")
    return [offset, *sizes, *strides]


def _view(
    s: Statements, op: Operation, source: Layout, operands: list[Operand], type: BufferType
) -> Layout:
    offset, sizes, strides = source
    given = iter(operands[1:])
    if isinstance(op, memref.SubviewOp | memref.ReinterpretCastOp):
        starts, counts, steps = (
            _mixed(known.get_values(), given)
            for known in (op.static_offsets, op.static_sizes, op.static_strides)
        )
        if isinstance(op, memref.ReinterpretCastOp):
            return starts[0], counts, steps
        for start, stride in zip(starts, strides):
            offset = _op(s, "add", offset, _op(s, "mul", start, stride))
        kept = kept_dimensions(op)
        return (
            offset,
            [counts[n] for n in kept],
            [_op(s, "mul", steps[n], strides[n]) for n in kept],
        )
    if isinstance(op, memref.CollapseShapeOp | memref.ExpandShapeOp):
        groups = [[n.value.data for n in group] for group in op.reassociation]
        if isinstance(op, memref.CollapseShapeOp):
            collapsed = [_collapse(s, [(sizes[n], strides[n]) for n in group]) for group in groups]
            return offset, [size for size, _ in collapsed], [stride for _, stride in collapsed]
        counts = _mixed(op.static_output_shape.get_values(), given)
        steps = [
            step
            for group, stride in zip(groups, strides)
            for step in _row_major(s, [counts[n] for n in group], stride)
        ]
        return offset, counts, steps or [index(1)] * type.rank
    if op.name == "memref.reshape":
        element = buffer_type(op.operands[1].type).element
        loaded = [s.value("load", element, [operands[1], index(n)]) for n in range(type.rank)]
        counts = [s.resize(size, "index") for size in loaded]
        return offset, counts, _row_major(s, counts, index(1))
    return source


def _collapse(s: Statements, dimensions: list[tuple[Operand, Operand]]) -> tuple[Operand, Operand]:
    """The size and the stride of dimensions that lie end to end."""
    total, step = dimensions[0]
    for size, stride in dimensions[1:]:
        single = _op(s, "icmp_sle", size, index(1))
        joined = _op(s, "icmp_eq", step, _op(s, "mul", size, stride))
        holds = _op(s, "or", _op(s, "or", single, _op(s, "icmp_sle", total, index(1))), joined)
        if holds != TRUE:
            s.add("check", (), [holds], name="the dimensions to collapse do not lie end to end")
        total, step = _op(s, "mul", total, size), _op(s, "sel", single, step, stride)
    return total, step
