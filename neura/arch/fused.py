"""A fused op that the architecture file declares, as a tree of the ops that it is made of."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

OPERANDS = "abc"
"""The names of a fused op's operands. A unit has no more inputs."""

PART_UNITS = {
    **dict.fromkeys(("add", "sub", "abs"), "add"),
    "mul": "mul",
    **dict.fromkeys(("and", "or", "xor"), "logic"),
    **dict.fromkeys(("shl", "lshr", "ashr"), "shift"),
    **dict.fromkeys(("min", "max", "minu", "maxu"), "cmp"),
}
"""The opcodes that a fused op may be made of, each with the unit that runs it alone."""

OPERATORS = {
    "or": ("|", 1),
    "xor": ("^", 2),
    "and": ("&", 3),
    "shl": ("<<", 4),
    "ashr": (">>", 4),
    "add": ("+", 5),
    "sub": ("-", 5),
    "mul": ("*", 6),
}
"""The parts that have a sign, and how tightly it binds. The rest are written as functions."""


@dataclass(frozen=True, slots=True)
class Operand:
    """`a`, `b` or `c`, counted from 0."""

    number: int


@dataclass(frozen=True, slots=True)
class Literal:
    """A whole number. It wraps to the op's type."""

    value: int


@dataclass(frozen=True, slots=True)
class Lane:
    """`bits` bits of an operand, from bit `position` × `bits` on, extended to the op's type."""

    operand: int
    bits: int
    position: int
    signed: bool


@dataclass(frozen=True, slots=True)
class Part:
    """One of the ops in `PART_UNITS`."""

    opcode: str
    operands: tuple["Expression", ...]

    @property
    def unit(self) -> str:
        return PART_UNITS[self.opcode]


Expression = Operand | Literal | Lane | Part


def walk(expression: Expression) -> Iterator[Expression]:
    """Every node of the tree, each after those that it takes."""
    for operand in expression.operands if isinstance(expression, Part) else ():
        yield from walk(operand)
    yield expression


def operands_in(expression: Expression) -> list[int]:
    """The operand that each of the leaves reads."""
    leaves = (node for node in walk(expression) if isinstance(node, Operand | Lane))
    return [leaf.number if isinstance(leaf, Operand) else leaf.operand for leaf in leaves]


def bits_of(expression: Expression, width: int) -> int:
    """The bits that hold its value, with a sign, in a unit of `width` bits."""
    match expression:
        case Lane(_, bits, _, signed):
            return min(bits + (not signed), width)
        case Literal(value):
            return min(max(value, ~value).bit_length() + 1, width)
        case Part("mul", operands):
            return min(sum(bits_of(operand, width) for operand in operands), width)
        case Part("add" | "sub", operands):
            return min(max(bits_of(operand, width) for operand in operands) + 1, width)
    return width


def spell(expression: Expression, binding: int = 0) -> str:
    """The text that reads back as the expression, inside an operator of that `binding`."""
    match expression:
        case Operand(number):
            return OPERANDS[number]
        case Literal(value):
            return str(value)
        case Lane(operand, bits, position, signed):
            return f"{'i' if signed else 'u'}{bits}({OPERANDS[operand]}, {position})"
    if expression.opcode not in OPERATORS:
        return f"{expression.opcode}({', '.join(map(spell, expression.operands))})"
    (sign, own), (left, right) = OPERATORS[expression.opcode], expression.operands
    text = f"{spell(left, own)} {sign} {spell(right, own + 1)}"
    return text if own >= binding else f"({text})"


@dataclass(frozen=True)
class FusedOp:
    """An op that does all of `expression` in one slot, on the unit called `name`.

    Its operands and its result have one integer type, at whose width every part wraps.
    """

    name: str
    expression: Expression

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        return tuple(node for node in walk(self.expression) if isinstance(node, Part))

    @cached_property
    def arity(self) -> int:
        return max(operands_in(self.expression)) + 1

    @cached_property
    def least_width(self) -> int:
        """Of a type that has all the lanes that it reads."""
        lanes = (node for node in walk(self.expression) if isinstance(node, Lane))
        return max((lane.bits * (lane.position + 1) for lane in lanes), default=1)

    def longest_path(self, latency: Callable[[str], int]) -> int:
        """The cycles of its parts one after the other, given the `latency` of each unit."""

        def ready(node: Expression) -> int:
            if not isinstance(node, Part):
                return 0
            return latency(node.unit) + max(map(ready, node.operands))

        return ready(self.expression)
