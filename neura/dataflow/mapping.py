"""Maps a kernel's graph within the array's limits. Every pass that maps a kernel comes here."""

from dataclasses import replace

from neura.arch.model import Architecture
from neura.dataflow.graph import KernelGraph
from neura.dataflow.instructions import kernel_of
from neura.dataflow.limits import is_limited, needs_of, obeyed, past_limit
from neura.encoding.sizes import PastLimit
from neura.isa.types import Constant
from neura.mapper.graph import Graph, Mapping, MappingError
from neura.mapper.memo import MappingMemo
from neura.progress import Progress

_SEEDS = 4
"""How many placements are tried for a kernel that overfills a tile with constants."""
_LONG = 6000
"""In a launch of so many cycles, a shorter schedule would hardly show."""
_SMALL = 48
"""A kernel with no more ops is quickly shortened, and shares its mapping with briefer ones."""


def map_kernel(
    graph: KernelGraph,
    arch: Architecture,
    mappings: MappingMemo,
    effort: int = 1,
    progress: Progress = None,
) -> Mapping:
    """A mapping that keeps to the limits. Raises MappingError.

    A schedule with too many stages is tried again at a higher II. A tile with too many kept values
    is closed to more of them, and one with too many constants calls for another seed.
    """
    plain = graph.for_mapper()
    if len(graph.nodes) > _SMALL and _surely_taken(graph) >= _LONG * len(arch.tiles):
        plain = replace(plain, is_long=True)
    if not is_limited(arch):
        return mappings.map(plain, arch, effort, progress)
    check_limits(graph, arch)
    seed, least_ii = 0, least_ii_for(max(graph.ready_times(arch).values(), default=0), arch)
    past: PastLimit | None = None
    while True:
        try:
            mapping = mappings.map(
                plain, arch, effort, progress, seed, min(least_ii, arch.ctrl_mem_items)
            )
        except MappingError:
            if past and any(node.barred for node in plain.nodes):
                raise _refusal(past) from None
            raise
        if (past := past_limit(kernel_of(graph, mapping, arch), arch)) is None:
            return mapping
        if past.key == "pipeline_stages" and mapping.ii < arch.ctrl_mem_items:
            least_ii = mapping.ii + 1
        elif past.key == "kept_values":
            plain = _with_full_tiles_closed(plain, graph, mapping, arch)
        elif (seed := seed + 1) == _SEEDS * effort:
            raise _refusal(past)


def _surely_taken(graph: KernelGraph) -> int:
    """The ops that a launch runs, with one trip for each loop whose bounds are not constant."""
    ops = len(graph.nodes)
    for start, end, step in graph.counters:
        if isinstance(start, Constant) and isinstance(end, Constant) and isinstance(step, Constant):
            ops *= (end.signed - start.signed) // max(step.signed, 1)
    return ops


def _with_full_tiles_closed(
    plain: Graph, graph: KernelGraph, mapping: Mapping, arch: Architecture
) -> Graph:
    """Of the ops that keep a value, only those that fill a tile now may stand on it again.

    Counters have the first claim, since fewer tiles can run them.
    """
    most, given = obeyed(arch).kept_values, {result.next for result in graph.results}
    counters = [n for n, node in enumerate(graph.nodes) if node.opcode == "counter"]
    keepers = dict.fromkeys([*counters, *(n for n, x in enumerate(graph.nodes) if x in given)])
    nodes = list(plain.nodes)
    for tile in arch.tiles:
        residents = [n for n in keepers if mapping.placements[n].tile == tile.at]
        if most and len(residents) >= most:
            for n in keepers.keys() - residents[:most]:
                nodes[n] = replace(nodes[n], barred=nodes[n].barred | {tile.at})
    return replace(plain, nodes=tuple(nodes))


def check_limits(graph: KernelGraph, arch: Architecture) -> None:
    """Raises MappingError if the kernel passes a limit however it is mapped."""
    try:
        if is_limited(arch):
            needs_of(kernel_of(graph, None, arch), arch)
    except PastLimit as limit:
        raise _refusal(limit) from None


def least_ii_for(last_start: float, arch: Architecture) -> int:
    """The least II at which an op that starts so late is within the pipeline's stages."""
    stages = obeyed(arch).pipeline_stages
    return int(max(last_start, 0) // stages) + 1 if stages else 1


def _refusal(past: PastLimit) -> MappingError:
    return MappingError(past.reason, fix=past.key and f"raise {past.key} in the architecture file")
