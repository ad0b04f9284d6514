"""Lower bounds on II: no legal mapping goes below them.

These are the RecMII and ResMII of Rau's "Iterative Modulo Scheduling" (1994). Tiles differ in their
units here, so ResMII takes a matching where he can divide.
"""

from collections import Counter
from dataclasses import dataclass

from neura.arch.model import Architecture
from neura.mapper.components import components
from neura.mapper.graph import Edge, Graph, MappingError


@dataclass(frozen=True, slots=True)
class Bounds:
    """The least II that the recurrences allow, and the least that the units allow."""

    rec_mii: int
    res_mii: int

    @property
    def mii(self) -> int:
        return max(self.rec_mii, self.res_mii)


def lower_bounds(graph: Graph, arch: Architecture) -> Bounds:
    """Raises MappingError if no II will do: a unit is missing, or a cycle has no distance."""
    return Bounds(res_mii=_resource_bound(graph, arch), rec_mii=_recurrence_bound(graph, arch))


def edge_delay(graph: Graph, arch: Architecture, edge: Edge) -> int:
    """The fewest cycles from the start of the edge's source to the start of its target."""
    return edge.delay if edge.kind == "order" else arch.latency(graph.nodes[edge.source].unit)


def earliest_times(count: int, gaps: list[tuple[int, int, int]]) -> list[int] | None:
    """The least times >= 0 with time[b] >= time[a] + gap for each (a, b, gap), if there are any.

    These are longest paths, by Bellman and Ford's relaxation. There are none if a cycle's gaps add
    up to more than zero, which is how too low an II shows.
    """
    times = [0] * count
    gaps = sorted(gaps)
    # No simple path is longer than this, so a time past it has come round a positive cycle.
    longest = max(count - 1, 0) * max([0, *(gap for _, _, gap in gaps)])
    # A simple path takes one more sweep for each node that it leaves by a backward edge.
    for _ in range(len({a for a, b, _ in gaps if b <= a}) + 2):
        settled = True
        for a, b, gap in gaps:
            if times[a] + gap > times[b]:
                times[b] = times[a] + gap
                settled = False
        if settled:
            return times
        if max(times) > longest:
            break
    return None


def _recurrence_bound(graph: Graph, arch: Architecture) -> int:
    if all(edge.source < edge.target for edge in graph.edges):
        return 1
    successors: list[list[int]] = [[] for _ in graph.nodes]
    for edge in graph.edges:
        successors[edge.source].append(edge.target)
    parts = components(successors)
    home = {node: (k, j) for k, part in enumerate(parts) for j, node in enumerate(sorted(part))}
    inner: list[list[tuple[int, int, int, int]]] = [[] for _ in parts]
    for edge in graph.edges:
        (part, a), (other, b) = home[edge.source], home[edge.target]
        if part == other:
            inner[part].append((a, b, edge_delay(graph, arch, edge), edge.distance))
    ii = 1
    for nodes, edges in zip(parts, inner):
        if edges:
            ii = _least_ii(len(nodes), edges, ii)
    return ii


def _least_ii(count: int, edges: list[tuple[int, int, int, int]], low: int) -> int:
    """The least II from `low` on that edges of (source, target, delay, distance) allow."""

    def allows(ii: int) -> bool:
        gaps = [(a, b, delay - distance * ii) for a, b, delay, distance in edges]
        return earliest_times(count, gaps) is not None

    high = low
    while not allows(high):
        if high > sum(max(delay, 0) for _, _, delay, _ in edges):
            raise MappingError("an op depends on itself within one iteration")
        low, high = high + 1, high * 2
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if allows(middle) else (middle + 1, high)
    return low


def _resource_bound(graph: Graph, arch: Architecture) -> int:
    """Hall's condition: the ops confined to any set of tiles must fit in its slots."""
    kinds = Counter(tile.units for tile in arch.tiles)
    demand: Counter[tuple[int, ...]] = Counter()
    for unit, count in Counter(node.unit for node in graph.nodes).items():
        hosts = tuple(k for k, units in enumerate(kinds) if unit is None or unit in units)
        if not hosts:
            op = next(node.op for node in graph.nodes if node.unit == unit)
            lack = f"no tile has the '{unit}' unit" if unit else "the array has no tile"
            raise MappingError(
                f"{lack}, which '{op}' needs",
                fix="add the unit to a tile's fu_types in the architecture file",
            )
        demand[hosts] += count
    sizes = list(kinds.values())
    ii = max([1, *(-(-count // sum(sizes[k] for k in hosts)) for hosts, count in demand.items())])
    ii = max(ii, -(-len(graph.nodes) // max(len(arch.tiles), 1)))
    while len(kinds) > 1 and not _fits(demand, [size * ii for size in sizes]):
        ii += 1
    return ii


def _fits(demand: Counter[tuple[int, ...]], room: list[int]) -> bool:
    """Matches ops to kinds of tile by augmenting paths. An op is the kinds that can run it."""
    matched: list[Counter[tuple[int, ...]]] = [Counter() for _ in room]

    def augment(hosts: tuple[int, ...], tried: set[int]) -> bool:
        for kind in hosts:
            if room[kind]:
                room[kind] -= 1
                matched[kind][hosts] += 1
                return True
        fresh = [kind for kind in hosts if kind not in tried]
        tried.update(fresh)
        for kind in fresh:
            for other in +matched[kind]:
                if augment(other, tried):
                    matched[kind][other] -= 1
                    matched[kind][hosts] += 1
                    return True
        return False

    return all(augment(hosts, set()) for hosts, count in demand.items() for _ in range(count))
