"""Narrows a dependence by what the program declares: see `independence`."""

import math
from itertools import product
from typing import TYPE_CHECKING

from xdsl.ir import SSAValue

from neura.analysis.constraints import ConstraintSystem
from neura.analysis.independence import Iteration
from neura.analysis.linear import Atom, Floor, Linear
from neura.analysis.memory import Access
from neura.analysis.solver import Range

if TYPE_CHECKING:
    from neura.analysis.dependence import Dependences

_NOT_ZERO: tuple[Range, ...] = ((-math.inf, -1), (1, math.inf))


def _conflicting_gaps(at: Iteration, then: Iteration) -> list[Range]:
    """The distances in their own loop at which two accesses may conflict, though it is declared."""
    ahead = behind = at.safe_length
    if at.position is not None and then.position is not None:
        ahead = 1 if at.position < then.position else ahead
        behind = 1 if then.position < at.position else behind
    later = [(ahead, math.inf)] if ahead else []
    return [(0, 0), *later, *([(-math.inf, -behind)] if behind else [])]


class Declarations:
    """The declarations on the accesses that one analysis is asked about."""

    def __init__(self, owner: "Dependences") -> None:
        self.owner = owner
        self._answers: dict[object, tuple[Range, ...] | None] = {}

    def narrowed(self, a: Access, b: Access, box: tuple[Range, ...]) -> tuple[Range, ...] | None:
        """Those of the distances in `box` that the declarations allow, or the subscripts prove."""
        found: tuple[Range, ...] | None = box
        for at, then in () if self._is_certain(a, b) else product(a.iterations, b.iterations):
            if found and at.loop == then.loop and len(at.point) == len(then.point):
                found = self._as_declared(a, at, then, found)
        return found

    def _is_certain(self, a: Access, b: Access) -> bool:
        """Whether the subscripts alone say where the two meet, so that no declaration is needed."""
        if a.buffer is not b.buffer or a.subscripts is None or b.subscripts is None:
            return False
        return all(
            self._is_affine(atom)
            or (not self.owner.depth(atom) and atom not in (left - right).terms)
            for left, right in zip(a.subscripts, b.subscripts)
            for atom in (*left.terms, *right.terms)
        )

    def _is_affine(self, atom: Atom) -> bool:
        """Whether the atom follows from the indices of loops whose bounds do not come from data."""
        if isinstance(atom, Floor):
            return all(map(self._is_affine, atom.dividend.terms))
        if not isinstance(atom, SSAValue):
            return False
        k = self.owner.positions.get(atom)
        level = self.owner.level_indexed_by(atom) if k is None else self.owner.levels[k]
        return level is not None and all(
            not self.owner.depth(term) or self._is_affine(term)
            for bound in (*level.lower, *level.upper)
            for term in bound.terms
        )

    def _as_declared(
        self, a: Access, at: Iteration, then: Iteration, box: tuple[Range, ...]
    ) -> tuple[Range, ...] | None:
        """The part of `box` in which the iterations `at` and `then` may still conflict."""
        found: list[tuple[Range, ...] | None] = []
        for n, (first, second) in enumerate(zip(at.point, then.point), 1):
            gaps = _conflicting_gaps(at, then) if n == len(at.point) else _NOT_ZERO
            if isinstance(first, Linear) and isinstance(second, Linear):
                found += [self._apart(first, second, gap, box) for gap in gaps]
                continue
            k = next((k for k, level in enumerate(self.owner.levels) if level.scope is first), None)
            if first is not second or isinstance(first, Linear) or self.owner.runs_within(a, first):
                return box
            for low, high in gaps:
                if k is None:
                    found.append(box if low <= 0 <= high else None)
                elif (low := max(low, box[k][0])) <= (high := min(high, box[k][1])):
                    found.append((*box[:k], (low, high), *box[k + 1 :]))
        hull = (zip(*ranges) for ranges in zip(*filter(None, found)))
        return tuple((min(lows), max(highs)) for lows, highs in hull) or None

    def _apart(
        self, first: Linear, second: Linear, gap: Range, box: tuple[Range, ...]
    ) -> tuple[Range, ...] | None:
        """The part of `box` in which `second`, at the second access, less `first` is in `gap`."""
        first, second = first - first.constant, second - first.constant
        key = (first, second, gap, box)
        if key not in self._answers:
            self._answers[key] = ConstraintSystem(self.owner, box).solve(
                [(first, second)], (), (), gap
            )
        return self._answers[key]
