"""The order of the rows of a `float **` argument whose pointers the program exchanges.

The caller has one array and no pointers. So the rows stay where they are during the run, and are
moved at its end to the places of the pointers that lead to them.
"""

from collections.abc import Sequence

from neura.frontend.raising.drafter import Drafter
from neura.frontend.raising.graph import DraftValue, Form, Node
from neura.frontend.raising.integers import from_form
from neura.frontend.raising.pointers import possible
from neura.frontend.raising.subscripts import locate
from neura.frontend.raising.values import Object, Pointer


class RowOrder:
    """For each pointer, the number of its row in `rows`, whose memrefs are `parts`."""

    def __init__(self, d: Drafter, rows: Object, parts: Sequence[DraftValue]) -> None:
        self.d, self.rows, self.parts = d, rows, parts
        with d.inside(d.body):
            sizes = _sizes(d, parts[0])[:1]
            self.numbers = _scratch(d, f"{rows.name}_row", "i32", sizes)
            d.repeat(sizes, lambda at: d.store(from_form(d, at[0], "i32"), self.numbers, at))

    def row_of(self, subscripts: list[Form]) -> list[Form]:
        return [Form.of(self.d.load(self.numbers, subscripts))]

    def point(self, subscripts: list[Form], value: Pointer) -> bool:
        """Whether the pointer is plainly to the start of one of the rows, and so could be kept."""
        d, targets = self.d, possible(self.d, value)
        place = locate(d, targets[0]) if [x.object for x in targets] == [self.rows] else None
        if (
            place is None
            or place.leaf
            or any(x != Form() for x in (*place.subscripts[1:], place.byte))
        ):
            return False
        d.store(from_form(d, place.subscripts[0], "i32"), self.numbers, subscripts)
        return True

    def move_rows(self) -> None:
        for part in self.parts:
            self._move(part)

    def _move(self, part: DraftValue) -> None:
        d, sizes = self.d, _sizes(self.d, part)
        moved = _scratch(d, f"{part.name}_moved", part.type, sizes)
        d.repeat(sizes, lambda at: d.store(d.load(part, self.row_of(at[:1]) + at[1:]), moved, at))
        d.repeat(sizes, lambda at: d.store(d.load(moved, at), part, at))


def _sizes(d: Drafter, memref: DraftValue) -> list[Form]:
    return [Form(size) if size else d.size(memref, n) for n, size in enumerate(memref.shape or ())]


def _scratch(d: Drafter, name: str, type: str, sizes: list[Form]) -> DraftValue:
    memref = DraftValue(type, d.block, name=name, shape=tuple(size.value for size in sizes))
    dynamic = [size for size in sizes if size.value is None]
    memref.node = Node("alloca", d.where, forms=dynamic, results=[memref])
    d.block.nodes.append(memref.node)
    return memref
