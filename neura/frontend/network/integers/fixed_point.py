"""Computes a scaled tensor: as integers with a scale of our choice, or as floats."""

import math
from functools import reduce

import numpy as np
from numpy.typing import DTypeLike

from neura.frontend.network.integers.scaled import Scaled, Term, compact
from neura.frontend.network.tensors import Builder, Value, constant, type_of

_BITS = 30
"""Of a magnitude in an `i32`, with one to spare for roundings."""
_SMALL = 1 << 8
"""Integers up to this are scaled in 32 bits: they hardly magnify the factor's rounding."""


def to_integers(b: Builder, real: Scaled, dtype: DTypeLike) -> Value:
    """The nearest integers; halves round up. The tensor is clamped to what `dtype` holds.

    With a convolution's sums, this is `clamp(((sum * factor >> n) + offset) >> fraction)`.
    """
    if _is_integers(real):
        integers = real.terms[0].integers
        limits = np.iinfo(type_of(integers).dtype)
        low = np.rint(real.low) if real.low > limits.min else -math.inf
        high = np.rint(real.high) if real.high < limits.max else math.inf
        return b.cast(b.clamp(integers, low, high), dtype)
    halves = Scaled(real.terms, real.offset + 0.5)
    fraction = _BITS - math.frexp(max(halves.bound, 1))[1]
    whole = _shifted(b, _sum(b, halves.affine(2.0**fraction)), fraction)
    return b.cast(b.clamp(whole, np.rint(real.low), np.rint(real.high)), dtype)


def fits(real: Scaled) -> bool:
    """Whether `to_integers` has eight bits for the fraction, however large the sums get."""
    return _is_integers(real) or real.bound < 1 << _BITS - 8


def settled(b: Builder, real: Scaled, room: int = 1) -> Scaled:
    """The same tensor as one `i32` term that is not clamped. A sum of `room` of them fits too."""
    ends = (abs(end) for end in (real.low, real.high) if math.isfinite(end))
    steps = (1 << _BITS) // room
    unit = (max(real.bound, *ends, 0.0) or 1.0) / steps
    counted = real.affine(1 / unit)
    integers = b.clamp(_sum(b, counted), np.rint(counted.low), np.rint(counted.high))
    return Scaled((Term(integers, np.array(unit), np.array(float(steps))),))


def to_numbers(b: Builder, real: Scaled, shape: tuple[int, ...], dtype: DTypeLike) -> Value:
    """The tensor as the network declares it, for an op that is not computed in integers."""
    known = [constant(b.network, term.integers) for term in real.terms]
    if all(array is not None for array in known):
        exact = sum((array * term.scale for array, term in zip(known, real.terms)), real.offset)
        return b.value(np.broadcast_to(np.clip(exact, real.low, real.high), shape).astype(dtype))
    if _is_integers(real) and not real.is_clamped:
        return b.cast(real.terms[0].integers, dtype)
    working = dtype if np.dtype(dtype).kind == "f" else np.int32
    offset, parts = real.offset, []
    for term in real.terms:
        part = b.cast(term.integers, working)
        if len(real.terms) == 1 and term.bound.max() <= _SMALL and term.scale.all():
            # As the frameworks do it, so that the zero point gives exactly zero.
            part, offset = b.add(part, compact(offset / term.scale)), np.zeros(())
        parts.append(b.elementwise("mul.Tensor", part, compact(term.scale)))
    total = b.add(reduce(b.add, parts), compact(offset))
    return b.cast(b.clamp(total, real.low, real.high), dtype)


def _is_integers(real: Scaled) -> bool:
    """Whether it is one term as it stands, but for the clamp."""
    [first, *others] = real.terms
    is_unscaled = np.allclose(first.scale, 1, rtol=1e-12, atol=0)
    return not others and is_unscaled and np.allclose(real.offset, 0, atol=1e-9)


def _sum(b: Builder, real: Scaled) -> Value:
    """The terms and the offset, each rounded to an `i32`, and added."""
    total = reduce(b.add, (_product(b, term) for term in real.terms))
    return b.add(total, compact(np.rint(real.offset)))


def _product(b: Builder, term: Term) -> Value:
    # A channel whose integers are all zero may have any scale.
    scale = compact(np.where(term.bound > 0, term.scale, 0))
    if term.bound.max() <= _SMALL:
        return b.elementwise("mul.Tensor", b.cast(term.integers, np.int32), np.rint(scale))
    shift = min(_BITS - math.frexp(np.abs(scale).max())[1], 63)
    factor = b.cast(b.value(np.asarray(np.rint(scale * 2.0**shift), np.int32)), np.int64)
    product = b.elementwise("mul.Tensor", b.cast(term.integers, np.int64), factor)
    return b.cast(_shifted(b, product, shift), np.int32)


def _shifted(b: Builder, integers: Value, bits: int) -> Value:
    return b.elementwise("bitwise_right_shift.Tensor", integers, bits)
