"""A SAT formula and its solver, with budgets that count clauses and conflicts."""

from collections.abc import Sequence
from itertools import combinations, pairwise


class TooLarge(Exception):
    """The formula would pass its limit on clauses."""


class Formula:
    """A formula in conjunctive normal form, with its solver.

    Variables are positive integers, and a literal is a variable or its negative.
    """

    def __init__(self, most_clauses: int) -> None:
        from pysat.solvers import Cadical195

        self._solver = Cadical195()
        self._solver.configure({"phase": 0})  # Most links and ports carry nothing.
        self._variables = 0
        self._most_clauses = most_clauses
        self.clauses = self.conflicts = 0

    def close(self) -> None:
        self._solver.delete()

    def fresh(self, count: int) -> range:
        self._variables += count
        return range(self._variables - count + 1, self._variables + 1)

    def expect(self, clauses: int) -> None:
        """Raises TooLarge now if that many more clauses will not fit."""
        if self.clauses + clauses > self._most_clauses:
            raise TooLarge

    def add(self, *literals: int) -> None:
        self.clauses += 1
        if self.clauses > self._most_clauses:
            raise TooLarge
        self._solver.add_clause(literals)

    def at_most_one(self, literals: Sequence[int]) -> None:
        """A clause for each pair if they are few, and otherwise Sinz's sequential counter (2005).

        Its flags say that some literal so far is true, so the clauses grow only linearly.
        """
        if len(literals) <= 5:
            for a, b in combinations(literals, 2):
                self.add(-a, -b)
            return
        seen = self.fresh(len(literals) - 1)
        for literal, flag, following in zip(literals, seen, literals[1:]):
            self.add(-literal, flag)
            self.add(-flag, -following)
        for flag, later in pairwise(seen):
            self.add(-flag, later)

    def exactly_one(self, literals: Sequence[int]) -> None:
        self.add(*literals)
        self.at_most_one(literals)

    def solve(self, most_conflicts: int, assumed: Sequence[int] = ()) -> bool | None:
        """Whether it can be satisfied; None once all calls together have had `most_conflicts`."""
        import pysolvers

        left = most_conflicts - self.conflicts
        if left <= 0:
            return None
        self._solver.conf_budget(left)
        try:
            answer: bool | None = self._solver.solve_limited(list(assumed))
        except pysolvers.error:  # How the solver reports Ctrl-C.
            raise KeyboardInterrupt from None
        # Counted here, since an interrupted solver aborts the process if it is asked.
        self.conflicts = int(self._solver.accum_stats()["conflicts"])
        return answer

    def model(self) -> set[int]:
        """The variables that are true in the last solution."""
        return {literal for literal in self._solver.get_model() if literal > 0}
