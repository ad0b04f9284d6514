"""The strides and offset of a memref type. `None` stands for a figure known only at run time."""

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, NoneAttr, StridedLayoutAttr
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
)

Figure = int | None


def plus(a: Figure, b: Figure) -> Figure:
    return None if a is None or b is None else a + b


def times(a: Figure, b: Figure) -> Figure:
    if a == 0 or b == 0:
        return 0
    return None if a is None or b is None else a * b


def figure(value: int) -> Figure:
    return None if value == DYNAMIC_INDEX else value


def sizes_of(type: MemRefType) -> list[Figure]:
    return [figure(size) for size in type.get_shape()]


def strides_of(type: MemRefType) -> list[Figure]:
    if isinstance(type.layout, StridedLayoutAttr):
        return list(type.layout.get_strides())
    strides: list[Figure] = []
    stride: Figure = 1
    for size in reversed(sizes_of(type)):
        strides.append(stride)
        stride = times(stride, size)
    return strides[::-1]


def offset_of(type: MemRefType) -> Figure:
    return type.layout.get_offset() if isinstance(type.layout, StridedLayoutAttr) else 0


def strided_layout(map: AffineMap) -> StridedLayoutAttr | NoneAttr | None:
    """The layout that a map describes, if it is the identity or linear in its dimensions."""
    if map == AffineMap.identity(map.num_dims):
        return NoneAttr()
    if len(map.results) != 1 or (terms := _terms(map.results[0])) is None:
        return None
    return StridedLayoutAttr([terms.get(i, 0) for i in range(map.num_dims)], terms.get(None, 0))


def _terms(expr: AffineExpr) -> dict[int | None, Figure] | None:
    """Each dimension's coefficient, and under `None` the rest."""
    match expr:
        case AffineDimExpr(position):
            return {position: 1}
        case AffineConstantExpr(value):
            return {None: value}
        case AffineBinaryOpExpr(kind, lhs, rhs) if expr.used_dims():
            left, right = _terms(lhs), _terms(rhs)
            if left is None or right is None:
                return None
            if kind is AffineBinaryOpKind.Add:
                return {key: plus(left.get(key, 0), right.get(key, 0)) for key in left | right}
            for terms, factor in ((left, right), (right, left)):
                if kind is AffineBinaryOpKind.Mul and set(factor) == {None}:
                    return {key: times(value, factor[None]) for key, value in terms.items()}
            return None
    return {None: None}
