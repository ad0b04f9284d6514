"""Ranking and limiting by area, clock, time and energy; and searching within a budget."""

import json
import sys
from pathlib import Path

import pytest

from neura.arch.reader import load_architecture
from neura.explore.space import Space
from neura.physical.technology import load_technology
from neura.tools import explore
from tests.explore.conftest import rows

SIZES = "--vary=per_cgra_defaults.rows+columns=2,3"
NO_RUN = ["--limit=area=1e-6"]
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


def test_units_vary_on_every_tile_that_an_axis_adds(inline):
    assert main("--vary=per_cgra_defaults={rows: 1, columns: 5}", "--vary-units=mul", *NO_RUN) == 1
    assert len({row["units.mul"] for row in rows()}) == len(rows()) == 2**5


def test_each_array_keeps_the_units_that_are_not_varied(folder):
    Path("two.yaml").write_text("""
      per_cgra_defaults: {rows: 1, columns: 1}
      tile_defaults: {fu_types: [add]}
      fused_ops: {mac: a * b + c}
      multi_cgra_defaults: {rows: 1, columns: 2}
      cgra_overrides: [{cgra_x: 1, cgra_y: 0, columns: 2, fu_types: [fadd]}]""")
    warnings = []
    space = Space("two.yaml", [], ["mac"], lambda _: 0, load_technology(None), warnings.append)
    first, second = space.point(1, (1, 0)).arch.arrays
    assert [tile.units for tile in first.tiles] == [{"add", "mac"}]
    assert [tile.units for tile in second.tiles] == [{"fadd", "mac"}, {"fadd"}]
    assert not warnings


def test_figures_that_leave_out_different_things_draw_a_warning(inline, capsys):
    memories = "--vary=scratchpad=unset,{bytes: 4096}"
    assert main(memories) == 0 and "some designs leave out memory" in capsys.readouterr().err
    assert main(memories, "--rank=cost,cycles") == main(SIZES) == 0
    assert "leave out" not in capsys.readouterr().err


def test_a_search_keeps_to_its_budget_and_resumes_to_the_same_end(inline):
    assert main(*WIDE, "--budget=14") == 0 and inline.calls == 14
    whole, lines = Path("out/results.csv").read_bytes(), Path("out/runs.jsonl").read_text()
    Path("out/runs.jsonl").write_text("".join(lines.splitlines(keepends=True)[:11]))
    assert main(*WIDE, "--budget=14") == 0 and inline.calls == 18
    assert Path("out/results.csv").read_bytes() == whole


def test_a_budget_that_covers_the_space_runs_every_point(inline):
    assert main(SIZES, "--budget=1000000") == 0 and inline.calls == 2
    assert [row["per_cgra_defaults.rows"] for row in rows()] == ["2", "3"]


def test_a_search_that_finds_nothing_to_run_ends(inline):
    assert main(SIZES, "--budget=1", *NO_RUN) == 1 and not inline.calls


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
    assert main(SIZES, "--budget=1") == 1
    assert ".[search]" in capsys.readouterr().err
