"""The exponential and the logarithm."""

import math
from decimal import Decimal

from neura.numerics.formats import FORMATS, power_of_two
from neura.numerics.precise import fit
from neura.numerics.terms import Table, Term, op, polynomial

_STEP_BITS = 7
_STEPS = 1 << _STEP_BITS
"""The entries of `exp`'s table."""

_DETOUR = 64
"""`exp` is computed this many binades nearer to 1, so that only its last product can overflow."""


def exp(x: Term) -> Term:
    """With x = k × ln 2 / 128 + r, it is 2^(k / 128) from a table, times a polynomial in r."""
    f, step = FORMATS[x.type], Decimal(2).ln() / _STEPS
    most_binades = f.bias + f.fraction_bits + 3
    limit = float(most_binades * _STEPS * step)
    clamped = op("fmin", op("fmax", x, -limit), limit)
    is_negative, detour = op("fcmp_olt", x, 0), _DETOUR * _STEPS
    shifter = op("sel", is_negative, f.shifter + detour, f.shifter - detour, type=x.type)
    shifted = clamped * float(1 / step) + shifter
    k = shifted - shifter
    head, tail = f.split(-step, (most_binades * _STEPS).bit_length())
    r = k * tail + (k * head + clamped)

    # The shift puts k's high bits in the exponent. The entries take its low bits out again.
    shift = f.fraction_bits - _STEP_BITS
    rows = ([f.bits(float((n * step).exp())) - (n << shift)] for n in range(_STEPS))
    [entry] = Table.of(f"exp_{x.type}", shifted.bits.type, rows).row(shifted.bits & _STEPS - 1)
    power = (entry + op("shl", shifted.bits, shift)).as_float

    slope = fit(lambda r: (r.exp() - 1) / r, -step / 2, step / 2, 2 if x.type == "f32" else 5)
    back = op("sel", is_negative, power_of_two(-_DETOUR), power_of_two(_DETOUR), type=x.type)
    return (power * (r * polynomial(r, slope)) + power) * back


def log(x: Term) -> Term:
    """With x = 2^k × (1 + u) and s = u / (2 + u), it is k × ln 2 + 2 atanh s.

    1 + u lies between √½ and √2. The leading term 2s is written as u - s × u, since u is exact.
    """
    f = FORMATS[x.type]
    is_small = op("fcmp_olt", x, power_of_two(1 - f.bias))
    normal = op("sel", is_small, x * power_of_two(f.width), x)
    least = f.bits(math.sqrt(0.5))
    above = normal.bits - least
    u = ((above & f.hidden_bit - 1) + least).as_float - 1

    # u is always finite, so a k that is not makes the result of each special argument.
    if_not_positive = op("sel", op("fcmp_oeq", x, 0), -math.inf, math.nan, type=x.type)
    if_small = op("sel", op("fcmp_ogt", x, 0), -f.width, if_not_positive)
    if_large = op("sel", op("fcmp_olt", x, math.inf), 0, x)
    k = op("sitofp", op("ashr", above, f.fraction_bits), type=x.type)
    k = k + op("sel", is_small, if_small, if_large)

    def remainder(square: Decimal) -> Decimal:
        s = square.sqrt()
        return (((1 + s) / (1 - s)).ln() / s - 2) / square

    s = u / (u + 2)
    square, largest = s * s, (3 - 2 * Decimal(2).sqrt()) ** 2
    series = polynomial(square, fit(remainder, Decimal(0), largest, 3 if x.type == "f32" else 7))
    head, tail = f.split(Decimal(2).ln(), f.exponent_bits)
    return k * head + (s * (square * series - u) + k * tail + u)
