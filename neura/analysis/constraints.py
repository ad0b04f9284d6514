"""One test of the dependence analysis, written as constraints for the solver."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from xdsl.ir import SSAValue

from neura.analysis.affine_sum import AffineSum
from neura.analysis.induction import width_of
from neura.analysis.linear import Atom, Floor, Linear
from neura.analysis.solver import UNBOUNDED, Range, Row, row, solve
from neura.analysis.wrapping import Count

if TYPE_CHECKING:
    from neura.analysis.dependence import Dependences

_ZERO: Range = (0, 0)

_SolverSum = AffineSum[int]
"""A sum of the solver's variables, which are numbers."""


class ConstraintSystem:
    """The constraints of one dependence test. Variable k is the distance in level k.

    Each atom has a value at the first access (side 0) and one at the second (side 1). The `shared`
    outer levels are at distance zero, so an atom that only they change has one value for both.
    """

    def __init__(self, owner: "Dependences", box: Sequence[Range]) -> None:
        self.owner, self.box = owner, box
        self.shared = next((k for k, allowed in enumerate(box) if allowed != _ZERO), len(box))
        self.count = len(box)
        self.rows: set[Row] = set()
        self.known: dict[tuple[Atom, int], _SolverSum] = {}

    def solve(
        self,
        pairs: Sequence[tuple[Linear, Linear]],
        first: Sequence[Linear],
        second: Sequence[Linear],
        gap: Range = _ZERO,
    ) -> tuple[Range, ...] | None:
        """In each of `pairs`, the second sum less the first is in `gap`.

        `first` and `second` are sums that are not negative at each access.
        """
        for k, (low, high) in enumerate(self.box):
            level = self.owner.levels[k]
            if k < self.shared and not any(x.terms for x in (*level.lower, *level.upper)):
                continue  # Its bounds matter only if something else names its index.
            if (low, high) != UNBOUNDED:
                self._within(AffineSum(0, {k: 1}), (low, high))
            if level.index:
                self._atom(level.index, 1)
            fixed = (atom for bound in (*level.lower, level.step) for atom in bound.terms)
            if (
                level.step.terms
                and low > 0
                and all(self.owner.depth(atom) <= self.shared for atom in fixed)
            ):
                self._at_least_zero(AffineSum(0, {k: 1}) - self._sum(level.step, 0))
                self._at_least_zero(self._sum(level.step, 0) - 1)
        for a, b in pairs:
            if gap == _ZERO and a == b and all(map(self._is_shared_index, a.terms)):
                continue
            self._within((self._sum(a, 0) - self._sum(b, 1)) * -1, gap)
        for side, conditions in enumerate((first, second)):
            for condition in conditions:
                self._at_least_zero(self._sum(condition, side))
        found = solve(frozenset(self.rows), len(self.box))
        return found and (*self.box[: self.shared], *found[self.shared :])

    def _is_shared_index(self, atom: Atom) -> bool:
        return isinstance(atom, SSAValue) and self.owner.positions.get(atom, math.inf) < self.shared

    def _at_least_zero(self, total: _SolverSum) -> None:
        self.rows.add(row(total.terms, total.constant))

    def _within(self, total: _SolverSum, allowed: Range) -> None:
        low, high = allowed
        if low > -math.inf:
            self.rows.add(row(total.terms, total.constant - int(low)))
        if high < math.inf:
            self.rows.add(row((total * -1).terms, int(high) - total.constant))

    def _fresh(self) -> _SolverSum:
        self.count += 1
        return AffineSum(0, {self.count - 1: 1})

    def _sum(self, linear: Linear, side: int) -> _SolverSum:
        total: _SolverSum = AffineSum(linear.constant)
        for atom, factor in linear.terms.items():
            total = total.plus(self._atom(atom, side), factor)
        return total

    def _atom(self, atom: Atom, side: int) -> _SolverSum:
        """The atom's value at the first (0) or the second (1) access."""
        if side and self.owner.depth(atom) <= self.shared:
            side = 0
        if (found := self.known.get((atom, side))) is None:
            found = self.known[atom, side] = self._define(atom, side)
        return found

    def _define(self, atom: Atom, side: int) -> _SolverSum:
        """Gives the atom a value in the solver's variables, and adds what is known of it."""
        if isinstance(atom, Floor):
            value = self._fresh()
            if side and self.owner.depth(atom) <= len(self.box):
                # The variable is the change since the first access, so that this has a range.
                value = self._atom(atom, 0) + value
            rest = self._sum(atom.dividend, side) - value * atom.divisor
            self._at_least_zero(rest)
            self._at_least_zero(rest * -1 + (atom.divisor - 1))
            return value
        if not isinstance(atom, SSAValue):
            return self._fresh()
        k = self.owner.positions.get(atom)
        level = self.owner.level_indexed_by(atom) if k is None else self.owner.levels[k]
        if level is None:
            return self._wrapped(atom, side)
        step = level.step.value or 0
        if k is not None and side:
            stride = step if self.owner.counts_trips(k) else 1
            value = self._atom(atom, 0) + AffineSum(0, {k: stride})
        elif len(level.lower) == 1 and step > 1:
            value = self._sum(level.lower[0], side) + self._fresh() * step
        else:
            value = self._fresh()
        for lower in level.lower:
            self._at_least_zero(value - self._sum(lower, side))
        for upper in level.upper:
            self._at_least_zero(self._sum(upper, side) - value - 1)
        return value

    def _wrapped(self, atom: SSAValue, side: int) -> _SolverSum:
        """A signed value is the sum that it follows, less as many turns as bring it into range."""
        if whole := self.owner.sum_outside(atom):
            return self._sum(whole, side)
        if (source := self.owner.wrapping.source_of(atom)) is not atom:
            return self._atom(source, side)
        if (form := self.owner.wrapping.form_of(atom)) is None:
            return self._fresh()
        if isinstance(form, Count):
            level, gain = form.level, self._fresh()
            assert level.index is not None
            moved = self._atom(level.index, side) - self._sum(level.lower[0], side)
            self._at_least_zero(gain * level.step.constant - moved * form.low)
            self._at_least_zero(moved * form.high - gain * level.step.constant)
            total = self._sum(form.first, side) + gain
        else:
            total = self._sum(form, side)
        half = 1 << width_of(atom) - 1
        value = total - self._fresh() * (2 * half)
        self._within(value, (-half, half - 1))
        return value
