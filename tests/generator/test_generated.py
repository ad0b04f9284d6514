"""A seeded slice of the generator, and proof that it finds faults."""

import pytest

from neura.analysis.dependence import Dependences
from neura.codegen import waits
from neura.dataflow.builder import GraphBuilder
from neura.dataflow.expansions import EXPANSIONS
from neura.errors import NeuraError
from neura.rewrite.coalesce import Coalescing
from neura.schedule.legality import BodyDependences
from tests.generator.check import check_program, check_result
from tests.generator.nests import generate_nest
from tests.generator.search import search
from tests.support import COUNTERS


@pytest.mark.parametrize(("schedule", "count"), [("none", 30), ("random", 30), ("auto", 12)])
def test_generated_programs(schedule, count):
    assert any(search(0, count, schedule).values())


@pytest.mark.parametrize(("schedule", "count"), [("none", 15), ("random", 10), ("auto", 5)])
def test_generated_programs_on_systems(schedule, count):
    assert any(search(0, count, schedule, systems=True).values())


@pytest.mark.parametrize(("schedule", "systems"), [("none", False), ("auto", True)])
def test_generated_programs_within_hardware_limits(schedule, systems):
    seed, count = (2, 6) if systems else (0, 20)
    assert any(search(seed, count, schedule, systems=systems, limits=True).values())


@pytest.mark.parametrize("shape", ["cholesky", "sweep", "rows", "insertion", "sequence"])
def test_generated_nests(shape):
    assert check_program(generate_nest(0, shape), COUNTERS, schedule=0).kernels


def test_an_illegal_transform_of_a_nest_is_found(monkeypatch):
    monkeypatch.setattr(BodyDependences, "forbid", lambda *_: None)
    with pytest.raises(AssertionError, match="differ"):
        for seed in range(20):
            check_program(generate_nest(seed, "sweep"), COUNTERS, schedule=seed)


def test_a_missing_wait_is_found(monkeypatch):
    real = waits._conflict
    monkeypatch.setattr(waits, "_conflict", lambda a, b, *rest: not a.reads and real(a, b, *rest))
    with pytest.raises((AssertionError, NeuraError)):
        search(0, 200, shrink=False, systems=True, check=check_result)


def dropping(is_dropped):
    def plant(patch):
        real = Dependences.distance

        def distance(self, a, b, a_is_first):
            return None if is_dropped(a, b) else real(self, a, b, a_is_first)

        patch.setattr(Dependences, "distance", distance)

    return plant


def distance_too_long(patch):
    real = Dependences._flatten
    patch.setattr(Dependences, "_flatten", lambda *arguments: real(*arguments) + 1)


def unguarded_stores(patch):
    real = GraphBuilder.node

    def node(self, opcode, type, operands, guard=False):
        return real(self, opcode, type, operands, guard and not opcode.startswith("store"))

    patch.setattr(GraphBuilder, "node", node)


def last_taken_for_first(patch):
    real = Coalescing._write_edge_test
    patch.setattr(
        Coalescing, "_write_edge_test", lambda self, w, indices, last: real(self, w, indices, False)
    )


def truncating_floordiv(patch):
    patch.setitem(EXPANSIONS, "floordiv", [lambda m, type, a, b: m("div", a, b)])


FAULTS = {
    "dropped store-to-load edge": dropping(lambda a, b: a.writes and not b.writes),
    "dropped write-after-read edge": dropping(lambda a, b: b.writes and not a.writes),
    "dropped store-to-store edge": dropping(lambda a, b: a.writes and b.writes),
    "distance too long": distance_too_long,
    "unguarded stores": unguarded_stores,
    "last iteration taken for the first": last_taken_for_first,
    "truncating floordiv": truncating_floordiv,
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_found(name, monkeypatch):
    FAULTS[name](monkeypatch)
    with pytest.raises((AssertionError, NeuraError)):
        search(0, 1000, shrink=False, check=check_result)
