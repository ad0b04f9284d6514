"""The mapper finds legal, tight mappings, and says why when there is none."""

import random
from dataclasses import replace

import pytest
from mapper_cases import UNITS, graph, mesh, random_array, random_graph

from benchmarks.mapper_bodies import fir_taps, fir_window, gemm, stencil
from neura.arch.model import Link
from neura.arch.reader import load_architecture
from neura.mapper.bounds import lower_bounds
from neura.mapper.check import check_mapping
from neura.mapper.graph import MappingError
from neura.mapper.search import map_graph


def mapped(body, arch, **options):
    mapping = map_graph(body, arch, **options)
    check_mapping(body, arch, mapping)
    return mapping


def chain(units):
    return graph(units, *[(k, k + 1) for k in range(len(units.split()) - 1)])


def test_random_graphs_on_random_arrays():
    excess = []
    for seed in range(80):
        rng = random.Random(seed)
        body, arch = random_graph(rng, 16), random_array(rng)
        try:
            excess.append(mapped(body, arch, seed=seed).ii - lower_bounds(body, arch).mii)
        except MappingError:
            continue
    assert min(excess) == 0
    assert len(excess) >= 50
    assert excess.count(0) >= 35


@pytest.mark.parametrize(
    ("body", "name"),
    [
        (gemm(4, 6), "counter_4x4"),
        (fir_window(27), "counter_4x4"),
        (stencil(9, 2, 2), None),
        (fir_taps(15), "counter_8x8"),
        (gemm(6, 8), "counter_8x8"),
        (stencil(9, 6, 1, window=True), "counter_8x8"),
    ],
)
def test_dense_bodies_reach_the_bound(body, name):
    arch = load_architecture(name)
    assert mapped(body, arch).ii == lower_bounds(body, arch).mii


@pytest.mark.parametrize(
    ("body", "arch", "ii"),
    [
        (graph(""), mesh(1, 1), 1),
        (graph("add mul mem"), mesh(1, 1, registers=0), 3),
        (chain("add mul mem add"), mesh(1, 1, registers=8), 4),
        (graph("add", (0, 0, 1)), mesh(1, 1, registers=8), 1),
        (graph("add", (0, 0, 1)), mesh(1, 2, registers=0), 2),
        (graph("add", (0, 0, 30)), mesh(4, 4), 1),
        (graph("add", (0, 0, 6)), mesh(1, 1, registers=8), 7),
        (graph("mem add", (0, 1), (0, 1), (0, 1, 40)), mesh(4, 4), 1),
        (graph("add add add", (0, 1), (1, 2), (0, 2)), mesh(2, 2, registers=8), 1),
        (graph("mul add", (0, 1), (1, 0, 1)), mesh(2, 2, latencies=(("mul", 5),)), 6),
        (graph("mem mem", (0, 1), (1, 0, 9_000_000, "order")), mesh(2, 2), 1),
        (chain("mem add mul mem"), mesh(32, 32), 1),
    ],
)
def test_corner_cases(body, arch, ii):
    assert mapped(body, arch).ii <= ii


def test_far_apart_units():
    special = {(0, 0): {"mem"}, (11, 11): {"mul"}}
    arch = mesh(12, 12, units=lambda at: special.get(at, {"add"}))
    mapping = mapped(chain("mem add mul"), arch)
    assert (mapping.ii, mapping.placements[2].time) == (1, 22)


def test_keeps_to_the_part_that_has_every_unit():
    arch = mesh(2, 4, units=lambda at: UNITS if at == (3, 1) else {"add"})
    arch = replace(arch, links=tuple(k for k in arch.links if k.source[0] // 2 == k.target[0] // 2))
    mapping = mapped(chain("add add add mem"), arch)
    assert mapping.ii == 1
    assert all(placement.tile[0] >= 2 for placement in mapping.placements)


def test_a_chain_takes_its_critical_path():
    mapping = mapped(chain("mem add mul add add mem"), mesh(4, 4))
    assert [placement.time for placement in mapping.placements] == list(range(6))


def test_the_exit_is_early():
    edges = [(0, 0, 1), (0, 1), (1, 2), (0, 3), *[(k, k + 1) for k in range(3, 9)]]
    mapping = mapped(graph("add add return" + " mul" * 7, *edges), mesh(4, 4))
    assert mapping.placements[2].time <= 3


def test_a_larger_array_is_never_worse():
    for seed in range(5):
        body = random_graph(random.Random(seed), 24)
        found = [mapped(body, mesh(side, side, registers=8)).ii for side in (4, 8, 16)]
        assert found == sorted(found, reverse=True)


def test_seed_effort_and_progress():
    body, arch, lines = gemm(2, 2), load_architecture("counter_4x4"), []
    assert mapped(body, arch, progress=lines.append) == mapped(body, arch)
    assert lines[0].startswith("II 2 on 4x4")
    assert mapped(body, arch, seed=1) != mapped(body, arch)
    assert mapped(body, arch, effort=3).ii == 2


ONE_WAY = replace(
    mesh(1, 2, units=lambda at: {"mem"} if at[0] else {"add"}), links=(Link((0, 0), (1, 0)),)
)


@pytest.mark.parametrize(
    ("body", "arch", "cause"),
    [
        (graph("sqrt"), mesh(2, 2), "no tile has the 'sqrt' unit"),
        (graph("add " * 21), mesh(1, 1), "at least 21 because of the number of its ops"),
        (graph("mul", (0, 0, 1)), mesh(2, 2, latencies=(("mul", 30),)), "because of a recurrence"),
        (chain("mem add"), ONE_WAY, "'add' are unreachable from those that can run 'mem'"),
        (chain("add add"), mesh(1, 1, registers=0), "links or register files"),
        (graph("add " * 6, *[(k, 5) for k in range(5)]), mesh(4, 4), "has 5 operands"),
        (graph("add", (0, 0, 5000)), mesh(4, 4), "more values wait at once"),
        (graph("add", (0, 0, 10**12)), mesh(4, 4), "cannot hold so many"),
        # Without registers every path between two tiles of a mesh has the same parity.
        (graph("add", (0, 0, 1)), mesh(2, 2, registers=0, items=1), "no routing"),
    ],
)
def test_failures_say_why(body, arch, cause):
    with pytest.raises(MappingError, match=cause):
        map_graph(body, arch)
