"""Reads where a function's local buffers lie, and checks that they can."""

from collections.abc import Mapping
from dataclasses import replace

from xdsl.ir import Operation

from neura.analysis.placement import local_of
from neura.arch.model import Architecture
from neura.banks.allocation import lifetimes
from neura.banks.places import array_of
from neura.codegen.waits import ByteRange
from neura.dialects.location import error_at
from neura.dialects.neura import KernelOp
from neura.dialects.scalars import buffer_type, is_memref
from neura.dialects.system import LocalOp, Transfer
from neura.isa.kernel import Kernel
from neura.isa.types import BufferType

Places = Mapping[LocalOp, tuple[ByteRange, BufferType]]

_LAY_OUT_AGAIN = "remove its 'at' and 'strides', to have them chosen"


def read_places(function: Operation, arch: Architecture) -> Places:
    """Every local buffer must have its place."""
    places: dict[LocalOp, tuple[ByteRange, BufferType]] = {}
    lives, live = lifetimes(function), list[LocalOp]()
    for local, lifetime in lives.items():
        assert local.start is not None
        span = ByteRange(array_of(local, arch), local.start, local.start + local.bytes)
        if (scratchpad := arch.arrays[span.array].scratchpad) and span.end > scratchpad.bytes:
            cause = f"the buffers need {span.end:,} bytes of a scratchpad"
            raise error_at(
                local, f"{cause} that has {scratchpad.bytes:,}", "make the tiles smaller"
            )
        live = [other for other in live if lives[other].meets(lifetime)]
        if any(span.overlaps(places[other][0]) for other in live):
            cause = "this buffer shares bytes with one that is still in use"
            raise error_at(local, cause, _LAY_OUT_AGAIN)
        places[local] = span, local.layout
        live.append(local)
    for op in () if arch.has_direct_transfers else function.walk():
        if isinstance(op, Transfer) and local_of(op.home):
            cause = "these buses cannot move data between two local buffers"
            raise error_at(op, cause, "set 'direct_transfers: true' under 'buses'")
    return places


def on_its_locals(kernel: Kernel, op: KernelOp) -> Kernel:
    """The kernel of `op`, with the layouts of the local buffers that it is given."""
    types = list(kernel.parameters)
    flat = {access.buffer for access in kernel.ops if access.accesses_memory and access.flat}
    computes_addresses = any(instruction.opcode == "gep" for instruction in kernel.ops)
    for position, operand in enumerate(op.operands):
        if is_memref(operand) and (local := local_of(operand)):
            types[position] = local.layout
            if (position in flat or computes_addresses) and local.layout != buffer_type(
                operand.type
            ):
                cause = "a kernel counts on this buffer being in row-major order"
                raise error_at(local, cause, _LAY_OUT_AGAIN)
    return replace(kernel, parameters=tuple(types))
