"""Objects that are not arguments or globals. They become `memref.alloca`."""

from collections.abc import Sequence
from contextlib import nullcontext

from neura.frontend.raising.arrangement import arrange, flatten, make_holders, sizes_of
from neura.frontend.raising.drafter import Drafter
from neura.frontend.raising.graph import DraftValue, Form, Node
from neura.frontend.raising.values import Cell, Object, Pointer
from neura.isa.layout import Layout, Leaf

_MOST_BOUND = 1 << 24
"""A size whose only known bound is larger than this is taken to have none."""


def bound(d: Drafter, form: Form) -> Form | None:
    """A sum of values of the function's own block that is never less than `form`."""
    total = Form(form.constant)
    for atom, factor in form.terms:
        part: Form | None = Form.atom(atom) * factor
        if atom in d.spans:
            least, greatest = d.spans[atom]
            part = bound(d, (greatest if factor > 0 else least) * factor)
        elif not atom.is_top:
            high = (Form.atom(atom) * factor).high
            part = Form(int(high)) if abs(high) <= _MOST_BOUND * abs(factor) else None
        if part is None:
            return None
        total += part
    return total


def _known_at_entry(d: Drafter, object: Object, size: Form) -> Form:
    if (most := bound(d, size)) is not None:
        return d.at_least(most, 0)
    if d.is_trial:
        return Form(1)
    cause = f"the size of '{object.name}' is neither known nor bounded on entry to the function"
    raise d.error(cause, "allocate the most that it can need once, before any loop or condition")


def define(d: Drafter, object: Object, memref: DraftValue, leaf: Leaf) -> None:
    sizes = [size for size in sizes_of(object, leaf) if size]
    assert memref.shape is not None
    dynamic = [size for size, count in zip(sizes, memref.shape) if count is None]
    memref.node = Node("alloca", d.where, forms=dynamic, results=[memref])
    d.block.nodes.append(memref.node)


def allocate(d: Drafter, object: Object, layout: Layout, sizes: Sequence[Form] = ()) -> Pointer:
    """It goes in the function's own block if its size is constant, or if it has to."""
    if object.findings.outlives_block:
        sizes = [_known_at_entry(d, object, size) for size in sizes]
    is_constant = all(size.value is not None for size in sizes)
    in_place = not is_constant and not object.findings.outlives_block
    geometry = object.element, object.sizes
    arrange(d, object, layout, [Form(max(x.constant, 0)) if is_constant else x for x in sizes])
    flatten(d, object)
    if object.holders is None or not is_constant or geometry != (object.element, object.sizes):
        object.block = d.block if in_place else None
        with nullcontext() if in_place else d.inside(d.body):
            make_holders(d, object, lambda memref, leaf: define(d, object, memref, leaf))
    return Pointer.to(object)


def release(d: Drafter, object: Object) -> None:
    """Forgets what a dead object's cells hold."""
    for holder in (object.holders or {}).values():
        if isinstance(holder, Cell):
            d.cells.pop(holder, None)
