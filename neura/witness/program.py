"""A program in LLVM IR, with what it takes to call its entry function."""

from dataclasses import dataclass

from neura.isa.layout import Layout, Number
from neura.isa.signature import Signature


@dataclass(frozen=True)
class Passed:
    """One of the LLVM function's parameters, in terms of a region of its signature.

    It is the region's address if there is no `offset`, and otherwise the value that lies there.
    A region of one number is converted to `type`, which is wider for an old-style parameter.
    """

    region: int
    type: Layout
    offset: int | None = None


@dataclass(frozen=True)
class Watched:
    """The numbers of a global variable that one `memref.global` holds."""

    memref: str
    symbol: str
    offset: int
    dimensions: tuple[tuple[int, int], ...]
    """The count and the stride in bytes of each, outermost first."""
    element: str

    @property
    def end(self) -> int:
        """The offset past its last byte."""
        last = sum(max(count - 1, 0) * stride for count, stride in self.dimensions)
        return self.offset + last + Number(self.element).size


@dataclass(frozen=True)
class NativeProgram:
    """A module of LLVM IR and the call to make in it. Symbols are as in the text, with `@`."""

    text: str
    entry: str
    signature: Signature
    parameters: tuple[Passed, ...]
    constructors: tuple[str, ...] = ()
    """What initialises C++'s globals, to be called first."""
    dropped: frozenset[str] = frozenset()
    """Functions that only print, whose calls do nothing and give back their first pointer."""
    watched: tuple[Watched, ...] = ()
