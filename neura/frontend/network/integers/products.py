"""Convolutions and matrix products of bytes, with sums of 32 bits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neura.frontend.network.integers.scaled import Scaled, Term, compact
from neura.frontend.network.tensors import Array, Builder, Value, constant, type_of

_LARGEST_BYTE = 128
_LONGEST_SUM = (1 << 31) // _LARGEST_BYTE**2 - 1
"""How many products of bytes an `i32` can hold."""


@dataclass(frozen=True, eq=False)
class Bytes:
    """The real tensor `(integers - zero) * scale`, where the integers are signed bytes."""

    integers: Value
    scale: Array
    zero: Array

    @staticmethod
    def of(real: Scaled | None) -> "Bytes | None":
        if real is None or real.is_clamped or len(real.terms) > 1:
            return None
        [term] = real.terms
        if type_of(term.integers).dtype != np.int8 or not term.scale.all():
            return None
        zero = -real.offset / term.scale
        if (
            not np.allclose(zero, np.rint(zero), rtol=0, atol=1e-6)
            or np.abs(zero + 0.5).max() > 128
        ):
            return None
        return Bytes(term.integers, compact(term.scale), compact(np.rint(zero)))

    def varies_along(self, *axes: int) -> bool:
        shape = type_of(self.integers).shape
        figures = np.broadcast_shapes(self.scale.shape, self.zero.shape, (1,) * len(shape))
        return any(figures[axis] > 1 for axis in axes)


@dataclass(frozen=True)
class Window:
    """How a convolution or a pool moves over its input."""

    strides: Sequence[int]
    padding: Sequence[int]
    dilations: Sequence[int]
    groups: int = 1


def convolution(
    b: Builder, x: Bytes, w: Bytes, window: Window, shape: Sequence[int]
) -> Scaled | None:
    """None unless the input has one scale, and the weights are constants with one a filter."""
    weights, rank = constant(b.network, w.integers), len(shape)
    if weights is None or x.varies_along(*range(rank)) or w.varies_along(*range(1, rank)):
        return None
    if weights[0].size > _LONGEST_SUM:
        return None
    padded = _padded(b, x, window.padding)

    def convolved(filters: Value) -> Value:
        none = [0] * (rank - 2)
        how = [window.strides, none, window.dilations, False, none, window.groups]
        sizes = (shape[0], type_of(filters).shape[0], *shape[2:])
        return b.aten("convolution", [padded, filters, None, *how], sizes, np.int32)

    def by_channel(figures: Array) -> Array:
        return compact(figures.reshape(-1, *[1] * (rank - 2)))

    flat = weights.reshape(len(weights), -1).astype(np.int32)
    scale, zero, length = by_channel(x.scale * w.scale), by_channel(w.zero), flat.shape[1]
    terms = [Term(convolved(w.integers), scale, _LARGEST_BYTE * by_channel(np.abs(flat).sum(1)))]
    if zero.any():
        ones = np.ones_like(weights[:1] if window.groups == 1 else weights)
        terms.append(
            Term(convolved(b.value(ones)), -zero * scale, np.array(_LARGEST_BYTE * length))
        )
    return Scaled(tuple(terms), -x.zero * (by_channel(flat.sum(1)) - length * zero) * scale)


def matrix_product(b: Builder, x: Bytes, y: Bytes, shape: Sequence[int]) -> Scaled | None:
    """None if a scale varies along the dimension that is summed.

    `Σ (x - zx)(y - zy)` is `Σ xy - zy Σ x - zx Σ y + n zx zy`. The sums of a weight are constants.
    """
    shapes = [type_of(each.integers).shape for each in (x, y)]
    if min(map(len, shapes)) < 2 or x.varies_along(-1) or y.varies_along(-2):
        return None
    if (length := shapes[0][-1]) > _LONGEST_SUM:
        return None
    scale, bound = x.scale * y.scale, np.array(length * _LARGEST_BYTE**2)
    terms, offset = [], length * x.zero * y.zero * scale
    for one, other, axis in ((x, y, -1), (y, x, -2)):
        if (known := constant(b.network, one.integers)) is not None:
            known = known.astype(np.int32)
            bound = _LARGEST_BYTE * np.abs(known).sum(axis, keepdims=True)
            offset = offset - other.zero * scale * known.sum(axis, keepdims=True)
        elif other.zero.any():
            sums = summed(b, one.integers, [axis], keep=True)
            terms.append(Term(sums, -other.zero * scale, np.array(length * _LARGEST_BYTE)))
    products = b.aten("matmul", [x.integers, y.integers], shape, np.int32)
    return Scaled((Term(products, scale, bound), *terms), offset)


def summed(b: Builder, integers: Value, axes: Sequence[int], keep: bool) -> Value:
    """Sums in 32 bits. With `keep`, a dimension of one element stays for each of the axes."""
    shape = np.broadcast_to(False, type_of(integers).shape).any(tuple(axes), keepdims=keep).shape
    wide = b.cast(integers, np.int32)
    return b.aten("sum.dim_IntList", [wide, axes, keep, None], shape, np.int32)


def _padded(b: Builder, x: Bytes, padding: Sequence[int]) -> Value:
    """With the byte that stands for zero."""
    if not any(padding):
        return x.integers
    batch, channels, *sizes = type_of(x.integers).shape
    shape = [batch, channels, *(size + 2 * pad for size, pad in zip(sizes, padding))]
    ends = [pad for pad in reversed(padding) for _ in range(2)]
    return b.aten("constant_pad_nd", [x.integers, ends, int(x.zero)], shape, np.int8)
