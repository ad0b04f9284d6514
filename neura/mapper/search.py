"""Finds a modulo schedule: list placement with each value routed as its ends are placed."""

import heapq
import random
from collections.abc import Callable
from typing import Any

from neura.arch.model import Architecture, Coord
from neura.mapper.bounds import earliest_times, edge_delay, lower_bounds
from neura.mapper.graph import Edge, Graph, Mapping, MappingError, Placement, Route


def map_graph(
    graph: Graph,
    arch: Architecture,
    *,
    effort: int = 1,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
) -> Mapping:
    """The mapping with the lowest II found. Raises MappingError if there is none."""
    mii = lower_bounds(graph, arch).mii
    if mii > arch.ctrl_mem_items:
        raise MappingError(
            f"the loop needs an II of {mii}, but the control memory holds {arch.ctrl_mem_items}"
        )
    search = _Search(graph, arch, seed)
    for ii in range(mii, arch.ctrl_mem_items + 1):
        if progress:
            progress(f"trying II {ii}")
        search.work = effort * (5000 + 400 * len(graph.edges))
        while search.work > 0:
            if mapping := search.attempt(ii):
                return mapping
    raise MappingError(f"found no routing at any II from {mii} to {arch.ctrl_mem_items}")


class _Search:
    def __init__(self, graph: Graph, arch: Architecture, seed: int) -> None:
        self.graph, self.arch, self.random, self.work = graph, arch, random.Random(seed), 0
        self.out = {t.at: [k for k in arch.links if k.source == t.at] for t in arch.tiles}
        self.far: dict[Coord, dict[Coord, int]] = {}
        self.used: dict[Any, Any] = {}
        self.at: dict[int, Placement] = {}
        self.paths: dict[Edge, Any] = {}

    def hops(self, a: Coord, b: Coord) -> int:
        if a not in self.far:
            found = self.far[a] = {}
            queue = [(0, a)]
            while queue:
                cycles, tile = heapq.heappop(queue)
                if tile not in found:
                    found[tile] = cycles
                    for link in self.out[tile]:
                        heapq.heappush(queue, (cycles + link.latency, link.target))
        return self.far[a].get(b, 10**6)

    def attempt(self, ii: int) -> Mapping | None:
        graph, arch = self.graph, self.arch
        self.work -= 100
        self.used, self.at, self.paths = {}, {}, {}
        gaps = [
            (e.source, e.target, edge_delay(graph, arch, e) - e.distance * ii) for e in graph.edges
        ]
        early = earliest_times(len(graph.nodes), gaps)
        assert early is not None
        for node in sorted(range(len(early)), key=lambda n: early[n]):
            for _ in range(3):
                for a, b, gap in gaps:
                    early[b] = max(early[b], early[a] + gap)
            if not self.place(node, early[node], ii):
                return None
            early[node] = self.at[node].time
        start = min((p.time for p in self.at.values()), default=0)
        return Mapping(
            ii,
            tuple(Placement(p.tile, p.time - start) for _, p in sorted(self.at.items())),
            tuple(
                Route(e.source, e.target, e.distance, self.paths[e][0])
                for e in graph.edges
                if e.kind == "data"
            ),
        )

    def place(self, node: int, early: int, ii: int) -> bool:
        graph, arch, unit = self.graph, self.arch, self.graph.nodes[node].unit
        known = {node, *self.at}
        edges = [
            e for e in graph.edges if node in (e.source, e.target) and {e.source, e.target} <= known
        ]
        options = []
        for tile in arch.tiles:
            if unit is not None and unit not in tile.units:
                continue
            low, high, cost = early, 10**9, len(tile.units) / 8
            for e in edges:
                if e.source == e.target:
                    continue
                other = self.at[e.source + e.target - node]
                ends = (tile.at, other.tile) if e.source == node else (other.tile, tile.at)
                hops = max(1, self.hops(*ends)) if e.kind == "data" else 1
                gap = edge_delay(graph, arch, e) + hops - 1 - e.distance * ii
                cost += hops
                if e.source == node:
                    high = min(high, other.time - gap)
                else:
                    low = max(low, other.time + gap)
            for time in range(low, min(high, low + ii + 1, 10**5) + 1):
                if (tile.at, time % ii) not in self.used:
                    options.append((cost + time + 2 * self.random.random(), tile.at, time))
        for _, at, time in sorted(options)[:12]:
            used, paths = dict(self.used), dict(self.paths)
            self.at[node] = Placement(at, time)
            self.used[at, time % ii] = node
            if all(e in self.paths or self.route(e, ii) for e in edges if e.kind == "data"):
                return True
            self.used, self.paths = used, paths
        return False

    def route(self, edge: Edge, ii: int) -> bool:
        """Best-first search from every point of the value's tree."""
        source, target = self.at[edge.source], self.at[edge.target]
        latency = self.arch.latency(self.graph.nodes[edge.source].unit)
        last = target.time + edge.distance * ii - source.time
        root: Any = (source.tile,) * latency
        queue: list[Any] = [(last, 0, 0, root, (latency,), {})]
        for other, (path, ends) in self.paths.items():
            if other.source == edge.source:
                for i, end in enumerate(ends):
                    if end <= last + 1:
                        queue.append(
                            (last + 1 - end, -end, len(queue), path[:end], ends[: i + 1], {})
                        )
        heapq.heapify(queue)
        tick, seen = len(queue), set()
        for _ in range(200 + 20 * last):
            if not queue or last > 4000:
                break
            _, _, _, path, ends, mine = heapq.heappop(queue)
            self.work -= 1
            step, cycle = path[-1], source.time + len(path) - 1
            if (state := (len(path), path[-2:])) in seen:
                continue
            seen.add(state)
            here = step[:2]
            read = {("r", here, step[2] // 8, cycle % ii): step[2]} if len(step) == 3 else {}

            def free(claims: Any, mine: Any = mine) -> bool:
                return all(self.used.get(k, mine.get(k, v)) == v for k, v in claims.items())

            if len(path) == last + 1:
                if here == target.tile and len(path) > latency and free(read):
                    self.used.update(mine | read)
                    self.paths[edge] = path, ends
                    return True
                continue
            moves: list[Any] = []
            for link in self.out[here]:
                claim = {("l", here, link.target, cycle % ii): (edge.source, path)}
                moves.append(((link.target,) * link.latency, read | claim))
            stay = [step[2]] if len(step) == 3 else []
            for r in stay:
                moves.insert(0, ((step,), {(here, r, (cycle + 1) % ii): (edge.source, path)}))
            for first in range(0, self.arch.tile_at[here].registers, 8):
                for r in range(first, first + 8):
                    keys = [(here, r, slot) for slot in range(ii)]
                    if not any(k in self.used or k in mine for k in keys):
                        claim = {keys[(cycle + 1) % ii]: (edge.source, path)}
                        port = {("w", here, r // 8, cycle % ii): r}
                        moves.append((((*here, r),), read | claim | port))
                        break
            for steps, claims in moves:
                left = last + 1 - len(path) - len(steps)
                if self.hops(steps[0][:2], target.tile) <= left and free(claims):
                    tick += 1
                    longer = path + steps
                    rank = left + (len(steps[0]) == 2) / 2
                    entry = (rank, 0, tick, longer, (*ends, len(longer)), mine | claims)
                    heapq.heappush(queue, entry)
        return False
