"""Finds room for a function's local buffers, and tells its kernels how they are laid out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from xdsl.dialects import func
from xdsl.ir import BlockArgument, Operation

from neura.analysis.placement import local_of, number_in
from neura.arch.model import Architecture
from neura.arch.transfers import WORD_BYTES, route
from neura.codegen.addresses import traces
from neura.codegen.banks import LayoutClass, LiveRange, addresses, lay_out
from neura.codegen.waits import ByteRange
from neura.dataflow.ir import read_kernel, read_mapping
from neura.dialects import neura, taskflow
from neura.dialects.location import error_at
from neura.dialects.scalars import buffer_type, is_memref
from neura.dialects.system import LocalOp, Transfer
from neura.encoding.forecast import likely_descriptors, port_cycles
from neura.isa.kernel import Kernel
from neura.isa.types import BufferType, byte_size

Places = Mapping[LocalOp, tuple[ByteRange, BufferType]]

_SLOWEST = 1.4
"""How much slower than row-major order a layout may be to transfer."""

_USERS = (
    *("memref.load", "memref.store", "affine.load", "affine.store", "neura.gep", "neura.offset"),
    *(neura.KernelOp.name, taskflow.TaskOp.name, taskflow.YieldOp.name),
)


def place_locals(
    function: func.FuncOp,
    arch: Architecture,
    names: Mapping[Operation, str],
    kernels: dict[str, Kernel],
) -> Places:
    """Changes the types of the `kernels`' arguments to the layouts chosen."""
    lives = _lives(function, names)
    arguments = [
        (name, n, local)
        for op, name in names.items()
        for n, operand in enumerate(op.operands)
        if is_memref(operand) and (local := local_of(operand))
    ]
    families = _families(list(lives), arguments)
    if arch.buses:
        _suit_transfers(function, families, arch)
    places: dict[LocalOp, tuple[ByteRange, BufferType]] = {}
    by_array: dict[int, dict[LocalOp, LiveRange]] = {}
    for op, life in lives.items():
        array = number_in(op, arch) or 0
        if arch.reaches_home(array) or not route(arch, array):
            cause = f"array {array} has no memory of its own that the host reaches"
            raise error_at(op, cause, "pass the architecture that this IR was made for")
        by_array.setdefault(array, {})[op] = LiveRange(families[op], *life)
    for number, (name, kernel) in enumerate({name: op for op, name in names.items()}.items()):
        assert isinstance(kernel, neura.KernelOp)
        if arch.arrays[kernels[name].array].scratchpad:
            graph = read_kernel(kernel, arch)
            for trace in traces(graph, read_mapping(kernel, graph)):
                assert isinstance(trace.buffer.value, BlockArgument)
                if local := local_of(trace.buffer.value):
                    families[local].traces.append((number, trace))
    for array, tenants in by_array.items():
        pad, listed = arch.arrays[array].scratchpad, list(tenants.values())
        placed = lay_out(listed, pad) if pad else addresses(listed, reuse=False)
        for op, tenant in tenants.items():
            family, start = tenant.family, placed[tenant]
            if pad and start + family.bytes > pad.bytes:
                cause = f"the buffers need {start + family.bytes:,} bytes of a scratchpad"
                raise error_at(op, f"{cause} that has {pad.bytes:,}", "make the tiles smaller")
            layout = BufferType(family.element, family.shape, family.strides)
            places[op] = ByteRange(array, start, start + family.bytes), layout
    for name, n, local in arguments:
        types = kernels[name].parameters
        types = (*types[:n], places[local][1], *types[n + 1 :])
        kernels[name] = replace(kernels[name], parameters=types)
    return places


def _suit_transfers(
    function: func.FuncOp, families: Mapping[LocalOp, LayoutClass], arch: Architecture
) -> None:
    """Over the buses, a transfer's speed depends on the layout, so that rules some layouts out."""
    for op in function.walk():
        if isinstance(op, Transfer) and (local := local_of(op.local)):
            family, home = families[local], buffer_type(op.home.type)
            family.alignment = family.period = max(family.alignment, WORD_BYTES)
            array = number_in(local, arch) or 0
            family.moves_quickly = partial(_moves_quickly, home, family.shape, arch, array)


def _moves_quickly(
    home: BufferType, shape: tuple[int, ...], arch: Architecture, array: int, strides: Sequence[int]
) -> bool:
    def cycles(local_strides: Sequence[int | None]) -> float:
        counts = [max(min(size, whole or size), 1) for size, whole in zip(shape, home.shape)]
        descriptors = likely_descriptors(home, local_strides, counts)
        return sum(port_cycles(descriptor, arch, array) for descriptor in descriptors)

    return cycles(strides) <= _SLOWEST * cycles(BufferType.row_major(home.element, shape).strides)


def _lives(
    function: func.FuncOp, kernels: Mapping[Operation, str]
) -> dict[LocalOp, tuple[int, int]]:
    """The positions, in a walk, of each local and of the end of the last op that holds a use."""
    lives: dict[LocalOp, tuple[int, int]] = {}
    position = 0

    def visit(op: Operation) -> set[LocalOp]:
        nonlocal position
        position += 1
        used = {local for x in op.operands if is_memref(x) and (local := local_of(x))}
        if isinstance(op, Transfer):
            if local_of(op.home) or not local_of(op.local):
                cause = "a transfer takes a buffer of the host's, then a local one"
                raise error_at(op, cause, "make the second with 'neura.local'")
        elif used and op.name not in _USERS:
            cause = f"'{op.name}' cannot take a local buffer"
            raise error_at(op, cause, "only load it, store it and transfer it")
        if isinstance(op, LocalOp):
            lives[op] = position, position
        for region in () if op in kernels else op.regions:
            for child in (x for block in region.blocks for x in block.ops):
                used |= (inside := visit(child))
                for local in (x for x in inside if x.parent is child.parent):
                    lives[local] = lives[local][0], position
        return used

    visit(function)
    return lives


def _families(
    locals_: list[LocalOp], arguments: list[tuple[str, int, LocalOp]]
) -> dict[LocalOp, LayoutClass]:
    types = {op: buffer_type(op.result.type) for op in locals_}
    families = {
        op: LayoutClass(type.element, tuple(n or 0 for n in type.shape), byte_size(type.element))
        for op, type in types.items()
    }
    first: dict[tuple[str, int], LocalOp] = {}
    for name, n, local in arguments:
        kept, gone = families[first.setdefault((name, n), local)], families[local]
        if kept is not gone:
            families = {op: kept if each is gone else each for op, each in families.items()}
    return families
