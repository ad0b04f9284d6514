"""Global and static variables, with their initial contents."""

from collections.abc import Callable
from functools import partial

import numpy as np

from neura.frontend.llvm.ir import Operand, Variable, bare
from neura.frontend.llvm.module import Module
from neura.frontend.raising.arrangement import (
    arrange,
    flatten,
    make_holders,
    new_memref,
)
from neura.frontend.raising.graph import DraftValue, Form, Global, Node
from neura.frontend.raising.kinds import position
from neura.frontend.raising.memory import Memory, members
from neura.frontend.raising.subscripts import locate, strides
from neura.frontend.raising.values import NOWHERE, Cell, Object, Pointer, Table, Target, Value
from neura.isa.layout import POINTER, Array, Layout, Leaf, Number, leaves, only_type
from neura.isa.types import WIDTH, Constant
from neura.witness.program import Watched


class _Image:
    """The initial bytes of a variable, and the pointers among them. No bytes means all zeros."""

    def __init__(self, size: int) -> None:
        self.size, self.data = size, bytearray()
        self.pointers: dict[int, Pointer] = {}

    def write(self, at: int, data: bytes) -> None:
        self.data = self.data or bytearray(self.size)
        self.data[at : at + len(data)] = data

    def fill(self, at: int, operand: Operand, evaluate: Callable[[Operand], Value]) -> None:
        value, type = operand.value, operand.type
        if isinstance(value, bytes):
            self.write(at, value)
        elif isinstance(value, tuple) and not isinstance(type, Number):
            for (offset, _), part in zip(members(type), value):
                self.fill(at + offset, part, evaluate)
        elif value and isinstance(value, int):
            self.write(at, value.to_bytes(type.size, "little"))
        elif value:
            found = evaluate(operand)
            if isinstance(found, Constant):
                self.write(at, found.word.to_bytes(type.size, "little"))
            elif isinstance(found, Pointer):
                self.pointers[at] = found

    def scalar(self, at: int, type: Number) -> Value:
        word = int.from_bytes(self.data[at : at + type.size], "little")
        if type == POINTER:
            return self.pointers.get(at) or Pointer.to(NOWHERE, Form(word))
        return Constant(type.type, word & (1 << WIDTH[type.type]) - 1)

    def gathered(self, at: int, dimensions: tuple[tuple[int, int], ...], size: int) -> bytes:
        if not self.data:
            return b""
        shape, steps = [x for x, _ in dimensions], [x for _, x in dimensions]
        return np.ndarray(shape, f"u{size}", self.data, at, steps).tobytes()


class Statics:
    """The symbols that one draft has reached."""

    def __init__(self, memory: Memory) -> None:
        self.d, self.memory = memory.d, memory
        self.globals: dict[DraftValue, Global] = {}
        self._reached: dict[tuple[Module, str], Object] = {}
        self._watched: list[tuple[DraftValue, str, Leaf, Object]] = []
        self._homes: dict[Cell, DraftValue] = {}

    def object(self, module: Module, symbol: str, evaluate: Callable[[Operand], Value]) -> Object:
        key = module, module.resolved(symbol)
        if key not in self._reached:
            variable = module.variable(key[1])
            declared = module.debug.variable(variable.debug if variable else None)
            name = declared.name or bare(key[1]).strip("._").split(".")[-1]
            object = self._reached[key] = self.memory.objects.get(key, name)
            if variable is None:
                object.function = key[1]
                object.refusal = self.d.error(f"'{name}' is a function", "call it")
            elif variable.initial is None:
                cause = f"'{name}' is declared but not defined"
                object.refusal = self.d.error(cause, "name the file that defines it too")
            else:
                with self.d.inside(self.d.body):
                    self.d.where = declared.where or self.d.where
                    layout = _layout(variable, module.debug.layout(declared.type))
                    self._define(object, key[1], variable, layout, evaluate)
        return self._reached[key]

    def _define(
        self,
        object: Object,
        symbol: str,
        variable: Variable,
        layout: Layout,
        evaluate: Callable[[Operand], Value],
    ) -> None:
        d, image = self.d, _Image(variable.type.size)
        arrange(d, object, layout)
        flatten(d, object)
        make_holders(d, object, lambda memref, leaf: None)
        assert variable.initial is not None and object.holders is not None
        image.fill(0, variable.initial, partial(_constant, evaluate))
        object.constant = image.scalar if variable.constant else None
        entries = self._table_entries(object, image)
        # A native run has other addresses, so words that may hold them cannot be compared.
        has_pointers = any(x.type == POINTER for x in (*leaves(layout), *leaves(variable.type)))
        hides_addresses = has_pointers and (object.findings.is_flat or bool(image.pointers))
        for leaf in leaves(object.element):
            holder = object.holders[leaf.offset]
            if isinstance(holder, Table):
                self._fill_table(object, holder, entries.get(leaf.offset, []))
                continue
            if isinstance(holder, Cell):
                holder.first = partial(image.scalar, leaf.offset, leaf.type)
                if leaf.type == POINTER:
                    continue
                home = self._homes[holder] = new_memref(d, object, leaf, leaf.type.type)
                holder = home
            assert isinstance(holder, DraftValue)
            content = image.gathered(leaf.offset, self._dimensions(object, leaf), leaf.type.size)
            self.globals[holder] = Global(holder, d.where, content, variable.constant)
            if not (variable.constant or holder.is_padding or hides_addresses):
                self._watched.append((holder, symbol, leaf, object))

    def _dimensions(self, object: Object, leaf: Leaf) -> tuple[tuple[int, int], ...]:
        steps = strides(self.d, object.sizes, object.element.size)
        outer = ((size.constant, x.constant) for size, x in zip(filter(None, object.sizes), steps))
        return (*outer, *leaf.dimensions)

    def _table_entries(
        self, object: Object, image: _Image
    ) -> dict[int | None, list[tuple[list[int], Pointer]]]:
        """The subscripts of each leaf's pointers. One among numbers becomes an address."""
        entries: dict[int | None, list[tuple[list[int], Pointer]]] = {}
        for at, value in image.pointers.items():
            place = locate(self.d, Target(object, Form(at)))
            if place and place.type == POINTER:
                subscripts = [x.constant for x in place.subscripts[0 if object.sizes else 1 :]]
                entries.setdefault(place.leaf, []).append((subscripts, value))
            else:
                address = self.memory.objects.address(self.d, value)
                assert isinstance(address, Constant)
                image.write(at, address.word.to_bytes(8, "little"))
        return entries

    def _fill_table(
        self, object: Object, table: Table, entries: list[tuple[list[int], Pointer]]
    ) -> None:
        for _, value in entries:
            self.memory.admit(table, value)
        shape = [size or 0 for size in table.tags.shape or ()]
        tags, indices = np.zeros((2, *shape), np.int32)
        for subscripts, value in entries:
            if (target := value.targets[0]) != Target(NOWHERE):
                n, index = position(table.kinds, target)
                tags[*subscripts], indices[*subscripts], table.is_used = n + 1, index.constant, True
        for memref, content in ((table.tags, tags), (table.indices, indices)):
            is_constant = object.constant is not None
            self.globals[memref] = Global(memref, self.d.where, content.tobytes(), is_constant)

    def write_back(self) -> None:
        """Stores the cells that have changed, so that a run can be checked by them."""
        for cell, memref in self._homes.items():
            value = self.d.cells.get(cell, cell.initial)
            if isinstance(value, DraftValue | Constant) and value != cell.initial:
                self.d.store(value, memref, [])

    def watched(self, live: set[DraftValue | Node]) -> list[Watched]:
        """For once the memrefs have their final names."""
        return [
            Watched(str(memref.name), symbol, x.offset, self._dimensions(object, x), memref.type)
            for memref, symbol, x, object in self._watched
            if memref in live
        ]


def _constant(evaluate: Callable[[Operand], Value], operand: Operand) -> Value:
    value = evaluate(operand)
    if isinstance(value, DraftValue) and value.node and value.node.refusal:
        raise value.node.refusal
    return value


def _layout(variable: Variable, declared: Layout | None) -> Layout:
    """Clang gives a variable the type of its initialiser, which may not be the declared one."""
    if declared and declared.size == variable.type.size:
        return declared
    word = only_type(variable.type)
    if word and not isinstance(variable.type, Array | Number):
        return Array(word, variable.type.size // word.size)
    return variable.type
