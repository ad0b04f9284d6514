"""The tiles that each node could go on. Most hopeless graphs are refused here, without a search."""

from functools import cache

from neura.arch.model import MAX_OPERANDS, Coord
from neura.mapper.components import components
from neura.mapper.fabric import Fabric
from neura.mapper.graph import Graph, MappingError

MOST_DISTANCE = 1 << 16


def domains(graph: Graph, fabric: Fabric) -> list[int]:
    """For each node, a bit for each tile that has its unit and can get and deliver its values."""
    data = [edge for edge in graph.edges if edge.kind == "data"]
    operands: list[set[tuple[int, int]]] = [set() for _ in graph.nodes]
    for edge in data:
        if edge.distance > MOST_DISTANCE:
            raise MappingError(
                f"'{graph.nodes[edge.target].op}' reads a value from {edge.distance} iterations "
                "before, and registers and links cannot hold so many"
            )
        operands[edge.target].add((edge.source, edge.distance))

    @cache
    def hosts(unit: str | None, count: int, barred: frozenset[Coord]) -> int:
        # Each operand comes in over a link or through a file's read port.
        return sum(
            1 << k
            for k, tile in enumerate(fabric.arch.tiles)
            if (unit is None or unit in tile.units)
            and tile.at not in barred
            and len(fabric.predecessors[k]) + fabric.files_in_reach[k] >= count
        )

    found = []
    for node, inputs in zip(graph.nodes, operands):
        if len(inputs) > MAX_OPERANDS:
            raise MappingError(
                f"'{node.op}' has {len(inputs)} operands, and an op can take {MAX_OPERANDS}"
            )
        found.append(hosts(node.unit, len(inputs), node.barred))
        if not found[-1]:
            raise MappingError(
                f"no tile that can run '{node.op}' has the links or register files to take in its "
                f"{len(inputs)} operand{'' if len(inputs) == 1 else 's'}",
                fix="give the tiles more registers or links",
            )

    reach = _reach(fabric)
    if all(mask == (1 << len(reach)) - 1 for mask in reach):
        return found

    @cache
    def joined(sources: int, targets: int) -> tuple[int, int]:
        """The tiles of each set that have a partner in the other."""
        senders = receivers = 0
        for tile, mask in enumerate(reach):
            if sources >> tile & 1 and mask & targets:
                senders |= 1 << tile
                receivers |= mask & targets
        return senders, receivers

    returning = sum(mask & 1 << tile for tile, mask in enumerate(reach))
    previous = None
    while found != previous:
        previous = list(found)
        for edge in data:
            a, b = edge.source, edge.target
            found[a], found[b] = joined(found[a], found[b])
            if a == b:
                found[a] &= returning
            if not found[a]:
                raise MappingError(
                    f"the tiles that can run '{graph.nodes[b].op}' are unreachable from those that "
                    f"can run '{graph.nodes[a].op}'",
                    fix="add links or registers in the architecture file",
                )
    return found


def _reach(fabric: Fabric) -> list[int]:
    """For each tile, a bit for each tile at which a result of its own can be used."""
    reach = [0] * len(fabric.files)
    successors = [list(targets) for targets in fabric.successors]
    for source, target, _ in fabric.through_files:
        successors[source].append(target)
    for part in reversed(components(successors)):
        mask = sum(1 << tile for tile in part if fabric.files_in_reach[tile])
        for tile in part:
            for other in successors[tile]:
                mask |= 1 << other | reach[other]
        for tile in part:
            reach[tile] = mask
    return reach
