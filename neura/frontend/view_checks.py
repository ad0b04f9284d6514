"""Checks that a view's type agrees with the memref and the figures it is made from.

A figure that either side leaves dynamic agrees with any other.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    IndexType,
    IntegerType,
    MemRefType,
    NoneAttr,
    i8,
)
from xdsl.utils.exceptions import VerifyException

from neura.dialects import memref
from neura.dialects.checks import expect_types, memref_type
from neura.dialects.memref_shorthand import TransposeOp
from neura.frontend.layouts import Figure, figure, offset_of, plus, sizes_of, strides_of, times


def _agree(a: Figure, b: Figure) -> bool:
    return a is None or b is None or a == b


def _all_agree(a: Sequence[Figure], b: Sequence[Figure]) -> bool:
    return len(a) == len(b) and all(map(_agree, a, b))


def _shown(figures: Sequence[Figure]) -> str:
    return f"[{', '.join('?' if value is None else str(value) for value in figures)}]"


def _check_elements(source: MemRefType, result: MemRefType) -> None:
    if source.element_type != result.element_type:
        raise VerifyException(f"{source} and {result} must have the same element type")


def _check_layout(result: MemRefType, strides: Sequence[Figure], offset: Figure) -> None:
    # The stride of a dimension with one element is never used.
    found = [None if n == 1 else s for n, s in zip(sizes_of(result), strides_of(result))]
    empty = 0 in sizes_of(result)
    if not empty and not (_all_agree(found, strides) and _agree(offset_of(result), offset)):
        raise VerifyException(
            f"the result's layout must be strided<{_shown(strides)}, "
            f"offset: {'?' if offset is None else offset}>, which {result} is not"
        )


def check_allocated(type: MemRefType) -> None:
    if not isinstance(type.layout, NoneAttr):
        dense = strides_of(MemRefType(type.element_type, type.shape))
        if strides_of(type) != dense or offset_of(type) != 0:
            raise VerifyException("a new buffer must be row-major; take a 'memref.subview' of one")


def check_same_shape(source: MemRefType, result: MemRefType) -> None:
    _check_elements(source, result)
    if not _all_agree(sizes_of(source), sizes_of(result)):
        raise VerifyException(f"{source} and {result} must have the same shape")


def check_cast(source: MemRefType, result: MemRefType) -> None:
    check_same_shape(source, result)
    _check_layout(result, strides_of(source), offset_of(source))


def _figures(
    op: memref.SubviewOp | memref.ReinterpretCastOp,
) -> tuple[list[Figure], list[Figure], list[Figure]]:
    """The offsets, sizes and strides."""
    lists = []
    for name, static, dynamic in (
        ("offset", op.static_offsets, op.offsets),
        ("size", op.static_sizes, op.sizes),
        ("stride", op.static_strides, op.strides),
    ):
        values = static.get_values()
        if values.count(DYNAMIC_INDEX) != len(dynamic):
            raise VerifyException(f"it needs one operand for each dynamic {name}")
        if name != "stride" and any(v < 0 and v != DYNAMIC_INDEX for v in values):
            raise VerifyException(f"no {name} may be negative")
        lists.append([figure(value) for value in values])
    return lists[0], lists[1], lists[2]


def check_subview(op: memref.SubviewOp) -> None:
    source, result = memref_type(op.source), memref_type(op.result)
    _check_elements(source, result)
    offsets, sizes, steps = _figures(op)
    if not len(offsets) == len(sizes) == len(steps) == source.get_num_dims():
        raise VerifyException(f"it needs an offset, size and stride for each dimension of {source}")
    for axis, (first, size, step, extent) in enumerate(
        zip(offsets, sizes, steps, sizes_of(source))
    ):
        last = plus(first, times(plus(size, -1), step))
        if size and extent is not None and any(not 0 <= (i or 0) < extent for i in (first, last)):
            raise VerifyException(f"the view reaches outside dimension {axis} of {source}")
    # The result may leave out dimensions of size 1.
    wanted = sizes_of(result)
    kept: list[int] = []
    for axis, size in enumerate(sizes):
        if len(kept) < len(wanted) and size == wanted[len(kept)]:
            kept.append(axis)
        elif size != 1:
            break
    else:
        if len(kept) == len(wanted):
            strides = strides_of(source)
            offset = reduce(plus, map(times, offsets, strides), offset_of(source))
            return _check_layout(result, [times(strides[i], steps[i]) for i in kept], offset)
    raise VerifyException(f"a view of sizes {_shown(sizes)} cannot have type {result}")


def check_reinterpret_cast(op: memref.ReinterpretCastOp) -> None:
    result = memref_type(op.result)
    _check_elements(memref_type(op.source), result)
    offsets, sizes, strides = _figures(op)
    if len(offsets) != 1 or len(strides) != len(sizes):
        raise VerifyException("it needs one offset, and a stride for each size")
    if not _all_agree(sizes, sizes_of(result)):
        raise VerifyException(f"a view of sizes {_shown(sizes)} cannot have type {result}")
    _check_layout(result, strides, offsets[0])


def check_regrouping(op: memref.CollapseShapeOp | memref.ExpandShapeOp) -> None:
    source, result = memref_type(op.src), memref_type(op.result)
    _check_elements(source, result)
    expands = isinstance(op, memref.ExpandShapeOp)
    narrow, wide = (source, result) if expands else (result, source)
    groups = [[axis.value.data for axis in group] for group in op.reassociation]
    sizes = sizes_of(wide)
    if len(groups) != narrow.get_num_dims() or not all(groups):
        raise VerifyException(f"it needs one group of dimensions for each dimension of {narrow}")
    if groups and [axis for group in groups for axis in group] != list(range(len(sizes))):
        raise VerifyException(f"the groups must list the dimensions of {wide} in order")
    one: Figure = 1
    merged = [reduce(times, (sizes[axis] for axis in group), one) for group in groups]
    if not _all_agree(merged, sizes_of(narrow)) or (not groups and set(sizes) - {1}):
        raise VerifyException(f"the sizes of {wide} do not multiply to those of {narrow}")
    strides: list[Figure] = []
    if isinstance(op, memref.ExpandShapeOp):
        stated = [figure(size) for size in op.static_output_shape.get_values()]
        if not _all_agree(stated, sizes) or stated.count(None) != len(op.output_shape):
            raise VerifyException(f"'output_shape' must give the sizes of {result}")
        for group, stride in zip(groups, strides_of(source)):
            strides += [reduce(times, sizes[i + 1 : group[-1] + 1], stride) for i in group]
        if not groups:
            strides = [None] * len(sizes)
    else:
        old = strides_of(source)
        for group in groups:
            used = [axis for axis in group if sizes[axis] != 1] or group[-1:]
            if not all(_agree(old[a], times(old[b], sizes[b])) for a, b in pairwise(used)):
                raise VerifyException(f"dimensions {group} of {source} are not contiguous")
            strides.append(old[used[-1]])
    _check_layout(result, strides, offset_of(source))


def check_reshape(op: memref.ReshapeOp) -> None:
    source, shape, result = map(memref_type, (op.source, op.shape, op.result))
    _check_elements(source, result)
    if not all(isinstance(type.layout, NoneAttr) for type in (source, result)):
        raise VerifyException("the source and the result cannot have layouts")
    rank = result.get_num_dims()
    if shape.get_shape() != (rank,) or not isinstance(shape.element_type, IntegerType | IndexType):
        raise VerifyException(f"the shape must be a memref of {rank} integers, not {shape}")
    one: Figure = 1
    if not _agree(reduce(times, sizes_of(source), one), reduce(times, sizes_of(result), one)):
        raise VerifyException(f"{source} and {result} must have as many elements")


def check_transpose(op: TransposeOp) -> None:
    source, result = memref_type(op.source), memref_type(op.result)
    _check_elements(source, result)
    sizes, strides = (
        [figures[n] for n in op.order] for figures in (sizes_of(source), strides_of(source))
    )
    if not _all_agree(sizes, sizes_of(result)):
        raise VerifyException(f"a view of sizes {_shown(sizes)} cannot have type {result}")
    _check_layout(result, strides, offset_of(source))


def check_view(op: memref.ViewOp) -> None:
    source, result = memref_type(op.source), memref_type(op.result)
    if (source.element_type, source.get_num_dims()) != (i8, 1):
        raise VerifyException(f"the source must be a memref of i8 of rank 1, not {source}")
    if not all(isinstance(type.layout, NoneAttr) for type in (source, result)):
        raise VerifyException("the source and the result cannot have layouts")
    if sizes_of(result).count(None) != len(op.sizes):
        raise VerifyException("it needs one operand for each dynamic size")


def check_metadata(op: memref.ExtractStridedMetaDataOp) -> None:
    source = memref_type(op.source)
    figures = [IndexType()] * (1 + 2 * source.get_num_dims())
    expect_types("the results", op.result_types, [MemRefType(source.element_type, []), *figures])
