"""Maps kernels again with their banks in mind, and keeps the mappings that take fewest cycles."""

from collections import defaultdict
from collections.abc import Hashable

from xdsl.ir import Operation

from neura.analysis.loops import enclosing_loops
from neura.analysis.placement import array_for, fabric_for
from neura.arch.model import Architecture
from neura.banks.conflicts import BankUse
from neura.banks.places import twin_key
from neura.banks.traces import likely_iterations
from neura.dataflow.graph import KernelGraph
from neura.dataflow.instructions import kernel_of
from neura.dataflow.limits import past_limit
from neura.dialects.neura import KernelOp
from neura.mapper.graph import Mapping
from neura.mapper.memo import MappingMemo

Mapped = dict[KernelOp, tuple[KernelGraph, Mapping]]

_NEGLIGIBLE = 0.01
"""Stalls, as a share of the II, that are not worth another attempt."""
_MOST_STAGES = 32


def around_banks(plain: Mapped, arch: Architecture, mappings: MappingMemo, effort: int) -> Mapped:
    """The `plain` mappings were found with no thought of banks.

    A kernel gets a higher II if that saves more in stalls, unless the kernels of a loop would then
    push each other out of the control memory.
    """
    twins: dict[Hashable, list[KernelOp]] = defaultdict(list)
    for kernel, (graph, _) in plain.items():
        if arch.arrays[array_for(kernel, arch) or 0].scratchpad:
            twins[twin_key(kernel, graph, arch)].append(kernel)
    spare: dict[tuple[Operation, int], int] = {}
    for kernel, *_ in twins.values():
        array = array_for(kernel, arch) or 0
        for loop in enclosing_loops(kernel):
            free = spare.get((loop, array), arch.arrays[array].ctrl_mem_items)
            spare[loop, array] = free - plain[kernel][1].ii
    mapped = dict(plain)
    for kernel, *others in sorted(twins.values(), key=lambda ops: -plain[ops[0]][1].ii):
        (graph, mapping), array = plain[kernel], array_for(kernel, arch) or 0
        fabric, scratchpad = fabric_for(kernel, arch), arch.arrays[array].scratchpad
        assert scratchpad is not None
        loops = [(loop, array) for loop in enclosing_loops(kernel) if spare[loop, array] >= 0]
        most_ii = min([fabric.ctrl_mem_items, *(mapping.ii + spare[key] for key in loops)])
        best = _quickest(graph, mapping, fabric, scratchpad.banks, most_ii, mappings, effort)
        for key in loops:
            spare[key] -= best.ii - mapping.ii
        mapped.update((twin, (plain[twin][0], best)) for twin in (kernel, *others))
    return mapped


def _quickest(
    graph: KernelGraph,
    plain: Mapping,
    fabric: Architecture,
    banks: int,
    most_ii: int,
    mappings: MappingMemo,
    effort: int,
) -> Mapping:
    stages = min(3 * _length(plain) // (2 * plain.ii) + 3, _MOST_STAGES)
    use, iterations = BankUse(graph, banks, stages), likely_iterations(graph)
    best, least = plain, use.least_cycles()

    def pace(mapping: Mapping) -> float:
        return mapping.ii + use.stalls(mapping)

    def cycles(mapping: Mapping) -> float:
        return iterations * pace(mapping) + _length(mapping) - mapping.ii

    def is_as_good_as(ii: int) -> bool:
        return pace(best) <= max(ii, least) * (1 + _NEGLIGIBLE)

    first = min(max(plain.ii, round(least)), most_ii)
    for ii in range(first, min(first + 1, most_ii) + 1):
        if is_as_good_as(ii):
            break
        for found in mappings.separated(graph.for_mapper(), fabric, use.conflicts(), ii, effort):
            is_quicker = cycles(found) < cycles(best)
            if is_quicker and not past_limit(kernel_of(graph, found, fabric), fabric):
                best = found
            if is_as_good_as(ii):
                break
    return best


def _length(mapping: Mapping) -> int:
    return max((placement.time for placement in mapping.placements), default=0) + 1
