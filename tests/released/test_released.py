"""Files that released versions wrote still open. Each folder is a format version, never edited."""

import csv
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import neura
from neura.cost.features import FEATURES
from neura.cost.model import ANALYTIC_STALLS, read_weights
from neura.isa.bundle import read_bundle
from neura.sim.machine import Machine
from neura.tools import explore
from neura.tuning import Records

VERSION_1 = Path(__file__).parent / "1"
INPUTS = [np.arange(24, dtype=np.int32).reshape(4, 6), np.zeros(4, np.int32)]
SUMS = [-5, 7, -62, -20]


@pytest.mark.parametrize(
    ("name", "cycles"), [("counter_4x4", 96), ("no_counter_4x4", 133), ("two_scratchpads", 124)]
)
def test_a_bundle(name, cycles):
    run = Machine(read_bundle(VERSION_1 / name)).run(INPUTS)
    assert (run.outputs["arg1"].tolist(), run.outputs["result0"]) == (SUMS, sum(SUMS))
    assert run.cycles.total == cycles


def test_a_bundle_keeps_the_fused_latency_that_it_was_compiled_for():
    bundle = read_bundle(VERSION_1 / "slow_floats")
    assert (bundle.arch.latency("fmul"), bundle.arch.latency("fmul_fadd")) == (4, 1)
    run = Machine(bundle).run([np.ones(256, np.float32), np.array(1, np.float32)])
    assert (run.outputs["arg0"].tolist(), run.cycles.total) == (list(range(1, 257)), 271)


def test_a_cut_data_file_is_noticed_without_a_checksum(tmp_path):
    shutil.copytree(VERSION_1 / "counter_4x4", tmp_path / "old")
    os.truncate(tmp_path / "old" / "data_0.bin", 4)
    with pytest.raises(neura.NeuraError, match="cut short: it has 4 of 8 bytes"):
        read_bundle(tmp_path / "old")


def test_a_bundle_is_replaced(tmp_path):
    shutil.copytree(VERSION_1 / "two_scratchpads", tmp_path / "old")
    compiled = neura.compile(VERSION_1 / "sums.mlir", schedule="none")
    compiled.write(tmp_path / "old")
    assert set(os.listdir(tmp_path / "old")) == compiled.files.keys()


def test_a_schedule_and_an_architecture():
    array, schedule = VERSION_1 / "counter_4x4" / "array.yaml", VERSION_1 / "schedule.yaml"
    compiled = neura.compile(VERSION_1 / "sums.mlir", architecture=array, schedule=schedule)
    run = compiled.check({f"arg{n}": each for n, each in enumerate(INPUTS)}).run
    assert run.outputs["arg1"].tolist() == SUMS
    assert b"factor: 2" in compiled.files["schedule.yaml"]


def test_a_sweep_resumes_from_its_records(tmp_path, monkeypatch):
    monkeypatch.chdir(VERSION_1)
    records = Path(shutil.copy("runs.jsonl", tmp_path))
    sweep = ["sums.mlir", "--schedule=none", "--vary=fu_latencies.mul=2", "--jobs=1"]
    assert explore.main([*sweep, "-o", str(tmp_path)]) == 0
    assert records.read_bytes().startswith(Path("runs.jsonl").read_bytes())
    [row] = csv.DictReader((tmp_path / "results.csv").read_text().splitlines())
    assert (row["status"], row["format_version"]) == ("ok", "1")


def test_weights_and_tuning_records(tmp_path):
    assert read_weights(VERSION_1 / "weights.json").parts[0] == 0.9993
    records = Records(Path(shutil.copy(VERSION_1 / "records.jsonl", tmp_path)))
    assert [len(each.kernels) for each in records.samples.values()] == [1, 1]
    assert [each.kernels[0].real for each in records.samples.values()] == [[3, 7, 19], [2, 25, 109]]
    assert Records(records.path).samples == records.samples


def test_weights_keep_their_meaning():
    """They take no notice of later features, expect no failure, and leave the stalls analytic."""
    model = read_weights(VERSION_1 / "weights.json")
    length = json.loads((VERSION_1 / "weights.json").read_text())["length"]
    values = [1.0] * len(FEATURES)
    assert model.corrected(values, [1, 1, 1])[1] == pytest.approx(max(sum(length.values()), 0.3))
    assert dict(zip(FEATURES, model.weights[1])).items() >= length.items()
    assert (model.chance_of_failure(values), model.bank_stalls) == (0, ANALYTIC_STALLS)
