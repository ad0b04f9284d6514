"""Lays out a graph, an array and an II as the engine's state, and reads a mapping back from it."""

from collections import Counter
from dataclasses import replace

from neura.arch.model import REGISTERS_PER_FILE
from neura.mapper.bounds import earliest_times, edge_delay
from neura.mapper.components import components
from neura.mapper.engine.state import HOLD, HOP, NONE, PORT, SLOT
from neura.mapper.engine.trees import ARRIVAL, HELD, READ, SHOWN, WRITE
from neura.mapper.fabric import Fabric, filled, ints, starts
from neura.mapper.graph import CERTAIN, Conflicts, Edge, Graph, Mapping, Placement, Route, Step

MOST_SPOTS = 1 << 22
"""The most tiles × cycles that the search for one route may span."""
_LONGEST_LAG = 1 << 30


def _plain(edge: Edge) -> Edge:
    """Data edges that differ only in `delay`, which means nothing to them, share one route."""
    return replace(edge, delay=1) if edge.kind == "data" and edge.delay != 1 else edge


class Problem:
    """One graph on one array at one II, laid out for the engine.

    `state` is ready for the engine. `ii` must be at least the recurrence bound.
    """

    def __init__(self, graph: Graph, fabric: Fabric, domains: list[int], ii: int) -> None:
        self.graph, self.fabric = graph, fabric
        self.edges = sorted(
            dict.fromkeys(
                _plain(e) for e in graph.edges if e.kind == "data" or e.source != e.target
            ),
            key=lambda e: (e.source, e.kind, e.distance),
        )
        self.state = fabric.state()
        self.state.ii = ii
        self._describe_graph()
        self._describe_domains(domains)
        self._describe_timing()
        self._allocate()

    def avoid(self, conflicts: Conflicts, aversion: int) -> None:
        """Makes a certain conflict cost `aversion`, on the scale of a route's HOP."""
        s = self.state
        s.accesses, s.reach = len(conflicts.nodes), conflicts.reach
        s.chance, s.aversion = ints(iter(conflicts.chances)), 16 * aversion // CERTAIN
        s.access = filled(s.nodes, NONE)
        for number, node in enumerate(conflicts.nodes):
            s.access[node] = number

    def _describe_graph(self) -> None:
        s, graph, arch, edges = self.state, self.graph, self.fabric.arch, self.edges
        s.nodes, s.edges = len(graph.nodes), len(edges)
        s.latency = ints(arch.latency(node.unit) for node in graph.nodes)
        s.is_exit = ints(node.unit == "return" for node in graph.nodes)
        s.reserves = ints(node.reserved_registers(arch) for node in graph.nodes)
        s.over_link = ints(e.over_link for e in edges)
        s.source, s.target = ints(e.source for e in edges), ints(e.target for e in edges)
        s.delay = ints(edge_delay(graph, arch, e) for e in edges)
        s.lag = ints(min(e.distance * s.ii, _LONGEST_LAG) for e in edges)
        s.routed = ints(e.kind == "data" for e in edges)
        outgoing, uses = Counter(s.source), Counter(e.source for e in edges if e.kind == "data")
        s.first_out = starts(outgoing[node] for node in range(s.nodes))
        s.first_order = ints(s.first_out[node] + uses[node] for node in range(s.nodes))
        incident: list[list[int]] = [[] for _ in graph.nodes]
        for k, edge in enumerate(edges):
            for node in {edge.source, edge.target}:
                incident[node].append(k)
        s.first_edge, s.incident = starts(map(len, incident)), ints(k for r in incident for k in r)

    def _describe_domains(self, domains: list[int]) -> None:
        s = self.state
        number = {mask: k for k, mask in enumerate(dict.fromkeys(domains))}
        s.domain = ints(number[mask] for mask in domains)
        s.allowed = ints(mask >> tile & 1 for mask in number for tile in range(s.tiles))
        s.first_host = starts(mask.bit_count() for mask in number)
        s.hosts = ints(tile for mask in number for tile in range(s.tiles) if mask >> tile & 1)

    def _describe_timing(self) -> None:
        s = self.state
        gaps = [(a, b, d - lag) for a, b, d, lag in zip(s.source, s.target, s.delay, s.lag)]
        last = s.nodes - 1
        earliest = earliest_times(s.nodes, gaps)
        to_end = earliest_times(s.nodes, [(last - b, last - a, gap) for a, b, gap in gaps])
        assert earliest is not None and to_end is not None
        to_end.reverse()
        s.earliest = ints(earliest)
        self.critical_path = max(time + cycles for time, cycles in zip(earliest, s.latency))
        slack = [max(earliest) - earliest[a] - gap - to_end[b] for a, b, gap in gaps]
        s.urgency = ints(HOP // 2 // (1 + room) * routed for room, routed in zip(slack, s.routed))

        # An order edge from many iterations back would tie the whole graph into one recurrence,
        # though no sensible schedule comes near to breaking it.
        successors: list[list[int]] = [[] for _ in range(s.nodes)]
        for (a, b, gap), routed in zip(gaps, s.routed):
            if routed or -gap < 4 * self.critical_path + 2 * s.ii + 16:
                successors[a].append(b)
        groups = [sorted(g, key=lambda n: (earliest[n], n)) for g in components(successors)]
        s.groups, s.first_member = len(groups), starts(map(len, groups))
        s.members = ints(node for group in groups for node in group)
        s.group, s.cyclic = filled(s.nodes), filled(s.nodes)
        for k, group in enumerate(groups):
            for node in group:
                s.group[node], s.cyclic[node] = k, len(group) > 1

    def _allocate(self) -> None:
        s = self.state
        lags = [lag for lag, routed in zip(s.lag, s.routed) if routed]
        slowest = max(s.link_latency, default=1)
        capacity = self.fabric.storage(s.ii) * s.ii
        s.horizon = max(lags, default=0) + (4 * self.critical_path + 64) * slowest + 8 * s.ii
        s.horizon = min(s.horizon, capacity + 2, MOST_SPOTS // (s.tiles * s.hops))
        s.wait_cost = ints(map(self._wait_cost, range(s.horizon + 1)))
        self.points = 64 * s.edges + 8 * min(sum(lags), capacity)
        self.points = (self.points + 8 * s.horizon) * s.hops
        files, spots = s.files, s.tiles * s.horizon * s.hops
        s.queue_size = 4 * spots
        sizes = {
            "tile time due slack head": s.nodes,
            "load": s.write_ports,
            "load_start load_end": s.edges,
            "reserved": s.tiles,
            "owner": s.tiles * s.ii,
            "mover other_tile other_time stay_cost stay_file": 2 * s.ii,
            "strain ranked rank feeder wire leaf lift old_leaf is_lifted trouble": s.edges,
            # Each of up to 8 movers revises its own value's edges and those of 4 operands.
            "log": 3 * 8 * 5 * (max(Counter(s.source).values(), default=0) + 1),
            "users price fine mine": (s.registers + REGISTERS_PER_FILE * files) * s.ii,
            "busy": files * s.ii,
            "crowding stays": files,
            "after before kind parent cell point_tile point_time": self.points,
            "holders age extended spare drop": self.points,
            "seen spent came_from came_by": spots,
            "queue": s.queue_size,
            "trail": s.horizon * (s.hops + 1),
        }
        vars(s).update({name: filled(n) for names, n in sizes.items() for name in names.split()})

    def _wait_cost(self, cycles: int) -> int:
        """At the least. A stay in a register lasts at most II cycles."""
        s = self.state
        stays = -(-cycles // s.ii)
        if s.forwards:
            return HOLD * cycles + PORT * stays + SLOT * max(stays - 1, 0)
        return HOLD * cycles + 2 * PORT * stays

    def values_in_flight(self) -> int:
        """How many values the present schedule keeps on their way at once, on average."""
        s, cycles = self.state, 0
        for node in range(s.nodes):
            edges = range(s.first_out[node], s.first_order[node])
            ready = s.time[node] + s.latency[node] - 1
            cycles += max((s.time[s.target[e]] + s.lag[e] - ready for e in edges), default=0)
        return cycles // s.ii

    def length(self) -> int:
        """The cycles from the start of the first op to the end of the last."""
        s = self.state
        return max(time + cycles for time, cycles in zip(s.time, s.latency)) - min(s.time)

    def overhead(self) -> int:
        """What a legal mapping costs apart from its II: fill and drain, a late exit, and size."""
        s = self.state
        exit_time = max((t - min(s.time) for t, flag in zip(s.time, s.is_exit) if flag), default=0)
        active = {(tile, time % s.ii) for tile, time in zip(s.tile, s.time)}
        for point in s.head:
            while point != NONE:
                if s.kind[point] in (ARRIVAL, WRITE):
                    active.add((s.point_tile[s.parent[point]], s.cell[point] % s.ii))
                point = s.after[point]
        # A kernel is configured less often than it is launched.
        return 4 * (self.length() + exit_time) + len(active)

    def mapping(self) -> Mapping:
        """The mapping that the state holds, once it is legal."""
        s, tiles = self.state, self.fabric.arch.tiles
        start = min(s.time)
        paths = {e: self._path(e, s.leaf[k]) for k, e in enumerate(self.edges) if s.routed[k]}
        return Mapping(
            s.ii,
            tuple(Placement(tiles[tile].at, time - start) for tile, time in zip(s.tile, s.time)),
            tuple(
                Route(edge.source, edge.target, edge.distance, paths[_plain(edge)])
                for edge in self.graph.edges
                if edge.kind == "data"
            ),
        )

    def _path(self, edge: Edge, point: int) -> tuple[Step, ...]:
        s, tiles = self.state, self.fabric.arch.tiles
        steps: list[Step] = []
        later_hops: Step = ()
        reader = NONE
        while (parent := s.parent[point]) != NONE:
            kind, tile, resource = s.kind[point], s.point_tile[point], s.cell[point] // s.ii
            if kind == ARRIVAL:
                later_hops = (*tiles[tile].at, *later_hops)
                if s.point_time[parent] < s.point_time[point]:
                    steps += [later_hops] * s.link_latency[resource]
                    later_hops = ()
            elif kind in (READ, SHOWN) and reader == NONE:
                reader = tile
            elif kind == HELD:
                steps.append((*tiles[reader].at, self._number(reader, resource - s.registers)))
            elif kind == WRITE:
                reader = NONE
            point = parent
        steps += [tiles[s.tile[edge.source]].at] * s.latency[edge.source]
        return tuple(reversed(steps))

    def _number(self, tile: int, register: int) -> int:
        """What the tile calls one of the engine's registers."""
        s, at = self.state, self.fabric.arch.tiles[tile].at
        if register < REGISTERS_PER_FILE * s.first_file[-1]:
            return register - REGISTERS_PER_FILE * s.first_file[tile]
        number = register - REGISTERS_PER_FILE * s.first_shared[at[1]]
        return self.fabric.arch.register_number(at, (at[1], number))
