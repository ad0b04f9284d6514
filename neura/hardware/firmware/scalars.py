"""Scalars in C. An integer is held in an unsigned type, with zeros above its width.

So are the bits of a half float, since C99 has no type for one.
"""

import math

from neura.isa.types import HALF_FLOATS, WIDTH, Constant, byte_size, real

_FLOATS = {"f32": "float", "f64": "double"}


def c_type(type: str) -> str:
    return _FLOATS.get(type, f"uint{8 * byte_size(type)}_t")


def public_type(type: str) -> str:
    """The type of an argument or a result of `neura_run`."""
    return c_type(type) if type == "i1" or type in HALF_FLOATS else c_type(type).removeprefix("u")


def literal(constant: Constant) -> str:
    if constant.type not in _FLOATS:
        if (
            constant.type != "i1"
            and WIDTH[constant.type] == 64
            and -(1 << 63) < constant.signed < 0
        ):
            return f"(uint64_t){constant.signed}"
        return f"{constant.word}u"
    value = real(constant.type, constant.word)
    if not math.isfinite(value):
        return from_word(constant.type, f"{constant.word:#x}u")
    mantissa, exponent = value.hex().split("p")
    return f"{mantissa.rstrip('0')}p{exponent}{'f' if constant.type == 'f32' else ''}"


def signed(type: str, value: str) -> str:
    """An integer's value as a signed number."""
    if WIDTH[type] == 8 * byte_size(type):
        return f"(int{WIDTH[type]}_t){value}"
    return f"sign_extended({value}, {WIDTH[type]})"


def to_word(type: str, value: str) -> str:
    """A value's bits, as an unsigned integer."""
    return f"bits_of_{type}({value})" if type in _FLOATS else value


def from_word(type: str, word: str) -> str:
    """The value that the low bits of `word` stand for."""
    if type in _FLOATS:
        return f"{type}_of_bits({word})"
    if WIDTH[type] < 8 * byte_size(type):
        word = f"{word} & {(1 << WIDTH[type]) - 1:#x}u"
    return f"({c_type(type)})({word})"


def in_memory(type: str, value: str) -> str:
    """An element as it is stored: an integer fills its bytes with its sign, but an i1 does not."""
    if 1 < WIDTH[type] < 8 * byte_size(type):
        return f"({c_type(type)}){signed(type, value)}"
    return value


def string_literal(text: str) -> str:
    """Any text as C. A question mark is escaped too, since it could begin a trigraph."""
    data = text.encode(errors="backslashreplace")
    plain = (chr(x) if 32 <= x < 127 and x not in b'"\\?' else f"\\{x:03o}" for x in data)
    return f'"{"".join(plain)}"'
