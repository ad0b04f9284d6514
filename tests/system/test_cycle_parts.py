"""Every cycle of a run belongs to a part of the report."""

import json

import pytest

import neura
from benchmarks.cases import CORPUS


@pytest.mark.parametrize("array", ["counter_4x4", "scratchpad_4x4"])
def test_the_parts_add_up(array):
    source = CORPUS / "polybench" / "symm" / "kernel.mlir"
    compiled = neura.compile(source, architecture=array, schedule="none")
    compiled.check()
    report = json.loads(compiled.report.to_json())
    parts = ("host", "launch", "config", "access", "wait")
    assert sum(report[f"{part}_cycles"] for part in parts) == report["total_cycles"]
    assert report["wait_cycles"] <= report["fabric_cycles"] + report["transfer_cycles"]
    assert bool(report["access_cycles"]) == (array == "scratchpad_4x4")
    if report["access_cycles"]:
        assert f"{report['access_cycles']:,} for its loads and stores" in str(compiled.report)
