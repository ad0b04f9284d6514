"""Defining variables and arrays, with their initialisers."""

import math
from collections import deque
from dataclasses import replace

from pycparser import c_ast

from neura.frontend.c import literals
from neura.frontend.c.declarations import Declarations, Meaning
from neura.frontend.c.graph import Form, Global, Node
from neura.frontend.c.memory import start_of
from neura.frontend.c.model import (
    CHAR,
    INT,
    Array,
    Buffer,
    Datum,
    Number,
    Pointer,
    Scalar,
    Type,
    Variable,
    peeled,
)
from neura.frontend.c.syntax import Syntax
from neura.isa.types import Constant

_MOST_STORES = 16
"""A longer list of constants is copied from a global."""

_Elements = dict[int, Scalar]
"""By row-major position."""


def _is_const(node: Syntax) -> bool:
    while isinstance(node, c_ast.ArrayDecl):
        node = node.type
    return "const" in node.quals


def _is_string(node: Syntax) -> bool:
    return isinstance(node, c_ast.Constant) and node.type == "string"


class Objects(Declarations):
    """The layer of the translator that defines variables and arrays, and initialises them."""

    def declare(self, node: Syntax) -> None:
        if isinstance(node.type, c_ast.FuncDecl):
            return
        if isinstance(node, c_ast.Typedef):
            self.bind(node.name, self.type_of(node.type))
        elif node.name is None:
            if isinstance(node.type, c_ast.Enum):
                self.type_of(node.type)
        elif "extern" in node.storage and not node.init:
            if not self.scopes or node.name not in self.names:
                fix = "define it, or pass it as an argument"
                raise self.error(f"'{node.name}' is declared but not defined in this file", fix)
            scopes, self.scopes = self.scopes, []
            scopes[-1][node.name] = self.lookup(node.name)
            self.scopes = scopes
        elif self.scopes and "static" not in node.storage:
            self._automatic(node, self.type_of(node.type))
        else:
            type = self.type_of(node.type)
            if node not in self.lasting:
                self.lasting[node] = self._lasting(node, type)
            self.bind(node.name, self.lasting[node])

    def _first_value(self, init: Syntax, type: Type) -> Datum:
        while isinstance(init, c_ast.InitList) and len(init.exprs) == 1:
            init = init.exprs[0]
        return self.coerce(self.value(init), type)

    def _automatic(self, node: Syntax, type: Type) -> None:
        if not isinstance(type, Array):
            variable = self.variable(node, node.name, type)
            variable.constant = _is_const(node.type)
            self.bind(node.name, variable)
            self.write(
                variable, self._first_value(node.init, type) if node.init else variable.initial
            )
            return
        type, elements = self._elements(node, type)
        fixed = all(isinstance(element.ref, Constant) for element in elements.values())
        if node.init and fixed and _is_const(node.type):
            self.bind(node.name, start_of(type, self._global(node, type, elements, True)))
            return
        buffer = self.buffer(node.name, type)
        sizes = [self.count_of([size]) for size in buffer.sizes]
        made = self.add("alloca", forms=[size for size in sizes if size.value is None])
        self._defines(made, buffer)
        self.bind(node.name, start_of(type, buffer))
        if node.init and fixed and len(elements) > _MOST_STORES:
            self.add("copy", [self._global(node, type, elements, True).value, buffer.value])
        elif node.init:
            self._fill(buffer, peeled(type)[0], sizes, elements)

    def _defines(self, node: Node, buffer: Buffer) -> None:
        node.results, buffer.value.node, buffer.value.top = [buffer.value], node, False

    def _fill(self, buffer: Buffer, type: Type, sizes: list[Form], elements: _Elements) -> None:
        def put(value: Scalar, *subscripts: Form) -> None:
            self.store(Pointer(type, buffer, subscripts), value)

        shape = [size.constant for size in sizes]
        if len(elements) < math.prod(shape):
            self.repeat(sizes, lambda *indices: put(Scalar.of(INT, 0), *indices))
            elements = {
                position: value
                for position, value in elements.items()
                if value != Scalar.of(value.type, 0)
            }
        for position, value in elements.items():
            strides = (math.prod(shape[n + 1 :]) for n in range(len(shape)))
            put(value, *(Form(position // stride % size) for stride, size in zip(strides, shape)))

    def _lasting(self, node: Syntax, type: Type) -> Meaning:
        if isinstance(type, Array):
            type, elements = self._elements(node, type)
            return start_of(type, self._global(node, type, elements, _is_const(node.type)))
        variable: Variable = self.variable(node, node.name, type)
        variable.constant = _is_const(node.type)
        first = self._first_value(node.init, type) if node.init else Scalar.of(INT, 0)
        variable.initial = self.coerce(first, type)
        if not all(isinstance(part, Constant) for part in self.parts(variable.initial)):
            raise self.error(f"'{node.name}' needs a constant initialiser", "assign it in the code")
        return variable

    def _global(self, node: Syntax, type: Array, elements: _Elements, constant: bool) -> Buffer:
        buffer = self.buffer(node.name, type)
        buffer.constant = constant
        if None in (buffer.value.shape or ()):
            raise self.error(f"'{node.name}' needs a constant size", "use a number or a macro")
        words = {
            position: value.ref.word
            for position, value in elements.items()
            if isinstance(value.ref, Constant)
        }
        if len(words) < len(elements):
            fix = "write the values out, or assign them in the code"
            raise self.error(f"'{node.name}' needs a constant initialiser", fix)
        words = {position: word for position, word in words.items() if word}
        self.globals.append(Global(buffer.value, self.where, words, constant))
        return buffer

    def _elements(self, node: Syntax, type: Array) -> tuple[Array, _Elements]:
        """The array's type, with the size that its initialiser gives it, and its first values."""
        if node.init is None:
            return type, {}
        shape = self.buffer(node.name, type).value.shape or ()
        element, sizes = peeled(type)
        assert isinstance(element, Number)
        if None in shape[1:] or (sizes[0] and shape[0] is None) or 0 in shape:
            fix = "give it a constant size, or fill it in a loop"
            raise self.error(f"'{node.name}' has a variable size and an initialiser", fix)
        if not isinstance(node.init, c_ast.InitList) and not _is_string(node.init):
            raise self.error(f"the initialiser of '{node.name}' is not a list", "put it in braces")
        elements: _Elements = {}
        strides = [math.prod(size or 1 for size in shape[n:]) for n in range(1, len(shape) + 1)]
        end = self._list(
            node.init, element, shape[0] and shape[0] * strides[0], strides, 0, elements
        )
        return replace(type, size=type.size or Form(-(-end // strides[0]))), elements

    def _list(
        self,
        node: Syntax,
        type: Number,
        room: int | None,
        strides: list[int],
        start: int,
        elements: _Elements,
    ) -> int:
        """Reads the initialiser of one array or row, and says how many elements it reaches."""
        items = deque([node] if _is_string(node) else node.exprs)
        position = end = 0
        while items:
            item, level = items.popleft(), 0
            if isinstance(item, c_ast.NamedInitializer):
                if len(item.name) > len(strides):
                    raise self.error("a designator has too many subscripts", "remove the last")
                indices = [self.constant(getattr(part, "expr", part)) for part in item.name]
                position = sum(index * stride for index, stride in zip(indices, strides))
                item, level = item.expr, len(indices) - 1
            with self.at(item):
                # Braces open the largest row that starts here.
                level = next(n for n in range(level, len(strides)) if position % strides[n] == 0)
                if _is_string(item):
                    width = strides[-2] if len(strides) > 1 else room
                    values, taken = self._string(item, type, width)
                elif isinstance(item, c_ast.InitList) and level < len(strides) - 1:
                    values, taken = [], strides[level]
                    if position < end:
                        for n in range(start + position, start + position + taken):
                            elements.pop(n, None)
                    self._list(item, type, taken, strides[level + 1 :], start + position, elements)
                else:
                    value = self._first_value(item, type)
                    assert isinstance(value, Scalar)
                    values, taken = [value], 1
                elements.update(enumerate(values, start + position))
                if position < 0 or (room is not None and position + taken > room):
                    fix = "remove it, or make the array larger"
                    raise self.error("this initialiser lies outside the array", fix)
            position += taken
            end = max(end, position)
        return end

    def _string(self, node: Syntax, type: Number, room: int | None) -> tuple[list[Scalar], int]:
        try:
            codes = literals.characters(node.value)
        except ValueError as error:
            raise self.error(f"{error} is not supported", "list the values") from None
        if type.ir != CHAR.ir or len(codes) > (room or len(codes)):
            raise self.error("this string does not fit the array", "use a longer array of char")
        return [Scalar.of(type, code) for code in codes], room or len(codes) + 1
