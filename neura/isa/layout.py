"""How C lays data out in memory, on a little-endian machine with 64-bit pointers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from neura.isa.types import WIDTH, bytes_for

_SIZES = {"ptr": 8, "void": 0}
"""Of the types that the operation table lacks. The rest of those take 16 bytes."""


@dataclass(frozen=True)
class Number:
    """A scalar: a type of the operation table, `ptr`, or one that can be named but not used."""

    type: str
    signed: bool = True

    @property
    def size(self) -> int:
        return bytes_for(WIDTH[self.type]) if self.type in WIDTH else _SIZES.get(self.type, 16)

    @property
    def align(self) -> int:
        return self.size or 1

    @property
    def usable(self) -> bool:
        return self.type in WIDTH or self.type == "ptr"


@dataclass(frozen=True)
class Array:
    """So many elements, one after another."""

    element: "Layout"
    count: int

    @property
    def size(self) -> int:
        return self.count * self.element.size

    @property
    def align(self) -> int:
        return self.element.align


@dataclass(frozen=True)
class Member:
    """A member of a struct. A bit-field has `bits`: its first bit past `offset`, and its width."""

    name: str
    offset: int
    type: "Layout"
    bits: tuple[int, int] | None = None

    @property
    def end(self) -> int:
        return self.offset + (-(-sum(self.bits) // 8) if self.bits else self.type.size)


@dataclass(frozen=True)
class Struct:
    """A struct, a class or a union."""

    members: tuple[Member, ...]
    size: int
    align: int = 1
    union: bool = False

    @cached_property
    def storage(self) -> tuple[Member, ...]:
        """Members that do not overlap, in order, and that hold every bit of the real ones.

        Bit-fields that share bytes become one word, and a union becomes its largest member.
        """
        members = [member for member in self.members if member.type.size and not _empty(member)]
        if self.union:
            whole = (x for x in members if x.end == self.size and not x.bits and is_dense(x.type))
            return (next(whole, None) or Member("bytes", 0, words(self.size)),)
        found: list[Member] = []
        for member in sorted(members, key=lambda member: member.offset):
            if found and member.offset < found[-1].end:
                first = found.pop()
                size = max(first.end, member.end) - first.offset
                found.append(Member(first.name, first.offset, words(size)))
            elif member.bits:
                found.append(Member(member.name, member.offset, words(member.end - member.offset)))
            else:
                found.append(member)
        return tuple(found)


Layout = Number | Array | Struct

BYTE, POINTER, VOID = Number("i8"), Number("ptr"), Number("void")


@dataclass(frozen=True)
class Leaf:
    """The scalars of a layout that differ only in their subscripts, as `p[i].v[j]` do."""

    names: tuple[str, ...]
    offset: int
    dimensions: tuple[tuple[int, int], ...]
    """The count and the stride in bytes of each array on the way, outermost first."""
    type: Number


def _empty(member: Member) -> bool:
    return isinstance(member.type, Struct) and not member.type.storage


def words(size: int) -> Layout:
    """So many bytes, as the widest integers that divide them."""
    width = min(size & -size, 8) or 1
    word = Number(f"i{8 * width}")
    return word if size == width else Array(word, size // width)


def struct_of(types: Iterable[Layout], packed: bool = False, union: bool = False) -> Struct:
    """Members without names, each at the next offset that its alignment allows."""
    members, end, align = [], 0, 1
    for n, type in enumerate(types):
        step = 1 if packed else type.align
        members.append(Member(f"f{n}", -(-end // step) * step, type))
        end, align = members[-1].end, max(align, step)
    return Struct(tuple(members), -(-end // align) * align, align, union)


def peeled(layout: Layout) -> tuple[Layout, list[int]]:
    """What is left under an array's dimensions, and their counts."""
    counts = []
    while isinstance(layout, Array):
        counts.append(layout.count)
        layout = layout.element
    return layout, counts


def leaves(layout: Layout) -> Iterator[Leaf]:
    if isinstance(layout, Number):
        yield Leaf((), 0, (), layout)
    elif isinstance(layout, Array):
        dimension = (layout.count, layout.element.size)
        for leaf in leaves(layout.element) if layout.count else ():
            yield replace(leaf, dimensions=(dimension, *leaf.dimensions))
    else:
        for member in layout.storage:
            for leaf in leaves(member.type):
                names, offset = (member.name, *leaf.names), member.offset + leaf.offset
                yield replace(leaf, names=names, offset=offset)


def is_dense(layout: Layout) -> bool:
    """Whether it has no padding."""
    element = peeled(layout)[0]
    if isinstance(element, Struct):
        parts = [member.type for member in element.storage]
        return sum(part.size for part in parts) == element.size and all(map(is_dense, parts))
    return True


def with_padding(layout: Layout) -> Layout:
    """The same layout, with a member for each run of padding."""
    if isinstance(layout, Array):
        return Array(with_padding(layout.element), layout.count)
    if isinstance(layout, Number):
        return layout
    members, end = [], 0
    for member in (*layout.storage, Member("", layout.size, VOID)):
        if member.offset > end:
            members.append(Member(f"padding {end}", end, words(member.offset - end)))
        members.append(replace(member, type=with_padding(member.type)))
        end = member.end
    return Struct(tuple(members[:-1]), layout.size, layout.align)


def only_type(layout: Layout) -> Number | None:
    """The type of every scalar in it, if they share one and no padding lies between them."""
    found = {leaf.type.type: leaf.type for leaf in leaves(layout)}
    return next(iter(found.values())) if len(found) == 1 and is_dense(layout) else None
