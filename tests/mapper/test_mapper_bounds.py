"""The lower bounds on II."""

import itertools
import random

import pytest
from mapper_cases import graph, mesh

from neura.mapper.bounds import Bounds, lower_bounds
from neura.mapper.graph import MappingError

SLOW = mesh(4, 4, latencies=(("mul", 4),))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (graph(""), 1),
        (graph("add add", (0, 1)), 1),
        (graph("add add add", (0, 1), (1, 2), (2, 0, 1)), 3),
        (graph("add add add", (2, 1), (1, 0), (0, 2, 2)), 2),
        (graph("mul", (0, 0, 1)), 4),
        (graph("mul add mul mul", (0, 1), (1, 0, 1), (2, 3), (3, 2, 1)), 8),
        (graph("mem add mem", (0, 1), (1, 2), (2, 0, 1, "order", 1)), 3),
        (graph("mem add mem", (0, 1), (1, 2), (2, 0, 1, "order", 0)), 2),
        (graph("mem add mem", (0, 1), (1, 2), (2, 0, 3_000_000, "order", 1)), 1),
    ],
)
def test_recurrences(body, expected):
    assert lower_bounds(body, SLOW).rec_mii == expected


def test_units_that_share_tiles_share_their_slots():
    arch = mesh(4, 4, units=lambda at: {"add", "mul", "mem"} if at < (0, 2) else {"add"})
    assert lower_bounds(graph("mul mem " * 4), arch) == Bounds(rec_mii=1, res_mii=4)


def test_resource_bound_is_that_of_the_worst_set_of_units():
    rng, names = random.Random(0), "abcd"
    for _ in range(200):
        arch = mesh(2, 3, units=lambda at: rng.sample(names, rng.randint(1, 2)))
        ops = rng.choices(sorted(arch.units), k=rng.randint(1, 30))
        worst = max(
            -(-sum(op in chosen for op in ops) // sum(bool(t.units & chosen) for t in arch.tiles))
            for size in range(1, 5)
            for chosen in map(set, itertools.combinations(arch.units, size))
        )
        assert lower_bounds(graph(" ".join(ops)), arch).res_mii == worst


def test_missing_unit():
    with pytest.raises(MappingError, match="no tile has the 'sqrt' unit"):
        lower_bounds(graph("add sqrt"), SLOW)


def test_cycle_without_distance():
    with pytest.raises(MappingError, match="depends on itself"):
        lower_bounds(graph("add add", (0, 1), (1, 0)), SLOW)
