"""What the learned cost model is trained on, and what it learns."""

from dataclasses import replace

import numpy as np
import pytest

from neura.arch.reader import load_architecture, parse_architecture
from neura.autoschedule.exercises import exercise
from neura.autoschedule.training import UNTRAINED, KernelSample, Sample, train
from neura.cost.features import FEATURES, features
from neura.cost.model import Analytic, load_model, read_weights
from neura.schedule.schedule import Schedule
from neura.tuning import Records, Subject, exercises

AS_WRITTEN = Schedule().text()
SUMS = """func.func @f(%a: memref<256xi32>, %b: memref<256xi32>, %out: memref<256xi32>) {
  affine.for %i = 0 to 256 {
    %x = affine.load %a[%i] : memref<256xi32>
    %y = affine.load %b[%i] : memref<256xi32>
    %sum = arith.addi %x, %y : i32
    affine.store %sum, %out[%i] : memref<256xi32>
  }
  return }"""
TRIANGLE = """func.func @f(%a: memref<24x24xi32>, %out: memref<24xi32>) {
  affine.for %i = 0 to 24 {
    affine.for %j = 0 to affine_map<(d) -> (d + 1)>(%i) {
      %x = affine.load %a[%i, %j] : memref<24x24xi32>
      %old = affine.load %out[%i] : memref<24xi32>
      %new = arith.addi %old, %x : i32
      affine.store %new, %out[%i] : memref<24xi32>
    }
  }
  return }"""


def subject(text, spec=""):
    return Subject("k.mlir", text, parse_architecture(spec, "array.yaml"))


def estimate_of(program, schedule=AS_WRITTEN):
    return program.replay(schedule).in_reach(Analytic())[0].kernels[0]


def test_a_run_behind_one_bank_teaches_its_stalls(tmp_path):
    records = Records(tmp_path / "records.jsonl")
    sample = records.measured(subject(SUMS, "scratchpad: {banks: 1}"), AS_WRITTEN)
    [kernel] = sample.kernels
    # Three accesses a cycle force two stalls, and the transfers that run beside them add more.
    assert kernel.banks[0] == 2 < kernel.stalls < 5
    assert not sample.parts
    assert Records(records.path).samples == records.samples


def test_a_loop_that_does_not_map_teaches_a_failure():
    [kernel] = subject(SUMS, "link_defaults: {latency: 2}").measure(AS_WRITTEN).kernels
    assert kernel.real
    apart = "per_cgra_defaults: {rows: 1, columns: 2, ctrl_mem_items: 3}\n"
    apart += "tile_defaults: {num_registers: 0}"
    [kernel] = subject(SUMS, apart).measure(AS_WRITTEN).kernels
    assert not kernel.real


def test_an_interleaved_nest_is_forecast_from_the_nest_that_it_replaced():
    program = subject(TRIANGLE)
    schedule = Schedule().add("interleave", loop="out.i", sizes=[3, 1]).text()
    cycles = program.measure(schedule).cycles
    assert program.replay(schedule).cycles(Analytic()) == pytest.approx(cycles, rel=0.25)


def test_training_finds_planted_failures_and_stalls(tmp_path):
    random, kernels = np.random.RandomState(0), []
    for row in random.uniform(0, 1, (400, len(FEATURES))):
        row[:2] = 1, random.rand() < 0.3
        banks = list(random.uniform(0, 1, 3))
        real = [] if row[1] else [4, 10, 20]
        kernels.append(KernelSample(list(row), [4, 10, 20], real, banks, banks[1] / 4))
    model = train([Sample("p", "s", 100, [], kernels)])
    assert [model.chance_of_failure(k.features) for k in kernels] == [not k.real for k in kernels]
    assert model.bank_stalls == pytest.approx((0, 0.25, 0), abs=0.01)
    (tmp_path / "weights.json").write_text(model.text())
    assert read_weights(tmp_path / "weights.json") == model


def test_untrained_is_analytic_and_a_sure_failure_runs_at_the_hosts_pace():
    program = subject(SUMS)
    estimate = estimate_of(program)
    assert UNTRAINED.kernel(estimate, program.arch) == Analytic().kernel(estimate, program.arch)
    assert UNTRAINED.stalls(estimate, 1, 2) == Analytic().stalls(estimate, 1, 2) == 0.575
    failing = replace(UNTRAINED, failure=UNTRAINED.weights[0])
    assert failing.kernel(estimate, program.arch)[0] == len(estimate.graph.nodes) == 5


def test_the_shipped_weights_fear_only_poor_arrays():
    model, schedule = (
        load_model("learned"),
        Schedule().add("unroll", loop="out.i", factor=32).text(),
    )
    sound = Subject("k.mlir", SUMS, load_architecture("counter_4x4"))
    poor = subject(SUMS, "tile_defaults: {num_registers: 0}")
    estimate = estimate_of(sound, schedule)
    assert model.kernel(estimate, sound.arch)[0] == pytest.approx(estimate.least_ii, rel=0.03)
    assert model.chance_of_failure(features(estimate_of(poor, schedule), poor.arch)) > 0.3


def test_the_exercises_have_irregular_nests_and_poor_arrays():
    texts = "".join("".join(exercise(seed)) for seed in range(30))
    marks = ("scf.while", "scf.for", "affine_map", "scratchpad", "num_registers: 0", "latency: 2")
    assert [mark for mark in marks if mark not in texts] == []
    assert all(each.replay(AS_WRITTEN).in_reach(Analytic())[0].kernels for each in exercises(0, 30))
