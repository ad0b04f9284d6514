"""The quick model of area, clock and energy, and the figures that it gives a report."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import neura
from neura.arch.reader import load_architecture, parse_architecture, shipped_names
from neura.physical.circuit import estimate_circuit
from neura.physical.energy import count_events
from neura.physical.technology import SHIPPED, UnitFigures, load_technology
from neura.physical.units import unit_figures
from neura.synthesis.fitting import least_squares
from neura.tools import compiler, sim
from neura.views.scene import Scene
from tests.compiler.test_fusing import compiled_from
from tests.system.programs import buffers, doubling, function

SKY = load_technology(None)
PROGRAM = function(buffers("ab", 64), doubling("a", "b", 64))


def circuit(spec):
    return estimate_circuit(parse_architecture(spec, "a.yaml"), SKY)


@pytest.mark.parametrize("name", shipped_names())
def test_every_shipped_array_has_figures(name):
    found = estimate_circuit(load_architecture(name), SKY)
    assert found.area > 0 and 1 < found.clock_mhz < 1000


@pytest.mark.parametrize(
    ("part", "spec"),
    [
        ("control memory", "per_cgra_defaults: {ctrl_mem_items: 40}"),
        ("registers", "tile_defaults: {num_registers: 128}"),
        ("constants", "tile_defaults: {constants: 128}"),
        ("routing", "per_cgra_defaults: {base_topology: king_mesh}"),
        ("SRAM", "scratchpad: {bytes: 4096}"),
        ("units", "fused_ops: {mac: a * b + c}"),
    ],
)
def test_a_key_grows_its_part(part, spec):
    assert circuit(spec).areas[part] > circuit("").areas[part]


def test_the_slowest_unit_sets_the_clock_and_what_has_no_circuit_is_named():
    units = "tile_defaults: {fu_types: [add, div, exp]}\n"
    slow, staged = circuit(units), circuit(units + "fu_latencies: {div: 16}")
    assert slow.limited_by == "div" and staged.clock_mhz > 5 * slow.clock_mhz
    assert slow.left_out == ("exp", "memory")


def test_a_unit_between_and_beside_the_known_ones():
    known = [UnitFigures(32, 1, 100, 0, 12), UnitFigures(32, 4, 160, 90, 3)]
    technology = replace(SKY, units={"mul": [*known, UnitFigures(64, 4, 640, 180, 6)]})

    def at(width, latency):
        arch = parse_architecture(f"tile_defaults: {{data_width: {width}}}", "a.yaml")
        return unit_figures("mul", latency, arch, technology)[2:]

    assert at(32, 2) == pytest.approx((120, 30, 6))
    assert at(32, 7) == pytest.approx((220, 180, 3))
    assert at(64, 2) == pytest.approx((480, 60, 12))


def test_a_fused_product_costs_its_partial_products():
    """Here a multiplier's area is its width squared, and all else is nearly free."""
    free = [UnitFigures(32, 1, 1e-9, 0, 1)]
    squares = [UnitFigures(32, 1, 32**2, 0, 1), UnitFigures(16, 1, 16**2, 0, 1)]
    technology = replace(SKY, units={"mul": squares, "add": free, "logic": free})
    spec = "tile_defaults: {data_width: 32}\nfused_ops:\n  x: a * b + c\n  y: i8(a, 0) * i8(b, 0)"
    whole, lanes = (unit_figures(x, 1, parse_architecture(spec, "a"), technology) for x in "xy")
    width = lanes.area**0.5
    assert (whole.area, width * (width + 1) / 2) == pytest.approx((32**2, 8 * 8))


def test_the_fit_finds_planted_weights_and_none_below_zero():
    planted = [({"a": a, "b": b}, 2 * a + 5 * b) for a, b in ((1, 0), (3, 4), (2, 9))]
    assert least_squares(planted) == pytest.approx({"a": 2, "b": 5})
    assert least_squares([({"a": 1, "b": b}, 9 - b) for b in range(3)])["b"] == 0


def test_events_are_those_of_the_run():
    compiled = neura.compile("k.mlir", text=PROGRAM, architecture="silicon_4x4", schedule="none")
    events = count_events(compiled.bundle, compiled.check().run)
    counts = [events[x] for x in ("ops on add", "accesses", "words accessed", "words moved")]
    assert counts == [64, 128, 128, 128]


def test_a_packed_load_counts_the_words_of_all_its_lanes():
    dot = "fused_ops:\n  dot: i32(a, 0) * i32(b, 0) + i32(a, 1) * i32(b, 1) + c\nscratchpad: {}"
    source = """long f(int p[8], int q[8]) { long s = 0;
      for (int k = 0; k < 8; k += 2) s += (long)p[k] * q[k] + (long)p[k + 1] * q[k + 1];
      return s; }"""
    compiled = compiled_from(source, dot)
    events = count_events(compiled.bundle, compiled.check().run)
    assert [events[x] for x in ("ops on dot", "accesses", "words accessed")] == [4, 8, 16]


def test_a_run_on_the_verilog_has_the_energy_of_the_simulators_ops():
    compiled = neura.compile("k.mlir", text=PROGRAM, architecture="counter_4x4", schedule="none")
    scene = Scene("k", compiled.bundle, run := compiled.check().run)
    on_verilog = replace(scene, run=replace(run, kernels={}), simulated=run)
    assert on_verilog.silicon == scene.silicon and scene.silicon.energy_by_part["units"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.mlir").write_text(PROGRAM)


def test_reports_have_the_figures_of_their_technology(folder, capsys):
    options = ["k.mlir", "--architecture-spec=silicon_4x4", "--report=r.json"]
    assert compiler.main([*options, "--simulate", "-o", "bundle"]) == 0
    assert "before layout" in capsys.readouterr().out
    report = json.loads(Path("r.json").read_text())
    assert report["area_um2"] == pytest.approx(sum(report["area_by_part"].values()), 1e-3)
    assert report["energy_pj"] == pytest.approx(sum(report["energy_by_part"].values()), 1e-3)
    assert report["run_time_us"] == pytest.approx(
        report["total_cycles"] / report["clock_mhz"], 1e-3
    )

    Path("t.json").write_text(replace(SKY, name="mine", sram_area=2 * SKY.sram_area).text())
    assert sim.main(["bundle", "--technology=t.json", "--report=r.json"]) == 0
    other = json.loads(Path("r.json").read_text())["area_by_part"]["SRAM"]
    assert other == pytest.approx(2 * report["area_by_part"]["SRAM"], 1e-3)
    compiled = neura.compile("k.mlir", technology="t.json")
    assert (compiled.report.technology, compiled.report.energy_pj) == ("mine", None)


def edited(text, section, **rows):
    document = json.loads(text)
    document[section] |= rows
    return json.dumps(document)


BAD = {
    "t.json:1:2: error: this is not JSON": lambda text: "{,",
    "format_version 1": lambda text: text.replace('"format_version": 1', '"format_version": 2'),
    "has no 'flops'": lambda text: text.replace('"flops"', '"flaps"'),
    "'leakage' is NaN": lambda text: text.replace('"leakage":', '"leakage": NaN, "old":'),
    "this is not a technology": lambda text: "[]",
    "'area.tile.one' is \"1\"": lambda text: edited(text, "area", tile={"one": "1"}),
    "'units.add' must be rows of 5": lambda text: edited(text, "units", add=[[32, 1, 9]]),
    "'units.add' has two rows": lambda text: edited(text, "units", add=[[32, 1, 9, 0, 1]] * 2),
    "'area' has no 'tile'": lambda text: text.replace('"tile":', '"tiles":'),
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_technology_is_refused(message, folder, capsys):
    Path("t.json").write_text(BAD[message](SHIPPED.read_text()))
    assert compiler.main(["k.mlir", "--technology=t.json"]) == 1
    assert message in capsys.readouterr().err
