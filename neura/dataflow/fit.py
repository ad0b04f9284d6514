"""Whether a nest fits the array, and roughly what a run of it costs."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from neura.analysis.kernels import Nest
from neura.arch.model import Architecture
from neura.dataflow.graph import Carried, KernelGraph, Unsupported, is_passed, reachable
from neura.dataflow.instructions import kernel_of
from neura.dataflow.limits import is_limited, needs_of, past_limit
from neura.dataflow.lower import lower
from neura.dataflow.mapping import check_limits, least_ii_for, map_kernel
from neura.encoding import costs
from neura.encoding.assembler import Configuration, assemble
from neura.isa.kernel import launch_values
from neura.mapper.bounds import lower_bounds
from neura.mapper.graph import Mapping, MappingError
from neura.mapper.memo import MappingMemo

GUESSED_TRIPS = 32
ROUTE_STRETCH = 1.25
"""How much routes add to the longest path."""

WAIT_CYCLES = costs.READ_CYCLES + 1
"""What a host that polls loses on average, after the kernel or the transfer has ended."""

_SURE_SHARE = 0.7
"""A kernel whose bound is below this share of the control memory is taken to map."""
_SURE_OPS = 224
"""A larger one is not, however large the array: its values may find no room to wait."""


@dataclass(frozen=True, slots=True)
class Estimate:
    """What a run of a kernel is expected to cost."""

    ii: int
    overhead: float
    """The cycles of a launch, and of filling and draining the pipeline."""
    is_doubtful: bool = False
    """Whether only the mapper can tell that it fits."""

    def cycles(self, trips: int) -> float:
        return self.overhead + (trips - 1) * self.ii


def estimate(
    nest: Nest,
    arch: Architecture,
    mappings: MappingMemo | None,
    wanted: Sequence[bool] | None = None,
) -> Estimate:
    """Raises Unsupported if the nest cannot run on the array and give its `wanted` results.

    Without `mappings`, a doubtful kernel is taken to map at its bound.
    """
    graph = lower(nest, arch, wanted)
    length = math.ceil(ROUTE_STRETCH * graph.depth(arch))
    try:
        ii = lower_bounds(graph.for_mapper(), arch).mii if graph.nodes else 1
        ii = max(ii, least_ii_for(length - 1, arch))
        is_doubtful = ii > _SURE_SHARE * arch.ctrl_mem_items or len(graph.nodes) > _SURE_OPS
        is_doubtful = bool(graph.nodes) and (is_doubtful or _may_overfill(graph, arch))
        if is_doubtful and mappings:
            ii = map_kernel(graph, arch, mappings).ii
        elif is_doubtful:
            check_limits(graph, arch)
    except MappingError as error:
        raise Unsupported(nest.scope, error.diagnostic.cause) from None
    if ii > arch.ctrl_mem_items and not mappings:
        raise Unsupported(nest.scope, "it is too large for the control memory")
    overhead = graph.host_ops * arch.costs.host_op + passing_cycles(graph, arch) + length
    return Estimate(ii, overhead, is_doubtful)


def coalescing_pays(
    ii: int, apart: Estimate, trips: Iterable[int | None], host_ops: int, arch: Architecture
) -> bool:
    """Whether an iteration of an outer loop is no slower inside the kernel, at its new `ii`.

    Outside, it costs a run of the kernel `apart` over the inner loops' `trips`, and `host_ops`.
    """
    iterations = math.prod(GUESSED_TRIPS if count is None else count for count in trips)
    on_host = host_ops * arch.costs.host_op + arch.costs.host_iteration
    return ii * iterations <= apart.cycles(iterations) + on_host


def _may_overfill(graph: KernelGraph, arch: Architecture) -> bool:
    """Whether the kernel would pass a limit if all its ops stood on one tile."""
    return is_limited(arch) and past_limit(kernel_of(graph, None, arch), arch) is not None


def passing_cycles(graph: KernelGraph, arch: Architecture) -> int:
    """Of starting a kernel that fits, and of collecting its results."""
    if arch.buses:
        kernel = kernel_of(graph, None, arch)
        values = needs_of(kernel, arch).launch_values
        launch = costs.launch_cycles(kernel, Configuration((), 0, values, (), ()), arch)
        return launch + WAIT_CYCLES + len(graph.results) * costs.READ_CYCLES
    used = {x for node in graph.nodes for x in node.operands}
    used.update(x for bounds in graph.counters for x in bounds)
    count = len(graph.results) + sum(
        isinstance(x, Carried) for x in reachable([*used, *graph.results])
    )
    count += sum(launch_values(value.type or "index") for value in filter(is_passed, used))
    return arch.costs.of_launch(count)


def configuration_cycles(graph: KernelGraph, mapping: Mapping, arch: Architecture) -> int:
    kernel = kernel_of(graph, mapping, arch)
    if arch.buses:
        [configuration] = assemble({"": kernel}, arch).values()
        return costs.configuration_cycles(configuration, arch)
    return kernel.configuration_cycles(arch)
