"""Tries every placement and every route of a tiny graph. It shares no logic with the mappers."""

from itertools import product

from neura.mapper.graph import Mapping, Placement, Route


def brute_force(graph, arch, ii, latest):
    """A mapping at `ii` whose ops all start in cycles 0 to `latest`, or None."""
    data = [edge for edge in graph.edges if edge.kind == "data"]

    def latency(node):
        return arch.latency(graph.nodes[node].unit)

    def claimed(held, *claims):
        held = dict(held)
        return held if all(held.setdefault(key, user) == user for key, user in claims) else None

    def walks(value, tile, cycle, goal, end, held, path):
        """Each way on for a value that can leave `tile` in `cycle`, with what is then taken."""
        if cycle == end:
            if tile == goal:
                yield held, path
            return
        origin = came_from(value, path)
        for link in arch.links:
            arrival = cycle + link.latency
            if link.source == tile and arrival <= end:
                claim = (link, cycle % ii), (value, cycle, origin)
                if (more := claimed(held, claim)) is not None:
                    longer = path + (link.target,) * link.latency
                    yield from walks(value, link.target, arrival, goal, end, more, longer)
        # Registers of a file that nothing uses yet are all alike, so one of them is enough.
        used = {key[0][2] for key in held if isinstance(key[0], tuple) and key[0][:2] == tile}
        spare = {k // 8: k for k in reversed(range(arch.tile_at[tile].registers)) if k not in used}
        for number, stay in product(sorted({*used, *spare.values()}), range(1, ii + 1)):
            register = (*tile, number)
            if cycle + stay <= end and register != path[-1]:
                more = claimed(
                    held,
                    (("write", tile, number // 8, cycle % ii), number),
                    (("read", tile, number // 8, (cycle + stay) % ii), number),
                    *(
                        ((register, (cycle + k) % ii), (value, cycle, origin))
                        for k in range(1, stay + 1)
                    ),
                )
                if more is not None:
                    longer = path + (register,) * stay
                    yield from walks(value, tile, cycle + stay, goal, end, more, longer)

    def came_from(value, path):
        """The register, link or unit that holds the value at the end of `path`."""
        if len(path) == latency(value) or len(path[-1]) == 3:
            return path[-1]
        return next(step[:2] for step in reversed(path) if step != path[-1]), path[-1]

    def extend(placed, waiting, held, paths):
        if waiting:
            edge = waiting[0]
            a, b = placed[edge.source], placed[edge.target]
            ready, end = a.time + latency(edge.source) - 1, b.time + edge.distance * ii
            first = (a.tile,) * latency(edge.source)
            for more, path in walks(edge.source, a.tile, ready, b.tile, end, held, first):
                yield from extend(placed, waiting[1:], more, paths | {edge: path})
            return
        node = len(placed)
        if node == len(graph.nodes):
            yield placed, paths
            return
        edges = [edge for edge in graph.edges if max(edge.source, edge.target) == node]
        for time, tile in product(range(latest + 1), arch.tiles):
            now = [*placed, Placement(tile.at, time)]
            more = claimed(held, (("op", tile.at, time % ii), node))
            in_time = all(
                now[e.target].time + e.distance * ii - now[e.source].time
                >= (e.delay if e.kind == "order" else latency(e.source))
                for e in edges
            )
            if more is not None and in_time and graph.nodes[node].unit in {None, *tile.units}:
                yield from extend(now, [e for e in edges if e.kind == "data"], more, paths)

    for placed, paths in extend([], [], {}, {}):
        start = min(placement.time for placement in placed)
        return Mapping(
            ii,
            tuple(Placement(placement.tile, placement.time - start) for placement in placed),
            tuple(Route(e.source, e.target, e.distance, paths[e]) for e in data),
        )
    return None
