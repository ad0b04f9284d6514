"""A light form of a function, cheap to build and to throw away. `emit` makes IR of what is live."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count

from neura.errors import Location
from neura.isa.types import WIDTH, Constant

_SERIALS = count()


@dataclass(eq=False)
class DraftValue:
    """An SSA value before it is emitted: a node's result, a block's argument or an array."""

    type: str
    """A scalar type, or a memref's element if `shape` is set."""
    node: "Node | None" = None
    name: str | None = None
    shape: tuple[int | None, ...] | None = None
    needs: list["Ref"] = field(default_factory=list)
    """What is live if this is, beside its node's operands."""
    top: bool = False
    """Whether the function's own block defines it."""
    affine: bool = False
    """Whether MLIR takes it as a dimension or a symbol."""
    counter: bool = False
    low: float = -math.inf
    high: float = math.inf
    twin: "DraftValue | None" = None
    serial: int = field(default_factory=_SERIALS.__next__)

    def as_index(self) -> "DraftValue":
        """The value, sign-extended just where it is defined, so that every use shares the cast."""
        if self.type == "index":
            return self
        if self.twin is None:
            half = 1 << WIDTH[self.type] - 1
            self.twin = DraftValue("index", needs=[self], top=self.top, affine=self.affine)
            self.twin.low, self.twin.high = max(self.low, -half), min(self.high, half - 1)
        return self.twin


Ref = DraftValue | Constant


@dataclass(frozen=True)
class Form:
    """An affine sum: `constant` + Σ factor × index value."""

    constant: int = 0
    terms: tuple[tuple[DraftValue, int], ...] = ()
    wraps: bool = field(default=False, compare=False)
    """Whether the C value that it stands for may differ from it by a multiple of 2³²."""

    @staticmethod
    def of(ref: Ref) -> "Form":
        return Form(ref.signed) if isinstance(ref, Constant) else Form(0, ((ref.as_index(), 1),))

    def __add__(self, other: "Form | int") -> "Form":
        other = Form(other) if isinstance(other, int) else other
        factors = dict(self.terms)
        for atom, factor in other.terms:
            factors[atom] = factors.get(atom, 0) + factor
        terms = sorted(
            (term for term in factors.items() if term[1]), key=lambda term: term[0].serial
        )
        return Form(self.constant + other.constant, tuple(terms), self.wraps or other.wraps)

    def __mul__(self, scale: int) -> "Form":
        terms = tuple((atom, factor * scale) for atom, factor in self.terms if scale)
        return Form(self.constant * scale, terms, self.wraps)

    def __sub__(self, other: "Form | int") -> "Form":
        return self + other * -1

    @property
    def value(self) -> int | None:
        return None if self.terms else self.constant

    @property
    def affine(self) -> bool:
        return all(atom.affine for atom, _ in self.terms)

    @property
    def low(self) -> float:
        least = (factor * (atom.low if factor > 0 else atom.high) for atom, factor in self.terms)
        return self.constant + sum(least)

    @property
    def high(self) -> float:
        return -(self * -1).low


def atoms(forms: Iterable[Form]) -> list[DraftValue]:
    return list(dict.fromkeys(atom for form in forms for atom, _ in form.terms))


@dataclass(eq=False)
class DraftBlock:
    """A block before it is emitted: its arguments, its nodes and what it yields."""

    arguments: list[DraftValue] = field(default_factory=list)
    nodes: list["Node"] = field(default_factory=list)
    yields: list[Ref] = field(default_factory=list)


@dataclass(eq=False)
class Node:
    """An operation before it is emitted.

    `kind` is an opcode of the table, or one of the cases in `emit`.
    """

    kind: str
    where: Location
    operands: list[Ref] = field(default_factory=list)
    forms: list[Form] = field(default_factory=list)
    """Subscripts, sizes, or a loop's start, end and step."""
    results: list[DraftValue] = field(default_factory=list)
    blocks: list[DraftBlock] = field(default_factory=list)
    inits: list[Ref] = field(default_factory=list)


@dataclass(frozen=True)
class Global:
    """An array with static contents, which becomes a `memref.global`.

    `words` has the elements that are not zero, by their row-major positions.
    """

    value: DraftValue
    where: Location
    words: dict[int, int]
    constant: bool


@dataclass
class Function:
    """A translated function with its calls inlined, which becomes a `func.func`."""

    name: str
    where: Location
    body: DraftBlock
    globals: list[Global]


def live_parts(body: DraftBlock) -> set[DraftValue | Node]:
    """The nodes and values that a store, a while loop, a check or the result depends on."""
    pending: list[Ref | Node] = list(body.yields)

    def acts(block: DraftBlock) -> bool:
        found = []
        for node in block.nodes:
            # Every inner block must be visited, since the visit adds to `pending`.
            acting_blocks = [inner for inner in node.blocks if acts(inner)]
            if acting_blocks or node.kind in ("store", "copy", "while", "step"):
                found.append(node)
        pending.extend(found)
        return bool(found)

    acts(body)
    live: set[DraftValue | Node] = set()
    while pending:
        part = pending.pop()
        if isinstance(part, Constant) or part in live:
            continue
        live.add(part)
        if isinstance(part, Node):
            pending += [*part.operands, *atoms(part.forms)]
        else:
            pending += [*part.needs, part.node] if part.node else part.needs
    return live
