"""Where a narrow element lies in an aligned word of memory, so that one load can fetch several."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from xdsl.ir import OpResult, SSAValue

from neura.analysis.linear import Linear
from neura.analysis.loops import Level
from neura.analysis.memory import VIEWS, origin, root_of
from neura.dialects.scalars import buffer_type
from neura.isa.types import WIDTH, BufferType, lanes_of

_DEEPEST = 8


@dataclass(frozen=True, slots=True)
class Element:
    """An element of a `buffer`, `column` places along a `row` from some point of it.

    Its last subscript leaves `remainder` when divided by `modulus`, or is that if this is 0.
    """

    buffer: BufferType
    row: Hashable
    column: int
    modulus: int
    remainder: int

    def lane_in(self, type: str) -> tuple[Hashable, int] | None:
        """The aligned word of that type that it is proved to lie in, and its lane there."""
        lanes = lanes_of(self.buffer, type)
        if lanes < 2 or self.modulus % lanes:
            return None
        position = self.remainder % lanes
        return (self.row, self.column - position), position

    @property
    def bits(self) -> int:
        return WIDTH[self.buffer.element]


def element_at(
    buffer: SSAValue,
    subscripts: Sequence[Linear],
    level_of: Callable[[SSAValue], Level | None],
    guard: Hashable,
) -> Element | None:
    """`level_of` gives the loop that a value is the index of. Only equal `guard`s share a word."""
    if not subscripts or not _starts_aligned(buffer):
        return None
    *outer, last = subscripts
    row = (buffer, *outer, last - last.constant, guard)
    return Element(buffer_type(buffer.type), row, last.constant, *_congruence(last, level_of))


def _starts_aligned(buffer: SSAValue) -> bool:
    """Whether its offset counts from the start of an allocation. A view of bytes has a shift."""
    source = origin(buffer)
    while isinstance(source, OpResult) and source.op.name in VIEWS:
        if source.op.name == "memref.view":
            return False
        source = origin(source.op.operands[0])
    return root_of(source) is not None


def _congruence(
    total: Linear, level_of: Callable[[SSAValue], Level | None], depth: int = 0
) -> tuple[int, int]:
    """A modulus, and what the sum always leaves when divided by it."""
    modulus, remainder = 0, total.constant
    for atom, factor in total.terms.items():
        level = level_of(atom) if isinstance(atom, SSAValue) and depth < _DEEPEST else None
        period, first = 1, 0
        if level and len(level.lower) == 1:
            period, first = _congruence(level.lower[0], level_of, depth + 1)
            period = math.gcd(period, *_congruence(level.step, level_of, depth + 1))
        modulus, remainder = math.gcd(modulus, period * factor), remainder + first * factor
    return modulus, remainder
