"""Scalars as bits: how constants and the contents of globals are held."""

import math

from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    FloatAttr,
    FloatData,
    IndexType,
    IntegerType,
    Signedness,
)
from xdsl.ir import Attribute

from neura.isa.types import FRACTION_BITS, WIDTH, bytes_for, infinity, real, to_word


def is_scalar(type: Attribute) -> bool:
    """Whether this is a type that Neura computes with."""
    if isinstance(type, IntegerType):
        return type.signedness.data is Signedness.SIGNLESS and 1 <= type.width.data <= 64
    return isinstance(type, IndexType) or type.name in FRACTION_BITS


def bit_width(type: Attribute) -> int:
    """Unlike the table `WIDTH`, it also takes types that the verifier has yet to refuse."""
    if isinstance(type, IntegerType):
        return int(type.width.data)
    return WIDTH.get(type.name, 64)


def element_size(type: Attribute) -> int:
    """The bytes that a scalar takes in a buffer: 1, 2, 4 or 8."""
    return bytes_for(bit_width(type))


def element_bytes(bits: int, type: Attribute) -> bytes:
    """A scalar in a buffer: little-endian, an `i1` as 0 or 1, other integers sign-extended."""
    width = bit_width(type)
    bits &= (1 << width) - 1
    if width > 1 and bits >> (width - 1):
        bits -= 1 << width
    return bits.to_bytes(element_size(type), "little", signed=True)


def float_bits(value: float, type: Attribute) -> int:
    """The encoding of `value`, rounded to `type`. A NaN keeps its payload and stays signalling."""
    if not math.isnan(value):
        return to_word(type.name, value)
    double, fraction = to_word("f64", value), FRACTION_BITS[type.name]
    payload = double % (1 << 52) >> 52 - fraction or 1 << fraction - 1
    return double >> 63 << bit_width(type) - 1 | infinity(type.name) | payload


def float_value(bits: int, type: Attribute) -> float:
    """The inverse of `float_bits`."""
    if not math.isnan(value := real(type.name, bits)):
        return value
    fraction = FRACTION_BITS[type.name]
    payload = bits % (1 << fraction) << 52 - fraction
    return real("f64", bits >> bit_width(type) - 1 << 63 | infinity("f64") | payload)


def float_attribute(bits: int, type: Attribute) -> FloatAttr:
    # The constructor would round the value again, which quiets a signalling NaN.
    return FloatAttr.new((FloatData(float_value(bits, type)), type))


def dense_bytes(dense: DenseIntOrFPElementsAttr) -> bytes:
    """All the elements. The parser keeps a large splat as its one element."""
    data = dense.data.data
    if len(data) == element_size(dense.get_element_type()):
        return data * math.prod(dense.get_shape())
    return data
