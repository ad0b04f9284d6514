"""A mapped kernel as instructions: its ops, and a move for each further step of a route."""

from xdsl.ir import BlockArgument, Operation, SSAValue

from neura.arch.model import Architecture, Coord
from neura.dataflow.graph import KernelGraph, Node, Outside, Value, resolve
from neura.dataflow.ir import AGAIN, read_kernel, read_mapping
from neura.dialects import neura
from neura.dialects.location import error_at, location_of
from neura.dialects.scalars import is_memref, scalar_type, type_of
from neura.errors import Location
from neura.isa.kernel import (
    MOVE,
    Argument,
    Destination,
    Immediate,
    Instruction,
    Kernel,
    Port,
    Register,
    Result,
    Source,
)
from neura.isa.ops import unit_of
from neura.isa.types import Constant
from neura.mapper.bounds import lower_bounds
from neura.mapper.check import IllegalMapping, check_mapping
from neura.mapper.explain import explain
from neura.mapper.graph import Mapping, Route

_Place = Port | Register
_Writer = tuple[int, int, Coord, _Place | None]
"""Whose value, in which cycle, on which tile, read from where: None for the op itself."""
_Writes = dict[_Writer, dict[Destination, None]]


def portable_location(op: Operation) -> Location | None:
    """Without the folder, so that a bundle is the same wherever it is compiled."""
    where = location_of(op)
    return where and where.without_folder()


def generate_kernel(op: neura.KernelOp, name: str, arch: Architecture) -> Kernel:
    graph = read_kernel(op)
    mapping, plain = read_mapping(op, graph), graph.for_mapper()
    try:
        check_mapping(plain, arch, mapping)
    except IllegalMapping as error:
        cause = f"the kernel's mapping does not suit this array: {error}"
        raise error_at(
            op, cause, f"pass the architecture that it was mapped for, or {AGAIN}"
        ) from None
    bounds = lower_bounds(plain, arch)
    limit = explain(plain, arch, mapping.ii, graph.label)
    return Kernel(
        name,
        mapping.ii,
        bounds.rec_mii,
        bounds.res_mii,
        tuple(map(type_of, op.body.block.args)),
        tuple((_immediate(a), _immediate(b), _immediate(c)) for a, b, c in graph.counters),
        tuple((each.type, _immediate(each.initial)) for each in graph.results),
        _instructions(graph, mapping, arch),
        portable_location(op),
        limit.cause,
        limit.fix,
        mapping.ii == bounds.mii or "optimal" in op.attributes,
    )


def busy_slots(graph: KernelGraph, mapping: Mapping, arch: Architecture) -> set[tuple[Coord, int]]:
    """The tiles and slots that compute or forward."""
    return {(tile, time % mapping.ii) for _, time, tile, _ in _route(graph, mapping, arch)[0]}


def _route(
    graph: KernelGraph, mapping: Mapping, arch: Architecture
) -> tuple[_Writes, dict[tuple[Node, Value, int], _Place]]:
    """What each op and move writes, and where each consumer finds a value at a distance."""
    writes: _Writes = {(n, at.time, at.tile, None): {} for n, at in enumerate(mapping.placements)}
    arrivals: dict[tuple[Node, Value, int], _Place] = {}
    for route in mapping.routes:
        source = graph.nodes[route.source]
        end = _follow(route, arch.latency(unit_of(source.opcode)), mapping, arch, writes)
        arrivals[graph.nodes[route.target], source, route.distance] = end
    return writes, arrivals


def _immediate(value: Value) -> Immediate:
    if isinstance(value, Constant):
        return value
    assert isinstance(value, Outside) and isinstance(value.value, BlockArgument)
    return Argument(value.value.index)


def _declared(value: SSAValue) -> str:
    return "buffer" if is_memref(value) else scalar_type(value.type)


def _instructions(
    graph: KernelGraph, mapping: Mapping, arch: Architecture
) -> tuple[Instruction, ...]:
    writes, arrivals = _route(graph, mapping, arch)
    instructions = []
    for id, ((n, time, tile, place), destinations) in enumerate(writes.items()):
        if place is not None:
            instructions.append(
                Instruction(id, tile, time, MOVE, (Source(place),), tuple(destinations))
            )
            continue
        node, sources = graph.nodes[n], []
        for value, initial in map(resolve, node.operands):
            found = arrivals.get((node, value, len(initial))) or _immediate(value)
            sources.append(Source(found, tuple(map(_immediate, initial))))
        results = [Result(k) for k, each in enumerate(graph.results) if each.next is node]
        instructions.append(
            Instruction(
                id, tile, time, node.opcode, tuple(sources), (*destinations, *results),
                tuple(map(_declared, node.origin.operands[: len(sources)])),
                node.type, node.guarded, node.subscripts, node.flat, node.level,
                portable_location(node.origin),
            )
        )  # fmt: skip
    return tuple(instructions)


def _follow(
    route: Route,
    latency: int,
    mapping: Mapping,
    arch: Architecture,
    writes: _Writes,
) -> _Place:
    """Adds the route's writes, and returns where its consumer reads the value."""
    start = mapping.placements[route.source]
    tile, k = start.tile, latency
    place: _Place | None = None
    while k < len(route.path):
        step = route.path[k]
        writer = (route.source, start.time + (k - 1 if place else 0), tile, place)
        if len(step) == 3:
            if place != Register(step[2]):
                place = Register(step[2])
                writes.setdefault(writer, {})[place] = None
            k += 1
        else:
            writes.setdefault(writer, {})[Port(step)] = None
            k += arch.link_between[tile, step].latency
            tile, place = step, Port(tile)
    assert place is not None
    return place
