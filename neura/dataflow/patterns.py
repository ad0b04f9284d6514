"""Finds the expression of a fused op among the ops of a kernel."""

from collections.abc import Container, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from neura.analysis.packing import Element
from neura.arch.fused import Expression, Lane, Literal, Operand, Part
from neura.isa.ops import OPS
from neura.isa.types import WIDTH, Constant

Value = Hashable
"""A node's number for its result in the same iteration, a Constant, or anything else."""

_MOST_STEPS = 4000
"""Of one search. A long sum can be cut into terms in very many ways."""


class Shape(NamedTuple):
    """An op of the table. `taken` is the type of its first operand."""

    opcode: str
    type: str
    taken: str
    operands: tuple[Value, ...]


@dataclass(frozen=True, slots=True)
class Word:
    """One load of the `type`, in place of those of its lanes. Lane 0 is node `first`."""

    first: int
    type: str


class _Field(NamedTuple):
    """`bits` bits of a value from bit `low` on. For a loaded element, `load` is its node."""

    word: Value
    low: int
    bits: int
    load: int | None = None


_Bound = dict[int, Value]
_Loaded = dict[tuple[Value, int], int]
"""The load of each lane of a word of memory, by the word and the lane."""

_Found = Iterator[tuple[_Bound, _Loaded]]


class Matcher:
    """Matches expressions against a kernel's ops, by their numbers.

    Only a `private` op, which one other op alone uses, can become an inner part of a fused one.
    Ops that commute also associate here, since all are on integers.
    """

    def __init__(
        self, shapes: Mapping[int, Shape], elements: Mapping[int, Element], private: Container[int]
    ) -> None:
        self._shapes, self._elements, self._private = shapes, elements, private
        self._root, self._type, self._steps = 0, "", 0

    def match(self, expression: Expression, root: int) -> dict[int, Value] | None:
        """The value of each operand, if the expression gives node `root`. It may be a `Word`."""
        self._root, self._type, self._steps = root, self._shapes[root].type, _MOST_STEPS
        for bound, loaded in self._one(expression, root, {}, {}):
            if (words := self._words(loaded)) is not None:
                return {n: words.get(value, value) for n, value in bound.items()}
        return None

    def _words(self, loaded: _Loaded) -> dict[Value, Word] | None:
        """None if the program does not read all of a word, which might then be out of bounds."""
        words = {}
        for (word, _), load in loaded.items():
            lanes = range(WIDTH[self._type] // self._elements[load].bits)
            if any((word, lane) not in loaded for lane in lanes):
                return None
            words[word] = Word(loaded[word, 0], self._type)
        return words

    def _shape(self, value: Value) -> Shape | None:
        return self._shapes.get(value) if isinstance(value, int) else None

    def _inner(self, value: Value, opcode: str) -> tuple[Value, ...] | None:
        """The operands of the op that gives the value, if it has that opcode and can be fused."""
        shape = self._shape(value)
        if shape and shape.opcode == opcode and (value == self._root or value in self._private):
            return shape.operands
        return None

    def _one(self, node: Expression, value: Value, bound: _Bound, loaded: _Loaded) -> _Found:
        self._steps -= 1
        match node:
            case Operand(number):
                if bound.get(number, value) == value:
                    yield bound | {number: value}, loaded
            case Literal(number):
                if (
                    isinstance(value, Constant)
                    and value.word == Constant.of(self._type, number).word
                ):
                    yield bound, loaded
            case Lane(operand, bits, position, signed):
                field = self._extended(value, signed)
                if field and (field.low, field.bits) == (position * bits, bits):
                    more = {} if field.load is None else {(field.word, position): field.load}
                    yield from self._one(Operand(operand), field.word, bound, loaded | more)
            case Part(opcode) if (operands := self._inner(value, opcode)) is not None:
                if OPS[opcode].commutes:
                    yield from self._any_order(
                        opcode, _terms(node, opcode), operands, bound, loaded
                    )
                else:
                    yield from self._in_order(node.operands, operands, bound, loaded)

    def _in_order(
        self, nodes: Sequence[Expression], values: Sequence[Value], bound: _Bound, loaded: _Loaded
    ) -> _Found:
        if not nodes:
            yield bound, loaded
            return
        for found in self._one(nodes[0], values[0], bound, loaded):
            yield from self._in_order(nodes[1:], values[1:], *found)

    def _any_order(
        self,
        opcode: str,
        terms: Sequence[Expression],
        values: Sequence[Value],
        bound: _Bound,
        loaded: _Loaded,
    ) -> _Found:
        """Gives each term a value. A value that the same op makes may stand for several."""
        if not values or self._steps < 0:
            yield from () if terms else [(bound, loaded)]
            return
        first, *rest = values
        for term in dict.fromkeys(terms):
            others = list(terms)
            others.remove(term)
            for found in self._one(term, first, bound, loaded):
                yield from self._any_order(opcode, others, rest, *found)
        if len(values) < len(terms) and (operands := self._inner(first, opcode)):
            yield from self._any_order(opcode, terms, [*operands, *rest], bound, loaded)

    def _extended(self, value: Value, signed: bool) -> _Field | None:
        """The field of a word that the value is, extended by its sign or by zeros."""
        if (shape := self._shape(value)) is None:
            return None
        width, source, last = WIDTH[self._type], shape.operands[0], shape.operands[-1]
        if shape.opcode == ("sext" if signed else "zext"):
            return self._narrow(source)
        if not isinstance(last, Constant):
            return None
        if shape.opcode == "and" and not signed and (last.word + 1).bit_count() == 1:
            return self._low_bits(source, last.word.bit_length())
        if shape.opcode != ("ashr" if signed else "lshr"):
            return None
        word, raised = self._shifted(source, ("shl",))
        if raised > last.word:
            word, raised = source, 0
        return _Field(word, last.word - raised, width - last.word)

    def _narrow(self, value: Value) -> _Field | None:
        if isinstance(value, int) and (element := self._elements.get(value)):
            lane = element.lane_in(self._type)
            return lane and _Field(lane[0], lane[1] * element.bits, element.bits, value)
        shape = self._shape(value)
        if shape and shape.opcode == "trunc" and WIDTH[shape.taken] == WIDTH[self._type]:
            return self._low_bits(shape.operands[0], WIDTH[shape.type])
        return None

    def _low_bits(self, value: Value, bits: int) -> _Field:
        return _Field(*self._shifted(value, ("lshr", "ashr")), bits)

    def _shifted(self, value: Value, opcodes: Container[str]) -> tuple[Value, int]:
        """What one of these shifts by a constant makes the value from, and by how much."""
        shape = self._shape(value)
        if shape and shape.opcode in opcodes and isinstance(count := shape.operands[1], Constant):
            return shape.operands[0], count.word
        return value, 0


def _terms(node: Expression, opcode: str) -> list[Expression]:
    if isinstance(node, Part) and node.opcode == opcode:
        return [term for operand in node.operands for term in _terms(operand, opcode)]
    return [node]
