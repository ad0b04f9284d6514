"""Arrays whose tiles have an output register and no crossbar, so that forwarding takes the slot."""

import random
from dataclasses import replace

import pytest
from mapper_cases import graph, mesh

from neura.arch.model import Restrictions
from neura.mapper.check import IllegalMapping, check_mapping
from neura.mapper.exact import map_exact
from neura.mapper.graph import Edge, Graph, Mapping, MappingError, Node, Placement, Route
from neura.mapper.search import map_graph

RULES = Restrictions(forwarding_takes_slot=True, immediate_bits=4, instructions=12)
A, B, C = (0, 0), (1, 0), (2, 0)


def array(rows, columns, rules=RULES):
    return replace(mesh(rows, columns, registers=4, items=8), restrictions=rules)


def check(ii, places, routes=(), over_link=False, **node):
    """A route is (source, target, distance, *path)."""
    edges = tuple(Edge(*route[:3], over_link=over_link) for route in routes)
    placements = tuple(Placement(*place) for place in places)
    mapping = Mapping(ii, placements, tuple(Route(*route[:3], route[3:]) for route in routes))
    check_mapping(Graph((Node("op", None, **node),) * len(places), edges), array(1, 3), mapping)


WAIT = [(0, 0, 1, A, (*A, 0))]


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ((1, [(A, 0), (C, 2)], [(0, 1, 0, A, B, C)]), {}),
        ((1, [(A, 0)], [(0, 0, 1, A, A)]), {"over_link": True}),
        ((1, [(A, 0)], WAIT), {"immediates": (7, -8, None), "keeps": True}),
        (
            (
                3,
                [(A, 0), (A, 1), (A, 2)],
                [(0, 2, 0, A, (*A, 0), (*A, 0)), (1, 2, 0, A, (*A, 1))],
            ),
            {},
        ),
    ],
    ids=["through an idle tile", "own output", "three reserved", "two reads at once"],
)
def test_legal(case, options):
    check(*case, **options)


@pytest.mark.parametrize(
    ("rule", "case", "options"),
    [
        ("op slot", (1, [(A, 0), (C, 2), (B, 0)], [(0, 1, 0, A, B, C)]), {}),
        ("op slot", (2, [(A, 0), (A, 1), (B, 2)], [(0, 2, 0, A, A, B)]), {}),
        ("op slot", (1, [(A, 0), (B, 2)], [(0, 1, 0, A, B, (*B, 0))]), {}),
        ("over link", (1, [(A, 0)], WAIT), {"over_link": True}),
        ("no register", (1, [(A, 0)], [(0, 0, 1, A, (*A, 4))]), {}),
        ("reserved", (1, [(A, 0)], WAIT), {"immediates": (8, -9, None), "keeps": True}),
        ("instructions", (1, [(A, 0), (B, 12)]), {}),
        ("barred", (1, [(A, 0)]), {"barred": frozenset({A})}),
    ],
)
def test_illegal(rule, case, options):
    with pytest.raises(IllegalMapping) as error:
        check(*case, **options)
    assert error.value.rule == rule


@pytest.mark.parametrize("seed", range(25))
def test_random_graphs_map_within_the_rules(seed):
    rng = random.Random(seed)
    count = rng.randint(2, 14)
    immediates = [(), (), (1,), (None,), (100, 2)]
    nodes = [Node("op", None, immediates=rng.choice(immediates)) for _ in range(count)]
    edges = []
    for node in range(count):
        for source in rng.sample(range(count), rng.randint(0, 2)):
            edges.append(Edge(source, node, int(source >= node), over_link=rng.random() < 0.2))
    loop, arch = Graph(tuple(nodes), tuple(edges)), array(4, 4, replace(RULES, instructions=32))
    check_mapping(loop, arch, map_graph(loop, arch))


def test_forwarding_raises_the_ii():
    """The first op's value must wait a cycle for the third, and no tile is free to hold it."""
    loop = graph("add add add", (0, 1), (1, 2), (0, 2))
    assert map_graph(loop, mesh(1, 3)).ii == 1
    assert map_graph(loop, array(1, 3)).ii == 2


def test_a_chain_longer_than_the_program_is_refused():
    chain = graph("add " * 13, *((n, n + 1) for n in range(12)))
    with pytest.raises(MappingError, match="more than 12 instructions"):
        map_graph(chain, array(4, 4))


def test_the_solver_refuses_these_rules():
    with pytest.raises(MappingError, match="does not know"):
        map_exact(graph("add"), array(1, 1))
