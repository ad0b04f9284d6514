"""The sine and the cosine, of an argument of any size and without a branch.

A float is an integer m times 2^e, so its part of a turn is that of m × (2^e / 2π mod 1). A table
has the second factor for each e, as in Payne and Hanek's argument reduction.
"""

from decimal import Decimal
from fractions import Fraction
from functools import cache

from neura.numerics.formats import FORMATS, Format, power_of_two
from neura.numerics.precise import (
    cos,
    fit,
    sin,
    sin_of_turns,
    to_decimal,
    turn,
)
from neura.numerics.terms import Table, Term, op, polynomial

_OVERLAP = 3
"""The bits that the two words of an angle have in common, which absorb the first one's error."""

_POINT_BITS = {"f32": 7, "f64": 9}
"""The table of sines has 2 to this power points in a turn."""

_TINY = {"f32": -13, "f64": -27}
"""Below 2 to this power, sin x rounds to x and cos x to 1."""


def sine(x: Term) -> Term:
    is_tiny = op("icmp_ule", _exponent(x), _tiny_exponent(FORMATS[x.type]))
    return op("sel", is_tiny, x, _shifted_sine(x, is_cosine=False))


def cosine(x: Term) -> Term:
    return _shifted_sine(x, is_cosine=True)


def _exponent(x: Term) -> Term:
    f = FORMATS[x.type]
    return op("lshr", x.bits, f.fraction_bits) & (1 << f.exponent_bits) - 1


def _tiny_exponent(f: Format) -> int:
    """The greatest biased exponent of a tiny argument."""
    return f.bias + _TINY[f.type] - 1


@cache
def _reduction_tables(f: Format) -> tuple[Table, Table]:
    """For each exponent, the integers and the floats of `_angle`. Row 0 makes a tiny angle 0."""
    integers, floats = [[0, 0]], [[0.0, 0.0, 0.0]]
    per_radian = (1 << 1300) // turn()
    for biased in range(_tiny_exponent(f) + 1, 1 << f.exponent_bits):
        e = biased - f.bias - f.fraction_bits
        wholes, parts = [], []
        for bits in (f.width, 2 * f.width - _OVERLAP):
            below = 1300 - e - bits
            wholes.append((per_radian + (1 << below - 1)) >> below)
            parts.append((per_radian - (wholes[-1] << below)) / (1 << below))
        integers.append(wholes)
        floats.append([power_of_two(-e), *parts])
    return (
        Table.of(f"turns_{f.type}", f"i{f.width}", integers),
        Table.of(f"turn_fractions_{f.type}", f.type, floats),
    )


def _angle(x: Term) -> tuple[Term, Term]:
    """x's part of a turn, as a fixed-point word, and the signed word that comes after it.

    Each is m times a constant, modulo the word. An integer product takes the constant's whole
    part, and a float product its fraction.
    """
    f = FORMATS[x.type]
    row = op("maxu", _exponent(x), _tiny_exponent(f)) - _tiny_exponent(f)
    wholes, (scale, *parts) = (table.row(row) for table in _reduction_tables(f))
    m = x * scale
    high, low = (
        op("fptosi", m, type=row.type) * whole + op("fptosi", m * part, type=row.type)
        for whole, part in zip(wholes, parts)
    )
    rounded = high - op("ashr", low, f.width - _OVERLAP) + (1 << _OVERLAP - 1)
    return rounded, low


@cache
def _sine_table(f: Format) -> Table:
    """For each point: its sine, its cosine, and their slopes by the unit of an angle's word.

    Each is a sum of two floats.
    """
    points, unit = 1 << _POINT_BITS[f.type], to_decimal(turn() / (1 << f.width))
    sines = [sin_of_turns(Fraction(n, points)) for n in range(points)]
    rows = []
    for s, c in zip(sines, sines[points // 4 :] + sines):
        rows.append([half for each in (s, c, c * unit, -s * unit) for half in f.split(each)])
    return Table.of(f"sines_{f.type}", f.type, rows)


def _shifted_sine(x: Term, is_cosine: bool) -> Term:
    """With a point a of the table, sin(a + r) = sin a × cos r + cos a × sin r."""
    f = FORMATS[x.type]
    angle, low = _angle(x)
    below = f.width - _POINT_BITS[f.type]
    nearest = angle + (1 << below - 1)
    columns = _sine_table(f).row(op("lshr", nearest, below))
    value, value_tail = columns[2:4] if is_cosine else columns[0:2]
    slope, slope_tail = columns[6:8] if is_cosine else columns[4:6]
    offset = (nearest & (1 << below) - (1 << _OVERLAP)) - (1 << below - 1)
    r = op("sitofp", offset, type=x.type)
    # The integers have lost an infinity or a NaN. Times 0, either makes a NaN.
    r_tail = op("sitofp", low, type=x.type) * power_of_two(_OVERLAP - f.width) + x * 0

    scaled = r * float(turn() / (1 << f.width))
    square = scaled * scaled
    sin_series, cos_series = _series(Fraction(1, 2 << _POINT_BITS[f.type]), f.width // 32)
    sin_rest = r * square * polynomial(square, sin_series) + r_tail
    cos_rest = square * polynomial(square, cos_series)
    small = slope * sin_rest + (value * cos_rest + (slope_tail * r + value_tail))
    return slope * r + small + value


def _series(turns: Fraction, terms: int) -> tuple[list[float], list[float]]:
    """(sin r - r) / r³ and (cos r - 1) / r², as polynomials in r², for r up to so many turns."""
    # The errors are multiplied by r², so they matter less near 0.
    high = to_decimal(turns * turn()) ** 2
    low = high / 2 if terms == 1 else high / 5
    return (
        fit(lambda square: (sin(square.sqrt()) / square.sqrt() - 1) / square, low, high, terms),
        fit(lambda square: (cos(square.sqrt()) - 1) / square, low, high, terms),
    )


@cache
def _half_turns_table() -> Table:
    """For each exponent of an f32, 1/π less what makes whole turns of every such float.

    It is in two f64s, of which the first is so short that its product with an f32 is exact.
    """
    f, rows = FORMATS["f32"], []
    for biased in range(1 << f.exponent_bits):
        ulp = Fraction(2) ** (biased - f.bias - f.fraction_bits)
        factor = (2 * ulp / turn() + 1) % 2 - 1
        rows.append(FORMATS["f64"].split(to_decimal(factor / ulp), f.fraction_bits + 1))
    return Table.of("half_turns_f32", "f64", rows)


def _through_f64(x: Term, is_cosine: bool) -> Term:
    """With x = π × (k + r) and a whole k, sin x is ±sin πr. For cos x, k ends in a half."""
    wide, shifter = op("fpext", x, type="f64"), FORMATS["f64"].shifter
    head, tail = (wide * factor for factor in _half_turns_table().row(_exponent(x)))
    shifted = (head + tail + 0.5 if is_cosine else head + tail) + shifter
    k = shifted - shifter
    r = head - (k - 0.5 if is_cosine else k) + tail

    def ratio(square: Decimal) -> Decimal:
        return sin_of_turns(Fraction(square.sqrt()) / 2) / square.sqrt()

    size = r * polynomial(r * r, fit(ratio, Decimal(0), Decimal("0.25"), 5))
    return op("fptrunc", (size.bits + op("shl", shifted.bits, 63)).as_float, type="f32")


def sine_through_f64(x: Term) -> Term:
    return _through_f64(x, is_cosine=False)


def cosine_through_f64(x: Term) -> Term:
    return _through_f64(x, is_cosine=True)
