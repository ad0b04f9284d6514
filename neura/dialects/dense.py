"""Floats and `dense<...>` literals as text, bit for bit.

xDSL's versions read a hexadecimal element as a number rather than as an encoding, print a mix of
0.0 and -0.0 as a splat, and expand every splat in memory.
"""

import math
import re

from xdsl.dialects.builtin import (
    AnyFloat,
    BytesAttr,
    DenseIntOrFPElementsAttr,
    Float32Type,
    ShapedType,
)
from xdsl.ir import Attribute
from xdsl.printer import Printer

from neura.dialects.elements import bit_width, element_bytes, element_size, float_bits, float_value

_LONGEST_LIST = 100
"""More elements than this print in hexadecimal, as in MLIR."""

_LONGEST_EXPANDED_SPLAT = 4096
_TOKEN = re.compile(r"//[^\n]*|[\[\],]|(?:-\s*)?[^\s\[\],]+")
_INTEGER = re.compile(r"-?(?:[0-9]{1,40}|0x[0-9a-fA-F]{1,40})")
_DECIMAL = re.compile(r"-?[0-9]+(?:\.[0-9]*(?:[eE][-+]?[0-9]+)?)?")


def literal_bits(text: str, type: Attribute) -> int:
    """The encoding of a literal of a scalar type. Raises ValueError if it is not one."""
    width = bit_width(type)
    if isinstance(type, AnyFloat):
        if _DECIMAL.fullmatch(text):
            return float_bits(float(text), type)
        if text.startswith("0x") and _INTEGER.fullmatch(text) and int(text, 16) < 1 << width:
            return int(text, 16)
    elif width == 1 and text in ("true", "false"):
        return int(text == "true")
    elif _INTEGER.fullmatch(text):
        value = int(text, 16 if "x" in text else 10)
        if -(1 << width - 1) <= value < 1 << width:
            return value & (1 << width) - 1
    raise ValueError(f"'{text[:40]}' is not a value of type {type}")


def float_text(bits: int, type: Attribute) -> str:
    value = float_value(bits, type)
    if not math.isfinite(value):
        return f"0x{bits:0{bit_width(type) // 4}X}"
    if float_bits(float(short := f"{value:.6e}"), type) == bits:
        return short
    digits, mark, exponent = (
        f"{value:.9g}" if isinstance(type, Float32Type) else repr(value)
    ).partition("e")
    return f"{digits}{'' if '.' in digits else '.0'}{mark}{exponent}"


def dense_from_literal(text: str, type: ShapedType, element: Attribute) -> DenseIntOrFPElementsAttr:
    """The attribute for what stands between `dense<` and `>`. Raises ValueError on bad text."""
    shape = type.get_shape()
    count = math.prod(shape)
    text = text.strip()
    if text.startswith('"'):
        data = _unpacked(hex_bytes(text.strip('"')), count, element)
    else:
        data = _listed(text, shape, element)
    return dense_from_bytes(data, type, element)


def dense_from_bytes(data: bytes, type: ShapedType, element: Attribute) -> DenseIntOrFPElementsAttr:
    count = math.prod(type.get_shape())
    if len(data) == element_size(element) and count <= _LONGEST_EXPANDED_SPLAT:
        data *= count
    assert isinstance(type, Attribute)
    return DenseIntOrFPElementsAttr.new((type, BytesAttr(data)))


def hex_bytes(text: str) -> bytes:
    try:
        if text.startswith("0x"):
            return bytes.fromhex(text[2:])
    except ValueError:
        pass
    raise ValueError("expected '0x' and pairs of hexadecimal digits")


def widened(data: bytes, element: Attribute) -> bytes:
    """Elements that take a whole number of bytes each, as a buffer holds them."""
    if bit_width(element) == 8 * element_size(element):
        return data
    size = (bit_width(element) + 7) // 8
    return b"".join(
        element_bytes(int.from_bytes(data[i : i + size], "little"), element)
        for i in range(0, len(data), size)
    )


def _unpacked(data: bytes, count: int, element: Attribute) -> bytes:
    if bit_width(element) == 1:
        if data in (b"\x00", b"\xff"):
            return bytes([data[0] & 1])
        if len(data) == (count + 7) // 8:  # MLIR packs eight to a byte.
            return bytes(data[i // 8] >> i % 8 & 1 for i in range(count))
    size = (bit_width(element) + 7) // 8
    if len(data) not in (size, size * count):
        raise ValueError(f"the data has {len(data)} bytes, but its type needs {size * count}")
    return widened(data, element)


def _listed(text: str, shape: tuple[int, ...], element: Attribute) -> bytes:
    tokens = ["".join(t.split()) for t in _TOKEN.findall(text) if not t.startswith("//")]
    if not tokens and 0 in shape:
        return b""
    if len(tokens) == 1:
        return element_bytes(literal_bits(tokens[0], element), element)
    mismatch = ValueError(f"the data is not a nested list of shape {list(shape)}")
    data = bytearray()
    lengths: list[int] = []  # Of the lists that are open.
    previous = ""
    for token in tokens:
        starts_item = token not in (",", "]")
        if starts_item != (previous in ("", "[", ",")) and (previous, token) != ("[", "]"):
            raise mismatch
        if not lengths and (previous or token != "["):
            raise mismatch
        if starts_item and lengths:
            lengths[-1] += 1
        if token == "[":
            lengths.append(0)
            if len(lengths) > len(shape):
                raise mismatch
        elif token == "]":
            if lengths.pop() != shape[len(lengths)]:
                raise mismatch
        elif token != ",":
            if len(lengths) != len(shape):
                raise mismatch
            data += element_bytes(literal_bits(token, element), element)
        previous = token
    if lengths or not tokens:
        raise mismatch
    return bytes(data)


def print_dense(printer: Printer, dense: DenseIntOrFPElementsAttr) -> None:
    """`dense<...>`, without the type."""
    element, data = dense.get_element_type(), dense.data.data
    size, width = element_size(element), bit_width(element)
    count = len(data) // size

    def item(index: int) -> str:
        raw = data[index * size : (index + 1) * size]
        if isinstance(element, AnyFloat):
            return float_text(int.from_bytes(raw, "little"), element)
        value = int.from_bytes(raw, "little", signed=True)
        return str(bool(value)).lower() if width == 1 else str(value)

    if not data:
        text = ""
    elif data == data[:size] * count:
        text = item(0)
    elif count > _LONGEST_LIST and width == 8 * size:
        text = f'"0x{data.hex().upper()}"'
    else:
        items = [item(index) for index in range(count)]
        for n in reversed(dense.get_shape()):
            items = [f"[{', '.join(items[i : i + n])}]" for i in range(0, len(items), n)]
        text = items[0]
    printer.print_string(f"dense<{text}>")
