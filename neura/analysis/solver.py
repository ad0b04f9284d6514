"""Bounds on the integer solutions of linear constraints. It may miss that there are none.

An exact answer is integer programming, which is too slow to ask for every pair of accesses. So
interval propagation bounds each variable, and Fourier-Motzkin elimination then looks for a
contradiction that intervals cannot show. Both give up at a fixed effort. That is safe: a missed
contradiction only keeps a dependence that is not there.
"""

import math
from collections.abc import Iterable
from functools import lru_cache

Row = tuple[tuple[tuple[int, int], ...], int]
"""(variable, factor) pairs and a constant, whose sum is at least zero."""

Range = tuple[float, float]
"""Inclusive. An end is an int, or infinite."""

UNBOUNDED: Range = (-math.inf, math.inf)

_ROUNDS = 8
_MAX_ROWS = 200


def row(factors: dict[int, int], constant: int) -> Row:
    """Divided by its factors' common divisor, which cuts off solutions that are not whole."""
    divisor = math.gcd(*factors.values()) or 1
    if divisor == 1 and 0 not in factors.values():
        return tuple(sorted(factors.items())), constant
    return tuple(sorted((v, f // divisor) for v, f in factors.items() if f)), constant // divisor


@lru_cache(maxsize=1 << 14)
def solve(rows: frozenset[Row], wanted: int) -> tuple[Range, ...] | None:
    """The ranges of variables 0 to `wanted` - 1, or None if there is surely no solution."""
    ordered = sorted(rows)
    ranges = _propagate(ordered)
    if ranges is None:
        return None
    bounds: list[Row] = []
    for variable, (low, high) in ranges.items():
        bounds += [(((variable, 1),), -int(low))] if low > -math.inf else []
        bounds += [(((variable, -1),), int(high))] if high < math.inf else []
    if _refuted([*ordered, *bounds]):
        return None
    return tuple(ranges.get(variable, UNBOUNDED) for variable in range(wanted))


def _propagate(rows: list[Row]) -> dict[int, Range] | None:
    """Interval propagation: a row bounds each variable, given the most that the others add."""
    ranges = {variable: UNBOUNDED for terms, _ in rows for variable, _ in terms}
    for _ in range(_ROUNDS):
        before = dict(ranges)
        for terms, constant in rows:
            greatest = [
                factor * (ranges[variable][1] if factor > 0 else ranges[variable][0])
                for variable, factor in terms
            ]
            endless = greatest.count(math.inf)
            total = constant + sum(int(term) for term in greatest if term != math.inf)
            if not endless and total < 0:
                return None
            for (variable, factor), own in zip(terms, greatest):
                endless_others = endless - 1 if own == math.inf else endless
                if endless_others:
                    continue
                rest = total if own == math.inf else total - int(own)
                if abs(rest) > 1 << 200:
                    continue
                low, high = ranges[variable]
                if factor > 0:
                    ranges[variable] = (max(low, -(rest // factor)), high)
                else:
                    ranges[variable] = (low, min(high, rest // -factor))
        if ranges == before:
            break
    return None if any(low > high for low, high in ranges.values()) else ranges


def _refuted(rows: Iterable[Row]) -> bool:
    """Fourier-Motzkin elimination, which gives up when the rows grow too many.

    A variable is eliminated by pairing each of its lower bounds with each of its upper bounds. A
    row with no variable left and a negative constant is a contradiction.
    """
    while True:
        tightest: dict[tuple[tuple[int, int], ...], int] = {}
        for terms, constant in rows:
            tightest[terms] = min(constant, tightest.get(terms, constant))
        if tightest.pop((), 0) < 0:
            return True
        signs: dict[int, list[int]] = {}
        for terms in tightest:
            for variable, factor in terms:
                counts = signs.setdefault(variable, [0, 0])
                if factor > 0:
                    counts[0] += 1
                else:
                    counts[1] += 1
        if not signs or len(tightest) > _MAX_ROWS:
            return False
        # The variable whose elimination adds the fewest rows.
        chosen = min(signs, key=lambda v: (math.prod(signs[v]) - sum(signs[v]), v))
        kept: list[Row] = []
        lower_bounds: list[tuple[dict[int, int], int]] = []
        upper_bounds: list[tuple[dict[int, int], int]] = []
        for terms, constant in tightest.items():
            factors = dict(terms)
            if chosen not in factors:
                kept.append((terms, constant))
            elif factors[chosen] > 0:
                lower_bounds.append((factors, constant))
            else:
                upper_bounds.append((factors, constant))
        for upper, upper_constant in upper_bounds:
            for lower, lower_constant in lower_bounds:
                a, b = lower[chosen], -upper[chosen]
                merged = {v: a * upper.get(v, 0) + b * lower.get(v, 0) for v in upper | lower}
                kept.append(row(merged, a * upper_constant + b * lower_constant))
        rows = kept
