"""Math functions to 50 digits, for the constants in formulas and tables.

The C library's last bits differ between systems. These are the same on all.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from decimal import Context, Decimal, localcontext
from fractions import Fraction
from functools import cache
from itertools import count

Function = Callable[[Decimal], Decimal]

_PI_BITS = 1400
"""Enough to reduce the largest f64 to one turn, and to have 300 bits left."""


def precision() -> AbstractContextManager[Context]:
    """The context in which the functions here must be called."""
    return localcontext(Context(prec=50))


@cache
def turn() -> Fraction:
    """2π, by Machin's formula."""

    def arctan_of_inverse(n: int) -> int:
        power, total = (1 << _PI_BITS) // n, 0
        for k in range(_PI_BITS // 4):
            total += (-power if k % 2 else power) // (2 * k + 1)
            power //= n * n
        return total

    return Fraction(32 * arctan_of_inverse(5) - 8 * arctan_of_inverse(239), 1 << _PI_BITS)


def to_decimal(value: Fraction) -> Decimal:
    return Decimal(value.numerator) / value.denominator


def _series(first: Decimal, ratio: Callable[[int], Decimal]) -> Decimal:
    """The sum of terms of which number n is ratio(n) times the one before."""
    total, term = first, first
    for n in count(1):
        term *= ratio(n)
        if total + term == total:
            break
        total += term
    return total


def sin_of_turns(turns: Fraction) -> Decimal:
    """sin(2π × turns), which is exactly 0 at each half turn."""
    halves = round(2 * turns)
    x = to_decimal((turns - Fraction(halves, 2)) * turn())
    square = x * x
    return _series(-x if halves % 2 else x, lambda n: -square / (2 * n * (2 * n + 1)))


def cos_of_turns(turns: Fraction) -> Decimal:
    return sin_of_turns(turns + Fraction(1, 4))


def sin(x: Decimal) -> Decimal:
    return sin_of_turns(Fraction(x) / turn()) if x else x


def cos(x: Decimal) -> Decimal:
    return cos_of_turns(Fraction(x) / turn())


def tanh(x: Decimal) -> Decimal:
    if abs(x) < Decimal("1e-15"):
        return x
    small = (-2 * abs(x)).exp()
    return ((1 - small) / (1 + small)).copy_sign(x)


def erf(x: Decimal) -> Decimal:
    if abs(x) > 11:
        return Decimal(1).copy_sign(x)
    twice_square = 2 * x * x
    total = _series(x, lambda n: twice_square / (2 * n + 1))
    return total * (-x * x).exp() * to_decimal(8 / turn()).sqrt()


FUNCTIONS: dict[str, Callable[..., Decimal]] = {
    "exp": Decimal.exp,
    "exp2": lambda x: 2**x,
    "powf": lambda x, y: x**y,
    "log": Decimal.ln,
    "log2": lambda x: x.ln() / Decimal(2).ln(),
    "log10": Decimal.log10,
    "tanh": tanh,
    "erf": erf,
    "sin": sin,
    "cos": cos,
    "tan": lambda x: sin(x) / cos(x),
}
"""By opcode. Each takes finite arguments, and raises ArithmeticError outside its domain."""


@cache
def _chebyshev_nodes(terms: int) -> list[Decimal]:
    """On [0, 1]. A nudge keeps the middle one off 1/2, where callers divide by zero."""
    cosines = (cos_of_turns(Fraction(2 * n + 1, 4 * terms)) for n in range(terms))
    return [(1 + cosine) / 2 + Decimal("1e-6") for cosine in cosines]


def fit(function: Function, low: Decimal, high: Decimal, terms: int) -> list[float]:
    """The coefficients, constant first, of a polynomial that is near the best on an interval.

    It interpolates at the Chebyshev nodes, by Newton's divided differences.
    """
    nodes = [low + (high - low) * node for node in _chebyshev_nodes(terms)]
    differences = list(map(function, nodes))
    for order in range(1, terms):
        for n in reversed(range(order, terms)):
            differences[n] = (differences[n] - differences[n - 1]) / (nodes[n] - nodes[n - order])
    coefficients: list[Decimal] = []
    for node, difference in zip(reversed(nodes), reversed(differences)):
        coefficients = [
            lower - node * same
            for lower, same in zip([difference, *coefficients], [*coefficients, Decimal(0)])
        ]
    return list(map(float, coefficients))
