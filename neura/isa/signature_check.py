"""Reads a signature from a file, where it may be damaged or may not fit its function."""

import re
from collections.abc import Sequence

from neura.isa.layout import Array, Layout, Number
from neura.isa.signature import Part, Region, Signature
from neura.isa.types import WIDTH, BufferType, Type, element_of


def read_signature(text: str, arguments: Sequence[Type]) -> Signature:
    """Raises ValueError, with the cause, unless it describes arguments of these types."""
    try:
        signature = Signature.parse(text)
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ValueError("the signature is malformed") from None
    try:
        _check(signature, arguments)
    except (TypeError, AttributeError, RecursionError):
        raise ValueError("the signature is malformed") from None
    return signature


def _require(holds: object, cause: str) -> None:
    if not holds:
        raise ValueError(f"the signature {cause}")


def _are_counts(*values: object) -> bool:
    return all(type(value) is int and 0 <= value < 1 << 48 for value in values)


def _check(signature: Signature, arguments: Sequence[Type]) -> None:
    regions, parts = signature.regions, signature.parts
    _require(len({region.name for region in regions}) == len(regions), "repeats a name")
    for n, region in enumerate(regions):
        _require(_is_region(region), f"has a malformed region {region.name!r}")
        if region.holder:
            _check_part(region.holder, regions[:n])
            rows = signature.shape_of(region.holder)
            fits = region.holder.element == "ptr" and len(rows) <= len(region.shape)
            _require(fits, f"has wrong pointers to {region.name}")
    _require(len(parts) == len(arguments), f"has {len(parts)} parts for {len(arguments)} arguments")
    for n, (part, given) in enumerate(zip(parts, arguments)):
        _check_part(part, regions)
        region, shape = regions[part.region], signature.shape_of(part)
        wanted: Type = BufferType.row_major(part.element, shape)
        if isinstance(given, BufferType):
            fits = given.shape == shape
        else:
            fits = region.passed == "value" and not shape
        fits &= element_of(given) == part.element
        _require(fits, f"makes argument {n} a {wanted}, but it is a {given}")
    for number, target in signature.links:
        fits = 0 <= number < len(parts) and 0 <= target < len(regions)
        _require(fits and parts[number].element == "i32", "has a malformed link")
        _require(regions[target].element.size, "has a link to nothing")
        _check_part(parts[number].as_pointers(), regions)


def _is_region(region: Region) -> bool:
    return (
        bool(re.match(r"(arg\d+|result0)($|\.)", region.name))
        and region.passed in ("value", "pointer", "result")
        and (region.passed == "pointer" or not region.shape)
        and _are_counts(*(size for size in region.shape if size is not None))
        and _is_layout(region.element)
    )


def _is_layout(layout: Layout) -> bool:
    if isinstance(layout, Number):
        return isinstance(layout.type, str)
    if isinstance(layout, Array):
        return _are_counts(layout.count) and _is_layout(layout.element)
    return _are_counts(layout.size) and all(
        isinstance(member.name, str)
        and _are_counts(member.offset, *member.bits or ())
        and _is_layout(member.type)
        and (not member.bits or (isinstance(member.type, Number) and member.bits[1] <= 64))
        and member.end <= layout.size
        for member in layout.members
    )


def _check_part(part: Part, regions: Sequence[Region]) -> None:
    figures = (figure for dimension in part.dimensions for figure in dimension)
    known = part.element in WIDTH or part.element == "ptr"
    fits = known and _are_counts(part.region, part.offset, *figures) and part.region < len(regions)
    _require(fits, "has a malformed part")
    region = regions[part.region]
    last = part.offset + sum((count - 1) * stride for count, stride in part.dimensions)
    inside = last + Number(part.element).size <= region.element.size
    _require(inside, f"has a part that lies outside of {region.name}")
