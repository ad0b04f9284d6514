"""A small array through Yosys and OpenSTA, and its netlist against its Verilog."""

import json
from pathlib import Path

import pytest

from neura.arch.reader import parse_architecture
from neura.errors import Mismatch
from neura.hardware.verilog.folder import verilog_files
from neura.physical.circuit import estimate_circuit
from neura.physical.energy import count_events, energy_by_part
from neura.physical.technology import load_technology
from neura.synthesis.fitting import PowerSample, fitted, timed_in
from neura.synthesis.library import read_library
from neura.synthesis.power import analyse_power
from neura.synthesis.recording import record
from neura.synthesis.synthesize import synthesize
from neura.tools import rtl
from tests.hardware.tools import needs, needs_file
from tests.support import compile_text
from tests.system.programs import buffers, doubling, function

CELLS = "/usr/share/qflow/tech/osu018/osu018_stdcells.lib"
SPEC = """
per_cgra_defaults:
  {rows: 1, columns: 2, ctrl_mem_items: 4, counter_depth: 1, pipeline_stages: 8, launch_values: 3}
tile_defaults:
  {fu_types: [add, counter, mem_indexed], num_registers: 8, data_width: 32, constants: 4,
   operands: 3, initial_values: 1, kept_values: 1, address_width: 8}
fu_latencies: {mem_indexed: 3}
scratchpad: {bytes: 256, banks: 2}
buses: {data_width: 32}
"""

pytestmark = [needs("yosys", "sta", "verilator"), needs_file(CELLS, "qflow-tech-osu018")]


def test_from_the_verilog_to_a_technology(tmp_path, monkeypatch, capsys):
    """One test, since its steps share a synthesis that takes half a minute."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NEURA_CACHE", "cache")
    Path("a.yaml").write_text(SPEC)
    assert rtl.main(["--architecture-spec", "a.yaml", "--liberty", CELLS, "-o", "hw"]) == 0
    printed, report = capsys.readouterr(), json.loads(Path("hw/cost.json").read_text())
    assert "before layout" in printed.out and "no file has an SRAM macro" in printed.err
    assert report["area_um2"] == pytest.approx(sum(report["area_by_part"].values()), 1e-4)
    assert report["left_out"] == ["memory"]
    delay = sum(leg["ns"] for leg in report["critical_path"]["legs"])
    assert 0.8 < delay * report["clock_mhz"] / 1000 <= 1  # The rest is the setup time.

    # A damaged entry of the cache is made again, and no other is.
    min(Path("cache/synthesis").iterdir(), key=lambda x: x.stat().st_size).write_text("cut")
    arch = parse_architecture(SPEC, "a.yaml")
    files = verilog_files(arch, None, print)
    synthesis = synthesize(arch, files, read_library([CELLS]), timed=timed_in(arch))
    assert synthesis.mapped == 1 and round(synthesis.clock_mhz, 2) == report["clock_mhz"]
    cells = sum(synthesis.area_of(module) for _, module in synthesis.top.walk())
    banks = sum(synthesis.area_of(x) for _, x in synthesis.top.walk() if x.source == "neura_sram")
    assert report["area_um2"] == pytest.approx(cells - banks)

    programs = [
        compile_text(function(buffers("ab", n), doubling("a", "b", n)), SPEC) for n in (4, 24)
    ]
    events = [count_events(x.bundle, x.check().run) for x in programs]
    recordings = record(files, synthesis.top, [(x.bundle, x.arguments) for x in programs])
    short, long = analyse_power(synthesis, recordings)
    assert all(0 < short[part] < long[part] for part in ("units", "crossbar", "clock", "leakage"))

    # A technology gives back the one design that it was fitted to.
    Path("t.json").write_text(fitted([synthesis], [PowerSample(arch, events[1], long)]).text())
    circuit = estimate_circuit(arch, technology := load_technology("t.json"))
    assert circuit.areas == pytest.approx(synthesis.areas, 0.01)
    assert circuit.clock_mhz == pytest.approx(synthesis.clock_mhz, 0.15)
    assert energy_by_part(events[1], arch, circuit, technology) == pytest.approx(long, 0.15)

    adder = next(x for x in synthesis.top.kinds() if x.source == "neura_unit_add")
    adder.outputs["result"].reverse()
    with pytest.raises(Mismatch, match="differs from the Verilog: in m_axi_wdata"):
        analyse_power(synthesis, recordings)
