"""tanh and erf: odd functions that level off at 1, as a polynomial for each of many intervals."""

from decimal import Decimal
from itertools import pairwise

from neura.isa.types import real
from neura.numerics import precise
from neura.numerics.formats import FORMATS, Format
from neura.numerics.terms import Table, Term, op, polynomial

_INTERVAL_BITS = 5
"""Each binade of |x| + 2 has 32 intervals. So they widen as the function flattens."""


def tanh(x: Term) -> Term:
    return _piecewise("tanh", x, intervals=128, degree=4 if x.type == "f32" else 9)


def erf(x: Term) -> Term:
    return _piecewise("erf", x, intervals=64, degree=4 if x.type == "f32" else 9)


def _piecewise(name: str, x: Term, intervals: int, degree: int) -> Term:
    """The function must round to 1 all through the last interval, which stands for the rest."""
    f = FORMATS[x.type]
    shift = f.fraction_bits - _INTERVAL_BITS
    ends = [Decimal(real(x.type, f.bits(2) + (n << shift)) - 2) for n in range(intervals + 1)]
    rows = [_row(precise.FUNCTIONS[name], f, *pair, degree) for pair in pairwise(ends)]
    size = op("fmin", op("fabs", x), float(ends[-2]))
    interval = op("lshr", (size + 2).bits, shift) & intervals - 1
    centre, value, *slope = Table.of(f"{name}_{x.type}", x.type, rows).row(interval)
    r = size - centre
    result = r * polynomial(r, slope) + r + value
    return (result.bits | x.bits & f.sign_bit).as_float


def _row(
    function: precise.Function, f: Format, low: Decimal, high: Decimal, degree: int
) -> list[float]:
    """A centre c, the value at c, and P such that the value at c + r is r + r × P(r) more.

    Near 0 the slope is near 1, so P is small, and so are its rounding errors. The first interval
    is centred on 0, which keeps the relative error small however small x is.
    """
    centre = (low + high) / 2 if low else low
    value = function(centre)

    def excess(r: Decimal) -> Decimal:
        return (function(centre + r) - value) / r - 1

    return [float(centre), float(value), *precise.fit(excess, low - centre, high - centre, degree)]
