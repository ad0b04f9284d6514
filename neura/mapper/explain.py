"""Says what sets a loop's II, and what would lower it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from neura.arch.model import Architecture, Coord
from neura.mapper.bounds import Bounds, edge_delay, lower_bounds
from neura.mapper.graph import Edge, Graph

Kind = Literal["recurrence", "unit", "tiles", "routing", "none"]

_MOST_NAMED = 12
"""A longer recurrence is shown by its ends."""


@dataclass(frozen=True, slots=True)
class Explanation:
    """What limits a loop's II, and what would lower it.

    `nodes` are the ops of the recurrence, in order, or those that need the scarce unit.
    """

    kind: Kind
    cause: str
    fix: str
    nodes: tuple[int, ...] = ()


def explain(
    graph: Graph, arch: Architecture, ii: int, label: Callable[[int], str] | None = None
) -> Explanation:
    """Why the loop runs at `ii` and no lower. `label` gives a node's name in the text.

    `ii` is that of a mapping or, for a loop that overflows the control memory, its bound.
    Raises MappingError where `lower_bounds` does.
    """
    bounds = lower_bounds(graph, arch)
    ii = max(ii, bounds.mii)
    if ii == 1:
        return Explanation("none", "an iteration starts in every cycle", "no II is lower than 1")
    if ii > bounds.mii:
        return _routing(arch, ii, bounds)

    name = label or (lambda node: f"{graph.nodes[node].op} (node {node})")
    first, *others = _limits(graph, arch, bounds, ii - 1, name)
    goal = min(ii - 1, arch.ctrl_mem_items)
    needed = [first, *others] if goal == ii - 1 else _limits(graph, arch, bounds, goal, name)
    fix = f"for II {goal}, {needed[0].fix}"
    if len(needed) > 1:
        fix += "; that alone is not enough"
        fix += "".join(f": {other.cause}, so also {other.fix}" for other in needed[1:2])
        fix += "".join(f"; and {other.cause}, so also {other.fix}" for other in needed[2:])
    if ii > arch.ctrl_mem_items:
        fix = f"raise ctrl_mem_items from {arch.ctrl_mem_items} to at least {ii}; or, {fix}"
    return replace(first, fix=fix)


def _limits(
    graph: Graph, arch: Architecture, bounds: Bounds, goal: int, name: Callable[[int], str]
) -> list[Explanation]:
    """All that keeps the II above `goal`, the highest bound first."""
    found = _shortages(graph, arch, goal) if bounds.res_mii > goal else []
    if bounds.rec_mii > goal:
        place = 0 if bounds.rec_mii >= bounds.res_mii else len(found)
        found.insert(place, _recurrence(graph, arch, bounds.rec_mii, goal, name))
    return found


def _routing(arch: Architecture, ii: int, bounds: Bounds) -> Explanation:
    remedies = []
    if any(link.latency > 1 for link in arch.links):
        remedies.append("make the slow links faster")
    if bare := sum(not arch.registers_at(tile.at) for tile in arch.tiles):
        remedies.append(f"give registers to the {_count(bare, 'tile')} without any")
    else:
        remedies.append("add registers (each 8 bring a read and a write port)")
    remedies.append("add links")
    if bounds.rec_mii == bounds.mii > 1:
        remedies.append("put the units of each recurrence on neighbouring tiles")
    return Explanation(
        "routing",
        f"routing sets II {ii}: the recurrences and units allow {bounds.mii}, but no lower II was "
        "found at which the links and registers bring every value on time",
        f"{', '.join(remedies)}, or keep fewer values waiting at once",
    )


def _recurrence(
    graph: Graph, arch: Architecture, bound: int, goal: int, name: Callable[[int], str]
) -> Explanation:
    cycle = _late_cycle(graph, arch, graph.edges, bound - 1)
    nodes = tuple(edge.source for edge in cycle)
    latency = sum(edge_delay(graph, arch, edge) for edge in cycle)
    distance = sum(edge.distance for edge in cycle)
    names = [name(node) for node in nodes]
    if len(names) > _MOST_NAMED:
        half = _MOST_NAMED // 2
        names[half : 1 - half] = [f"{len(names) - 2 * half + 1} more ops"]
    cause = (
        f"the recurrence {' -> '.join([*names, names[0]])} takes {_count(latency, 'cycle')} "
        f"and spans {_count(distance, 'iteration')}"
    )
    remedies = [f"shorten the recurrence by {_count(latency - goal * distance, 'cycle')}"]
    units = {graph.nodes[edge.source].unit for edge in cycle if edge.kind == "data"}
    if slow := sorted(unit for unit in units if unit and arch.latency(unit) > 1):
        speeds = _listed([f"'{unit}' takes {arch.latency(unit)}" for unit in slow])
        remedies[0] += f" ({speeds}, by fu_latencies)"
    remedies.append(f"reorder the loops so that it spans {-(-latency // goal)} iterations")
    if orders := [edge for edge in cycle if edge.kind == "order"]:
        edge = max(orders, key=lambda edge: edge.distance)
        cause += f", through the memory order from {name(edge.source)} to {name(edge.target)}"
        remedies.append("remove the memory order by keeping those accesses in separate buffers")
    fix = f"{', '.join(remedies[:-1])}, or {remedies[-1]}"
    taken = set(cycle)
    if other := _late_cycle(graph, arch, [e for e in graph.edges if e not in taken], goal):
        fix += f" (another recurrence, through {name(other[0].source)}, must shrink too)"
    return Explanation("recurrence", cause, fix, nodes)


def _late_cycle(graph: Graph, arch: Architecture, edges: Sequence[Edge], ii: int) -> list[Edge]:
    """A cycle that does not fit in `ii`, from the op that reads the carried value; or nothing."""
    gaps = [
        (edge, edge_delay(graph, arch, edge) - edge.distance * ii)
        for edge in sorted(edges, key=lambda edge: (edge.source, edge.kind))
    ]
    times = [0] * len(graph.nodes)
    reason: dict[int, Edge] = {}
    # Longest paths never settle around such a cycle, and the edges that last raised them close it.
    settled = False
    while not settled:
        settled = True
        for edge, gap in gaps:
            if times[edge.source] + gap > times[edge.target]:
                times[edge.target] = times[edge.source] + gap
                reason[edge.target] = edge
                settled = False
        walked: dict[int, int] = {}
        for start in reason:
            node = start
            while node in reason and node not in walked:
                walked[node] = start
                node = reason[node].source
            if walked.get(node) == start:
                cycle = [reason[node]]
                while cycle[-1].source != node:
                    cycle.append(reason[cycle[-1].source])
                cycle.reverse()
                _, last = min((e.target, k) for k, e in enumerate(cycle) if e.distance)
                return cycle[last + 1 :] + cycle[: last + 1]
    return []


def _shortages(graph: Graph, arch: Architecture, goal: int) -> list[Explanation]:
    """Each set of tiles whose slots run out at II `goal`, the fullest first."""
    total = len(arch.tiles)
    demand = Counter(node.unit for node in graph.nodes if node.unit is not None)
    hosts = {unit: [tile.at for tile in arch.tiles if unit in tile.units] for unit in demand}
    scarce = {unit: tiles for unit, tiles in hosts.items() if len(tiles) < total}
    found: list[tuple[int, Explanation]] = []
    for units, tiles in _crowds(demand, scarce, goal):
        nodes = tuple(k for k, node in enumerate(graph.nodes) if node.unit in units)
        names = [f"'{unit}'" for unit in sorted(units)]
        cause = (
            f"{len(nodes)} ops need the {_listed(names, 'or')} unit, which {len(tiles)} of the "
            f"{_count(total, 'tile')} {'has' if len(tiles) == 1 else 'have'}"
        )
        fix = (
            f"have {_count(-(-len(nodes) // goal) - len(tiles), 'more tile')} with "
            f"{_listed(names)}, or {len(nodes) - goal * len(tiles)} fewer of those ops"
        )
        found.append((-(-len(nodes) // len(tiles)), Explanation("unit", cause, fix, nodes)))
    ops = len(graph.nodes)
    if ops > goal * total:
        cause = f"{ops} ops share {_count(total, 'tile')}, and a tile starts one op a cycle"
        fix = (
            f"add {_count(-(-ops // goal) - total, 'tile')}, "
            f"or remove {_count(ops - goal * total, 'op')}"
        )
        found.append((-(-ops // total), Explanation("tiles", cause, fix, tuple(range(ops)))))
    return [explanation for _, explanation in sorted(found, key=lambda pair: -pair[0])]


def _crowds(
    demand: Counter[str], hosts: dict[str, list[Coord]], slots: int
) -> list[tuple[set[str], set[Coord]]]:
    """Sets of units with more ops than their tiles have slots. The sets share no tile."""
    matched: dict[Coord, Counter[str]] = {at: Counter() for tiles in hosts.values() for at in tiles}

    def augment(unit: str, units: set[str]) -> bool:
        units.add(unit)
        for tile in hosts[unit]:
            if matched[tile].total() < slots:
                matched[tile][unit] += 1
                return True
        for tile in hosts[unit]:
            for other in +matched[tile]:
                if other not in units and augment(other, units):
                    matched[tile][other] -= 1
                    matched[tile][unit] += 1
                    return True
        return False

    crowds: list[tuple[set[str], set[Coord]]] = []
    for unit in hosts:
        for _ in range(demand[unit]):
            units: set[str] = set()
            if not augment(unit, units):
                tiles = {tile for member in units for tile in hosts[member]}
                for crowd in [crowd for crowd in crowds if crowd[1] & tiles]:
                    crowds.remove(crowd)
                    units, tiles = units | crowd[0], tiles | crowd[1]
                crowds.append((units, tiles))
                break
    return crowds


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def _listed(words: list[str], joint: str = "and") -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} {joint} {words[-1]}"
