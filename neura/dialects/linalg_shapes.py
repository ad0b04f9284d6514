"""How the sizes of a linalg operation's operands give its loops, and whether they agree."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.utils.exceptions import VerifyException

from neura.dialects.location import error_at

_FIX = "correct the operands' shapes"


class Extent(NamedTuple):
    """One dimension of an operand. `size` is None for a `?`."""

    operand: SSAValue
    dimension: int
    size: int | None

    def __str__(self) -> str:
        name = f"%{self.operand.name_hint} : " if self.operand.name_hint else ""
        return f"dimension {self.dimension} of {name}{self.operand.type}"


def element_type(operand: SSAValue) -> Attribute:
    return operand.type.element_type if isinstance(operand.type, MemRefType) else operand.type


def rank(operand: SSAValue) -> int:
    return len(_extents(operand))


def _extents(operand: SSAValue) -> list[Extent]:
    shape = operand.type.get_shape() if isinstance(operand.type, MemRefType) else ()
    return [
        Extent(operand, n, None if size == DYNAMIC_INDEX else size) for n, size in enumerate(shape)
    ]


def loop_extents(op: Operation, maps: Sequence[AffineMap]) -> list[list[Extent]]:
    """For each loop, the dimensions that its index alone subscripts, the constant ones first."""
    loops: list[list[Extent]] = [[] for _ in range(maps[0].num_dims)]
    for operand, map in zip(op.operands, maps, strict=True):
        for extent, subscript in zip(_extents(operand), map.results, strict=True):
            if isinstance(subscript, AffineDimExpr):
                loops[subscript.position].append(extent)
    return [sorted(loop, key=lambda extent: extent.size is None) for loop in loops]


def check_shapes(op: Operation, maps: Sequence[AffineMap]) -> None:
    for n, (operand, map) in enumerate(zip(op.operands, maps, strict=True)):
        if map.num_symbols or map.num_dims != maps[0].num_dims:
            raise VerifyException("its maps must all have the same dimensions, and no symbols")
        if (wanted := len(map.results)) != rank(operand):
            cause = f"operand {n} of '{op.name}' must have rank {wanted}, but is {operand.type}"
            raise error_at(op, cause, _FIX)
    trips: list[int | None] = []
    for n, loop in enumerate(loop_extents(op, maps)):
        if not loop:
            raise VerifyException(f"d{n} is never a subscript alone, so its loop has no size")
        trips.append(loop[0].size)
        if other := next((extent for extent in loop if extent.size not in (None, trips[-1])), None):
            raise error_at(
                op,
                f"the shapes of '{op.name}' disagree: {loop[0]} is {trips[-1]}, "
                f"but {other} is {other.size}",
                _FIX,
            )
    if all(trips):
        _check_corners(op, maps, [count - 1 for count in trips if count])


def _check_corners(op: Operation, maps: Sequence[AffineMap], last: Sequence[int]) -> None:
    """The first and the last point must be in bounds. A run checks those between."""
    for operand, map in zip(op.operands, maps):
        for point in ([0] * len(last), last):
            for extent, index in zip(_extents(operand), map.eval(point, [])):
                if index < 0 or (extent.size is not None and index >= extent.size):
                    cause = f"the shapes of '{op.name}' disagree: it reaches index {index}"
                    raise error_at(op, f"{cause} in {extent}", _FIX)
