"""Explanations name the real limit, and their advice works."""

import random
import re
from dataclasses import replace

from mapper_cases import UNITS, graph, mesh, random_array, random_graph

from neura.arch.model import Tile
from neura.mapper.bounds import lower_bounds
from neura.mapper.explain import explain
from neura.mapper.graph import MappingError


def corner_memory(at):
    return UNITS if at == (0, 0) else UNITS - {"mem"}


def test_nothing_limits_an_ii_of_one():
    assert explain(graph("add add", (0, 1)), mesh(2, 2), 1).kind == "none"


def test_a_recurrence_is_named_in_order_with_its_slow_unit():
    loop = graph("add mul add add", (0, 2), (2, 1), (1, 3), (3, 2, 1))
    found = explain(loop, mesh(2, 2, latencies=(("mul", 3),)), 5, lambda node: f"n{node}")
    assert (found.kind, found.nodes) == ("recurrence", (2, 1, 3))
    assert found.cause == "the recurrence n2 -> n1 -> n3 -> n2 takes 5 cycles and spans 1 iteration"
    assert "for II 4, shorten the recurrence by 1 cycle ('mul' takes 3" in found.fix


def test_memory_order_is_named():
    found = explain(graph("mem add mem", (0, 1), (1, 2), (2, 0, 1, "order")), mesh(2, 2), 3)
    assert "through the memory order from mem (node 2) to mem (node 0)" in found.cause
    assert "separate buffers" in found.fix


def test_a_scarce_unit_is_counted():
    found = explain(graph("mem add mem mem"), mesh(2, 2, units=corner_memory), 3)
    assert (found.kind, found.nodes) == ("unit", (0, 2, 3))
    assert found.cause == "3 ops need the 'mem' unit, which 1 of the 4 tiles has"
    assert found.fix == "for II 2, have 1 more tile with 'mem', or 1 fewer of those ops"


def test_a_full_array_is_counted():
    found = explain(graph("add " * 11), mesh(2, 2), 3)
    assert (found.kind, found.fix) == ("tiles", "for II 2, add 2 tiles, or remove 3 ops")


def test_ties_are_mentioned():
    loop = graph("mem mem add add", (0, 1), (1, 0, 1), (2, 3), (3, 2, 1))
    found = explain(loop, mesh(2, 2, units=corner_memory), 2)
    assert found.kind == "recurrence"
    assert "another recurrence" in found.fix
    assert "not enough: 2 ops need the 'mem' unit" in found.fix


def test_an_ii_above_the_bound_is_blamed_on_routing():
    found = explain(graph("add add", (0, 1)), mesh(2, 2, registers=0), 2)
    assert found.kind == "routing"
    assert "the 4 tiles without any" in found.fix


def test_a_loop_past_the_control_memory_is_told_how_to_fit():
    ring = graph("add " * 40, *((k, k + 1) for k in range(39)), (39, 0, 1))
    found = explain(ring, mesh(4, 4), 40)
    assert found.nodes == tuple(range(40))
    assert "-> 29 more ops ->" in found.cause
    assert "from 20 to at least 40; or, for II 20, shorten the recurrence by 20" in found.fix


def test_on_random_loops_the_figures_give_the_bound_and_the_advice_lowers_it():
    kinds = set()
    for seed in range(300):
        rng = random.Random(seed)
        loop, arch = random_graph(rng, 30), replace(random_array(rng), ctrl_mem_items=99)
        try:
            bounds = lower_bounds(loop, arch)
        except MappingError:
            continue
        found = explain(loop, arch, bounds.mii)
        kinds.add(found.kind)
        if found.kind == "recurrence":
            latency, distance = re.search(r"takes (\d+) .* spans (\d+)", found.cause).groups()
            assert -(-int(latency) // int(distance)) == bounds.mii
            pairs = set(zip(found.nodes, found.nodes[1:] + found.nodes[:1]))
            assert pairs <= {(edge.source, edge.target) for edge in loop.edges}
        elif found.kind != "none":
            more = sum(map(int, re.findall(r"(\d+) (?:more )?tiles?(?: with|, or)", found.fix)))
            extra = tuple(Tile((9, y), UNITS, 8) for y in range(more))
            assert lower_bounds(loop, replace(arch, tiles=arch.tiles + extra)).res_mii < bounds.mii
    assert kinds == {"none", "recurrence", "unit", "tiles"}
