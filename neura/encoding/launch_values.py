"""The values that the driver works out from a kernel's arguments, and writes at each launch."""

from dataclasses import dataclass, replace

from neura.isa.kernel import Argument, Immediate, Kernel
from neura.isa.types import BufferType, byte_size


@dataclass(frozen=True, slots=True)
class Stride:
    """The bytes by which one step of an index moves an address in the argument `buffer`.

    If `by_dimension`, `factors` has the step's effect on each subscript. Otherwise it has one
    figure, which counts elements.
    """

    buffer: int
    factors: tuple[int, ...]
    by_dimension: bool

    def type(self, kernel: Kernel) -> BufferType:
        buffer = kernel.parameters[self.buffer]
        assert isinstance(buffer, BufferType)
        return buffer

    def _strides(self, kernel: Kernel) -> tuple[int | None, ...]:
        return self.type(kernel).strides if self.by_dimension else (1,)

    def bytes(self, kernel: Kernel) -> int | None:
        """None if it takes a stride that is known only at launch."""
        terms = [(f, stride) for f, stride in zip(self.factors, self._strides(kernel)) if f]
        if any(stride is None for _, stride in terms):
            return None
        return byte_size(self.type(kernel).element) * sum(f * (stride or 0) for f, stride in terms)

    def split(self, kernel: Kernel) -> tuple["Stride", "Stride"]:
        """The part that is known now, and the part that is known only at launch."""
        pairs = list(zip(self.factors, self._strides(kernel)))
        static = tuple(0 if stride is None else factor for factor, stride in pairs)
        dynamic = tuple(factor if stride is None else 0 for factor, stride in pairs)
        return replace(self, factors=static), replace(self, factors=dynamic)


@dataclass(frozen=True, slots=True)
class Base:
    """An address in the argument `buffer`: its start, plus each term's value times its stride.

    The start is the first element's address if `from_first`, and otherwise the allocation's.
    """

    buffer: int
    from_first: bool
    terms: tuple[tuple[Immediate, Stride], ...]


@dataclass(frozen=True, slots=True)
class Offset:
    """The position of the first element of the argument `buffer` in its allocation."""

    buffer: int


LaunchValue = Argument | Stride | Base | Offset
