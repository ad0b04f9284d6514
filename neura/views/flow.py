"""A kernel's dataflow graph, traced from its instructions."""

from collections import defaultdict
from dataclasses import dataclass

from neura.analysis.tasks import MappedLoop
from neura.arch.model import Architecture, Coord, RegisterAt
from neura.isa.kernel import MOVE, Instruction, Kernel, Port, Register
from neura.isa.ops import unit_of
from neura.mapper.bounds import lower_bounds
from neura.mapper.explain import explain
from neura.mapper.graph import Edge, Graph, MappingError, Node

_Place = RegisterAt | tuple[Coord, Port]
"""A register, or an incoming link as the tile that reads it names it."""


class Origins:
    """Finds the op behind each value that links and registers carry."""

    def __init__(self, kernel: Kernel, arch: Architecture) -> None:
        self._kernel, self._arch = kernel, arch
        self._writers: dict[_Place, list[tuple[int, Instruction]]] = defaultdict(list)
        for instruction in kernel.instructions:
            done = instruction.time + instruction.latency(arch)
            for place in instruction.destinations:
                if isinstance(place, Register):
                    self._writers_of(instruction, place).append((done, instruction))
                elif isinstance(place, Port):
                    arrival = done + arch.link_between[instruction.tile, place.other].latency - 1
                    self._writers[place.other, Port(instruction.tile)].append(
                        (arrival, instruction)
                    )

    def _writers_of(
        self, user: Instruction, place: Port | Register
    ) -> list[tuple[int, Instruction]]:
        if isinstance(place, Register):
            return self._writers[self._arch.register(user.tile, place.number)]
        return self._writers[user.tile, place]

    def of_operand(self, reader: Instruction, position: int) -> tuple[Instruction, int] | None:
        """The op that made an operand, and how many iterations before. An immediate has none."""
        ii, distance = self._kernel.ii, 0
        for _ in self._kernel.instructions:  # Edited moves may go round in a ring.
            place, time = reader.sources[position].place, reader.time + reader.passes
            if not isinstance(place, Port | Register) or not self._writers_of(reader, place):
                break
            ages = [
                ((time - at) % ii, at, writer) for at, writer in self._writers_of(reader, place)
            ]
            _, arrival, reader = min(ages, key=lambda found: found[0])
            distance, position = distance - (time - arrival) // ii, 0
            if reader.opcode != MOVE:
                return reader, distance
        return None

    def of_value(self, instruction: Instruction) -> Instruction | None:
        """The op whose result an instruction writes: itself, unless it is a move."""
        if instruction.opcode != MOVE:
            return instruction
        found = self.of_operand(instruction, 0)
        return found[0] if found else None


@dataclass(frozen=True)
class Flow:
    """A kernel's dataflow graph, with what sets its II.

    Edges and `recurrence` count in `ops`.

    `recurrence` is the cycle that sets RecMII, if that is the higher bound and all its edges are
    known. `scarce` are the ops that compete for a unit, if that sets the bound instead.
    """

    ops: list[Instruction]
    origins: Origins
    edges: tuple[Edge, ...]
    recurrence: tuple[Edge, ...] = ()
    scarce: tuple[int, ...] = ()


def flow_of(kernel: Kernel, arch: Architecture, loop: MappedLoop | None) -> Flow:
    """`arch` is the kernel's own array. Without `loop` there are no memory-order edges."""
    ops, origins = sorted(kernel.ops, key=lambda op: op.id), Origins(kernel, arch)
    number = {(*op.tile, op.time): n for n, op in enumerate(ops)}
    edges: dict[Edge, None] = {}
    for n, op in enumerate(ops):
        for position in range(len(op.sources)):
            if found := origins.of_operand(op, position):
                source, distance = found
                edges[Edge(number[(*source.tile, source.time)], n, max(distance, 0))] = None
    for earlier, later, distance in loop.orders if loop else ():
        delay = int(ops[number[earlier]].stores)
        edges[Edge(number[earlier], number[later], distance, "order", delay)] = None
    try:
        graph = Graph(tuple(Node(op.opcode, unit_of(op.opcode)) for op in ops), tuple(edges))
        bounds = lower_bounds(graph, arch)
        limit = explain(graph, arch, bounds.mii)
    except MappingError:
        return Flow(ops, origins, tuple(edges))
    if limit.kind == "recurrence" and bounds.rec_mii == kernel.rec_mii:
        return Flow(ops, origins, graph.edges, _cycle(graph, limit.nodes))
    binds = limit.kind == "unit" and bounds.res_mii > kernel.rec_mii
    return Flow(ops, origins, graph.edges, scarce=limit.nodes if binds else ())


def _cycle(graph: Graph, nodes: tuple[int, ...]) -> tuple[Edge, ...]:
    """The tightest edge from each of the nodes to the next."""
    return tuple(
        min(
            (edge for edge in graph.edges if (edge.source, edge.target) == pair),
            key=lambda edge: (edge.distance, edge.kind),
        )
        for pair in zip(nodes, (*nodes[1:], nodes[0]))
    )
