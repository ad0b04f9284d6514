"""What a fused op of the architecture file means: its parts, as the operation table has them."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeVar

from neura.arch.fused import Expression, FusedOp, Lane, Literal, Operand, Part, operands_in
from neura.arch.model import Architecture
from neura.isa.ops import FUSED, OPS
from neura.isa.types import WIDTH, Constant, is_float

T = TypeVar("T")


def opcode_of(op: FusedOp) -> str:
    return FUSED + op.name


@lru_cache(maxsize=16)
def fused_opcodes(arch: Architecture) -> dict[str, FusedOp]:
    """The fused ops of all the arrays, by their opcodes, in the order of their names."""
    return dict(sorted({opcode_of(op): op for x in arch.arrays for op in x.fused_ops}.items()))


def accepts(op: FusedOp, operands: Sequence[str], result: str) -> bool:
    """Whether the op exists for these types."""
    is_wide_enough = WIDTH.get(result, 0) >= op.least_width
    return list(operands) == [result] * op.arity and is_wide_enough and not is_float(result)


def carry_out(
    op: FusedOp,
    type: str,
    operands: Sequence[T],
    constant: Callable[[Constant], T],
    make: Callable[[str, list[T]], T],
) -> T:
    """The op's result, if `make` gives that of an op of the table. All values have the `type`."""

    def shifted(opcode: str, value: T, count: int) -> T:
        return make(opcode, [value, constant(Constant.of(type, count))]) if count else value

    def value(node: Expression) -> T:
        match node:
            case Operand(number):
                return operands[number]
            case Literal(number):
                return constant(Constant.of(type, number))
            case Lane(operand, bits, position, signed):
                on_top = shifted("shl", operands[operand], WIDTH[type] - bits * (position + 1))
                return shifted("ashr" if signed else "lshr", on_top, WIDTH[type] - bits)
        return make(node.opcode, list(map(value, node.operands)))

    return value(op.expression)


def evaluate(op: FusedOp, type: str, words: Sequence[int]) -> int:
    """The result's word."""

    def make(opcode: str, given: list[int]) -> int:
        return OPS[opcode].evaluate([type] * len(given), type, given)

    return carry_out(op, type, words, lambda constant: constant.word, make)


@lru_cache(maxsize=64)
def without_addend(op: FusedOp) -> Expression | None:
    """What is left of a sum once an operand that it only adds is 0, if it has one."""
    read = operands_in(op.expression)

    def rest(node: Expression) -> Expression | None:
        if not isinstance(node, Part) or node.opcode != "add":
            return None
        for term, other in (node.operands[::-1], node.operands):
            if isinstance(term, Operand) and read.count(term.number) == 1:
                return other
            if (shorter := rest(term)) is not None:
                return Part("add", (shorter, other))
        return None

    return rest(op.expression)


def stand_in(arch: Architecture, opcode: str) -> FusedOp | None:
    """A fused op that can do the work of a plain one, as a multiply-add does that of `mul`."""
    for op in arch.fused_ops:
        match without_addend(op):
            case Part(name, (Operand(first), Operand(second))) if name == opcode:
                if first != second and op.least_width == 1:
                    return op
    return None
