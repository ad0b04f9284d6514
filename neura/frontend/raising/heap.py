"""The heap. Each call of `malloc`, as it is inlined, is one object."""

from neura.errors import Diagnostic, Location
from neura.frontend.raising.allocation import allocate, bound, define
from neura.frontend.raising.arrangement import arrange, flatten, make_holders, sizes_of
from neura.frontend.raising.drafter import Drafter
from neura.frontend.raising.graph import DraftValue, Form, known
from neura.frontend.raising.integers import compared_sums, from_form
from neura.frontend.raising.values import Cell, Object, Pointer, Table, number
from neura.isa.layout import BYTE, Layout, leaves
from neura.isa.types import Constant

MAX_UNBOUNDED_BYTES = 1 << 20
"""The room for all that one call gives, if nothing bounds that on entry to the function."""


class Heap:
    """The allocations of one draft.

    If what a call gives in one iteration is still held in the next, its object is a pool with room
    for every iteration. Nothing is given back to a pool.
    """

    def __init__(self, d: Drafter) -> None:
        self.d = d
        self.lengths: dict[Object, Form] = {}
        """In bytes, of each object that is not a pool."""
        self.remarks: dict[Location, Diagnostic] = {}
        self._taken: dict[Object, Cell] = {}

    def malloc(self, object: Object, length: Form) -> Pointer:
        d, element = self.d, object.findings.element or BYTE
        object.is_untyped, object.loops = True, len(d.trips)
        count = d.quotient(length + (element.size - 1), Form(element.size))
        if object.findings.outlives_iteration and object not in self.lengths:
            return self._take_from_pool(object, element, count)
        self.lengths[object] = length
        if object.findings.outlives_block and bound(d, count) is None:
            count = self._limited(element, count)
        return allocate(d, object, element, [] if count == Form(1) else [count])

    def _limited(self, element: Layout, needed: Form) -> Form:
        """How many elements there is room for. The run stops if more are needed."""
        d, capacity = self.d, Form(max(MAX_UNBOUNDED_BYTES // element.size, 1))
        room = f"{MAX_UNBOUNDED_BYTES:,} bytes"
        d.check(
            compared_sums(d, "sle", needed, capacity), f"this allocates more than {room} in all"
        )
        if not d.is_trial:
            cause = f"nothing bounds what is allocated here, so it gets {room}"
            fix = "allocate the most that it can need once, before any loop"
            self.remarks[d.where] = Diagnostic("remark", cause, d.where, fix)
        return capacity

    def _take_from_pool(self, object: Object, element: Layout, count: Form) -> Pointer:
        d = self.d
        taken = self._taken.setdefault(object, Cell("taken", lambda: Constant("i64", 0)))
        before = Form.of(number(taken.among(d.cells), "i64"))
        room, *trips = (form and bound(d, form) for form in (count, *d.trips))
        if room is None or None in trips:
            room = d.at_least(count, 0)
            capacity = self._limited(element, before + room)
        else:
            capacity = room = d.at_least(room, 0)
            for most in filter(None, trips):
                capacity = d.product(capacity, d.at_least(most, 0))
        d.cells[taken] = from_form(d, before + room, "i64")
        arrange(d, object, element, [capacity])
        flatten(d, object)
        object.block = None
        # An earlier pass over the loop made the memrefs, for the accesses that come before this.
        with d.inside(d.body):
            if object.holders is None:
                make_holders(d, object, lambda memref, leaf: None)
            assert object.holders is not None
            for leaf in leaves(object.element):
                held = object.holders[leaf.offset]
                for memref in (held.tags, held.indices) if isinstance(held, Table) else [held]:
                    assert isinstance(memref, DraftValue)
                    memref.shape = known(sizes_of(object, leaf))
                    define(d, object, memref, leaf)
        return Pointer.to(object, before * element.size)

    def free(self, pointer: Pointer) -> None:
        """Cells that point into the object no longer keep it alive."""
        d, objects = self.d, {target.object for target in pointer.targets}
        if len(objects) == 1 and objects <= self.lengths.keys():
            for cell, value in d.cells.items():
                if isinstance(value, Pointer) and {x.object for x in value.targets} == objects:
                    d.cells[cell] = None
