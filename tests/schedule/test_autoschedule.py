"""The autoscheduler, its cost models and `neura-tune`."""

import json
from pathlib import Path

import numpy as np
import pytest

import neura
from benchmarks.cases import cases
from neura.arch.reader import load_architecture
from neura.autoschedule.training import KernelSample, Sample, train
from neura.cost.features import FEATURES
from neura.cost.model import SHIPPED, read_weights
from neura.passes.schedule_tasks import ScheduleTasks
from neura.tools import tune
from neura.tuning import Records
from tests.support import AS_WRITTEN, compile_text, named

FIR = Path(__file__).parents[2] / "examples" / "fir.mlir"
AXPY = cases(["classic/axpy"])[0].folder / "kernel.mlir"


@pytest.mark.parametrize("array", ["counter_4x4", "no_counter_4x4"])
@pytest.mark.parametrize(
    "case",
    cases(
        [
            "classic/axpy",
            "classic/hist",
            "classic/lat",
            "classic/mvt",
            "classic/spmv",
            "edge/z",
            "edge/dy",
            "polybench/lu",
        ]
    ),
    ids=lambda case: case.name,
)
def test_auto_is_exact_and_no_slower(case, array):
    arch = load_architecture(array)
    (_, auto, wrong), (_, plain, _) = (case.run(arch, x) for x in (ScheduleTasks(), AS_WRITTEN))
    assert not wrong
    assert auto.run.cycles.total <= 1.02 * plain.run.cycles.total + 20
    if case.name.startswith("classic") and "spmv" not in case.name:
        assert 2 * auto.run.cycles.total < plain.run.cycles.total


@pytest.mark.parametrize("array", ["arch_spec", "no_counter_4x4"])
def test_the_chosen_schedule_gives_the_same_bundle(array, tmp_path):
    auto = neura.compile(FIR, architecture=array)
    auto.write(tmp_path)
    assert b"unroll" in auto.files["schedule.yaml"]
    assert (
        neura.compile(FIR, architecture=array, schedule=tmp_path / "schedule.yaml").files
        == auto.files
    )


def test_auto_keeps_what_the_user_has_fixed():
    schedule = neura.Schedule(auto=True).add("unroll", loop="y.j", factor=2)
    lines = neura.compile(FIR, schedule=schedule).files["schedule.yaml"].decode().splitlines()
    assert [line for line in lines if "y.j" in line] == ["  - {do: unroll, loop: y.j, factor: 2}"]
    assert any("unroll_and_jam, loop: y.i" in line for line in lines)


def test_estimates_steer_the_search_and_not_the_results():
    small, large = (
        neura.compile(AXPY, schedule=neura.Schedule(auto=True).estimate(n=n)) for n in (5, 9000)
    )
    assert (
        b"unroll" not in small.files["schedule.yaml"] and b"unroll" in large.files["schedule.yaml"]
    )
    for compiled in (small, large):
        for n in (0, 5, 301):
            x = np.arange(n, dtype=np.int32)
            assert (
                compiled.check(named([np.int32(n), np.int32(3), x, x])).run.outputs["arg3"] == 4 * x
            ).all()
    with pytest.raises(neura.NeuraError, match="no argument 'm'"):
        neura.compile(AXPY, schedule=neura.Schedule(auto=True).estimate(m=1))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda weights: weights["ii"].pop("fill"), "no weight for the feature 'fill'"),
        (lambda weights: weights["length"].update(colour=1), "'colour', which is no feature"),
        (lambda weights: weights.update(format_version=7), "format version 1 or 2"),
        (lambda weights: weights.pop("stalls"), "no weights for 'stalls'"),
    ],
)
def test_weights_that_do_not_fit_are_refused_by_name(change, message, tmp_path):
    change(weights := json.loads(SHIPPED.read_text()))
    (tmp_path / "w.json").write_text(json.dumps(weights))
    with pytest.raises(neura.NeuraError, match=message):
        read_weights(tmp_path / "w.json")


def test_training_finds_a_planted_law():
    rows = np.random.RandomState(0).uniform(0, 1, (400, len(FEATURES)))
    rows[:, 0] = 1
    kernels = [KernelSample(list(row), [4, 10, 20], [4 * (1 + row[1] / 2), 20, 20]) for row in rows]
    model = train([Sample("p", "s", 100, [0, 0, 50, 0, 0], kernels)] * 50)
    assert model.weights[0][1] == pytest.approx(0.5, abs=0.02)
    assert model.corrected(rows[0], [4, 10, 20])[1] == pytest.approx(20, rel=0.02)
    assert model.parts[2] == pytest.approx(2, abs=0.05)


def test_tuning_resumes_and_writes_the_best_schedule(tmp_path, monkeypatch, capsys):
    source = cases(["edge/row_sums"])[0].folder / "kernel.mlir"
    add, added = Records.add, []

    def counted(self, sample):
        if len(added) == 2:
            added.append(None)
            raise KeyboardInterrupt
        added.append(sample.schedule)
        add(self, sample)

    monkeypatch.setattr(Records, "add", counted)
    command = [str(source), "--samples=3", "--jobs=1", "-o", str(tmp_path)]
    assert tune.main(command) == 130
    with open(tmp_path / "records.jsonl", "a") as file:
        file.write('{"program": "cut sh')
    assert tune.main(command) == 0
    assert len(set(added)) == len(added) > 3
    _, plain, auto, best, _ = capsys.readouterr().out.splitlines()[1].rsplit(maxsplit=4)
    tuned = neura.compile(source, schedule=tmp_path / "kernel.schedule.yaml")
    assert tuned.check().run.cycles.total == int(best) <= int(auto) < int(plain)
    assert read_weights(tmp_path / "weights.json") != read_weights(SHIPPED)


def test_a_loop_between_two_arguments_is_scheduled():
    text = """func.func @f(%from: index, %to: index, %a: memref<?xindex>) {
      affine.for %i = %from to %to { affine.store %i, %a[%i] : memref<?xindex> }
      return }"""
    inputs = named([3, 2000, np.zeros(2000, np.int64)])
    verdict = compile_text(text, schedule=ScheduleTasks()).check(inputs)
    assert not verdict.differences and verdict.run.cycles.total < 1000


def test_a_cheap_producer_is_computed_where_it_is_read():
    text = """func.func @f(%a: memref<32x32xi32>, %out: memref<32x32xi32>) {
      %t = memref.alloc() : memref<32x32xi32>
      memref.copy %a, %t : memref<32x32xi32> to memref<32x32xi32>
      affine.for %i = 0 to 32 { affine.for %j = 0 to 32 {
        %x = affine.load %t[%j, %i] : memref<32x32xi32>
        affine.store %x, %out[%i, %j] : memref<32x32xi32>
      } }
      return }"""
    compiled = compile_text(text, schedule=ScheduleTasks())
    assert b"compute_at" in compiled.files["schedule.yaml"] and len(compiled.bundle.kernels) == 1
    assert not compiled.check().differences
