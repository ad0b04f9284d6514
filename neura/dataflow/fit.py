"""Whether a nest fits the array, and roughly what a run of it costs."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from neura.analysis.kernels import Nest
from neura.arch.model import Architecture
from neura.dataflow.graph import Carried, KernelGraph, Node, Unsupported, is_immediate, reachable
from neura.dataflow.lower import lower
from neura.errors import Diagnostic
from neura.isa.kernel import launch_values
from neura.isa.ops import unit_of
from neura.isa.types import Constant
from neura.mapper.bounds import lower_bounds
from neura.mapper.graph import Graph, Mapping, MappingError

GUESSED_TRIPS = 32
ROUTE_STRETCH = 1.25
"""How much routes add to the longest path."""

_REMEMBERED = 512
_SURE_SHARE = 0.7
"""A kernel whose bound is below this share of the control memory is taken to map."""


@dataclass(frozen=True, slots=True)
class Estimate:
    ii: int
    overhead: int
    """The cycles of a launch, and of filling and draining the pipeline."""

    def cycles(self, trips: int) -> int:
        return self.overhead + (trips - 1) * self.ii


class MapperClock:
    """The seconds that this process has spent mapping, in whichever pass."""

    seconds = 0.0


_mappings: dict[tuple[Graph, Architecture, int], Mapping | Diagnostic] = {}


def mapping_of(
    graph: Graph, arch: Architecture, effort: int = 1, progress: Callable[[str], None] | None = None
) -> Mapping:
    """Remembers its answers, since passes and programs repeat kernels. Raises MappingError."""
    from neura.mapper.search import map_graph  # Passes that only estimate never load it.

    if (key := (graph, arch, effort)) not in _mappings:
        if len(_mappings) >= _REMEMBERED:
            del _mappings[next(iter(_mappings))]
        started = time.perf_counter()
        try:
            _mappings[key] = map_graph(graph, arch, effort=effort, progress=progress)
        except MappingError as error:
            _mappings[key] = error.diagnostic
        MapperClock.seconds += time.perf_counter() - started
    if isinstance(found := _mappings[key], Diagnostic):
        raise MappingError(found.cause, fix=found.fix)
    return found


def estimate(nest: Nest, arch: Architecture) -> Estimate:
    """Raises Unsupported if the nest cannot run on the array."""
    graph = lower(nest, arch)
    plain = graph.for_mapper()
    try:
        ii = lower_bounds(plain, arch).mii if graph.nodes else 1
        if ii > _SURE_SHARE * arch.ctrl_mem_items and graph.nodes:
            ii = mapping_of(plain, arch).ii
    except MappingError as error:
        raise Unsupported(nest.scope, error.diagnostic.cause) from None
    host = len(graph.invariants) * arch.costs.host_op
    return Estimate(ii, host + passing_cycles(graph, arch) + _depth(graph, arch))


def passing_cycles(graph: KernelGraph, arch: Architecture) -> int:
    used = {x for node in graph.nodes for x in node.operands}
    used.update(x for bounds in graph.counters for x in bounds)
    values = len(graph.results) + sum(
        isinstance(x, Carried) for x in reachable([*used, *graph.results])
    )
    for value in used:
        if is_immediate(value) and not isinstance(value, Constant):
            values += launch_values(value.type or "index")
    return arch.costs.launch + values * arch.costs.launch_value


def _depth(graph: KernelGraph, arch: Architecture) -> int:
    done: dict[Node, int] = {}
    for node in graph.nodes:
        ready = max((done.get(x, 0) for x in node.operands if isinstance(x, Node)), default=0)
        done[node] = ready + arch.latency(unit_of(node.opcode))
    return math.ceil(ROUTE_STRETCH * max(done.values(), default=0))
