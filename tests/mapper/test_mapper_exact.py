"""The exact search against brute force and against the heuristic.

NEURA_FUZZ_EXAMPLES sets the number of random cases.
"""

import os
import random
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import pytest
from brute_force import brute_force
from mapper_cases import UNITS, graph, mesh

from neura.arch.model import Architecture, Link, Tile
from neura.mapper import exact
from neura.mapper.bounds import lower_bounds
from neura.mapper.check import check_mapping
from neura.mapper.exact import Prover, Undecided, map_exact
from neura.mapper.graph import Edge, Graph, Mapping, MappingError, Node
from neura.mapper.search import map_graph

EXAMPLES = int(os.environ.get("NEURA_FUZZ_EXAMPLES", "100"))

RING = graph("add add add", (0, 1), (1, 2), (2, 0, 1))


def tiny_case(seed):
    """Up to four ops on up to four tiles, with few registers, missing links and scarce units."""
    rng = random.Random(seed)
    plain = mesh(*rng.choice([(1, 2), (1, 3), (2, 2)]))
    tiles = tuple(
        Tile(tile.at, UNITS if k == 0 or rng.random() < 0.4 else UNITS - {"mul"}, registers)
        for k, tile in enumerate(plain.tiles)
        for registers in [rng.choice([0, 0, 8])]
    )
    links = tuple(
        replace(link, latency=rng.choice([1, 1, 1, 1, 2]))
        for link in plain.links
        if rng.random() > 0.15
    )
    latencies = rng.choice([(), (), (("mul", 2),)])
    arch = replace(plain, tiles=tiles, links=links, latencies=latencies, ctrl_mem_items=3)
    count = rng.randint(2, 4)
    edges = [Edge(rng.randrange(node), node) for node in range(1, count)]
    for _ in range(rng.randint(0, 2)):
        a, b = rng.randrange(count), rng.randrange(count)
        distance = rng.choice([0, 0, 1] if a < b else [1, 1, 2])
        edges.append(rng.choice([Edge(a, b, distance)] * 3 + [Edge(a, b, distance, "order")]))
    nodes = tuple(Node("op", rng.choice(["add", "add", "mul", None])) for _ in range(count))
    return Graph(nodes, tuple(edges)), arch


def test_fuzz_each_ii_is_decided_as_brute_force_decides_it():
    seen = Counter()
    for seed in range(EXAMPLES):
        loop, arch = tiny_case(seed)
        for ii in range(lower_bounds(loop, arch).mii, 4):
            answer = Prover(loop, arch).decide(ii)
            seen[type(answer)] += 1
            if isinstance(answer, Mapping):
                check_mapping(loop, arch, answer)
                latest = max(placement.time for placement in answer.placements)
                check_mapping(loop, arch, brute_force(loop, arch, ii, latest))
                break
            assert brute_force(loop, arch, ii, latest=6) is None, (seed, ii)
    assert min(seen[Mapping], seen[type(None)]) > EXAMPLES // 4
    assert seen[Undecided] <= EXAMPLES // 50


def test_fuzz_no_heuristic_result_beats_an_optimum():
    above = 0
    for seed in range(EXAMPLES // 3):
        loop, arch = tiny_case(seed)
        try:
            result = map_exact(loop, arch)
        except MappingError:
            least = arch.ctrl_mem_items + 1
        else:
            check_mapping(loop, arch, result.mapping)
            least = result.mapping.ii if result.optimal else 0
            above += least > lower_bounds(loop, arch).mii
        for other in (1, 2):
            with suppress(MappingError):
                assert map_graph(loop, arch, seed=other).ii >= least, seed
    assert above


def test_the_bound_needs_no_proof():
    result = map_exact(RING, mesh(2, 2))
    assert (result.mapping.ii, result.optimal) == (3, True)
    assert result.note == "II equals the lower bound"


def test_an_optimum_above_the_bound_is_proved():
    # A closed walk on a mesh has an even length, and without registers a value cannot wait.
    result = map_exact(RING, mesh(2, 2, registers=0))
    assert (result.mapping.ii, result.optimal) == (4, True)
    assert result.note == "II 3 was refuted on the full machine, with no time window"


def test_an_ii_can_fail_above_one_that_maps():
    prover = Prover(RING, mesh(2, 2, registers=0))
    assert [prover.decide(ii) is not None for ii in (3, 4, 5, 6)] == [False, True, False, True]


def test_a_loop_that_maps_nowhere_is_refuted():
    with pytest.raises(MappingError, match="no mapping exists at any II from 3 to 3"):
        map_exact(RING, mesh(2, 2, registers=0, items=3))


def test_routes_longer_than_the_first_window_are_found():
    tiles = (Tile((0, 0), frozenset({"add"}), 0), Tile((1, 0), frozenset({"mul"}), 0))
    arch = Architecture(1, 2, 4, False, tiles, (Link((0, 0), (1, 0), 11),))
    assert Prover(graph("add mul", (0, 1)), arch).decide(1).placements[1].time == 11


def test_a_spent_budget_claims_nothing_and_names_the_window(monkeypatch):
    tiles = (Tile((0, 0), frozenset({"add"}), 0), Tile((1, 0), frozenset({"mul"}), 0))
    arch = Architecture(1, 2, 4, False, tiles, (Link((0, 0), (1, 0), 500),))
    monkeypatch.setattr(exact, "CLAUSES", 1500)
    answer = Prover(graph("add mul", (0, 1)), arch).decide(1)
    assert "after refuting all mappings whose routes take at most" in answer.reason

    monkeypatch.setattr(exact, "CLAUSES", 10)
    result = map_exact(RING, mesh(2, 2, registers=0))
    assert not result.optimal
    assert "is undecided, as the formula passed its budget of clauses" in result.note


def test_the_solver_takes_over_when_the_heuristic_fails(monkeypatch):
    def fail(*arguments, **options):
        raise MappingError("no routing was found")

    monkeypatch.setattr(exact, "map_graph", fail)
    first, second = (map_exact(RING, mesh(2, 2, registers=0)) for _ in range(2))
    assert (first.mapping.ii, first.optimal) == (4, True)
    assert first == second


def test_a_full_register_file_is_never_overfilled():
    # Each op holds its own result for a whole II, so the ninth has no register.
    for count in (8, 9):
        loop = graph("add " * count, *((node, node, 1) for node in range(count)))
        answer = Prover(loop, mesh(1, 1, registers=8)).decide(9)
        if count == 8:
            check_mapping(loop, mesh(1, 1, registers=8), answer)
        else:
            assert answer == Undecided("the routes that were found did not fit in the registers")
