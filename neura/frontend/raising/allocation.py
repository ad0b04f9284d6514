"""Objects on the stack and on the heap. Both become `memref.alloca`."""

from collections.abc import Sequence
from contextlib import nullcontext

from neura.frontend.raising.arrangement import arrange, flatten, make_holders, sizes_of
from neura.frontend.raising.drafter import Drafter
from neura.frontend.raising.graph import DraftValue, Form, Node, known
from neura.frontend.raising.integers import arithmetic, value_of
from neura.frontend.raising.values import Cell, Object, Pointer, Table, number
from neura.isa.layout import BYTE, Layout, Leaf, leaves
from neura.isa.types import Constant

ANONYMOUS = "heap"
"""The name of an allocation that is assigned to no variable."""

_MOST_BOUND = 1 << 24
"""A size whose only known bound is larger than this is taken to have none."""


def _bound(d: Drafter, form: Form) -> Form | None:
    """A sum of values of the function's own block that is never less than `form`."""
    total = Form(form.constant)
    for atom, factor in form.terms:
        part: Form | None = Form.atom(atom) * factor
        if atom in d.spans:
            least, greatest = d.spans[atom]
            part = _bound(d, (greatest if factor > 0 else least) * factor)
        elif not atom.is_top:
            high = (Form.atom(atom) * factor).high
            part = Form(int(high)) if abs(high) <= _MOST_BOUND * abs(factor) else None
        if part is None:
            return None
        total += part
    return total


def _known_at_entry(d: Drafter, object: Object, size: Form | None, what: str) -> Form:
    if (bound := size and _bound(d, size)) is not None:
        return d.at_least(bound, 0)
    if d.is_trial:
        return Form(1)
    name = "this allocation" if object.name == ANONYMOUS else f"'{object.name}'"
    cause = f"{what} of {name} is neither known nor bounded on entry to the function"
    raise d.error(cause, "allocate the most that it can need once, before any loop or condition")


def _define(d: Drafter, object: Object, memref: DraftValue, leaf: Leaf) -> None:
    sizes = [size for size in sizes_of(object, leaf) if size]
    assert memref.shape is not None
    dynamic = [size for size, count in zip(sizes, memref.shape) if count is None]
    memref.node = Node("alloca", d.where, forms=dynamic, results=[memref])
    d.block.nodes.append(memref.node)


def allocate(d: Drafter, object: Object, layout: Layout, sizes: Sequence[Form] = ()) -> Pointer:
    """It goes in the function's own block if its size is constant, or if it has to."""
    if object.findings.outlives_block:
        sizes = [_known_at_entry(d, object, size, "the size") for size in sizes]
    is_constant = all(size.value is not None for size in sizes)
    in_place = not is_constant and not object.findings.outlives_block
    geometry = object.element, object.sizes
    arrange(d, object, layout, [Form(max(x.constant, 0)) if is_constant else x for x in sizes])
    flatten(d, object)
    if object.holders is None or not is_constant or geometry != (object.element, object.sizes):
        object.block = d.block if in_place else None
        with nullcontext() if in_place else d.inside(d.body):
            make_holders(d, object, lambda memref, leaf: _define(d, object, memref, leaf))
    return Pointer.to(object)


def release(d: Drafter, object: Object) -> None:
    """Forgets what a dead object's cells hold."""
    for holder in (object.holders or {}).values():
        if isinstance(holder, Cell):
            d.cells.pop(holder, None)


class Heap:
    """The allocations of one draft. Each call of `malloc`, as it is inlined, is one object.

    If what it gives in one iteration is still held in the next, the object is a pool with room
    for every iteration.
    """

    def __init__(self, d: Drafter) -> None:
        self.d = d
        self.lengths: dict[Object, Form] = {}
        """In bytes, of each object that is not a pool."""
        self._taken: dict[Object, Cell] = {}

    def malloc(self, object: Object, length: Form) -> Pointer:
        d, element = self.d, object.findings.element or BYTE
        object.is_untyped, object.loops = True, len(d.trips)
        count = d.quotient(length + (element.size - 1), Form(element.size))
        if object.findings.outlives_iteration and object not in self.lengths:
            return self._take_from_pool(object, element, count)
        self.lengths[object] = length
        return allocate(d, object, element, [] if count == Form(1) else [count])

    def _take_from_pool(self, object: Object, element: Layout, count: Form) -> Pointer:
        d = self.d
        room = capacity = _known_at_entry(d, object, count, "the size")
        for trips in d.trips:
            most = _known_at_entry(d, object, trips, "the number of allocations")
            capacity = d.product(capacity, most)
        arrange(d, object, element, [capacity])
        flatten(d, object)
        object.block = None
        # An earlier pass over the loop made the memrefs, for the accesses that come before this.
        with d.inside(d.body):
            if object.holders is None:
                make_holders(d, object, lambda memref, leaf: None)
            assert object.holders is not None
            for leaf in leaves(object.element):
                holder = object.holders[leaf.offset]
                for memref in (
                    (holder.tags, holder.indices) if isinstance(holder, Table) else [holder]
                ):
                    assert isinstance(memref, DraftValue)
                    memref.shape = known(sizes_of(object, leaf))
                    _define(d, object, memref, leaf)
        taken = self._taken.setdefault(object, Cell("taken", lambda: Constant("i32", 0)))
        before = number(d.cells.get(taken), "i32")
        d.cells[taken] = arithmetic(d, "add", before, Constant("i32", 1), nsw=True)
        return Pointer.to(object, d.product(value_of(d, before), room) * element.size)

    def free(self, pointer: Pointer) -> None:
        """Cells that point into the object no longer keep it alive."""
        d, objects = self.d, {target.object for target in pointer.targets}
        if len(objects) == 1 and objects <= self.lengths.keys():
            for cell, value in d.cells.items():
                if isinstance(value, Pointer) and {x.object for x in value.targets} == objects:
                    d.cells[cell] = None
