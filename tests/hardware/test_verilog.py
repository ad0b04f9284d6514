"""What `neura-rtl` writes, as lint and synthesis see it, and what it refuses."""

import re
from pathlib import Path

import pytest

from neura.arch.reader import load_architecture
from neura.encoding.control_word import control_word
from neura.hardware.verilog.folder import source_names
from neura.tools import rtl
from tests.hardware.support import assert_no_latch_or_loop, lint, tool, verilog_of
from tests.hardware.tools import needs


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(spec):
    Path("a.yaml").write_text(spec)
    return rtl.main(["--architecture-spec", "a.yaml", "-o", "hw"])


@needs("verilator")
@pytest.mark.parametrize("name", ["silicon_4x4", "scratchpad_4x4", "no_counter_4x4"])
def test_lint_is_silent_on_shipped_arrays(name):
    assert rtl.main(["--architecture-spec", name, "-o", "hw"]) == 0
    assert lint("hw") == ""
    assert not any("lint_off" in path.read_text() for path in Path("hw").rglob("*.sv"))


ONE_TILE = "per_cgra_defaults: {rows: 1, columns: 1, ctrl_mem_items: 1}\n"
LEAST = (
    "per_cgra_defaults: {rows: 1, columns: 2, counter_depth: 1, pipeline_stages: 2, "
    "launch_values: 1}\ntile_defaults: {fu_types: [add, mem], data_width: 32, constants: 2, "
    "operands: 3, initial_values: 1, kept_values: 1, address_width: 8}\n"
)


@needs("verilator", "iverilog")
@pytest.mark.parametrize(
    "spec",
    [
        ONE_TILE,
        ONE_TILE + "tile_defaults: {fu_types: [], num_registers: 0}\nscratchpad: {bytes: 1}",
        ONE_TILE + "tile_defaults: {fu_types: [mem]}\nfu_latencies: {mem: 128}",
        ONE_TILE + "tile_defaults: {fu_types: [add]}\n"
        "multi_cgra_defaults: {rows: 3, columns: 3, base_topology: ring, hop_latency: 1}",
        LEAST + "scratchpad: {bytes: 256, banks: 1}\nbuses: {data_width: 32}",
        LEAST + "scratchpad: {bytes: 256, banks: 33, transfer_bytes_per_cycle: 64}\n"
        "buses: {data_width: 512, control_width: 64}",
    ],
)
def test_the_corners_of_the_architecture_file(spec):
    verilog_of(spec, Path("hw"))
    assert lint("hw") == ""
    assert tool("iverilog", "-g2012", "-t", "null", "-c", "files.f", cwd="hw") == ""


@needs("yosys")
def test_silicon_has_no_latch_and_no_loop():
    assert rtl.main(["--architecture-spec", "silicon_4x4", "-o", "hw"]) == 0
    assert_no_latch_or_loop(Path("hw"))


def test_silicons_control_word_has_at_most_96_bits():
    assert control_word(load_architecture("silicon_4x4")).bits <= 96


def test_a_unit_without_a_circuit_is_left_out_with_a_warning(capsys):
    assert write("tile_defaults: {fu_types: [add, exp, sqrt, tanh]}") == 0
    assert "a.yaml: warning: these units have no circuit, and are left out: exp, tanh" in (
        capsys.readouterr().err
    )
    units = Path("hw/neura_units.sv").read_text()
    assert re.findall(r"with_(\w+)", units) == ["add", "sqrt"]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("multi_cgra_defaults: {rows: 17, columns: 16}", "4,352 tiles"),
        ("multi_cgra_defaults: {rows: 2, hop_latency: 5000}", "add 5,000 cycles"),
        ("scratchpad: {bytes: 0x80000000}", "a scratchpad has 2,147,483,648 bytes"),
    ],
)
def test_too_large_an_architecture_is_refused(spec, message, capsys):
    assert write(spec) == 1
    assert message in capsys.readouterr().err and not Path("hw").exists()


def test_writing_again_removes_stale_files_and_keeps_the_users():
    assert write("scratchpad: {}") == 0
    Path("hw/neura_macro.sv").write_text("// mine")
    with Path("hw/files.f").open("a") as listing:
        listing.write("neura_macro.sv\n")
    assert write("") == 0
    on_disk = {path.relative_to("hw").as_posix() for path in Path("hw").rglob("*.sv")}
    assert on_disk == {*source_names(Path("hw")), "neura_macro.sv"}
    [saved] = Path("hw").glob("files.f.edited-*")
    assert saved.read_text().endswith("neura_macro.sv\n")
    assert "array/neura_sram.sv" not in on_disk
    assert Path("hw/neura_macro.sv").read_text() == "// mine"
