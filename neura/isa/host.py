"""The host program: structured statements over numbered variables."""

from collections.abc import Iterator
from dataclasses import dataclass

from neura.errors import Location
from neura.isa.types import Constant, Type

Operand = int | Constant
"""A variable's number, or a constant."""


@dataclass(frozen=True, slots=True)
class Statement:
    """`op` is in the operation table or is one of those that docs/bundle.md lists."""

    op: str
    results: tuple[int, ...] = ()
    operands: tuple[Operand, ...] = ()
    blocks: tuple["Block", ...] = ()
    name: str = ""
    location: Location | None = None


Block = tuple[Statement, ...]


@dataclass(frozen=True, slots=True)
class HostProgram:
    """The first `arguments` variables are the function's arguments.

    `data` has the first contents of each global, by name.
    """

    name: str
    variables: tuple[Type, ...]
    arguments: int
    results: tuple[int, ...]
    body: Block
    data: dict[str, bytes]

    def type_of(self, operand: Operand) -> Type:
        return operand.type if isinstance(operand, Constant) else self.variables[operand]


def walk(block: Block) -> Iterator[Statement]:
    for statement in block:
        yield statement
        for inner in statement.blocks:
            yield from walk(inner)
