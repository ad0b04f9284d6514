"""A light form of a function, cheap to build and to throw away. `emit` makes IR of what is live."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count

from neura.errors import Location, NeuraError
from neura.frontend.llvm.declarations import Independence
from neura.isa.types import WIDTH, Constant

_SERIALS = count()


@dataclass(eq=False)
class DraftValue:
    """An SSA value before it is emitted: a node's result, a block's argument or a memref."""

    type: str
    """A scalar type, or a memref's element if `shape` is set."""
    block: "DraftBlock"
    node: "Node | None" = None
    name: str | None = None
    shape: tuple[int | None, ...] | None = None
    needs: list["Ref"] = field(default_factory=list)
    """What is live if this is, beside its node's operands."""
    is_counter: bool = False
    is_dimension: bool = False
    """Whether an affine map may take it as a dimension."""
    is_padding: bool = False
    """Whether it is a memref whose stores matter only if something loads from it."""
    low: float = -math.inf
    high: float = math.inf
    form: "Form | None" = None
    is_exact: bool = True
    """Whether `form` equals the value. If not, their lowest 32 bits agree."""
    twin: "DraftValue | None" = None
    serial: int = field(default_factory=_SERIALS.__next__)

    @property
    def is_top(self) -> bool:
        """Whether the function's own block defines it, which makes it an affine symbol."""
        return self.block.depth == 0

    def as_index(self) -> "DraftValue":
        """The value, sign-extended just where it is defined, so that every use shares the cast."""
        if self.type == "index":
            return self
        if self.twin is None:
            self.twin = DraftValue("index", self.block, needs=[self])
            half = 1 << WIDTH[self.type] - 1
            self.twin.low, self.twin.high = max(self.low, -half), min(self.high, half - 1)
        return self.twin

    def move_to(self, block: "DraftBlock") -> None:
        self.block = block
        if self.twin:
            self.twin.block = block


Ref = DraftValue | Constant


@dataclass(frozen=True)
class Form:
    """An affine sum: `constant` + Σ factor × atom, where an atom is a value of type index."""

    constant: int = 0
    terms: tuple[tuple[DraftValue, int], ...] = ()

    @staticmethod
    def of(ref: Ref) -> "Form":
        """An integer as a sum. See `DraftValue.is_exact`."""
        if isinstance(ref, Constant):
            return Form(ref.signed)
        return ref.form or Form.atom(ref)

    @staticmethod
    def atom(value: DraftValue) -> "Form":
        return Form(0, ((value.as_index(), 1),))

    def __add__(self, other: "Form | int") -> "Form":
        if isinstance(other, int):
            return Form(self.constant + other, self.terms)
        factors = dict(self.terms)
        for atom, factor in other.terms:
            factors[atom] = factors.get(atom, 0) + factor
        terms = sorted(
            (term for term in factors.items() if term[1]), key=lambda term: term[0].serial
        )
        return Form(self.constant + other.constant, tuple(terms))

    def __mul__(self, scale: int) -> "Form":
        terms = tuple((atom, factor * scale) for atom, factor in self.terms if scale)
        return Form(self.constant * scale, terms)

    def __sub__(self, other: "Form | int") -> "Form":
        return self + other * -1

    def __floordiv__(self, divisor: int) -> "Form":
        """`divisor` must divide `unit`."""
        terms = tuple((atom, factor // divisor) for atom, factor in self.terms)
        return Form(self.constant // divisor, terms)

    def only(self, wanted: Callable[[DraftValue, int], bool]) -> "Form":
        """The sum of the terms that are `wanted`, without the constant."""
        return Form(0, tuple(term for term in self.terms if wanted(*term)))

    def mapped(self, replacement: Callable[[DraftValue], Ref]) -> "Form":
        parts = (Form.of(replacement(atom)) * factor for atom, factor in self.terms)
        return sum(parts, Form(self.constant))

    @property
    def value(self) -> int | None:
        return None if self.terms else self.constant

    @property
    def unit(self) -> int:
        """The greatest number by whose multiples it varies, or 0 if it is constant."""
        return math.gcd(*(factor for _, factor in self.terms))

    def is_multiple_of(self, size: int) -> bool:
        return self.unit % size == 0 and self.constant % size == 0

    @property
    def is_affine(self) -> bool:
        return all(atom.is_top or atom.is_dimension for atom, _ in self.terms)

    @property
    def depth(self) -> int:
        """Of the innermost block that defines one of its atoms."""
        return max((atom.block.depth for atom, _ in self.terms), default=0)

    @property
    def low(self) -> float:
        least = (factor * (atom.low if factor > 0 else atom.high) for atom, factor in self.terms)
        return self.constant + sum(least)

    @property
    def high(self) -> float:
        return -(self * -1).low


def known(sizes: Iterable[Form | None]) -> tuple[int | None, ...]:
    """As a memref's shape."""
    return tuple(size.value if size else None for size in sizes)


def atoms(forms: Iterable[Form]) -> list[DraftValue]:
    return list(dict.fromkeys(atom for form in forms for atom, _ in form.terms))


def depth_of(ref: Ref) -> int:
    return 0 if isinstance(ref, Constant) else ref.block.depth


def made_by(ref: Ref, *kinds: str) -> "Node | None":
    """The node that defines `ref`, if it is of one of those kinds."""
    node = ref.node if isinstance(ref, DraftValue) else None
    return node if node and node.kind in kinds else None


@dataclass(eq=False)
class DraftBlock:
    """A block before it is emitted: its arguments, its nodes and what it yields."""

    depth: int = 0
    is_open: bool = False
    """Whether nodes are being added to it or inside it, so that its values can be used."""
    arguments: list[DraftValue] = field(default_factory=list)
    nodes: list["Node"] = field(default_factory=list)
    yields: list[Ref] = field(default_factory=list)

    def argument(self, type: str, name: str | None = None) -> DraftValue:
        self.arguments.append(DraftValue(type, self, name=name))
        return self.arguments[-1]

    def walk(self) -> Iterator["Node"]:
        for node in self.nodes:
            yield node
            for inner in node.blocks:
                yield from inner.walk()


@dataclass(eq=False)
class Node:
    """An operation before it is emitted.

    `kind` is an opcode of the table, one of the cases in `emit`, or "unknown".
    """

    kind: str
    where: Location
    operands: list[Ref] = field(default_factory=list)
    forms: list[Form] = field(default_factory=list)
    """Subscripts, sizes, or a loop's start, end and step."""
    results: list[DraftValue] = field(default_factory=list)
    blocks: list[DraftBlock] = field(default_factory=list)
    inits: list[Ref] = field(default_factory=list)
    never_overflows: bool = False
    """Whether it is signed arithmetic, which LLVM marks `nsw`."""
    independence: Independence | None = None
    """What the source declares of a loop."""
    is_partial: bool = False
    """Whether it stores an element of which the program changes only some bytes."""
    message: str = ""
    refusal: NeuraError | None = None
    """For an unknown value, what to say if the function's results depend on it."""

    def result(self, type: str, block: DraftBlock) -> DraftValue:
        self.results.append(DraftValue(type, block, self))
        return self.results[-1]


@dataclass(frozen=True)
class Global:
    """A memref with static contents, which are all zeros if `content` is empty."""

    value: DraftValue
    where: Location
    content: bytes
    constant: bool


@dataclass
class DraftFunction:
    """A raised function with its calls inlined, which becomes a `func.func`."""

    name: str
    where: Location
    body: DraftBlock
    globals: list[Global]
    live: set[DraftValue | Node]


def live_parts(body: DraftBlock) -> set[DraftValue | Node]:
    """The nodes and values that a store, a while loop, an assertion or the result depends on."""
    pending: list[Ref | Node] = list(body.yields)
    follows: dict[Ref | Node, list[Node]] = defaultdict(list)
    for node in body.walk():
        for inner in (inner for block in node.blocks for inner in block.nodes):
            follows[inner].append(node)
        memref = node.operands[1] if node.kind == "store" else None
        if isinstance(memref, DraftValue) and memref.is_padding:
            follows[memref].append(node)
        elif node.kind in ("store", "while", "assert"):
            pending.append(node)
    live: set[DraftValue | Node] = set()
    while pending:
        part = pending.pop()
        if isinstance(part, Constant) or part in live:
            continue
        live.add(part)
        pending += follows.get(part, ())
        if isinstance(part, Node):
            pending += [*part.operands, *atoms(part.forms)]
        else:
            pending += [*part.needs, part.node] if part.node else part.needs
    return live
