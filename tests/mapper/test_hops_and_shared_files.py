"""Several hops in a cycle, and registers that a row shares: the searches and the checker."""

import random
from contextlib import suppress
from dataclasses import replace

import pytest
from mapper_cases import graph, mesh, random_array, random_graph

from neura.arch.model import Link, SharedRegisters
from neura.mapper.check import IllegalMapping, check_mapping
from neura.mapper.exact import Prover
from neura.mapper.graph import Mapping, MappingError, Placement, Route
from neura.mapper.search import map_graph

RING = graph("mem mul", (0, 1), (1, 0, 1))


def row(length, hops=1, shared=0, registers=0):
    """The ring's two ops can stand only at its ends."""
    ends = {(0, 0): {"mem"}, (length - 1, 0): {"mul"}}
    plain = mesh(1, length, registers, lambda at: ends.get(at, ()))
    files = (SharedRegisters(0, shared),) if shared else ()
    return replace(plain, hops_per_cycle=hops, shared_registers=files)


@pytest.mark.parametrize(
    ("arch", "ii"),
    [
        (row(5), 8),
        (row(5, hops=2), 4),
        (row(5, hops=3), 4),
        (row(5, hops=4), 2),
        (row(5, shared=8), 2),
        (replace(row(5, shared=8), links=()), 2),
    ],
)
def test_both_searches_find_the_least_ii_of_a_recurrence_across_the_array(arch, ii):
    check_mapping(RING, arch, found := map_graph(RING, arch))
    check_mapping(RING, arch, solved := Prover(RING, arch).decide(ii))
    assert found.ii == solved.ii == ii
    assert Prover(RING, arch).decide(ii - 1) is None


def test_one_read_of_a_shared_file_serves_the_whole_row():
    arch = replace(mesh(1, 4, 0), links=(), shared_registers=(SharedRegisters(0, 8),))
    fan = graph("add add add add", (0, 1), (0, 2), (0, 3))
    check_mapping(fan, arch, found := map_graph(fan, arch))
    assert found.ii == 1


def extended(rng):
    arch = random_array(rng)
    rows = sorted({tile.at[1] for tile in arch.tiles if rng.random() < 0.2})
    shared = tuple(SharedRegisters(y, rng.choice([8, 16])) for y in rows)
    return replace(arch, hops_per_cycle=rng.choice([1, 2, 4]), shared_registers=shared)


def test_random_graphs_map_legally():
    rng, leaps, handovers = random.Random(5), 0, 0
    for _ in range(60):
        arch, body = extended(rng), random_graph(rng, 14)
        with suppress(MappingError):
            check_mapping(body, arch, found := map_graph(body, arch))
            steps = [pair for route in found.routes for pair in zip(route.path, route.path[1:])]
            leaps += sum(len(step) > 3 for _, step in steps)
            handovers += sum(len(step) == 3 and step[:2] != last[:2] for last, step in steps)
    assert leaps > 20 and handovers > 20


def test_the_solver_maps_legally_wherever_the_heuristic_does():
    rng, solved = random.Random(7), 0
    while solved < 12:
        arch, body = extended(rng), random_graph(rng, 4)
        if len(arch.tiles) <= 6 and all(edge.distance < 3 for edge in body.edges):
            with suppress(MappingError):
                check_mapping(body, arch, Prover(body, arch).decide(map_graph(body, arch).ii))
                solved += 1


def check(arch, ii, *routes):
    """Each route is the x and the time of its source, the x of its target, and its later steps."""
    placements, made = [], []
    for n, (x, time, goal, *steps) in enumerate(routes):
        placements += [Placement((x, 0), time), Placement((goal, 0), time + len(steps))]
        made.append(Route(2 * n, 2 * n + 1, 0, ((x, 0), *steps)))
    body = graph("add add " * len(routes), *((route.source, route.target) for route in made))
    check_mapping(body, arch, Mapping(ii, tuple(placements), tuple(made)))


LINE = replace(mesh(1, 4, 8), hops_per_cycle=2, shared_registers=(SharedRegisters(0, 8),))
SLOW = replace(
    LINE, links=tuple(Link(x.source, x.target, 1 + (x.source == (1, 0))) for x in LINE.links)
)


@pytest.mark.parametrize(
    ("rule", "arch", "routes"),
    [
        (None, LINE, [(0, 0, 2, (1, 0, 2, 0)), (1, 1, 3, (3, 0, 8))]),
        ("hops", LINE, [(0, 0, 3, (1, 0, 2, 0, 3, 0))]),
        ("hops", replace(LINE, hops_per_cycle=1), [(0, 0, 2, (1, 0, 2, 0))]),
        ("no link", LINE, [(0, 0, 3, (1, 0, 3, 0))]),
        ("link latency", SLOW, [(0, 0, 2, (1, 0, 2, 0), (2, 0))]),
        ("link", LINE, [(0, 0, 2, (1, 0, 2, 0)), (1, 0, 3, (2, 0, 3, 0))]),
        ("no register", LINE, [(0, 0, 3, (3, 0, 7))]),
        ("no register", LINE, [(0, 0, 3, (3, 0, 16))]),
        ("write port", LINE, [(0, 0, 2, (2, 0, 8)), (1, 0, 3, (3, 0, 9), (3, 0, 9))]),
        ("read port", LINE, [(0, 0, 2, (2, 0, 8), (2, 0, 8)), (1, 1, 3, (3, 0, 9))]),
        ("register", LINE, [(0, 0, 2, *[(2, 0, 8)] * 3), (1, 1, 3, (3, 0, 8))]),
    ],
)
def test_the_checker_names_the_broken_rule(rule, arch, routes):
    if rule is None:
        check(arch, 4, *routes)
        return
    with pytest.raises(IllegalMapping) as raised:
        check(arch, 4, *routes)
    assert raised.value.rule == rule
