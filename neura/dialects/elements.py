"""Scalars as bits: how constants and the contents of globals are held."""

import math
import struct

from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    Float32Type,
    Float64Type,
    FloatAttr,
    FloatData,
    IndexType,
    IntegerType,
    Signedness,
)
from xdsl.ir import Attribute

from neura.isa.types import bytes_for

_F32_FRACTION = (1 << 23) - 1


def is_scalar(type: Attribute) -> bool:
    """Whether this is a type that Neura computes with."""
    if isinstance(type, IntegerType):
        return type.signedness.data is Signedness.SIGNLESS and 1 <= type.width.data <= 64
    return isinstance(type, IndexType | Float32Type | Float64Type)


def bit_width(type: Attribute) -> int:
    """Unlike the table `WIDTH`, it also takes types that the verifier has yet to refuse."""
    if isinstance(type, IntegerType):
        return int(type.width.data)
    return 32 if isinstance(type, Float32Type) else 64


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
    double = int.from_bytes(struct.pack("<d", value), "little")
    if isinstance(type, Float64Type):
        return double
    infinity = double >> 63 << 31 | 0xFF << 23
    if math.isnan(value):
        return infinity | (double >> 29 & _F32_FRACTION or 1 << 22)
    try:
        return int.from_bytes(struct.pack("<f", value), "little")
    except OverflowError:
        return infinity


def float_value(bits: int, type: Attribute) -> float:
    """The inverse of `float_bits`."""
    if isinstance(type, Float32Type):
        value = float(struct.unpack("<f", bits.to_bytes(4, "little"))[0])
        if not math.isnan(value):
            return value
        bits = bits >> 31 << 63 | 0x7FF << 52 | (bits & _F32_FRACTION) << 29
    return float(struct.unpack("<d", bits.to_bytes(8, "little"))[0])


def float_attribute(bits: int, type: Attribute) -> FloatAttr:
    # The constructor would round the value again, which quiets a signalling NaN.
    return FloatAttr.new((FloatData(float_value(bits, type)), type))


def dense_bytes(dense: DenseIntOrFPElementsAttr) -> bytes:
    """All the elements. The parser keeps a large splat as its one element."""
    data = dense.data.data
    if len(data) == element_size(dense.get_element_type()):
        return data * math.prod(dense.get_shape())
    return data
