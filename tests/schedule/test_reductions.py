"""Regrouped reductions give what the loop as written gives, at ties and special values too."""

import numpy as np
import pytest

import neura
from benchmarks.stepper import Stepper
from neura.arch.reader import parse_architecture
from neura.frontend.context import make_context
from neura.frontend.parser import parse_module
from neura.passes.base import only_function
from neura.passes.generate_code import reference_bundle
from neura.passes.pipeline import preparation
from neura.schedule.apply import loop_names
from neura.schedule.directives import Directive
from neura.schedule.program import Program
from neura.schedule.tree import Refusal
from neura.sim.compare import differences
from tests.generator.nests import generate_nest
from tests.support import COUNTERS

SEARCHES = """
void f(float a[8], float first, float values[3], int places[2]) {
  float low = first, high = first, sum = first;
  int lowest = -1, highest = -1;
  for (int i = 0; i < 8; i++) {
    if (a[i] < low) { low = a[i]; lowest = i; }
    if (a[i] >= high) { high = a[i]; highest = i; }
    if (a[i] > 1) sum += a[i];
  }
  values[0] = low; values[1] = high; values[2] = sum;
  places[0] = lowest; places[1] = highest;
}"""
NAN, INF = np.nan, np.inf


@pytest.fixture(scope="module")
def searches():
    schedule = neura.Schedule().add("rfactor", loop="low.i", factor=4)
    return neura.compile("k.c", text=SEARCHES, schedule=schedule)


@pytest.mark.parametrize(
    ("data", "first", "values", "places"),
    [
        ([2, -3, 2, -3, -3, 2, 0, 0], 0, [-3, 2, 6], [1, 5]),
        ([NAN, -1, NAN, 1, NAN, NAN, NAN, NAN], 0, [-1, 1, 0], [1, 3]),
        ([-0.0, 0, 0, -0.0, 0, -0.0, 0, 0], -0.0, [-0.0, 0, -0.0], [-1, 7]),
        ([NAN] * 8, -INF, [-INF] * 3, [-1, -1]),
        ([NAN, -INF, *[NAN] * 6], -INF, [-INF] * 3, [-1, 1]),
        ([0, 1] * 4, NAN, [NAN] * 3, [-1, -1]),
    ],
)
def test_searches_of_floats(searches, data, first, values, places):
    found = {"values": np.zeros(3, "f4"), "places": np.zeros(2, "i4")}
    searches(np.array(data, "f4"), first, *found.values())
    assert not differences(
        found, {"values": np.array(values, "f4"), "places": np.array(places, "i4")}
    )


@pytest.mark.parametrize("shape", ["reduction", "nested_reduction"])
def test_generated_reductions(shape):
    """Only the scheduled IR runs, which is far cheaper than mapping it."""
    programs = (generate_nest(seed, shape) for seed in range(30))
    factored = 0
    for program in (each for each in programs if each.steps < 1000):
        ctx = make_context(parse_architecture(COUNTERS, "array.yaml"))
        module = parse_module(ctx, program.text, "generated.mlir")
        for each in preparation():
            each.apply(ctx, module)
        scheduled = Program(only_function(module), ctx.architecture)
        for stage in scheduled.standing():
            for name in loop_names(stage.body)[:1]:
                try:
                    scheduled.apply(Directive("rfactor", (name,), (3,)))
                    factored += 1
                except Refusal:
                    scheduled.apply(Directive("unroll", (name,), (3,)))
            for kind in ("forward", "keep_accumulators", "forward", "reassociate"):
                scheduled.apply(Directive(kind, stage=stage.name))
        scheduled.commit()
        outputs = Stepper(reference_bundle(ctx, module)).run(list(program.inputs.values()))
        assert not differences(outputs, program.outputs), program.text
    assert factored >= 5
