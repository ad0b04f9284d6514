"""The checker accepts legal mappings and names the rule that each illegal one breaks."""

from dataclasses import replace

import pytest

from neura.arch.model import Architecture, Link, Tile
from neura.mapper.check import IllegalMapping, check_mapping
from neura.mapper.graph import Edge, Graph, Mapping, Node, Placement, Route

A, B, C = (0, 0), (1, 0), (2, 0)
ROW = Architecture(
    rows=1,
    columns=3,
    ctrl_mem_items=8,
    support_counter=False,
    tiles=tuple(Tile(at, frozenset({"add", "div"}), 16) for at in (A, B, C)),
    links=(Link(A, B), Link(B, A), Link(B, C, 2)),
    latencies=(("div", 2),),
)


def a(register):
    return (*A, register)


def b(register):
    return (*B, register)


def case(ii, places, routes=(), unit="add", order=()):
    """A graph and its mapping. A route is (source, target, distance, *path)."""
    edges = tuple(Edge(*route[:3]) for route in routes) + tuple(order)
    return Graph((Node("op", unit),) * len(places), edges), Mapping(
        ii,
        tuple(Placement(*place) for place in places),
        tuple(Route(*route[:3], route[3:]) for route in routes),
    )


HOP = case(1, [(A, 0), (B, 1)], [(0, 1, 0, A, B)])

LEGAL = {
    "empty": case(1, []),
    "hop": HOP,
    "self edge": case(1, [(A, 0)], [(0, 0, 1, A, a(0))]),
    "round trip": case(1, [(A, 0)], [(0, 0, 2, A, B, A)]),
    "move between files": case(1, [(A, 0)], [(0, 0, 2, A, a(0), a(8))]),
    "stay of II": case(3, [(A, 0)], [(0, 0, 1, A, a(0), a(0), a(0))]),
    "slow link": case(1, [(B, 0), (C, 2)], [(0, 1, 0, B, C, C)]),
    "slow unit": case(1, [(A, 0), (B, 2)], [(0, 1, 0, A, A, B)], unit="div"),
    "shared read": case(2, [(A, 0), (A, 1), (B, 2)], [(0, 1, 0, A, a(0)), (0, 2, 0, A, a(0), B)]),
    "same cycle": case(1, [(A, 0), (B, 0)], order=[Edge(0, 1, 0, "order", 0)]),
}

ILLEGAL = [
    ("control memory", case(9, [(A, 0)])),
    ("control memory", case(0, [(A, 0)])),
    ("placements", (HOP[0], replace(HOP[1], placements=()))),
    ("routes", (HOP[0], replace(HOP[1], routes=()))),
    ("start", case(1, [(A, 1)])),
    ("tile", case(1, [((5, 5), 0)])),
    ("unit", case(1, [(A, 0)], unit="mul")),
    ("op slot", case(2, [(A, 0), (A, 2)])),
    ("order", case(1, [(A, 0), (B, 0)], order=[Edge(0, 1, 0, "order", 1)])),
    ("order", case(2, [(A, 0), (B, 2)], order=[Edge(1, 0, 1, "order", 1)])),
    ("path length", case(1, [(A, 0), (B, 2)], [(0, 1, 0, A, B)])),
    ("op latency", case(1, [(A, 0), (B, 1)], [(0, 1, 0, A, B)], unit="div")),
    ("op latency", case(1, [(A, 0), (B, 1)], [(0, 1, 0, C, B)])),
    ("no link", case(1, [(C, 0), (B, 1)], [(0, 1, 0, C, B)])),
    ("no link", case(1, [(A, 0)], [(0, 0, 1, A, A)])),
    ("link latency", case(1, [(B, 0), (C, 1)], [(0, 1, 0, B, C)])),
    ("arrival", case(1, [(A, 0), (C, 1)], [(0, 1, 0, A, B)])),
    ("no register", case(1, [(A, 0)], [(0, 0, 1, A, a(16))])),
    ("no register", case(1, [(A, 0), (B, 1)], [(0, 1, 0, A, b(0))])),
    ("stay", case(1, [(A, 0)], [(0, 0, 2, A, a(0), a(0))])),
    ("link", case(1, [(A, 0)], [(0, 0, 4, A, B, A, B, A)])),
    (
        "link",
        case(2, [(A, 0), (A, 1), (B, 3)], [(0, 2, 0, A, B, b(0), b(0)), (1, 2, 0, A, a(0), B)]),
    ),
    ("register", case(2, [(A, 0), (A, 1)], [(0, 0, 1, A, a(0), a(0)), (1, 1, 1, A, a(0), a(0))])),
    (
        "write port",
        case(2, [(A, 0), (B, 2)], [(0, 1, 0, A, B, b(0)), (0, 1, 1, A, B, b(1), b(1), b(8))]),
    ),
    (
        "read port",
        case(4, [(A, 0), (A, 1), (A, 2)], [(0, 2, 0, A, a(0), a(0)), (1, 2, 0, A, a(1))]),
    ),
    ("tree", case(3, [(A, 0), (B, 2)], [(0, 1, 0, A, a(0), B), (0, 1, 0, A, a(8), B)])),
    ("tree", case(3, [(A, 0), (A, 2)], [(0, 1, 0, A, a(0), a(0)), (0, 1, 0, A, a(8), a(0))])),
]


@pytest.mark.parametrize("name", LEGAL)
def test_accepts(name):
    graph, mapping = LEGAL[name]
    assert check_mapping(graph, ROW, mapping) is None


@pytest.mark.parametrize(("rule", "example"), ILLEGAL, ids=[rule for rule, _ in ILLEGAL])
def test_rejects(rule, example):
    with pytest.raises(IllegalMapping, match=rule) as caught:
        check_mapping(example[0], ROW, example[1])
    assert caught.value.rule == rule


def test_rejects_a_fifth_operand():
    roomy = replace(ROW, tiles=(Tile(A, frozenset({"add"}), 64),), links=())
    routes = [(k, 5, 0, A, *[a(8 * k)] * (5 - k)) for k in range(5)]
    graph, mapping = case(6, [(A, time) for time in range(6)], routes)
    with pytest.raises(IllegalMapping, match="operands"):
        check_mapping(graph, roomy, mapping)
