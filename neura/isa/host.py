"""The host program: structured statements over numbered variables."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from neura.errors import Location
from neura.isa.signature import Signature
from neura.isa.types import BufferType, Constant, Type

Operand = int | Constant
"""A variable's number, or a constant."""


@dataclass(frozen=True, slots=True)
class Statement:
    """One step of the host program.

    `op` is in the operation table or is one of those that docs/bundle.md lists.
    """

    op: str
    results: tuple[int, ...] = ()
    operands: tuple[Operand, ...] = ()
    blocks: tuple["StatementList", ...] = ()
    name: str = ""
    location: Location | None = None
    task: str = field(default="", compare=False)
    """The task that it came from. A bundle's files do not keep it."""


StatementList = tuple[Statement, ...]

LOOPS = ("for", "while")

ALIASING = ("set", "view", "view_bytes")
"""The statements whose results share memory with the operands at the same positions."""


@dataclass(frozen=True, slots=True)
class HostProgram:
    """The function that the host runs, which launches the kernels.

    The first `arguments` variables are the function's arguments.

    `data` has the first contents of each global, by name.

    With a `signature`, the arguments are parts of the structs that the caller has.
    """

    name: str
    variables: tuple[Type, ...]
    arguments: int
    results: tuple[int, ...]
    body: StatementList
    data: dict[str, bytes]
    signature: Signature | None = None
    symbols: dict[str, str] = field(default_factory=dict, compare=False)
    """For each name in `data`, that of its `memref.global`. A bundle's files do not keep them."""
    names: dict[int, str] = field(default_factory=dict, compare=False)
    """What the source calls each argument and buffer. The files do not keep these either."""

    def type_of(self, operand: Operand) -> Type:
        return operand.type if isinstance(operand, Constant) else self.variables[operand]


def walk(block: StatementList) -> Iterator[Statement]:
    for statement in block:
        yield statement
        for inner in statement.blocks:
            yield from walk(inner)


def roots_of(program: HostProgram) -> dict[Operand, set[int | str]]:
    """The allocations that each buffer variable may be a view of.

    An argument or an allocation is given by its variable, and a global by its name.
    """
    sources: dict[Operand, list[Operand]] = defaultdict(list)
    roots: dict[Operand, set[int | str]] = defaultdict(set)
    roots.update((n, {n}) for n in range(program.arguments))
    for statement in walk(program.body):
        if statement.op in ALIASING:
            for result, operand in zip(statement.results, statement.operands):
                if isinstance(program.variables[result], BufferType):
                    sources[result].append(operand)
        elif statement.op in ("alloc", "scratch", "global"):
            roots[statement.results[0]] = {statement.name or statement.results[0]}
    growing = True
    while growing:
        growing = False
        for view, operands in sources.items():
            found = {root for operand in operands for root in roots[operand]}
            growing |= not found <= roots[view]
            roots[view] |= found
    return dict(roots)


def stored_to(program: HostProgram) -> set[int | str]:
    """The roots that the host itself may store to."""
    roots = roots_of(program)
    stores = (statement for statement in walk(program.body) if statement.op == "store")
    return {root for store in stores for root in roots[store.operands[1]]}
