"""Affine sums over atoms of any kind: values of the IR, nodes of a graph, a solver's variables."""

from collections.abc import Hashable
from typing import Generic, Self, TypeVar

Atom = TypeVar("Atom", bound=Hashable)


class AffineSum(Generic[Atom]):
    """`constant` + Σ factor × atom. It is never changed, and no factor is zero.

    The terms keep the order in which they were met.
    """

    __slots__ = ("_hash", "constant", "terms")

    def __init__(self, constant: int = 0, terms: dict[Atom, int] | None = None) -> None:
        self.constant, self.terms = constant, terms or {}
        self._hash = 0

    def __add__(self, other: Self | int) -> Self:
        if isinstance(other, int):
            return type(self)(self.constant + other, self.terms)
        return self.plus(other, 1)

    def plus(self, other: Self, scale: int) -> Self:
        """`self` + `other` × `scale`, where `scale` is not zero."""
        terms = self.terms
        if not terms and scale == 1 and all(other.terms.values()):
            terms = other.terms
        elif other.terms:
            terms = terms.copy()
            for atom, factor in other.terms.items():
                if total := terms.get(atom, 0) + factor * scale:
                    terms[atom] = total
                else:
                    terms.pop(atom, None)
        return type(self)(self.constant + other.constant * scale, terms)

    def __mul__(self, scale: int) -> Self:
        if scale == 1:
            return self
        terms = {atom: factor * scale for atom, factor in self.terms.items() if scale}
        return type(self)(self.constant * scale, terms)

    def __sub__(self, other: Self | int) -> Self:
        return self + -other if isinstance(other, int) else self.plus(other, -1)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, AffineSum):
            return False
        return self.constant == other.constant and self.terms == other.terms

    def __hash__(self) -> int:
        self._hash = self._hash or hash((self.constant, frozenset(self.terms.items())))
        return self._hash

    @property
    def value(self) -> int | None:
        """The sum, if it is a constant."""
        return None if self.terms else self.constant
