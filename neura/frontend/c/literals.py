"""The values and types of C's constants. Each function raises ValueError on one it cannot take."""

import math
import re
from fractions import Fraction

from neura.frontend.c.model import CHAR, DOUBLE, FLOAT, INT, LONG, UINT, ULONG, Scalar
from neura.isa.types import to_word

_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|[0-9]+)([ul]*)")
_QUOTED = re.compile(r"""(["'])((?:\\.|[^\\])*?)\1""")
_CHARACTER = re.compile(r"\\x([0-9a-fA-F]+)|\\([0-7]{1,3})|\\(.)|(.)")
_ESCAPES = dict(zip("abefnrtv", "\a\b\x1b\f\n\r\t\v"))


def number(text: str) -> Scalar:
    if text.endswith("'"):
        if len(codes := characters(text)) != 1:
            raise ValueError("a constant of several characters")
        return Scalar.of(INT, Scalar.of(CHAR, codes[0]).known or 0)
    if not (match := _INTEGER.fullmatch(text := text.lower())):
        return _real(text)
    digits, suffix = match.groups()
    base = {"0x": 16, "0b": 2}.get(digits[:2], 8 if digits[0] == "0" else 10)
    value = int(digits, base) if len(digits) < 100 else 1 << 64
    candidates = (LONG, ULONG) if "l" in suffix else (INT, UINT, LONG, ULONG)
    for type in candidates:
        allowed = not type.signed if "u" in suffix else type.signed or base != 10
        if allowed and type.holds(value):
            return Scalar.of(type, value)
    raise ValueError("an integer constant that is too large for its type")


def _real(text: str) -> Scalar:
    if text.endswith("l"):
        raise ValueError("long double")
    digits, is_hex = text.removesuffix("f"), text.startswith("0x")
    try:
        value = float.fromhex(digits) if is_hex else float(digits)
    except OverflowError:
        value = math.inf
    if digits == text:
        return Scalar.of(DOUBLE, value)
    # Rounding to nearest twice can go wrong; rounding to odd first cannot.
    even = 0 < value < math.inf and to_word("f64", value) % 2 == 0
    if even and not is_hex and (exact := Fraction(digits)) != value:
        value = math.nextafter(value, math.inf if exact > value else 0)
    return Scalar.of(FLOAT, value)


def characters(text: str) -> list[int]:
    """The bytes between the quotes. Of adjacent strings, each ends its own escapes."""
    if text[0] not in "'\"":
        raise ValueError("a wide character or string")
    if "\ufffd" in text or re.search(r"(?<!\\)\\[uU]", text):
        raise ValueError("a character that is not written in UTF-8")
    codes: list[int] = []
    found = (groups for _, part in _QUOTED.findall(text) for groups in _CHARACTER.findall(part))
    for hexadecimal, octal, escaped, plain in found:
        if hexadecimal or octal:
            codes.append((int(hexadecimal, 16) if hexadecimal else int(octal, 8)) & 255)
        else:
            codes += (plain or _ESCAPES.get(escaped, escaped)).encode()
    return codes
