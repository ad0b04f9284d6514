"""LLVM IR as plain data. A local's name keeps its `%`, and a symbol's its `@`."""

from dataclasses import dataclass, field

from neura.errors import Location
from neura.isa.layout import Array, Layout


@dataclass(frozen=True)
class Vector(Array):
    """A vector type, which is raised lane by lane."""

    @property
    def size(self) -> int:
        return 1 << (self.count * self.element.size - 1).bit_length()

    @property
    def align(self) -> int:
        return self.size


@dataclass(frozen=True)
class Operand:
    """A value with its type.

    `value` is a name; the bits of a scalar, or 0 for any constant of zeros; None if it is
    undefined; the elements of an aggregate; the bytes of a string; or a constant expression.
    """

    type: Layout
    value: "str | int | tuple[Operand, ...] | bytes | Instruction | None"


@dataclass(eq=False)
class Instruction:
    """An instruction or a constant expression. A call's first operand is its callee."""

    opcode: str
    type: Layout
    """Of the result, if it is written; otherwise of the first operand."""
    operands: list[Operand] = field(default_factory=list)
    flags: frozenset[str] = frozenset()
    """Words such as `nsw`, a comparison's predicate, and `auto-init`."""
    labels: list[str] = field(default_factory=list)
    """The blocks that it jumps to, or that a phi's operands come from."""
    result: str | None = None
    where: Location | None = None
    loop: Location | None = None
    """For a back edge, where the source's loop begins."""

    @property
    def callee(self) -> str | None:
        """The symbol that a direct call names."""
        value = self.operands[0].value if self.opcode == "call" else None
        return value if isinstance(value, str) and value.startswith("@") else None

    def uses(self) -> list[str]:
        """The locals that it reads."""
        values = (operand.value for operand in self.operands)
        return [value for value in values if isinstance(value, str) and value.startswith("%")]


@dataclass(eq=False)
class Block:
    """A basic block, with its phis and its terminator apart from the rest."""

    phis: list[Instruction]
    instructions: list[Instruction]
    terminator: Instruction


@dataclass(frozen=True)
class Parameter:
    """A function's parameter. One that is `byval` or `sret` has the type that it points to."""

    name: str
    type: Layout
    byval: Layout | None = None
    sret: Layout | None = None


@dataclass(eq=False)
class Function:
    """A defined function. The first block is its entry."""

    symbol: str
    result: Layout
    parameters: list[Parameter]
    blocks: dict[str, Block]
    variables: dict[str, str]
    """The debug information of the source's variable that each local holds or points to."""


@dataclass(frozen=True)
class Variable:
    """A global variable. It has no `initial` value if it is only declared."""

    type: Layout
    initial: Operand | None
    constant: bool
    debug: str | None


def bare(name: str) -> str:
    """A local's or a symbol's name without its sigil and its quotes."""
    return name[1:].strip('"')
