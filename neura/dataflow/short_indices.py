"""Indices on an array whose words are shorter than its addresses.

Its memory units extend each index by its sign, so an index must fit a word. A subscript need not.
"""

from collections.abc import Sequence

from neura.isa.intervals import Interval, whole
from neura.isa.types import WIDTH


def digits(trips: int, word: str) -> list[int] | None:
    """The trips of counters that fit the word and together make `trips`, the outermost first."""
    most, found = 1 << WIDTH[word] - 1, list[int]()
    while trips > most:
        if (inner := next(n for n in range(most, 0, -1) if trips % n == 0)) == 1:
            return None
        trips //= inner
        found.insert(0, inner)
    return [trips, *found]


def in_bounds(
    intervals: Sequence[Interval], subscripts: Sequence[Sequence[int]], shape: Sequence[int | None]
) -> list[Interval]:
    """Where an access's indices lie if it is in bounds. A subscript is a constant, then factors."""
    found = list(intervals)
    for (constant, *factors), size in zip(subscripts, shape):
        used = [n for n, factor in enumerate(factors) if factor]
        if size and len(used) == 1:
            [n] = used
            ends = [(end - constant) // factors[n] for end in (0, size - 1)]
            allowed = Interval(min(ends), max(ends))
            if found[n].low <= allowed.high and allowed.low <= found[n].high:
                found[n] = found[n].within(allowed)
    return found


def bias(interval: Interval, word: str) -> int | None:
    """What to take from an index so that it fits a signed word, if anything will do."""
    fitting = whole(word)
    if fitting.holds(interval):
        return 0
    excess = interval.low - fitting.low
    return excess if interval.high - excess <= fitting.high else None
