"""A quick test that two subscripts stay apart, from the ends that their loops give them.

This is Banerjee's test with symbolic ends. It separates the rows above a pivot from those below
for all the copies of an unrolled body at once, where the solver would take each pair in turn.
"""

import math
from collections.abc import Callable, Sequence

from neura.analysis.linear import Atom, Linear
from neura.analysis.loops import Level
from neura.analysis.solver import Range

_MOST_ENDS = 4


def gaps_between(
    first: Linear, second: Linear, levels: Sequence[Level], depth: Callable[[Atom], int]
) -> Range:
    """The range of `first` in any iteration less `second` in any other."""

    def least(total: Linear) -> list[Linear]:
        """Sums that the loops do not change, and that `total` is never below."""
        ends = [total]
        for level in reversed(levels):
            ends = [new for end in ends for new in _without(end, level)][:_MOST_ENDS]
        return [end for end in ends if not any(map(depth, end.terms))]

    def least_difference(a: Linear, b: Linear) -> float:
        differences = ((low + high).value for low in least(a) for high in least(b * -1))
        return max((value for value in differences if value is not None), default=-math.inf)

    return least_difference(first, second), -least_difference(second, first)


def _without(total: Linear, level: Level) -> list[Linear]:
    """Lower bounds on the sum in which the level's index has given way to one of its own."""
    if level.index is None or not (factor := total.terms.get(level.index, 0)):
        return [total]
    rest = total - Linear(0, {level.index: factor})
    ends = level.lower if factor > 0 else [end - 1 for end in level.upper]
    return [rest + end * factor for end in ends]
