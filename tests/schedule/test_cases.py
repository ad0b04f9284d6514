"""Programs that once took too many cycles, and legal schedules that were once refused.

A case is a folder with a kernel, its options in `args.txt`, its inputs, and the outputs that gcc or
NumPy gave. It may have a limit in `most_cycles.txt`.
"""

import json
from pathlib import Path

import pytest

from neura.sim.compare import differences
from neura.sim.inputs import read_arrays
from neura.tools import compiler

CASES = sorted(Path(__file__).with_name("cases").glob("*/*"))


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_a_case_is_right_and_within_its_cycles(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(folder)
    [kernel] = folder.glob("kernel.*")
    outputs, report = tmp_path / "outputs.npz", tmp_path / "report.json"
    arguments = [kernel, *Path("args.txt").read_text().split(), "--simulate"]
    arguments += ["--inputs", "inputs.npz", "--outputs", outputs, "--report", report]
    assert compiler.main([*map(str, arguments), "-o", str(tmp_path / "bundle")]) == 0
    assert not differences(read_arrays(outputs), read_arrays(folder / "expected.npz"))
    if (limit := folder / "most_cycles.txt").exists():
        assert json.loads(report.read_text())["total_cycles"] <= int(limit.read_text())
