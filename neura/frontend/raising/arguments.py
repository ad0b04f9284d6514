"""The caller's memory as objects, and the memrefs that the raised function takes for them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial

from neura.errors import Diagnostic
from neura.frontend.llvm.debug_info import DebugInfo
from neura.frontend.raising.arrangement import (
    arrange,
    flatten,
    name_of,
    new_memref,
    sizes_of,
    word_of,
)
from neura.frontend.raising.graph import DraftValue, Form, Node, known
from neura.frontend.raising.memory import Memory
from neura.frontend.raising.row_order import RowOrder
from neura.frontend.raising.subscripts import strides
from neura.frontend.raising.values import Cell, Fence, Holder, Links, Object, Pointer, Rows, Target
from neura.isa.layout import BYTE, POINTER, Layout, Leaf, Member, Number, Struct, leaves
from neura.isa.signature import Part, Region, Signature
from neura.isa.types import Constant


@dataclass(eq=False)
class Given:
    """A region with its object, if it is not a scalar, and the arguments that hold it."""

    region: Region
    object: Object | None = None
    type: str | None = None
    """Of an element, in the debug information."""
    parent: "Given | None" = None
    parts: dict[DraftValue, Part] = field(default_factory=dict)
    links: "dict[DraftValue, Given]" = field(default_factory=dict)
    """The parts that are links, each with what it leads to."""

    def lineage(self) -> "list[Given]":
        return [self, *(self.parent.lineage() if self.parent else ())]


class Arguments:
    """The regions of one draft. What a pointer in a region leads to is added when it is read."""

    def __init__(self, memory: Memory, debug: DebugInfo) -> None:
        self.d, self.objects, self.debug = memory.d, memory.objects, debug
        self.given: list[Given] = []
        self._homes: dict[Cell, DraftValue] = {}
        self._pointers: list[Cell] = []
        self._orders: list[RowOrder] = []
        self._children: dict[Given, list[Callable[[], Object]]] = {}
        self._rows: dict[Object, tuple[list[Form], int]] = {}
        """Of each child: its strides in elements, and the size of one."""

    def scalar(self, key: str, name: str, type: Number) -> DraftValue:
        value = DraftValue(type.type, self.d.body, name=name)
        self.given.append(
            Given(Region(key, type, (), "value"), parts={value: Part(0, 0, (), type.type)})
        )
        return value

    def record(
        self, key: str, name: str, layout: Layout, type: str | None, is_result: bool
    ) -> Given:
        """A struct that is passed or returned by value."""
        object = self._object(key, name)
        if not isinstance(layout, Struct):  # It is a vector or a complex number.
            layout = Struct((Member("parts", 0, layout),), layout.size)
        arrange(self.d, object, layout)
        return self._add(object, Region(key, layout, (), "result" if is_result else "value"), type)

    def pointee(self, key: str, name: str, type: str | None, sizes: list[Form | None]) -> Given:
        """An array of `type` with those dimensions. A struct may turn out to be alone."""
        object = self._object(key, name)
        layout = self.debug.layout(type)
        object.is_untyped = layout is None
        region = Region(key, layout or object.findings.element or BYTE, ())
        return self._array(object, region, type, sizes)

    def _object(self, key: str, name: str) -> Object:
        object = self.objects.get(("argument", key), name)
        object.is_argument = True
        return object

    def _array(
        self,
        object: Object,
        region: Region,
        type: str | None,
        sizes: list[Form | None],
        parent: Given | None = None,
    ) -> Given:
        found = object.findings
        is_struct = isinstance(region.element, Struct) and not object.is_untyped
        is_alone = is_struct and sizes == [None] and not (found.is_array or found.is_flat)
        arrange(self.d, object, region.element, [] if is_alone else sizes)
        single = not object.sizes
        region = replace(
            region,
            element=region.element if isinstance(region.element, Struct) else object.element,
            shape=(None,) if single else known(object.sizes),
            single=single,
            guessed=object.is_untyped,
        )
        return self._add(object, region, type, parent)

    def _add(
        self, object: Object, region: Region, type: str | None, parent: Given | None = None
    ) -> Given:
        self.given.append(given := Given(region, object, type, parent))
        if object.findings.is_flat:
            object.holders = {0: self._words(given, object)}
        else:
            object.holders = {
                x.offset: self._holder(given, object, x) for x in leaves(object.element)
            }
        return given

    def _part(self, given: Given, object: Object, leaf: Leaf, type: str) -> DraftValue:
        memref = new_memref(self.d, object, leaf, type)
        given.parts[memref] = Part(0, leaf.offset, leaf.dimensions, type)
        return memref

    def _words(self, given: Given, object: Object) -> DraftValue:
        """The one row of words that a flat object is."""
        d, element = self.d, object.element
        if any(leaf.type == POINTER for leaf in leaves(element)):
            cause = f"'{object.name}' holds pointers, and is also read or written as plain bytes"
            raise d.error(cause, "name its members, or copy it whole")
        word = word_of(element)
        inner = () if isinstance(element, Number) else ((element.size // word.size, word.size),)
        whole = self._part(given, object, Leaf((), 0, inner, word), word.type)
        flatten(d, object)
        if whole.shape is not None and len(whole.shape) == 1:
            return whole
        row = new_memref(d, object, Leaf((), 0, (), word), word.type, "_flat")
        row.shape = (None,) if None in (whole.shape or ()) else row.shape
        row.node = Node("collapse", d.where, [whole], results=[row])
        d.body.nodes.append(row.node)
        return row

    def _holder(self, given: Given, object: Object, leaf: Leaf) -> Holder:
        if leaf.type == POINTER:
            return self._pointers_at(given, object, leaf)
        memref = self._part(given, object, leaf, leaf.type.type)
        if memref.shape:
            return memref
        cell = Cell(name_of(object, leaf), partial(self._loaded, memref))
        self._homes[cell] = memref
        return cell

    def _loaded(self, memref: DraftValue) -> DraftValue | Constant:
        with self.d.inside(self.d.body):
            return self.d.load(memref, [])

    def _pointers_at(self, given: Given, object: Object, leaf: Leaf) -> Holder:
        type = self.debug.pointee_at(given.type, leaf.offset)
        for linked in given.lineage():
            if type and type == linked.type and linked.object and linked.region.passed == "pointer":
                indices = self._part(given, object, leaf, "i32")
                given.links[indices] = linked
                return Links(indices, linked.object)
        child = cache(partial(self._child, given, object, leaf, type))
        self._children.setdefault(given, []).append(child)
        if sizes_of(object, leaf):
            return self._rows_of(object, child)
        self._pointers.append(cell := Cell(name_of(object, leaf), lambda: Pointer.to(child())))
        return cell

    def _child(self, parent: Given, holder: Object, leaf: Leaf, type: str | None) -> Object:
        """What the pointers of one leaf point to. If there are several, each has a row of it."""
        d = self.d
        key = ".".join(filter(None, (parent.region.name, *(leaf.names or ("*",)))))
        object = self._object(key, name_of(holder, leaf))
        element, counts = self.debug.peeled(type)
        if self.debug.is_function(type) or None in counts:
            cause = f"what '{object.name}' points to is not known when the function is compiled"
            object.refusal = d.error(cause, "set the pointer inside the function that is compiled")
            return object
        layout = self.debug.layout(element)
        object.is_untyped = layout is None
        with d.inside(d.body):
            d.where = holder.where or d.where
            shape = known([*sizes_of(holder, leaf), None])
            sizes: list[Form | None] = [None if size is None else Form(size) for size in shape]
            reads = {
                n: d.add("size", forms=[Form(n)]) for n in range(1, len(sizes)) if not sizes[n]
            }
            for n, read in reads.items():
                sizes[n] = Form.of(length := read.result("index", d.body))
                length.low = 0
            region = Region(key, layout or object.findings.element or BYTE, ())
            region = replace(region, holder=Part(0, leaf.offset, leaf.dimensions, "ptr"))
            sizes += [Form(count or 0) for count in counts]
            given = self._array(object, region, element, sizes, parent)
            self._rows[object] = strides(d, sizes, 1), region.element.size
            for read in reads.values():
                read.operands = [self.memref_of(given)]
        return object

    def memref_of(self, given: Given) -> DraftValue:
        """One whose shape starts with the region's."""
        for make_child in () if given.parts else self._children.get(given, ()):
            make_child()
        below = (memref for x in self.given if given in x.lineage() for memref in x.parts)
        if (memref := next(below, None)) is None:
            raise self.d.error(f"'{given.region.key}' holds no numbers", "pass an array of numbers")
        return memref

    def _rows_of(self, holder: Object, child: Callable[[], Object]) -> Rows:
        order, can_swap = None, holder.element == POINTER and len(holder.sizes) == 1
        if holder.findings.swaps_rows and not child().refusal:
            parts = list(next(x for x in self.given if x.object is child()).parts)
            can_swap = bool(parts) and all(x.type != POINTER for x in leaves(child().element))
            if can_swap:
                self._orders.append(order := RowOrder(self.d, child(), parts))

        def row(subscripts: list[Form]) -> Pointer:
            return self._row(child(), order.row_of(subscripts) if order else subscripts)

        def point(subscripts: list[Form], value: Pointer) -> None:
            if can_swap and not holder.findings.swaps_rows:
                self.objects.learn(holder, "swaps_rows")
            elif not (order and order.point(subscripts, value)):
                cause = f"a pointer in the argument '{holder.name}' is changed, and not to a row"
                raise self.d.error(cause, "copy the pointers to a local array, and change that")

        return Rows(row, point)

    def _row(self, object: Object, subscripts: list[Form]) -> Pointer:
        if object.refusal:
            return Pointer.to(object)
        steps, size = self._rows[object]
        steps = steps[: len(subscripts)]
        offset = sum(map(self.d.product, subscripts, steps), Form()) * size
        return Pointer((Target(object, offset, (Fence(offset, steps[-1] * size, True),)),))

    def write_back(self) -> list[Diagnostic]:
        """Stores the members that have changed. Gives a warning for each that is a pointer."""
        d, warnings = self.d, []
        for order in self._orders:
            order.move_rows()
        for cell, memref in self._homes.items():
            value = d.cells.get(cell)
            if isinstance(value, DraftValue | Constant) and value != cell.initial:
                d.store(value, memref, [])
        for cell in self._pointers:
            if cell in d.cells and d.cells[cell] is not None and d.cells[cell] != cell.initial:
                cause = f"the pointer '{cell.name}' is changed, and the caller will not see that"
                warnings.append(
                    Diagnostic("warning", cause, d.where, "keep an index in the struct")
                )
        return warnings

    def finish(self, live: set[DraftValue | Node]) -> Signature:
        """Makes the function's arguments, without the links and pointers that it never follows."""
        used = {
            x for given in self.given if not live.isdisjoint(given.parts) for x in given.lineage()
        }
        kept = [x for x in self.given if x.parent is None]
        kept += [x for x in self.given if x.parent and x in used]
        regions, parts, links = [], list[Part](), []
        for n, given in enumerate(kept):
            region = given.region
            if region.holder and given.parent:
                region = replace(
                    region, holder=replace(region.holder, region=kept.index(given.parent))
                )
            regions.append(region)
            for value, part in given.parts.items():
                if value in given.links:
                    if value not in live:
                        continue
                    links.append((len(parts), kept.index(given.links[value])))
                parts.append(replace(part, region=n))
                self.d.body.arguments.append(value)
        return Signature(tuple(regions), tuple(parts), tuple(links))
