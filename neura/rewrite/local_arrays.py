"""Removes the false dependences that local arrays bring: constant tables, and reused scratch."""

import math
from collections.abc import Iterable, Sequence
from types import UnionType

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import MemRefType, ModuleOp, StringAttr
from xdsl.ir import Block, Operation, SSAValue

from neura.analysis.linear import Atom, Linear, Linearizer
from neura.analysis.loops import is_for, level_of
from neura.analysis.memory import Access, accesses_in, touched
from neura.analysis.tables import Element, elements_of
from neura.analysis.values import constant_of
from neura.dialects import affine
from neura.dialects.marks import STAGE_NAME
from neura.dialects.scalars import buffer_type
from neura.dialects.writer import Writer, erase, replace
from neura.rewrite.constant_globals import add_constant_global

_Load = memref.LoadOp | affine.LoadOp
_Store = memref.StoreOp | affine.StoreOp

_LARGEST_SCRATCH = 64
_MOST_STEPS = 1024
"""How many iterations of loops are followed to find which elements of a scratch array they fill."""


def make_tables(function: func.FuncOp) -> None:
    """Makes a constant global of each array that is filled with constants, and then only read.

    Before:  for i { t[0] = 3;  t[1] = 5;  b[i] = t[a[i]] }
    After:   t = [3, 5];  for i { b[i] = t[a[i]] }
    """
    for allocation in list(filter(_is_plain, function.walk())):
        _make_table(allocation, function)


def split_scratch_arrays(function: func.FuncOp) -> None:
    """Gives a small array of its own to each nest that reads only what it has written itself.

    Before:  t;  for i { t[0] = a[i]; b[i] = t[0] }  for j { t[0] = b[j]; c[j] = t[0] }
    After:   t;  for i { t[0] = a[i]; b[i] = t[0] }  u;  for j { u[0] = b[j]; c[j] = u[0] }

    No other nest then reads what one stores, so the stores can go once the values are forwarded.
    """
    for allocation in list(filter(_is_plain, function.body.block.ops)):
        if _size(allocation.results[0]) <= _LARGEST_SCRATCH:
            _split_scratch(allocation, function.body.block)


def _is_plain(allocation: Operation) -> bool:
    """Whether the op allocates a static shape in the default layout, of which no view is made."""
    if not isinstance(allocation, memref.AllocOp | memref.AllocaOp):
        return False
    buffer = allocation.results[0]
    assert isinstance(buffer.type, MemRefType)
    plain = MemRefType(buffer.type.element_type, buffer.type.get_shape())
    users = (use.operation for use in buffer.uses)
    return (
        not allocation.operands
        and buffer.type == plain
        and all(isinstance(user, _Load | _Store | memref.DeallocOp) for user in users)
    )


def _users(buffer: SSAValue, kind: type[Operation] | UnionType) -> list[Operation]:
    users = (use.operation for use in buffer.uses)
    return list(filter(lambda user: isinstance(user, kind), users))


def _size(buffer: SSAValue) -> int:
    return math.prod(size or 0 for size in buffer_type(buffer.type).shape)


def _make_table(allocation: Operation, function: func.FuncOp) -> None:
    buffer, module = allocation.results[0], function.parent_op()
    stores, loads = _users(buffer, _Store), _users(buffer, _Load)
    if not loads or not 0 < len(stores) == _size(buffer) or not isinstance(module, ModuleOp):
        return
    contents = {
        access.subscripts: constant_of(access.op.operands[0])
        for access in accesses_in(stores, Linearizer())
    }
    elements = [contents.get(element) for element in elements_of(buffer_type(buffer.type).shape)]
    if None in elements or not _all_precede(stores, loads):
        return
    assert isinstance(buffer.type, MemRefType)
    words = (element.word for element in elements if element)
    table = add_constant_global(function, buffer.name_hint or "table", buffer.type, words)
    table.location = allocation.location
    _keep_stage_name(stores[0], buffer, function.body.block)
    for op in (*stores, *_users(buffer, memref.DeallocOp)):
        erase(op)
    get = memref.GetGlobalOp(table.sym_name.data, buffer.type)
    [made] = Writer.before(allocation).add(get).results
    made.name_hint = buffer.name_hint
    replace(allocation, [made])


def _all_precede(stores: Sequence[Operation], loads: Sequence[Operation]) -> bool:
    """Whether the stores are in one block, and every load is further on in it."""
    block = stores[0].parent
    assert block is not None
    if any(store.parent is not block for store in stores):
        return False
    position: dict[Operation | None, int] = {op: n for n, op in enumerate(block.ops)}
    last = max(position[store] for store in stores)
    return all(position.get(block.find_ancestor_op_in_block(load), -1) > last for load in loads)


def _keep_stage_name(store: Operation, buffer: SSAValue, top: Block) -> None:
    """A stage is named after the last buffer that it writes, and stored schedules use the name."""
    nest = top.find_ancestor_op_in_block(store)
    assert nest is not None
    written = [each for op in nest.walk() for each, writes in touched(op) if writes]
    if nest is not store and written[-1] is buffer:
        nest.attributes.setdefault(STAGE_NAME, StringAttr(buffer.name_hint or "stage"))


def _split_scratch(allocation: Operation, top: Block) -> None:
    buffer = allocation.results[0]
    accesses: dict[Operation | None, list[Operation]] = {}
    for op in _users(buffer, _Load | _Store):
        accesses.setdefault(top.find_ancestor_op_in_block(op), []).append(op)
    nests = [op for op in top.ops if op in accesses]
    for nest in reversed(nests[1:]):
        if not nest.regions or not _Filling(buffer, accesses[nest]).suffices([nest], set(), {}):
            return
        own = memref.AllocaOp.build(operands=[[], []], result_types=[buffer.type])
        Writer.before(allocation).add(own).memref.name_hint = buffer.name_hint
        for op in accesses[nest]:
            op.operands[op.operands.index(buffer)] = own.memref


class _Filling:
    """A walk that follows which elements of a buffer have surely been written."""

    def __init__(self, buffer: SSAValue, ops: Sequence[Operation]) -> None:
        self.sums, self.steps = Linearizer(), 0
        self.whole = set(elements_of(buffer_type(buffer.type).shape))
        self.accesses = {access.op: access for access in accesses_in(ops, self.sums)}

    def suffices(
        self, ops: Iterable[Operation], written: set[Element], indices: dict[Atom, int]
    ) -> bool:
        """Whether the ops read only what is `written` by then. `indices` are of loops around."""
        for op in ops:
            if written >= self.whole:
                return True
            if access := self.accesses.get(op):
                element = _element(access, indices)
                if element in self.whole and access.writes:
                    written.add(element)
                elif element not in written and not access.writes:
                    return False
            elif (trips := self._trips(op)) is not None:
                block = op.regions[0].block
                for n in trips:
                    if not self.suffices(block.ops, written, indices | {block.args[0]: n}):
                        return False
            else:
                blocks = (block for region in op.regions for block in region.blocks)
                if not all(self.suffices(block.ops, set(written), indices) for block in blocks):
                    return False
        return True

    def _trips(self, op: Operation) -> range | None:
        """The indices of a loop that is short enough to follow."""
        if not is_for(op):
            return None
        level = level_of(op, self.sums)
        start, step, trips = level.lower[0].value, level.step.value, level.trips
        if start is None or step is None or trips is None or level.lower[1:]:
            return None
        if trips > _LARGEST_SCRATCH or self.steps + trips > _MOST_STEPS:
            return None
        self.steps += trips
        return range(start, start + step * trips, step)


def _element(access: Access, indices: dict[Atom, int]) -> Element:
    """The subscripts, with the values of the known indices put in."""
    found = []
    for subscript in access.subscripts or ():
        known = {atom: factor for atom, factor in subscript.terms.items() if atom in indices}
        total = sum(factor * indices[atom] for atom, factor in known.items())
        found.append(subscript - Linear(-total, known))
    return tuple(found)
