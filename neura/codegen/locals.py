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
    lifetimes = _lifetimes(function, names)
    arguments = [
        (name, position, local)
        for op, name in names.items()
        for position, operand in enumerate(op.operands)
        if is_memref(operand) and (local := local_of(operand))
    ]
    layout_classes = _layout_classes(list(lifetimes), arguments)
    if arch.buses:
        _suit_transfers(function, layout_classes, arch)
    places: dict[LocalOp, tuple[ByteRange, BufferType]] = {}
    by_array: dict[int, dict[LocalOp, LiveRange]] = {}
    for op, lifetime in lifetimes.items():
        array = number_in(op, arch) or 0
        if arch.reaches_home(array) or not route(arch, array):
            cause = f"array {array} has no memory of its own that the host reaches"
            raise error_at(op, cause, "pass the architecture that this IR was made for")
        by_array.setdefault(array, {})[op] = LiveRange(layout_classes[op], *lifetime)
    for number, (name, kernel) in enumerate({name: op for op, name in names.items()}.items()):
        assert isinstance(kernel, neura.KernelOp)
        if arch.arrays[kernels[name].array].scratchpad:
            graph = read_kernel(kernel, arch)
            for trace in traces(graph, read_mapping(kernel, graph)):
                assert isinstance(trace.buffer.value, BlockArgument)
                if local := local_of(trace.buffer.value):
                    layout_classes[local].traces.append((number, trace))
    for array, live_ranges in by_array.items():
        scratchpad, listed = arch.arrays[array].scratchpad, list(live_ranges.values())
        placed = lay_out(listed, scratchpad) if scratchpad else addresses(listed, reuse=False)
        for op, live_range in live_ranges.items():
            layout_class, start = live_range.layout_class, placed[live_range]
            if scratchpad and start + layout_class.bytes > scratchpad.bytes:
                cause = f"the buffers need {start + layout_class.bytes:,} bytes of a scratchpad"
                raise error_at(
                    op, f"{cause} that has {scratchpad.bytes:,}", "make the tiles smaller"
                )
            layout = BufferType(layout_class.element, layout_class.shape, layout_class.strides)
            places[op] = ByteRange(array, start, start + layout_class.bytes), layout
    for name, position, local in arguments:
        types = kernels[name].parameters
        types = (*types[:position], places[local][1], *types[position + 1 :])
        kernels[name] = replace(kernels[name], parameters=types)
    return places


def _suit_transfers(
    function: func.FuncOp, layout_classes: Mapping[LocalOp, LayoutClass], arch: Architecture
) -> None:
    """Over the buses, a transfer's speed depends on the layout, so that rules some layouts out."""
    for op in function.walk():
        if isinstance(op, Transfer) and (local := local_of(op.local)):
            if local_of(op.home):
                if not arch.has_direct_transfers:
                    cause = "these buses cannot move data between two local buffers"
                    raise error_at(op, cause, "set 'direct_transfers: true' under 'buses'")
                continue
            layout_class, home = layout_classes[local], buffer_type(op.home.type)
            layout_class.alignment = layout_class.period = max(layout_class.alignment, WORD_BYTES)
            array = number_in(local, arch) or 0
            layout_class.moves_quickly = partial(
                _moves_quickly, home, layout_class.shape, arch, array
            )


def _moves_quickly(
    home: BufferType, shape: tuple[int, ...], arch: Architecture, array: int, strides: Sequence[int]
) -> bool:
    def cycles(local_strides: Sequence[int | None]) -> float:
        counts = [max(min(size, whole or size), 1) for size, whole in zip(shape, home.shape)]
        descriptors = likely_descriptors(home, local_strides, counts)
        return sum(port_cycles(descriptor, arch, array) for descriptor in descriptors)

    return cycles(strides) <= _SLOWEST * cycles(BufferType.row_major(home.element, shape).strides)


def _lifetimes(
    function: func.FuncOp, kernels: Mapping[Operation, str]
) -> dict[LocalOp, tuple[int, int]]:
    """The positions, in a walk, of each local and of the end of the last op that holds a use."""
    lifetimes: dict[LocalOp, tuple[int, int]] = {}
    position = 0

    def visit(op: Operation) -> set[LocalOp]:
        nonlocal position
        position += 1
        used = {
            local for operand in op.operands if is_memref(operand) and (local := local_of(operand))
        }
        if isinstance(op, Transfer):
            if not local_of(op.local):
                cause = "a transfer's second buffer must be a local one"
                raise error_at(op, cause, "make it with 'neura.local'")
        elif used and op.name not in _USERS:
            cause = f"'{op.name}' cannot take a local buffer"
            raise error_at(op, cause, "only load it, store it and transfer it")
        if isinstance(op, LocalOp):
            lifetimes[op] = position, position
        for region in () if op in kernels else op.regions:
            for child in (nested for block in region.blocks for nested in block.ops):
                used |= (inside := visit(child))
                for local in inside:
                    if local.parent is child.parent:
                        lifetimes[local] = lifetimes[local][0], position
        return used

    visit(function)
    return lifetimes


def _layout_classes(
    locals_: list[LocalOp], arguments: list[tuple[str, int, LocalOp]]
) -> dict[LocalOp, LayoutClass]:
    """The layout class of each local. Those passed as the same kernel argument share one."""
    types = {op: buffer_type(op.result.type) for op in locals_}
    layout_classes = {
        op: LayoutClass(
            type.element, tuple(size or 0 for size in type.shape), byte_size(type.element)
        )
        for op, type in types.items()
    }
    first: dict[tuple[str, int], LocalOp] = {}
    for name, position, local in arguments:
        kept = layout_classes[first.setdefault((name, position), local)]
        merged = layout_classes[local]
        if kept is not merged:
            layout_classes = {
                op: kept if layout_class is merged else layout_class
                for op, layout_class in layout_classes.items()
            }
    return layout_classes
