"""The memory that a run surely needs, so that too large a one is refused before it takes any."""

import math
from collections.abc import Sequence

from neura.errors import NeuraError
from neura.isa.host import HostProgram, Operand, walk
from neura.isa.pool import Pool
from neura.isa.types import BufferType, Type, byte_size
from neura.sim.limits import MAX_BYTES


def check_footprint(program: HostProgram, pool: Pool, shapes: Sequence[Sequence[int]]) -> None:
    """`shapes` are those of the arguments. Buffers that only the run can size are left to it."""
    needed = pool.size + sum(map(_bytes, program.variables, shapes))
    buffers: dict[Operand | str, int] = {}
    for statement in program.body:
        if any(inner.op == "free" for inner in walk((statement,))):
            break  # Later buffers may take the place of earlier ones.
        if statement.op in ("alloc", "global") and statement.results[0] not in pool.places:
            type = program.variables[statement.results[0]]
            assert isinstance(type, BufferType)
            shape = [size or 0 for size in type.shape]
            buffers[statement.name or statement.results[0]] = _bytes(type, shape)
    needed += sum(buffers.values())
    if needed > MAX_BYTES:
        raise NeuraError(
            f"the buffers of @{program.name} need {needed:,} bytes, "
            f"past the limit of {MAX_BYTES >> 30} GiB for all the buffers of a run",
            fix="use smaller buffers",
        )


def _bytes(type: Type, shape: Sequence[int]) -> int:
    if not isinstance(type, BufferType):
        return 0
    elements = math.prod(shape)
    if None not in type.strides:  # Elements may share a place.
        span = sum(abs(stride or 0) * (size - 1) for stride, size in zip(type.strides, shape))
        elements = min(elements, max(span + 1, 0))
    return elements * byte_size(type.element)
