"""Proofs that a subscript is in bounds."""

from collections.abc import Sequence

from xdsl.dialects import memref
from xdsl.ir import Operation, SSAValue

from neura.analysis.dependence import Dependences
from neura.analysis.linear import Linearizer
from neura.analysis.values import integer_of
from neura.dialects.scalars import buffer_type


def is_in_bounds(load: memref.LoadOp) -> bool:
    """Whether the loops and conditions around the load keep it inside its memref."""
    return all(
        stays_below(index, asked_sizes(load.memref, n) if size is None else [size], load)
        for n, (index, size) in enumerate(zip(load.indices, buffer_type(load.memref.type).shape))
    )


def asked_sizes(buffer: SSAValue, dimension: int) -> list[SSAValue]:
    """The results of `memref.dim` for that dimension of the buffer, or of a cast of it."""
    sizes: list[SSAValue] = []
    for use in buffer.uses:
        if isinstance(user := use.operation, memref.CastOp):
            sizes += asked_sizes(user.dest, dimension)
        elif isinstance(user, memref.DimOp) and integer_of(user.index) == dimension:
            sizes.append(user.result)
    return sizes


def stays_below(index: SSAValue, sizes: Sequence[int | SSAValue], access: Operation) -> bool:
    """Whether `index` is surely from 0 up to a size, which each of `sizes` is a name for."""
    sums = Linearizer()
    facts, value = Dependences((), sums), sums.of(index)
    return facts.is_never_negative(value, access) and any(
        facts.is_never_negative(sums.of(size) - value - 1, access) for size in sizes
    )
