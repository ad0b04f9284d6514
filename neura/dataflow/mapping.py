"""Maps a kernel's graph within the array's limits. Every pass that maps a kernel comes here."""

import time
from collections.abc import Callable

from neura.arch.model import Architecture
from neura.dataflow.graph import KernelGraph
from neura.dataflow.instructions import kernel_of
from neura.dataflow.limits import is_limited, needs_of, obeyed, past_limit
from neura.encoding.sizes import PastLimit
from neura.errors import Diagnostic
from neura.mapper.graph import Graph, Mapping, MappingError

Progress = Callable[[str], None] | None

_REMEMBERED = 512
_SEEDS = 4
"""How many placements are tried for a kernel that overfills a tile."""


class MapperClock:
    """The seconds that this process has spent mapping, in whichever pass."""

    seconds = 0.0


_mappings: dict[tuple[Graph, Architecture, int, int, int], Mapping | Diagnostic] = {}


def mapping_of(
    graph: Graph,
    arch: Architecture,
    effort: int = 1,
    progress: Progress = None,
    seed: int = 0,
    least_ii: int = 1,
) -> Mapping:
    """Remembers its answers, since passes and programs repeat kernels. Raises MappingError."""
    from neura.mapper.search import map_graph  # Passes that only estimate never load it.

    if (key := (graph, arch, effort, seed, least_ii)) not in _mappings:
        if len(_mappings) >= _REMEMBERED:
            del _mappings[next(iter(_mappings))]
        started = time.perf_counter()
        try:
            _mappings[key] = map_graph(
                graph, arch, effort=effort, seed=seed, least_ii=least_ii, progress=progress
            )
        except MappingError as error:
            _mappings[key] = error.diagnostic
        MapperClock.seconds += time.perf_counter() - started
    if isinstance(found := _mappings[key], Diagnostic):
        raise MappingError(found.cause, fix=found.fix)
    return found


def map_kernel(
    graph: KernelGraph, arch: Architecture, effort: int = 1, progress: Progress = None
) -> Mapping:
    """A mapping that keeps to the limits. Raises MappingError.

    A schedule with too many stages is tried again at a higher II, and one that overfills a tile
    with another seed.
    """
    plain = graph.for_mapper()
    if not is_limited(arch):
        return mapping_of(plain, arch, effort, progress)
    try:
        needs_of(kernel_of(graph, None, arch), arch)
    except PastLimit as limit:
        raise _refusal(limit) from None
    seed, least_ii = 0, least_ii_for(max(graph.ready_times(arch).values(), default=0), arch)
    while True:
        mapping = mapping_of(
            plain, arch, effort, progress, seed, min(least_ii, arch.ctrl_mem_items)
        )
        if (past := past_limit(kernel_of(graph, mapping, arch), arch)) is None:
            return mapping
        if past.key == "pipeline_stages" and mapping.ii < arch.ctrl_mem_items:
            least_ii = mapping.ii + 1
        elif (seed := seed + 1) == _SEEDS * effort:
            raise _refusal(past)


def least_ii_for(last_start: float, arch: Architecture) -> int:
    """The least II at which an op that starts so late is within the pipeline's stages."""
    stages = obeyed(arch).pipeline_stages
    return int(max(last_start, 0) // stages) + 1 if stages else 1


def _refusal(past: PastLimit) -> MappingError:
    return MappingError(past.reason, fix=past.key and f"raise {past.key} in the architecture file")
