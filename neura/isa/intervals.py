"""Intervals of integers, and the interval that an op's result lies in."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from neura.isa.types import WIDTH, is_float


class Interval(NamedTuple):
    """The integers from `low` to `high`, both included. A value's interval reads it as signed."""

    low: int
    high: int

    def holds(self, other: "Interval") -> bool:
        return self.low <= other.low and other.high <= self.high

    def plus(self, other: "Interval") -> "Interval":
        return Interval(self.low + other.low, self.high + other.high)

    def negated(self) -> "Interval":
        return Interval(-self.high, -self.low)

    def within(self, other: "Interval") -> "Interval":
        """The common part. If there is none, no value exists, and `other` will do for it."""
        common = Interval(max(self.low, other.low), min(self.high, other.high))
        return common if common.low <= common.high else other

    @property
    def magnitude(self) -> int:
        return max(-self.low, self.high)


def point(value: int) -> Interval:
    return Interval(value, value)


def hull(intervals: Iterable[Interval]) -> Interval:
    lows, highs = zip(*intervals)
    return Interval(min(lows), max(highs))


def whole(type: str) -> Interval:
    """Every value of the type."""
    half = 1 << WIDTH[type] - 1
    return Interval(-half, half - 1)


def wrapped(exact: Interval, type: str) -> Interval:
    """Of the values in `exact`, once they have wrapped at the type's width."""
    return exact if whole(type).holds(exact) else whole(type)


def counting(start: Interval, end: Interval, step: Interval) -> Interval:
    """Of a loop's index."""
    last = end.high - 1
    if start.low == start.high and step.low == step.high > 0:
        last -= (last - start.low) % step.low
    return Interval(start.low, max(last, start.low))


def result_interval(
    opcode: str, operands: Sequence[Interval], types: Sequence[str], result: str
) -> Interval:
    """For an op of the table, on operands of `types`."""
    if opcode in _UNSIGNED_RULES:
        exact = _UNSIGNED_RULES[opcode](*map(_unsigned, operands, types))
    elif opcode in _SIGNED_RULES and not is_float(result):
        exact = _SIGNED_RULES[opcode](*operands)
    elif opcode in ("ctpop", "ctlz", "cttz"):
        exact = Interval(0, WIDTH[result])
    else:
        return whole(result)
    return wrapped(exact, result)


def _unsigned(value: Interval, type: str) -> Interval:
    size = 1 << WIDTH[type]
    if value.low >= 0:
        return value
    return value.plus(point(size)) if value.high < 0 else Interval(0, size - 1)


def _corners(function: Callable[[int, int], int], a: Interval, b: Interval) -> Interval:
    """For a function that only rises or only falls in each operand."""
    return hull(point(function(x, y)) for x in a for y in b)


def _shift_counts(count: Interval) -> Interval:
    """A count of the width or more, or a negative one, acts like the widest type's width."""
    return Interval(0, 64) if count.low < 0 else Interval(min(count.low, 64), min(count.high, 64))


def _quotient(a: Interval, b: Interval) -> Interval:
    """However it is rounded."""
    if b.low < 0:
        return Interval(-a.magnitude, a.magnitude)
    divisor = Interval(max(b.low, 1), max(b.high, 1))
    down, up = _corners(int.__floordiv__, a, divisor), _corners(lambda x, y: -(-x // y), a, divisor)
    return Interval(down.low, up.high)


def _remainder(a: Interval, b: Interval) -> Interval:
    """It has the sign of the dividend."""
    most = max(b.magnitude - 1, 0)
    return Interval(max(min(a.low, 0), -most), min(max(a.high, 0), most))


def _bitwise(a: Interval, b: Interval) -> Interval:
    """Above the highest bit in use, every bit of each operand equals its sign."""
    both = hull((a, b))
    size = 1 << max(both.high, ~both.low).bit_length()
    return Interval(-size if both.low < 0 else 0, size - 1)


def _masked(a: Interval, b: Interval) -> Interval:
    masks = [operand.high for operand in (a, b) if operand.low >= 0]
    return Interval(0, min(masks)) if masks else _bitwise(a, b)


_SIGNED_RULES: dict[str, Callable[..., Interval]] = {
    **dict.fromkeys(("mov", "sext", "trunc"), lambda a: a),
    "sel": lambda _, a, b: hull((a, b)),
    "add": Interval.plus,
    "sub": lambda a, b: a.plus(b.negated()),
    "abs": lambda a: Interval(0, a.magnitude),
    "mul": lambda a, b: _corners(int.__mul__, a, b),
    **dict.fromkeys(("div", "floordiv", "ceildiv"), _quotient),
    "rem": _remainder,
    "mod": lambda _, b: hull((b, point(0))),
    "and": _masked,
    **dict.fromkeys(("or", "xor"), _bitwise),
    "shl": lambda a, b: _corners(int.__lshift__, a, _shift_counts(b)),
    "ashr": lambda a, b: _corners(int.__rshift__, a, _shift_counts(b)),
    "min": lambda a, b: _corners(min, a, b),
    "max": lambda a, b: _corners(max, a, b),
}

_UNSIGNED_RULES: dict[str, Callable[..., Interval]] = {
    "zext": lambda a: a,
    **dict.fromkeys(("divu", "ceildivu"), _quotient),
    "remu": _remainder,
    "lshr": _SIGNED_RULES["ashr"],
    "minu": _SIGNED_RULES["min"],
    "maxu": _SIGNED_RULES["max"],
}
