"""Arrays and graphs for the mapper's tests."""

import random

from neura.arch.model import Architecture, Link, Tile
from neura.mapper.graph import Edge, Graph, Node

UNITS = frozenset({"add", "mul", "mem", "return"})


def mesh(rows, columns, registers=32, units=lambda at: UNITS, items=20, latencies=()):
    places = [(x, y) for x in range(columns) for y in range(rows)]
    present = set(places)
    links = [
        Link((x, y), other)
        for x, y in places
        for other in ((x - 1, y), (x, y - 1), (x, y + 1), (x + 1, y))
        if other in present
    ]
    tiles = tuple(Tile(at, frozenset(units(at)), registers) for at in places)
    return Architecture(rows, columns, items, False, tiles, tuple(links), latencies)


def graph(units, *edges):
    """`units` has a word for each node. An edge is the arguments of an Edge."""
    return Graph(tuple(Node(unit, unit) for unit in units.split()), tuple(Edge(*e) for e in edges))


def random_array(rng: random.Random) -> Architecture:
    """A mesh with holes, missing, slow and long links, scarce units and few registers."""
    rows, columns = rng.randint(1, 6), rng.randint(1, 6)
    plain = mesh(rows, columns)
    damage = rng.choice([0, 0, 0.1, 0.3])
    registers = rng.choice([[32], [32], [8], [0], [0, 8, 16], [64]])
    kept = [tile.at for tile in plain.tiles if rng.random() >= damage / 2] or [(0, 0)]
    tiles = tuple(
        Tile(at, UNITS - {u for u in ("mem", "mul") if rng.random() < 0.3}, rng.choice(registers))
        for at in kept
    )
    pairs = {(k.source, k.target) for k in plain.links if rng.random() >= damage}
    pairs |= {(rng.choice(kept), rng.choice(kept)) for _ in range(rng.choice([0, 0, 3]))}
    speeds = rng.choice([[1], [1], [1, 1, 2, 3], [2]])
    links = tuple(
        Link(a, b, rng.choice(speeds)) for a, b in sorted(pairs) if a != b and {a, b} <= set(kept)
    )
    latencies = rng.choice([(), (), (("mul", 3),), (("mem", 2), ("mul", 4))])
    return Architecture(rows, columns, rng.choice([6, 20, 40]), False, tiles, links, latencies)


def random_graph(rng: random.Random, most: int) -> Graph:
    """Has self, parallel, far-carried and order edges, a hub, and nodes without edges."""
    count = rng.randint(1, most)
    units = rng.choices(["add", "mul", "mem", "return", None], [8, 4, 4, 1, 2], k=count)
    edges = []
    for node in range(count):
        for _ in range(rng.choice([0, 1, 1, 1, 2, 2, 2, 3, 4])):
            if rng.random() < 0.12:
                distance = rng.choice([1, 1, 1, 1, 2, 2, 3, 8, 30])
                edges.append(Edge(rng.randrange(count), node, distance))
            elif node:
                near = rng.randrange(max(node - 4, 0), node)
                edges.append(Edge(rng.choice([0, near, near, rng.randrange(node)]), node))
    for _ in range(rng.randint(0, count // 3)):
        a, b = rng.randrange(count), rng.randrange(count)
        distance = rng.choice([0] * 4 * (a < b) + [1, 2, 9, 5_000_000])
        edges.append(Edge(a, b, distance, "order", rng.randint(0, 1)))
    rng.shuffle(edges)
    return Graph(tuple(Node("op", unit) for unit in units), tuple(edges))
