"""A kernel's graph as instructions: its ops, and a move for each further step of a route."""

from collections.abc import Sequence

from neura.arch.model import Architecture
from neura.dataflow.graph import (
    GraphValue,
    KernelGraph,
    Node,
    is_immediate,
    is_passed,
    resolve,
    scalar,
)
from neura.dataflow.routes import Place, Writer, Writes, follow
from neura.isa.kernel import (
    MOVE,
    Argument,
    Immediate,
    Instruction,
    Kernel,
    Register,
    Result,
    Source,
)
from neura.isa.ops import unit_of
from neura.isa.types import Constant
from neura.mapper.graph import Mapping

_Arrivals = dict[tuple[Node, GraphValue, int], Place]


def kernel_of(
    graph: KernelGraph,
    mapping: Mapping | None,
    arch: Architecture,
    parameters: Sequence[GraphValue] | None = None,
) -> Kernel:
    """It has no name, bounds or locations. Instruction n is node n.

    By default the `parameters` are the values that the graph needs. With no mapping, all ops stand
    in one slot of one tile, which shows what any mapping needs in all.
    """
    if parameters is None:
        passed, carried = graph.arguments()
        firsts = (value.initial for value in carried)
        parameters = list(dict.fromkeys(filter(is_passed, (*passed, *firsts))))
    numbers = {value: number for number, value in enumerate(parameters)}

    def immediate(value: GraphValue) -> Immediate:
        return value if isinstance(value, Constant) else Argument(numbers[value])

    writes, arrivals = _route(graph, mapping, arch) if mapping else _unrouted(graph, arch)
    instructions = []
    for id, ((number, time, tile, place, passes), destinations) in enumerate(writes.items()):
        if place is not None:
            read, written = (Source(place),), tuple(destinations)
            instructions.append(Instruction(id, tile, time, MOVE, read, written, passes=passes))
            continue
        node, sources = graph.nodes[number], []
        for value, initial in map(resolve, node.operands):
            found = immediate(value) if is_immediate(value) else arrivals[node, value, len(initial)]
            sources.append(Source(found, tuple(map(immediate, initial))))
        results = [Result(k) for k, result in enumerate(graph.results) if result.next is node]
        instructions.append(
            Instruction(
                id, tile, time, node.opcode, tuple(sources), (*destinations, *results),
                tuple(map(scalar, node.operands)),
                node.type, node.guarded, node.subscripts, node.flat, node.level,
            )
        )  # fmt: skip
    return Kernel(
        name="",
        ii=mapping.ii if mapping else 1,
        rec_mii=0,
        res_mii=0,
        parameters=tuple(value.type or "index" for value in parameters),
        counters=tuple((immediate(a), immediate(b), immediate(c)) for a, b, c in graph.counters),
        results=tuple((result.type, immediate(result.initial)) for result in graph.results),
        instructions=tuple(instructions),
    )


def _unrouted(graph: KernelGraph, arch: Architecture) -> tuple[Writes, _Arrivals]:
    writes: Writes = {Writer(n, 0, arch.tiles[0].at): {} for n in range(len(graph.nodes))}
    edges = graph.data_edges()
    return writes, {(target, source, distance): Register(0) for source, target, distance in edges}


def _route(graph: KernelGraph, mapping: Mapping, arch: Architecture) -> tuple[Writes, _Arrivals]:
    """What each op and move writes, and where each consumer finds a value at a distance."""
    placed = enumerate(mapping.placements)
    writes: Writes = {Writer(n, at.time, at.tile): {} for n, at in placed}
    arrivals: _Arrivals = {}
    for route in mapping.routes:
        source = graph.nodes[route.source]
        end = follow(route, arch.latency(unit_of(source.opcode)), mapping, arch, writes)
        arrivals[graph.nodes[route.target], source, route.distance] = end
    return writes, arrivals
