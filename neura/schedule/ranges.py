"""The values that a sum can take inside loops."""

import math
from collections.abc import Sequence

from neura.analysis.linear import Floor, Linear
from neura.dialects.scalars import buffer_type
from neura.schedule.limits import last_indices
from neura.schedule.tree import Load, Loop, Store


def range_of(linear: Linear, around: Sequence[Loop]) -> tuple[float, float]:
    """Bounds on a sum, from those of the loops `around`."""
    return _least(linear, around), -_least(linear * -1, around)


def _least(linear: Linear, around: Sequence[Loop]) -> float:
    """Replaces each index by a bound, the innermost first, so that i - k is positive if i > k."""
    if not linear.terms:
        return linear.constant
    for atom, factor in linear.terms.items():
        if isinstance(atom, Floor):
            low, high = range_of(atom.dividend, around)
            end = (low - atom.divisor + 1 if factor > 0 else high) / atom.divisor
            return factor * end + _least(linear - Linear(0, {atom: factor}), around)
    for depth in reversed(range(len(around))):
        loop = around[depth]
        if factor := linear.terms.get(loop.index, 0):
            rest = linear - Linear(0, {loop.index: factor})
            ends = loop.lower if factor > 0 else last_indices(loop)
            return max(_least(rest + end * factor, around[:depth]) for end in ends)
    return -math.inf


def is_in_bounds(access: Load | Store, around: Sequence[Loop]) -> bool:
    """Whether the loops alone keep the access within its buffer."""
    for subscript, size in zip(access.subscripts, buffer_type(access.buffer.type).shape):
        if size is None or _least(subscript, around) < 0 or -_least(subscript * -1, around) >= size:
            return False
    return True


def is_multiple(linear: Linear, divisor: int, around: Sequence[Loop]) -> bool:
    """Whether the sum is a multiple of `divisor` in every iteration of the loops."""
    for loop in reversed(around):
        factor, step = linear.terms.get(loop.index, 0), loop.step.value
        if factor and step and len(loop.lower) == 1 and factor * step % divisor == 0:
            linear = linear - Linear(0, {loop.index: factor}) + loop.lower[0] * factor
    return all(number % divisor == 0 for number in (linear.constant, *linear.terms.values()))
