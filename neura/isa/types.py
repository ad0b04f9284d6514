"""Scalar and buffer types, and the words that hold their values.

A scalar type is its MLIR name: `i1` to `i64`, `index`, `f16`, `bf16`, `f32` or `f64`. A word is a
value's bits as an unsigned integer.
"""

import ctypes
import math
import struct
from dataclasses import dataclass

WIDTH = {f"i{bits}": bits for bits in range(1, 65)} | {"index": 64}
WIDTH |= {"f16": 16, "bf16": 16, "f32": 32, "f64": 64}

FRACTION_BITS = {"f16": 10, "bf16": 7, "f32": 23, "f64": 52}
"""Of each float type."""

HALF_FLOATS = frozenset(("f16", "bf16"))

OUTSIDE_VIEW = -(1 << 30) + 1
"""What the compiler makes of an index that leaves a view, once it accesses the view's source."""

WORD = "i32"
"""The widest integer of a 32-bit array. Every narrow array sums its subscripts in this type."""


def is_float(type: str) -> bool:
    return type in FRACTION_BITS


def bytes_for(width: int) -> int:
    """The bytes that hold so many bits in memory: the least power of two that is enough."""
    return 1 << max(0, (width - 1).bit_length() - 3)


def byte_size(type: str) -> int:
    """The bytes that an element takes in memory: 1, 2, 4 or 8."""
    return bytes_for(WIDTH[type])


def to_word(type: str, value: float) -> int:
    """`value` wrapped or rounded to `type`."""
    if type == "f32":
        return int.from_bytes(struct.pack("<f", ctypes.c_float(value).value), "little")
    if type == "f64":
        return int.from_bytes(struct.pack("<d", value), "little")
    if type in HALF_FLOATS:
        return _to_half(type, float(value))
    return int(value) & ((1 << WIDTH[type]) - 1)


def least_exponent(type: str) -> int:
    """That of the least normal float."""
    return 2 - (1 << WIDTH[type] - FRACTION_BITS[type] - 2)


def infinity(type: str) -> int:
    """Its word, which has all the bits of the exponent."""
    return (1 << WIDTH[type] - 1) - (1 << FRACTION_BITS[type])


def _to_half(type: str, value: float) -> int:
    double, fraction, least = to_word("f64", value), FRACTION_BITS[type], least_exponent(type)
    sign = double >> 63 << 15
    if not math.isfinite(value):
        payload = double % (1 << 52) >> 52 - fraction | math.isnan(value) << fraction - 1
        return sign | infinity(type) | payload
    exponent = max(math.frexp(value)[1] - 1, least) if value else least
    significand = round(math.ldexp(abs(value), fraction - exponent))
    # Its leading bit adds one to the exponent, unless the number is subnormal.
    return sign | min((exponent - least << fraction) + significand, infinity(type))


def signed(type: str, word: int) -> int:
    return word - (word >> (WIDTH[type] - 1) << WIDTH[type])


def real(type: str, word: int) -> float:
    if type == "bf16":
        return real("f32", word << 16)
    value: float = struct.unpack(
        {"f16": "<e", "f32": "<f", "f64": "<d"}[type], word.to_bytes(byte_size(type), "little")
    )[0]
    return value


@dataclass(frozen=True, slots=True)
class Constant:
    """A scalar that is known at compile time: its type, and its bits as a word."""

    type: str
    word: int

    @staticmethod
    def of(type: str, value: float) -> "Constant":
        return Constant(type, to_word(type, value))

    @staticmethod
    def parse(type: str, text: str) -> "Constant":
        """The inverse of `str`."""
        if not is_float(type):
            return Constant.of(type, int(text))
        if text.startswith("0x"):
            return Constant(type, int(text, 16) & ((1 << WIDTH[type]) - 1))
        return Constant.of(type, float(text))

    @property
    def signed(self) -> int:
        return signed(self.type, self.word)

    def __str__(self) -> str:
        if not is_float(self.type):
            return str(self.word if self.type == "i1" else self.signed)
        value = real(self.type, self.word)
        if not math.isfinite(value):
            return f"{self.word:#x}"
        short = float(f"{value:.7g}")
        return repr(short if to_word(self.type, short) == self.word else value)


FALSE, TRUE = Constant("i1", 0), Constant("i1", 1)


def index(value: int) -> Constant:
    return Constant.of("index", value)


@dataclass(frozen=True, slots=True)
class BufferType:
    """A strided view of memory, counted in elements. None is a figure known only at run time."""

    element: str
    shape: tuple[int | None, ...]
    strides: tuple[int | None, ...]
    offset: int | None = 0

    @staticmethod
    def row_major(element: str, shape: tuple[int | None, ...]) -> "BufferType":
        strides: list[int | None] = []
        stride: int | None = 1
        for size in reversed(shape):
            strides.insert(0, stride)
            stride = None if size is None or stride is None else stride * size
        return BufferType(element, shape, tuple(strides))

    @staticmethod
    def parse(text: str) -> "BufferType":
        """The inverse of `str`."""

        def figure(item: str) -> int | None:
            return None if item.strip() == "?" else int(item)

        head, _, layout = text.removeprefix("memref<").removesuffix(">").partition(", strided<[")
        *sizes, element = head.replace("index", "@").split("x")
        element = element.replace("@", "index")
        shape = tuple(map(figure, sizes))
        strides, _, offset = layout.removesuffix(">").partition("], offset: ")
        found = BufferType.row_major(element, shape)
        if layout:
            steps = tuple(map(figure, strides.split(","))) if strides else ()
            found = BufferType(element, shape, steps, figure(offset))
        if element not in WIDTH or len(found.strides) != len(shape):
            raise ValueError(f"'{text}' is not a type")
        return found

    @property
    def rank(self) -> int:
        return len(self.shape)

    def __str__(self) -> str:
        def figure(item: int | None) -> str:
            return "?" if item is None else str(item)

        text = "x".join([*map(figure, self.shape), self.element])
        if self != BufferType.row_major(self.element, self.shape):
            strides = ", ".join(map(figure, self.strides))
            text += f", strided<[{strides}], offset: {figure(self.offset)}>"
        return f"memref<{text}>"


def lanes_of(buffer: BufferType, type: str) -> int:
    """How many elements a load of the type fetches from the buffer; 0 if there is no such load.

    A packed load takes several narrow integers. Each row must then start at a multiple of them.
    """
    if type == buffer.element:
        return 1
    packs = buffer.element in ("i8", "i16", "i32") and type in ("i16", "i32", "i64")
    lanes = WIDTH[type] // WIDTH[buffer.element] if packs else 0
    if lanes < 2 or buffer.strides[-1:] != (1,):
        return 0
    starts = (buffer.offset, *buffer.strides[:-1])
    return lanes if all(start is not None and start % lanes == 0 for start in starts) else 0


Type = str | BufferType


def parse_type(text: str) -> Type:
    return text if text in WIDTH else BufferType.parse(text)


def element_of(type: Type) -> str:
    return type.element if isinstance(type, BufferType) else type
