"""Writes on each local buffer of a function its address and its strides."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from xdsl.ir import Operation

from neura.analysis.kernels import is_dataflow
from neura.analysis.linear import Linearizer
from neura.analysis.loops import enclosing_loops, level_of
from neura.analysis.placement import array_for, fabric_for, local_of, number_in
from neura.arch.model import Architecture
from neura.arch.transfers import route
from neura.banks.allocation import first_fit, lifetimes
from neura.banks.layout import Buffer, LayoutClass, Use, lay_out, requests
from neura.banks.traces import Trace, likely_iterations, traces
from neura.dataflow.fit import ROUTE_STRETCH
from neura.dataflow.graph import KernelGraph
from neura.dataflow.instructions import kernel_of
from neura.dataflow.ir import read_kernel
from neura.dialects.location import error_at, location_of
from neura.dialects.neura import KernelOp
from neura.dialects.scalars import buffer_type, is_memref
from neura.dialects.system import LocalOp, Transfer
from neura.encoding.forecast import likely_descriptors, port_cycles
from neura.isa.types import BufferType

_SLOWEST = 1.4
"""How much slower than row-major order a layout may be to transfer."""
_UNKNOWN_TRIPS = 16

Twins = dict[KernelOp, KernelGraph]


def twin_key(kernel: KernelOp, graph: KernelGraph, arch: Architecture) -> Hashable:
    """What the copies of one loop have in common, such as the two halves of a double buffer.

    They share one configuration, as long as they get the same layouts and the same mapping.
    """
    unmapped = kernel_of(graph, None, fabric_for(kernel, arch))
    return array_for(kernel, arch), location_of(kernel), unmapped, graph.for_mapper()


def place_locals(function: Operation, arch: Architecture) -> None:
    """If every local buffer has its place already, they keep them."""
    lives = lifetimes(function)
    if all(local.start is not None for local in lives):
        return
    groups: dict[Hashable, Twins] = defaultdict(dict)
    for op in function.walk():
        if isinstance(op, KernelOp) and is_dataflow(op):
            graph = read_kernel(op, fabric_for(op, arch))
            groups[twin_key(op, graph, arch)][op] = graph
    layout_classes = _layout_classes(list(lives), list(groups.values()))
    if arch.buses:
        _suit_transfers(function, layout_classes, arch)
    for twins in groups.values():
        _add_uses(twins, layout_classes, arch)
    by_array: dict[int, dict[LocalOp, Buffer]] = defaultdict(dict)
    for local, lifetime in lives.items():
        by_array[array_of(local, arch)][local] = layout_classes[local], lifetime
    for array, buffers in by_array.items():
        scratchpad, listed = arch.arrays[array].scratchpad, list(buffers.values())
        starts = lay_out(listed, scratchpad) if scratchpad else first_fit(requests(listed, False))
        for local, start in zip(buffers, starts):
            local.place(start, layout_classes[local].strides)


def array_of(local: LocalOp, arch: Architecture) -> int:
    array = number_in(local, arch) or 0
    if arch.reaches_home(array) or not route(arch, array):
        cause = f"array {array} has no memory of its own that the host reaches"
        raise error_at(local, cause, "pass the architecture that this IR was made for")
    return array


def _layout_classes(
    locals_: Sequence[LocalOp], groups: Sequence[Twins]
) -> dict[LocalOp, LayoutClass]:
    """The layout class of each local. Those that twins take as the same argument share one."""
    leaders = {local: local for local in locals_}

    def leader(local: LocalOp) -> LocalOp:
        return local if leaders[local] is local else leader(leaders[local])

    for twins in groups:
        for operands in zip(*(kernel.operands for kernel in twins)):
            passed = list(filter(None, map(local_of, filter(is_memref, operands))))
            for local in passed[1:]:
                if local.result.type == passed[0].result.type:
                    leaders[leader(local)] = leader(passed[0])
    classes = {}
    for local in locals_:
        type = buffer_type(local.result.type)
        shape = tuple(size or 0 for size in type.shape)
        classes[local] = LayoutClass(type.element, shape)
    return {local: classes[leader(local)] for local in locals_}


def _add_uses(
    twins: Twins, layout_classes: Mapping[LocalOp, LayoutClass], arch: Architecture
) -> None:
    """Tells the layout classes of a kernel's accesses, if its array has banks."""
    kernel, graph = next(iter(twins.items()))
    array = arch.arrays[array_for(kernel, arch) or 0]
    if not array.scratchpad or not graph.nodes:
        return
    ii = -(-len(graph.nodes) // len(array.tiles))
    ready = graph.ready_times(array)
    stages = [int(ROUTE_STRETCH * ready[node]) // ii for node in graph.nodes]
    by_class: dict[LayoutClass, list[Trace]] = defaultdict(list)
    for trace in traces(graph, max(stages) + 1):
        if local := local_of(trace.buffer):
            at = slice(stages[trace.node], stages[trace.node] + 1)
            staged = replace(trace, subscripts=trace.subscripts[:, at], active=trace.active[at])
            by_class[layout_classes[local]].append(staged)
            if (type := graph.nodes[trace.node].type) and type != layout_classes[local].element:
                layout_classes[local].packed.add(type)
    levels = (level_of(loop, Linearizer()) for loop in enclosing_loops(kernel))
    launches = math.prod(level.most_trips or _UNKNOWN_TRIPS for level in levels) * len(twins)
    weight = min(max(launches * likely_iterations(graph) // ii, 1), 1 << 30)
    uses: list[Use] = []
    for layout_class, found in by_class.items():
        uses.append(Use(layout_class, found, weight, uses))
        layout_class.uses.append(uses[-1])


def _suit_transfers(
    function: Operation, layout_classes: Mapping[LocalOp, LayoutClass], arch: Architecture
) -> None:
    """Over the buses, a transfer's speed depends on the layout, so that rules some layouts out."""
    for op in function.walk():
        if isinstance(op, Transfer) and (local := local_of(op.local)) and not local_of(op.home):
            layout_class, home = layout_classes[local], buffer_type(op.home.type)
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
