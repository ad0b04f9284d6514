"""Sums that a subscript stays between, while loops run."""

from collections.abc import Callable, Iterable, Sequence
from itertools import product

from xdsl.ir import SSAValue

from neura.analysis.linear import Floor, Linear, combine
from neura.schedule.tree import Loop, extremes, variables_in

Lasts = Callable[[Loop], list[Linear]]


def last_indices(loop: Loop) -> list[Linear]:
    """Sums that the loop's index never passes."""
    if loop.level.trips and len(loop.lower) == 1:
        return [loop.lower[0] + loop.step * (loop.level.trips - 1)]
    return [end - 1 for end in loop.upper]


def _limits(subscript: Linear, loops: Sequence[Loop], upper: bool, lasts: Lasts) -> list[Linear]:
    """Symbolic bounds on a subscript: each index is replaced by its loop's first or last value."""
    inner = {loop.index: loop for loop in loops}
    choices: list[list[Linear]] = []
    for atom, factor in subscript.terms.items():
        high, options = upper == (factor > 0), [Linear(0, {atom: 1})]
        if isinstance(atom, Floor):
            ends = _limits(atom.dividend, loops, high, lasts)
            options = [
                quotient
                for end in ends
                if (quotient := combine("floordiv", end, Linear(atom.divisor)))
            ]
        elif isinstance(atom, SSAValue) and (loop := inner.get(atom)):
            ends = lasts(loop) if high else list(loop.lower)
            options = [limit for end in ends for limit in _limits(end, loops, high, lasts)]
        choices.append([option * factor for option in options][:4])
    return [sum(parts, Linear(subscript.constant)) for parts in product(*choices)][:8]


def shared_limits(
    subscripts: Iterable[tuple[Linear, Sequence[Loop]]],
    changing: set[SSAValue],
    upper: bool,
    lasts: Lasts = last_indices,
) -> list[Linear]:
    """Sums without `changing` that no subscript is above, or else below, in the loops around it."""
    common: dict[Linear, int] | None = None
    pick = max if upper else min
    for subscript, loops in subscripts:
        limits = _limits(subscript, loops, upper, lasts)
        fixed = [limit for limit in limits if changing.isdisjoint(variables_in([limit]))]
        own = {
            limit - limit.constant: limit.constant
            for limit in extremes(fixed, min if upper else max)
        }
        common = (
            own
            if common is None
            else {
                terms: pick(constant, own[terms])
                for terms, constant in common.items()
                if terms in own
            }
        )
    return [terms + constant for terms, constant in (common or {}).items()]
