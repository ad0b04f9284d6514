"""What a register or a piece of memory holds in a draft: numbers, and pointers to objects."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from neura.errors import Location, NeuraError
from neura.frontend.raising.graph import DraftBlock, DraftValue, Form, Ref
from neura.isa.layout import BYTE, Layout, Number
from neura.isa.types import TRUE, Constant


@dataclass(eq=False)
class Cell:
    """A scalar in memory that no subscript reaches, so that it can be kept as an SSA value."""

    name: str
    first: "Callable[[], Value]" = lambda: None

    @cached_property
    def initial(self) -> "Value":
        return self.first()

    def among(self, cells: "Mapping[Cell, Value]") -> "Value":
        """What it holds. Its initial value is worked out only if that is needed."""
        return cells[self] if self in cells else self.initial  # noqa: SIM401


@dataclass(eq=False)
class Table:
    """An array of pointers, as two memrefs.

    A tag is 0 for NULL, or else counts through `kinds` from 1. An index says which of that kind.
    """

    tags: DraftValue
    indices: DraftValue
    kinds: "list[Kind]"
    is_used: bool = False
    """Whether the draft has come to rely on `kinds` as they are."""


@dataclass(eq=False)
class Links:
    """An argument's array of pointers to the structs of `object`, as indices with -1 for NULL."""

    indices: DraftValue
    object: "Object"


@dataclass(eq=False)
class Rows:
    """An argument's array of pointers, each to its own row of another argument."""

    row: "Callable[[list[Form]], Pointer]"
    point: "Callable[[list[Form], Pointer], None]"


Holder = Cell | DraftValue | Table | Links | Rows
"""What holds one leaf of an object's layout, in all of the object's elements."""


@dataclass(eq=False)
class Findings:
    """What earlier drafts of the function have found out about one object."""

    element: Layout | None = None
    """For an object without a declared type, the one by which it is used."""
    is_array: bool = False
    """Whether more than its first element is reached."""
    is_flat: bool = False
    """Whether some access cannot be told apart into subscripts and a member."""
    swaps_rows: bool = False
    """For an argument's array of pointers, whether one of them is assigned."""
    outlives_block: bool = False
    outlives_iteration: bool = False
    kinds: "dict[int, list[Kind]]" = field(default_factory=dict)
    """Of each table, by its offset."""


@dataclass(eq=False)
class Object:
    """A variable, an allocation, an argument's memory or a function.

    It is an array with the dimensions `sizes` of `element`, which is a number or a struct. Only
    the first size can be unknown. The object and its `findings` last from draft to draft.
    """

    name: str
    number: int
    """Its place in the order of addresses."""
    findings: Findings = field(default_factory=Findings)
    where: Location | None = None
    element: Layout = BYTE
    sizes: list[Form | None] = field(default_factory=list)
    holders: dict[int, Holder] | None = None
    """By the offset of each leaf. None until this draft has allocated the object."""
    block: DraftBlock | None = None
    """The block that allocates it, unless that is the function's own."""
    loops: int = 0
    """How many loops stand around its allocation, if it is on the heap."""
    is_untyped: bool = False
    is_argument: bool = False
    constant: "Callable[[int, Number], Value] | None" = None
    """If it is read-only, the scalar at each offset."""
    function: str | None = None
    refusal: NeuraError | None = None
    """Why it cannot be read or written, if it cannot."""

    def __repr__(self) -> str:
        return f"<object {self.name}>"


NOWHERE = Object("NULL", 0)
"""What NULL points to, as does any other number that is made a pointer."""


@dataclass(frozen=True)
class Fence:
    """An array that C does not let a pointer leave: a member, or a row that is being indexed.

    Pointer arithmetic keeps the fence of a member, and drops that of a row.
    """

    start: Form
    size: Form
    is_member: bool = False
    awaits_subscript: bool = False
    """For a row of variable length, whose subscript looks like pointer arithmetic."""


@dataclass(frozen=True)
class Target:
    """One place that a pointer may have, `when` a flag holds. `offset` is in bytes."""

    object: Object
    offset: Form = field(default_factory=Form)
    fences: tuple[Fence, ...] = ()
    """Outermost first."""
    when: Ref = TRUE


@dataclass(frozen=True)
class Pointer:
    """A pointer. Exactly one of its targets holds, and one that was never set has none."""

    targets: tuple[Target, ...] = ()

    @staticmethod
    def to(object: Object, offset: Form = Form()) -> "Pointer":
        return Pointer((Target(object, offset),))


NULL = Pointer.to(NOWHERE)


@dataclass(frozen=True)
class Kind:
    """A set of places in one object: `residue` + n × `unit` bytes past its innermost fence."""

    object: Object
    fences: tuple[Fence, ...]
    unit: int
    residue: int

    @property
    def base(self) -> Form:
        """The offset of the place with n = 0."""
        return (self.fences[-1].start if self.fences else Form()) + self.residue


Value = Ref | Pointer | tuple["Value", ...] | None
"""A tuple is a struct, an array or a vector, and None is undefined."""


def number(value: Value, type: str) -> Ref:
    """An undefined number is taken as 0."""
    assert not isinstance(value, Pointer | tuple)
    return Constant(type, 0) if value is None else value


def pointer(value: Value) -> Pointer:
    assert value is None or isinstance(value, Pointer)
    return value or Pointer()


def mapped(value: Value, replacement: Callable[[DraftValue], Ref]) -> Value:
    """The same value, made of other SSA values."""
    if isinstance(value, DraftValue):
        return replacement(value)
    if isinstance(value, tuple):
        return tuple(mapped(part, replacement) for part in value)
    if not isinstance(value, Pointer):
        return value

    def moved(target: Target) -> Target:
        fences = tuple(
            replace(x, start=x.start.mapped(replacement), size=x.size.mapped(replacement))
            for x in target.fences
        )
        when = replacement(target.when) if isinstance(target.when, DraftValue) else target.when
        return Target(target.object, target.offset.mapped(replacement), fences, when)

    return Pointer(tuple(map(moved, value.targets)))
