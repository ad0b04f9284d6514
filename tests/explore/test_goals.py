"""Ranking and limiting by area, clock, time and energy; and searching within a budget."""

import json
import sys
from pathlib import Path

import pytest

from neura.arch.reader import load_architecture
from neura.tools import explore
from tests.explore.conftest import rows

SIZES = "--vary=per_cgra_defaults.rows+columns=2,3"
WIDE = [
    "--vary=per_cgra_defaults.ctrl_mem_items=2..200",
    "--vary=cycle_costs.launch=1..100",
    "--vary=per_cgra_defaults.rows+columns=2,3",
    "--vary-units=mul,div",
]


def main(*options):
    base = ["k.mlir", "--architecture-spec=integer_4x4", "--schedule=none", "-o", "out"]
    return explore.main([*base, *options])


def front():
    return [row["point"] for row in rows("out/designs.csv") if row["pareto"] == "true"]


def test_the_front_is_of_the_figures_named(inline):
    slow_divider = "--vary=fu_latencies.div=1,8"
    assert main(slow_divider) == 0 and front() == ["1", "2"]
    assert main(slow_divider, "--rank=area,cycles") == 0 and front() == ["1"]
    assert main(slow_divider, "--rank= Clock, time") == 0 and front() == ["2"]
    assert inline.calls == 2
    for row in rows():
        time = int(row["total_cycles"]) / float(row["clock_mhz"])
        assert float(row["run_time_us"]) == pytest.approx(time, 2e-3) and float(row["energy_uj"])


def test_a_design_that_is_too_large_is_not_run(inline):
    assert main(SIZES) == 0
    small, large = (float(row["area_mm2"]) for row in rows())
    Path("out/runs.jsonl").unlink()
    assert main(SIZES, f"--limit=area={(small + large) / 2}") == 0
    assert [row["status"] for row in rows()] == ["ok", "excluded"] and inline.calls == 3
    assert main(SIZES, "--limit=time=1e-6") == 1 and not front()


def test_a_record_without_events_is_run_again_only_for_energy(inline):
    assert main(SIZES) == 0
    records = map(json.loads, Path("out/runs.jsonl").read_text().splitlines())
    old = ({key: x for key, x in record.items() if key != "events"} for record in records)
    Path("out/runs.jsonl").write_text("".join(json.dumps(record) + "\n" for record in old))
    assert main(SIZES) == 0 and inline.calls == 2 and not rows()[0]["energy_uj"]
    assert main(SIZES, "--rank=area,energy") == 0 and inline.calls == 4 and rows()[0]["energy_uj"]


def test_each_tile_has_its_own_units(inline):
    assert main("--vary=per_cgra_defaults.rows+columns=1:2", "--vary-units=add") == 0
    assert [row["units.add"] for row in rows()] == ["..", ".x", "x.", "xx"]
    for number in front():
        arch, shown = load_architecture(f"out/front/{number}.yaml"), rows()[int(number) - 1]
        assert "".join(".x"["add" in tile.units] for tile in arch.tiles) == shown["units.add"]


def test_a_search_keeps_to_its_budget_and_resumes_to_the_same_end(inline):
    assert main(*WIDE, "--budget=14") == 0 and inline.calls == 14
    whole, lines = Path("out/results.csv").read_bytes(), Path("out/runs.jsonl").read_text()
    Path("out/runs.jsonl").write_text("".join(lines.splitlines(keepends=True)[:11]))
    assert main(*WIDE, "--budget=14") == 0 and inline.calls == 18
    assert Path("out/results.csv").read_bytes() == whole


def test_a_search_of_a_small_space_ends(inline):
    assert main(SIZES, "--budget=5") == 0 and inline.calls == len(rows()) == 2


def test_a_search_spends_no_run_past_a_limit(inline):
    assert main(*WIDE, "--budget=4", "--limit=area=12") == 0
    ran = [float(row["area_mm2"]) for row in rows() if row["status"] == "ok"]
    assert len(rows()) > len(ran) == inline.calls and max(ran) <= 12


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([SIZES, "--rank=area"], "two figures"),
        ([SIZES, "--rank=area,speed"], "'speed' is not a figure"),
        ([SIZES, "--limit=area=big"], "no number above 0"),
        (["--vary-units=fmull"], "did you mean 'fmul'?"),
        (WIDE, "search it with --budget"),
    ],
)
def test_wrong_usage(options, message, inline, capsys):
    assert main(*options) == 2
    assert message in capsys.readouterr().err and not inline.calls


def test_a_search_without_optuna_says_how_to_get_it(inline, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "neura.explore.search", None)
    assert main(SIZES, "--budget=2") == 1
    assert ".[search]" in capsys.readouterr().err
