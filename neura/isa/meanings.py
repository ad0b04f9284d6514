"""The meanings in the operation table that are too long for their line."""

import ctypes
import math
from collections.abc import Callable


def quotient(a: int, b: int) -> int:
    """a / b, rounded towards zero."""
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


def divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def extreme(pick: Callable[..., float], a: float, b: float, *, keep_nan: bool) -> float:
    """min or max, with -0.0 below 0.0."""
    if math.isnan(a) or math.isnan(b):
        return math.nan if keep_nan else (b if math.isnan(a) else a)
    return pick(a, b, key=lambda x: (x, math.copysign(1, x)))


def to_real(value: int, width: int) -> float:
    """An integer as a double that rounds to the right float of `width` bits."""
    extra = abs(value).bit_length() - 53
    if width == 64 or extra <= 0:
        return float(value)
    # Rounding to nearest twice can go wrong; rounding to odd first cannot.
    kept = value >> extra
    return float((kept | (kept << extra != value)) << extra)


def saturate(value: float, low: int, high: int) -> int:
    if math.isnan(value):
        return 0
    return low if value <= low else high if value >= high else int(value)


def integer_power(base: int, exponent: int, width: int) -> int:
    if exponent < 0 and abs(base) != 1:
        return 0
    return pow(base, abs(exponent), 1 << width)


def real_power(base: float, exponent: int, width: int) -> float:
    """Squares and multiplies, rounding each product, as LLVM's `powi` does."""
    real = ctypes.c_float if width == 32 else ctypes.c_double
    result = 1.0
    for bit in reversed(f"{abs(exponent):b}"):
        if bit == "1":
            result = real(result * base).value
        base = real(base * base).value
    return divide(1.0, result) if exponent < 0 else result


def libm(name: str, width: int, *arguments: float) -> float:
    """The C library's function of that name."""
    real = ctypes.c_float if width == 32 else ctypes.c_double
    function = ctypes.CDLL(None)[f"{name}f" if width == 32 else name]
    function.restype = real
    return float(function(*map(real, arguments)))


_POWER_LOOP = """
entry:
  %negative = icmp slt i64 %exponent, 0
  %magnitude = call i64 @llvm.abs.i64(i64 %exponent, i1 false)
  br label %loop
loop:
  %product = phi {t} [ONE, %entry], [%kept, %loop]
  %square = phi {t} [%base, %entry], [%squared, %loop]
  %rest = phi i64 [%magnitude, %entry], [%halved, %loop]
  %odd = trunc i64 %rest to i1
  %times = MUL {t} %product, %square
  %kept = select i1 %odd, {t} %times, {t} %product
  %squared = MUL {t} %square, %square
  %halved = lshr i64 %rest, 1
  %more = icmp ne i64 %halved, 0
  br i1 %more, label %loop, label %done
done:"""

POWER_FUNCTIONS = {
    "ipowi": "define internal {t} @ipowi.{t}({t} %base, i64 %exponent) {{"
    + _POWER_LOOP.replace("ONE", "1").replace("MUL", "mul")
    + """
  %size = call {t} @llvm.abs.{s}({t} %base, i1 false)
  %shrinks = icmp ne {t} %size, 1
  %vanishes = and i1 %negative, %shrinks
  %result = select i1 %vanishes, {t} 0, {t} %kept
  ret {t} %result
}}""",
    "fpowi": "define internal {t} @fpowi.{t}({t} %base, i64 %exponent) {{"
    + _POWER_LOOP.replace("ONE", "1.0").replace("MUL", "fmul")
    + """
  %inverse = fdiv {t} 1.0, %kept
  %result = select i1 %negative, {t} %inverse, {t} %kept
  ret {t} %result
}}""",
}
