"""A tensor of real numbers that is held as integers and constant scales."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from neura.frontend.network.tensors import Array, Value, type_of


@dataclass(frozen=True, eq=False)
class Term:
    """A tensor of signed integers, times `scale`. No integer's magnitude is above `bound`."""

    integers: Value
    scale: Array
    bound: Array


@dataclass(frozen=True, eq=False)
class Scaled:
    """The real tensor `clamp(sum(terms) + offset, low, high)`. The arrays in it broadcast.

    Scaling it, adding to it and clamping it change only these constants. So a bias, a residual and
    a ReLU cost no ops until the next quantisation, which does them all at once.
    """

    terms: tuple[Term, ...]
    offset: Array = field(default_factory=lambda: np.zeros(()))
    low: float = -math.inf
    high: float = math.inf

    @staticmethod
    def of(integers: Value) -> "Scaled":
        bound = -np.iinfo(type_of(integers).dtype).min
        return Scaled((Term(integers, np.ones(()), np.array(float(bound))),))

    @property
    def is_clamped(self) -> bool:
        return (self.low, self.high) != (-math.inf, math.inf)

    @property
    def bound(self) -> float:
        """No sum of some of the terms and the offset has a greater magnitude."""
        sizes = (term.bound * np.abs(term.scale) for term in self.terms)
        return float(np.max(sum(sizes, np.abs(self.offset))))

    def affine(self, factor: Any, offset: Any = 0.0) -> "Scaled":
        """`self * factor + offset`. With a clamp, both are numbers and the factor is positive."""
        terms = tuple(replace(term, scale=term.scale * factor) for term in self.terms)
        found = Scaled(terms, self.offset * factor + offset)
        if not self.is_clamped:
            return found
        return found.clamped(self.low * factor + offset, self.high * factor + offset)

    def clamped(self, low: float, high: float) -> "Scaled":
        lowest, highest = (min(max(end, low), high) for end in (self.low, self.high))
        return replace(self, low=lowest, high=highest)

    def mapped(
        self, tensors: Callable[[Value], Value], arrays: Callable[[Array], Array]
    ) -> "Scaled":
        terms = (Term(tensors(x.integers), arrays(x.scale), arrays(x.bound)) for x in self.terms)
        return replace(self, terms=tuple(terms), offset=arrays(self.offset))


def compact(array: Array) -> Array:
    """The array with one element along each dimension in which it does not vary."""
    array = np.asarray(array)
    for axis in range(array.ndim):
        first = array[(slice(None),) * axis + (slice(1),)]
        if not array.strides[axis] or (array == first).all():
            array = first
    return array if array.size > 1 else array.reshape(())
