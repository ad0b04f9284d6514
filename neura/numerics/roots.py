"""The square root, correctly rounded."""

import math

from neura.numerics.formats import FORMATS, power_of_two
from neura.numerics.terms import Term, op

_SEED_OFFSET = 0.0366
"""Centres the error of a root that is made by halving a float's bits, at ±3.5%."""

_FIRST_WEIGHT = 0.49969
"""Newton's step overshoots, by up to 0.06% from the seed. In place of 1/2, this centres that."""


def _newton(x: Term, steps: int) -> Term:
    """Of a normal float. Two steps give 24 bits, and each further one doubles them."""
    f = FORMATS[x.type]
    offset = (f.bias << f.fraction_bits - 1) - int(_SEED_OFFSET * f.hidden_bit)
    root, half = (op("lshr", x.bits, 1) + offset).as_float, x * 0.5
    for step in range(steps):
        root = root * (0.5 if step else _FIRST_WEIGHT) + half / root
    return root


def _special(x: Term) -> Term:
    """The root of a float that is not both positive and finite.

    The NaN is computed, so that it has the bits which the machine gives any invalid op.
    """
    return op("sel", op("fcmp_ult", x, 0), x * math.inf + math.inf, x)


def sqrt_through_f64(x: Term) -> Term:
    """Of an f32. No root is so near the middle of two f32s that three steps in f64 cannot tell."""
    wide = op("fmin", op("fpext", x, type="f64"), 1e300)
    root = op("fptrunc", _newton(wide, 3), type="f32")
    return op("sel", op("fcmp_ogt", x, 0), root, _special(x))


def sqrt(x: Term) -> Term:
    """Newton's method comes within 1.5 ulp, and the exact residual then says which way to round.

    Let Y be the root's significand as an integer, and N that of x, shifted so that Y² is near it.
    Y is too low if N > (Y + 1/2)², that is if N - Y² > Y, and too high if N - Y² ≤ -Y. The
    residual is small, so it can be computed from the low words of N and Y².
    """
    f = FORMATS[x.type]
    is_small, half_shift = op("fcmp_olt", x, 1), f.width // 2
    normal = op("sel", is_small, x * power_of_two(2 * half_shift), x)
    near = _newton(normal, 2 if x.type == "f32" else 4).bits
    # The exponent is taken from x, since the root may have been rounded into the next binade.
    exponent = op("lshr", normal.bits, 1) + ((f.bias << f.fraction_bits - 1) - f.hidden_bit)
    y = near - (exponent & -f.hidden_bit)
    n = normal.bits * (2 * f.hidden_bit - (normal.bits & f.hidden_bit))
    residual = n - y * y
    too_low, too_high = (op("ashr", each, f.width - 1) for each in (y - residual, y - 1 + residual))
    root = (near + too_high - too_low).as_float
    root = op("sel", is_small, root * power_of_two(-half_shift), root)
    is_ordinary = op("icmp_ult", normal.bits - 1, f.bits(math.inf) - 1)
    return op("sel", is_ordinary, root, _special(x))
