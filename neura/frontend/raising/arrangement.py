"""How an object is kept: one cell or memref for each leaf of its layout."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

from neura.frontend.limits import MAX_BUFFER_BYTES, MAX_RANK
from neura.frontend.raising.drafter import Drafter
from neura.frontend.raising.graph import DraftValue, Form, known
from neura.frontend.raising.values import Cell, Holder, Object, Table
from neura.isa.layout import (
    BYTE,
    POINTER,
    Array,
    Layout,
    Leaf,
    Number,
    Struct,
    leaves,
    only_type,
    peeled,
    with_padding,
    words,
)

_STORED = ("i1", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64", "ptr")


def _storable(layout: Layout) -> Layout:
    """With plain words in place of the types that a memref cannot hold."""
    if isinstance(layout, Array):
        return Array(_storable(layout.element), layout.count)
    if isinstance(layout, Struct):
        parts = tuple(replace(member, type=_storable(member.type)) for member in layout.storage)
        return Struct(parts, layout.size, layout.align)
    return layout if layout.type in _STORED else words(layout.size)


def word_of(element: Layout) -> Number:
    """What a flat object is an array of."""
    element = with_padding(element)
    return only_type(element) or Number(f"i{8 * min(x.type.size for x in leaves(element))}")


def arrange(d: Drafter, object: Object, layout: Layout, outer: Sequence[Form | None] = ()) -> None:
    """Makes the object an array of `layout` with the dimensions `outer`."""
    element, counts = peeled(_storable(layout))
    element = element if element.size else BYTE
    object.element = element if object.is_argument else with_padding(element)
    object.sizes, object.where = [*outer, *map(Form, counts)], d.where
    if object.findings.is_array and not object.sizes:
        object.sizes = [Form(1)]
    total = math.prod((size and size.value) or 1 for size in object.sizes) * element.size
    rank = len(object.sizes) + max((len(x.dimensions) for x in leaves(element)), default=0)
    if total > MAX_BUFFER_BYTES or rank > MAX_RANK:
        limits = f"{MAX_BUFFER_BYTES:,} bytes and {MAX_RANK} dimensions"
        raise d.error(f"'{object.name}' passes the limits of {limits}", "make it smaller")


def flatten(d: Drafter, object: Object) -> None:
    """Makes the object one row of words, if its findings ask for that."""
    if object.findings.is_flat:
        word, sizes = word_of(object.element), [size for size in object.sizes if size]
        count = reduce(d.product, sizes, Form(object.element.size // word.size))
        object.element, object.sizes = word, [count if sizes == object.sizes else None]


def sizes_of(object: Object, leaf: Leaf) -> list[Form | None]:
    return [*object.sizes, *(Form(count) for count, _ in leaf.dimensions)]


def name_of(object: Object, leaf: Leaf) -> str:
    return "_".join(filter(None, (object.name, *leaf.names)))


def new_memref(d: Drafter, object: Object, leaf: Leaf, type: str, suffix: str = "") -> DraftValue:
    """One that nothing defines yet."""
    shape = known(sizes_of(object, leaf))
    memref = DraftValue(type, d.block, name=name_of(object, leaf) + suffix, shape=shape)
    memref.is_padding = any(name.startswith("padding ") for name in leaf.names)
    return memref


def make_holders(d: Drafter, object: Object, define: Callable[[DraftValue, Leaf], None]) -> None:
    """For an object that is not an argument. `define` is given each memref."""
    holders: dict[int, Holder] = {}
    for leaf in leaves(object.element):
        if not sizes_of(object, leaf):
            holders[leaf.offset] = Cell(name_of(object, leaf))
            continue
        if leaf.type == POINTER:
            made = [new_memref(d, object, leaf, "i32", suffix) for suffix in ("_tag", "_index")]
            kinds = object.findings.kinds.setdefault(leaf.offset, [])
            holders[leaf.offset] = Table(made[0], made[1], kinds)
        else:
            holders[leaf.offset] = memref = new_memref(d, object, leaf, leaf.type.type)
            made = [memref]
        for memref in made:
            define(memref, leaf)
    object.holders = holders
