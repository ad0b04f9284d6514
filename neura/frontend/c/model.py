"""C's types, and what its expressions stand for while a function is translated."""

from dataclasses import dataclass, field

from neura.frontend.c.graph import DraftValue, Form, Ref
from neura.isa.types import Constant, is_float


@dataclass(frozen=True)
class Number:
    """An arithmetic type. `long long` is `long`, since no result tells them apart."""

    ir: str
    signed: bool = True

    @property
    def bits(self) -> int:
        return int(self.ir[1:])

    @property
    def real(self) -> bool:
        return is_float(self.ir)

    def holds(self, value: float) -> bool:
        if self.signed:
            half = 1 << self.bits - 1
            return -half <= value < half
        return 0 <= value < 1 << self.bits


@dataclass(frozen=True)
class Array:
    """An array type. `size` is None if the declaration leaves it out."""

    element: "Type"
    size: Form | None


@dataclass(frozen=True)
class PointerTo:
    """A pointer type."""

    target: "Type"


@dataclass(frozen=True)
class Void:
    """The type `void`."""


Type = Number | Array | PointerTo | Void

BOOL, CHAR, INT, LONG = Number("i1", False), Number("i8"), Number("i32"), Number("i64")
UINT, ULONG = Number("i32", False), Number("i64", False)
FLOAT, DOUBLE, VOID = Number("f32"), Number("f64"), Void()
FALSE, TRUE = Constant("i1", 0), Constant("i1", 1)


def promoted(type: Number) -> Number:
    return INT if type.bits < 32 else type


def common(left: Number, right: Number) -> Number:
    """The usual arithmetic conversions."""
    return max(
        promoted(left), promoted(right), key=lambda type: (type.real, type.bits, not type.signed)
    )


def peeled(type: Type) -> tuple[Type, list[Form | None]]:
    """What is left under an array's dimensions, and their sizes."""
    sizes = []
    while isinstance(type, Array):
        sizes.append(type.size)
        type = type.element
    return type, sizes


@dataclass(frozen=True)
class Scalar:
    """A number that an expression stands for: an SSA value or a constant, with its C type.

    `form` is an integer as a sum, if nothing in its arithmetic overflows.
    """

    type: Number
    ref: Ref
    form: Form | None = None

    @staticmethod
    def of(type: Number, value: float) -> "Scalar":
        return Scalar(type, Constant.of(type.ir, value))

    @property
    def known(self) -> int | None:
        """The integer, if it is a constant."""
        if not isinstance(self.ref, Constant) or self.type.real:
            return None
        return self.ref.signed if self.type.signed else self.ref.word


@dataclass(eq=False)
class Buffer:
    """The storage of one C array, which becomes a memref."""

    name: str
    value: DraftValue
    sizes: list[Form | None]
    constant: bool = False
    version: int = 0
    """Changes with each store, so that a load is not reused across one."""


@dataclass(eq=False)
class Variable:
    """A number or a pointer with a name. It lives in SSA values, even if it is pointed to."""

    name: str | None
    type: Number | PointerTo
    initial: "Datum"
    constant: bool = False


@dataclass(frozen=True)
class Pointer:
    """An address that an expression stands for: an array and subscripts, or a variable.

    Which array a pointer is in is known when compiling; only the subscripts vary.
    """

    target: Type
    base: Buffer | Variable | None = None
    subscripts: tuple[Form, ...] = ()
    flat: bool = False
    """Whether it may step from the end of a row into the next."""
    lost: str = field(default="is used before it is set")
    """Why there is no base."""


NULL, MIXED = "is null", "may point into more than one array"
NULLABLE = "may be NULL or point into an array, which is not supported"


def why_lost(one: Pointer, other: Pointer) -> str:
    """Why a pointer that is either of two, which differ in their bases, has no base."""
    reasons = {one.lost, other.lost}
    return NULLABLE if reasons & {NULL, NULLABLE} and MIXED not in reasons else MIXED


Datum = Scalar | Pointer
