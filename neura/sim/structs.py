"""NumPy's structured arrays as C's structs, matched member by member."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from neura.errors import NeuraError
from neura.isa.images import Image
from neura.isa.layout import Layout, Member, Number, Struct, only_type, peeled
from neura.sim.memory import Array, dtype_of, is_bfloat

Links = frozenset[int]
"""The offsets of the pointers that are links. In an array, only the first element's count."""


@dataclass(frozen=True)
class Field:
    """Numbers of the caller's, and the bytes of an image that hold them. Both are views."""

    name: str
    values: Array
    raw: Image
    bits: tuple[int, int] | None = None
    """Set if they are integers of another width than the caller's: the first bit, and the width."""
    signed: bool = True

    def pack(self) -> None:
        """Copies the caller's numbers to the image."""
        if self.bits is None:
            self._numbers()[...] = self.values
            return
        first, width = self.bits
        low = -(1 << width - 1) if self.signed else 0
        high = low + (1 << width) - 1
        if self.values.size and not low <= int(self.values.min()) <= int(self.values.max()) <= high:
            raise NeuraError(
                f"{self.name} has values that do not fit its {width} bits",
                fix=f"pass values from {low} to {high}",
            )
        words = self.values.astype("<i8")[..., None].view(np.uint8)
        bits = _bits(self.raw)
        bits[..., first : first + width] = _bits(words)[..., :width]
        self.raw[...] = np.packbits(bits, -1, "little")

    def unpack(self) -> None:
        """Copies the image's numbers to the caller."""
        if self.bits is None:
            self.values[...] = self._numbers()
            return
        first, width = self.bits
        own = _bits(self.raw)[..., first : first + width]
        above = np.repeat(own[..., -1:] * np.uint8(self.signed), 64 - width, -1)
        words = np.packbits(np.concatenate([own, above], -1), -1, "little")
        self.values[...] = np.ascontiguousarray(words).view("<i8")[..., 0]

    def _numbers(self) -> Array:
        each = self.raw.view(self.values.dtype.newbyteorder("<"))
        return each.reshape(self.values.shape)


def _bits(raw: Image) -> Image:
    return np.unpackbits(raw, -1, bitorder="little")


def members_of(struct: Struct) -> Iterator[Member]:
    """Those with names, and in the place of an anonymous struct or union, its own."""
    for member in struct.members:
        if member.name:
            yield member
        elif isinstance(member.type, Struct):
            yield from members_of(member.type)


def natural_dtype(layout: Layout, links: Links, at: int = 0) -> np.dtype[Any] | None:
    """The dtype that holds all of its data, or None if it has none, as a plain pointer has."""
    element, counts = peeled(layout)
    if not layout.size:
        return None
    if counts:
        inner = natural_dtype(element, links, at)
        return None if inner is None else np.dtype((inner.base, (*counts, *inner.shape)))
    if isinstance(element, Struct):
        found = _natural_fields(element, links, at)
        return np.dtype(found, align=True) if found else None
    assert isinstance(element, Number)
    if element.type == "ptr":
        return np.dtype(np.int32) if at in links else None
    if not element.usable:
        return np.dtype((np.uint8, (element.size,)))
    dtype = dtype_of(element.type)
    return np.dtype(f"u{dtype.itemsize}") if dtype.kind == "i" and not element.signed else dtype


def _natural_fields(struct: Struct, links: Links, at: int) -> list[tuple[str, np.dtype[Any]]]:
    found: dict[str, np.dtype[Any]] = {}
    for member in struct.storage if struct.union else struct.members:
        if not member.name and isinstance(member.type, Struct):
            inner = _natural_fields(member.type, links, at + member.offset)
            found |= {name: dtype for name, dtype in inner if name not in found}
        elif struct.union and member not in struct.members:
            found["bytes"] = np.dtype((np.uint8, (struct.size,)))
        elif member.name:
            dtype = natural_dtype(member.type, links, at + member.offset)
            if dtype is not None:
                found[member.name] = dtype
    return list(found.items())


def fields(
    name: str, layout: Layout, array: Array, raw: Image, links: Links, at: int = 0
) -> Iterator[Field]:
    """Pairs `array` with `raw`, whose last dimension is one `layout`, or says why they differ."""
    if natural_dtype(layout, links, at) is None:
        return
    element, counts = peeled(layout)
    is_bytes = array.dtype.kind in "SV" and not array.dtype.names
    if is_bytes and array.nbytes == raw.size:
        yield Field(name, array[..., None].view(np.uint8), raw)
        return
    raw = raw.reshape(*raw.shape[:-1], *counts, element.size)
    if isinstance(element, Number):
        yield _number(name, element, array, raw)
        return
    assert isinstance(element, Struct)
    if array.dtype.names is None:
        yield _plain(name, element, array, raw, links, at)
        return
    _require_shape(name, array, raw)
    known = [member.name for member in members_of(element)]
    allowed = {*known, *dict(_natural_fields(element, links, at))} | (
        {"bytes"} if element.union else set()
    )
    if extra := [each for each in array.dtype.names if each not in allowed]:
        raise NeuraError(f"{name} has no member {extra[0]}", fix=f"use {', '.join(known)}")
    yield from _members(name, element, array, raw, links, at)


def _members(
    name: str, struct: Struct, array: Array, raw: Image, links: Links, at: int
) -> Iterator[Field]:
    given, members = array.dtype.names or (), struct.members
    if struct.union:
        members = _chosen(name, struct, array)
        if not members:
            yield _plain(f"{name}.bytes", struct, array["bytes"], raw, links, at)
    for member in members:
        path, start = f"{name}.{member.name}", at + member.offset
        inner, wanted = (
            raw[..., member.offset : member.end],
            natural_dtype(member.type, links, start),
        )
        if wanted is None:
            continue
        if not member.name:
            if isinstance(member.type, Struct):
                yield from _members(name, member.type, array, inner, links, start)
        elif member.name not in given:
            fix = f"add a field {member.name!r} of dtype {wanted}"
            raise NeuraError(f"{path} is missing; {name} has {', '.join(given) or 'none'}", fix=fix)
        elif member.bits:
            assert isinstance(member.type, Number)
            signed = member.type.signed and member.type.type != "i1"
            yield _integers(path, array[member.name], inner, member.bits, signed)
        else:
            yield from fields(path, member.type, array[member.name], inner, links, start)


def _chosen(name: str, union: Struct, array: Array) -> tuple[Member, ...]:
    """The members of a union that `array` gives: none if it gives its bytes."""
    given: Any = array.dtype.fields or {}

    def names(member: Member) -> list[str]:
        return [each.name for each in members_of(Struct((member,), union.size))]

    found = tuple(member for member in union.members if given.keys() & names(member))
    places = {min(given[each][1] for each in names(x) if each in given) for x in found}
    if len(places) == 1 or (not found and "bytes" in given):
        return found
    choices = ", ".join(member.name for member in members_of(union))
    cause = f"{name} gives {len(found)} members of a union"
    raise NeuraError(cause, fix=f"give one of {choices}, or its {union.size} bytes as 'bytes'")


def _require_shape(name: str, array: Array, raw: Image) -> None:
    if array.shape != raw.shape[:-1]:
        cause = f"{name} has shape {array.shape}, but needs {raw.shape[:-1]}"
        raise NeuraError(cause, fix="give it the dimensions of its declaration")


def _is_of(dtype: np.dtype[Any], number: Number) -> bool:
    if number.type == "bf16":
        return is_bfloat(dtype)
    kinds = "f" if dtype_of(number.type).kind == "f" else "iub"
    return dtype.kind in kinds and dtype.itemsize == number.size


def _number(name: str, number: Number, array: Array, raw: Image) -> Field:
    if not number.usable:
        if array.nbytes != raw.size or array.dtype.hasobject:
            cause = f"{name} has dtype {array.dtype}, but a {number.type} has {number.size} bytes"
            raise NeuraError(cause, fix=f"give it the dtype V{number.size}")
        return Field(name, array, raw)
    _require_shape(name, array, raw)
    if number.type == "ptr":
        if array.dtype.kind != "i" or array.itemsize < 4:
            cause = f"{name} has dtype {array.dtype}, but a link needs int32 or int64"
            raise NeuraError(cause, fix="pass the index of the struct pointed to, or -1 for NULL")
        return Field(name, array, raw, (0, 32))
    if not _is_of(array.dtype, number):
        wanted = natural_dtype(number, frozenset())
        cause = f"{name} has dtype {array.dtype}, but needs {wanted}"
        module = "ml_dtypes" if number.type == "bf16" else "numpy"
        raise NeuraError(cause, fix=f"give it the dtype {module}.{wanted}")
    return Field(name, array, raw)


def _integers(name: str, array: Array, raw: Image, bits: tuple[int, int], signed: bool) -> Field:
    _require_shape(name, array, raw)
    kind, width = array.dtype.kind, bits[1]
    room = 1 if kind == "b" else 8 * array.itemsize - (kind == "i" and not signed)
    if kind not in ("i" if signed else "iub") or room < width:
        cause = f"{name} has dtype {array.dtype}, which cannot hold a bit-field of {width} bits"
        raise NeuraError(cause, fix=f"give it the dtype numpy.{'' if signed else 'u'}int64")
    return Field(name, array, raw, bits, signed)


def _plain(name: str, struct: Struct, array: Array, raw: Image, links: Links, at: int) -> Field:
    """An array without fields will do for a struct of one type, and for a union's bytes."""
    if array.dtype.kind == "c":
        array = array[..., None].view(array.real.dtype)
    whole = [x.type for x in struct.members if x.end == struct.size and not x.bits]
    types = map(only_type, [struct, Number("i8"), *whole] if struct.union else [struct])
    if not any(x and x.usable and x.type != "ptr" and _is_of(array.dtype, x) for x in types):
        cause = f"{name} has dtype {array.dtype}, but is a {'union' if struct.union else 'struct'}"
        raise NeuraError(cause, fix=f"give it the dtype {_spelt(struct, links, at)}")
    outer = raw.shape[:-1]
    is_flat = array.ndim == 1 or math.prod(outer) == 1
    if array.nbytes != raw.size or not (is_flat or array.shape[: len(outer)] == outer):
        wanted = (*outer, struct.size // array.itemsize)
        cause = f"{name} has shape {array.shape}, but needs {wanted}"
        raise NeuraError(cause, fix=f"reshape it, or give it the dtype {_spelt(struct, links, at)}")
    return Field(name, array, raw)


def _spelt(struct: Struct, links: Links, at: int) -> str:
    def spelling(dtype: np.dtype[Any]) -> object:
        if dtype.shape:
            return spelling(dtype.base), dtype.shape
        return [(x, spelling(dtype[x])) for x in dtype.names] if dtype.names else dtype.str[1:]

    return str(spelling(np.dtype(_natural_fields(struct, links, at))))


def flattened(name: str, array: Array) -> Iterator[tuple[str, Array]]:
    """The plain arrays in a structured one, with names such as `arg0.x`."""
    if array.dtype.names is None:
        yield name, array
    for member in array.dtype.names or ():
        yield from flattened(f"{name}.{member}", array[member])
