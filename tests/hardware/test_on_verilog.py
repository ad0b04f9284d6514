"""`neura-sim --rtl`: what it reports, what it catches, and what it refuses."""

import json
import re
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from vcdvcd import VCDVCD

from neura.encoding.control_word import control_word
from neura.encoding.registers import AddressRegion, register_map
from neura.hardware.firmware.bitstream import HEADER, RECORD, sealed
from neura.isa.bundle import read_bundle
from neura.tools import compiler, rtl, sim
from tests.hardware.support import SMALL, STRICT, tool
from tests.hardware.tools import needs
from tests.system.programs import tapering

pytestmark = needs("verilator", "cc")


@pytest.fixture(autouse=True)
def here(small, tmp_path, monkeypatch):
    """A copy of the bundle to damage, and the shared Verilog."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(small / "out", "out")
    Path("hw").symlink_to(small / "hw")


def forget_checksum(name):
    manifest = Path("out/bundle.yaml")
    manifest.write_text(re.sub(f"  {name}: .*\n", "", manifest.read_text()))


def plant(file, right, wrong):
    """A fault in a copy of the Verilog, which keeps the build that it came with."""
    assert sim.main(["out", "--rtl", "hw"]) == 0
    path = shutil.copytree("hw", Path("faulty")) / file
    assert right in path.read_text()
    path.write_text(path.read_text().replace(right, wrong))


def test_outputs_and_every_figure_are_the_simulators():
    a = np.arange(40 * 21, dtype=np.int32).reshape(40, 21)
    b, c = np.arange(-10, 11, dtype=np.int8), np.arange(-90, 99, dtype=np.int16).reshape(21, 9)
    np.savez("in.npz", arg0=a, arg1=b, arg2=c)
    given = ["out", "--inputs", "in.npz"]
    assert sim.main([*given, "--report", "model.json"]) == 0
    assert sim.main([*given, "--rtl", "hw", "--report", "rtl.json", "--outputs", "got.npz"]) == 0
    model, circuit = (json.loads(Path(f"{name}.json").read_text()) for name in ("model", "rtl"))
    assert circuit | {"seconds": None} == model | {"seconds": None}
    assert circuit["config_cycles"] and circuit["transfer_cycles"] and circuit["launches"] > 1
    got = np.load("got.npz")
    assert np.array_equal(got["arg0"], a * 3 + b)
    assert got["result0"] == (c[:, 4] ^ (a * 3 + b)[7]).sum()


def test_a_bundle_without_firmware_runs_and_the_build_is_kept(small, capsys):
    spec = ["--architecture-spec", str(small / "small.yaml")]
    assert compiler.main([str(small / "mix.c"), *spec, "--schedule", "none", "-o", "plain"]) == 0
    assert sim.main(["out", "--rtl", "hw"]) == 0
    capsys.readouterr()
    assert sim.main(["plain", "--rtl", "hw"]) == 0
    assert capsys.readouterr().err == ""


def test_the_driver_makes_views_of_bytes(small):
    Path("views.mlir").write_text("""func.func @f(%bytes: memref<80xi8>) -> i1 {
      %shift = arith.constant 8 : index
      %words = memref.view %bytes[%shift][] : memref<80xi8> to memref<16xi32>
      affine.for %i = 0 to 16 {
        %x = affine.load %words[%i] : memref<16xi32>
        %y = arith.muli %x, %x : i32
        affine.store %y, %words[%i] : memref<16xi32>
      }
      %other = memref.alloc() : memref<4xi8>
      %p = memref.extract_aligned_pointer_as_index %bytes : memref<80xi8> -> index
      %q = memref.extract_aligned_pointer_as_index %other : memref<4xi8> -> index
      %differ = arith.cmpi ne, %p, %q : index
      return %differ : i1 }""")
    spec = ["--architecture-spec", str(small / "small.yaml")]
    assert compiler.main(["views.mlir", *spec, "--schedule", "none", "-o", "views"]) == 0
    data = np.arange(80, dtype=np.int8)
    np.savez("in.npz", arg0=data)
    assert sim.main(["views", "--rtl", "hw", "--inputs", "in.npz", "--outputs", "got.npz"]) == 0
    data[8:72].view(np.int32)[:] **= 2
    got = np.load("got.npz")
    assert np.array_equal(got["arg0"], data) and got["result0"]


def test_buffers_share_the_arena(small):
    Path("chain.mlir").write_text(tapering("bcde", 128))
    spec = ["--architecture-spec", str(small / "small.yaml")]
    firmware = ["--schedule", "none", "--target", "firmware", "-o", "chain"]
    assert compiler.main(["chain.mlir", *spec, *firmware]) == 0
    assert "neura_pooled" in Path("chain/neura_program.c").read_text()
    tool("cc", *STRICT, "-c", "neura_program.c", cwd="chain")
    assert sim.main(["chain", "--rtl", "hw"]) == 0


def test_half_floats_on_the_array_and_on_the_host(small, capsys):
    """The array has the casts, and no unit for the product."""
    Path("halves.c").write_text("""_Float16 f(_Float16 a[40], __bf16 b[40], _Float16 most) {
      for (int i = 0; i < 40; i++) {
        _Float16 x = a[i] < most ? a[i] : most;
        a[i] = (float)b[i];
        b[i] = (float)x;
      }
      return a[3] * most;
    }""")
    spec = ["--architecture-spec", str(small / "small.yaml")]
    assert compiler.main(["halves.c", *spec, "--schedule", "none", "-o", "halves"]) == 0
    assert "FPTRUNC" in Path("halves/kernel_0.asm").read_text()
    assert sim.main(["halves", "--rtl", "hw"]) == 0
    plant("array/neura_status.sv", "neura_pkg::ABILITIES", "0")
    assert sim.main(["halves", "--rtl", "faulty"]) == 1
    assert "NEURA_OTHER_HARDWARE" in capsys.readouterr().err


def test_the_waveform_is_the_circuits():
    assert sim.main(["out", "--rtl", "hw", "--vcd", "w.vcd", "--window", "10:900"]) == 0
    waves = VCDVCD("w.vcd")
    [running] = [name for name in waves.signals if name.endswith("array0.sequencer.running")]
    assert {value for _, value in waves[running].tv} == {"0", "1"}
    assert (waves.begintime, waves.endtime) == (100, 8995)


@pytest.mark.parametrize("checksum_is_listed", [True, False])
def test_a_flipped_bit_is_refused_before_the_run(checksum_is_listed, capsys):
    data = bytearray(Path("out/bitstream.bin").read_bytes())
    data[len(data) // 2] ^= 4
    Path("out/bitstream.bin").write_bytes(data)
    if not checksum_is_listed:
        forget_checksum("bitstream.bin")
    assert sim.main(["out", "--rtl", "hw", "--outputs", "got.npz"]) == 1
    assert re.search("out/bitstream.bin: error: .* damaged", capsys.readouterr().err)
    assert not Path("got.npz").exists()


def test_a_flipped_bit_under_a_right_checksum_changes_the_run(capsys):
    arch = read_bundle("out").arch
    word, data = control_word(arch), Path("out/bitstream.bin").read_bytes()[:-4]
    records = list(RECORD.iter_unpack(data[HEADER.size :]))
    for position, (address, value) in enumerate(records):
        _, region, index, _ = register_map(arch).locate(address)
        is_first_part = region is AddressRegion.WORD and index % 2 == 0
        if is_first_part and word.opcodes[word.unpack(value)["opcode"][0]] == "add":
            records[position] = address, value ^ 1 << word.field("opcode").at
    changed = data[: HEADER.size] + b"".join(RECORD.pack(*record) for record in records)
    assert changed != data
    Path("out/bitstream.bin").write_bytes(sealed(changed))
    forget_checksum("bitstream.bin")
    assert sim.main(["out", "--rtl", "hw"]) == 3
    assert "differs from the simulator's" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("at", "value", "message"),
    [(8, 2, "format version 2"), (12, 0, "another architecture"), (16, 0, "NEURA_OTHER_PROGRAM")],
)
def test_a_bitstream_that_is_for_something_else(at, value, message, capsys):
    data = bytearray(Path("out/bitstream.bin").read_bytes()[:-4])
    struct.pack_into("<I", data, at, value)
    Path("out/bitstream.bin").write_bytes(sealed(bytes(data)))
    forget_checksum("bitstream.bin")
    assert sim.main(["out", "--rtl", "hw"]) == 1
    assert message in capsys.readouterr().err


def test_a_fault_in_the_verilog_is_caught_even_in_an_included_file(capsys):
    plant("tile/neura_address.sv", "base + offset;", '\n`include "sum.svh"\n')
    Path("faulty/more").mkdir()
    with Path("faulty/files.f").open("a") as listing:
        listing.write("/* Ours. */\n+incdir+more\n-y more\n")
    for sum, status in (("base + offset;", 0), ("base + offset + 4;", 3)):
        Path("faulty/more/sum.svh").write_text(sum)
        assert sim.main(["out", "--rtl", "faulty"]) == status
    assert "arg0" in capsys.readouterr().err


def test_a_circuit_that_hangs_stops_at_the_limit(capsys):
    plant("array/neura_sequencer.sv", "if (reset || run_ends)", "if (reset)")
    assert sim.main(["out", "--rtl", "faulty", "--max-cycles", "20000"]) == 1
    assert "passed the limit of 20,000 cycles" in capsys.readouterr().err


def test_verilog_that_does_not_build_is_named_with_its_line(capsys):
    plant("tile/neura_counter.sv", "assign index", "assing index")
    assert sim.main(["out", "--rtl", "faulty"]) == 1
    assert re.search(r"faulty/tile/neura_counter.sv:\d+", capsys.readouterr().err)


def test_a_bundle_for_another_architecture_is_refused(capsys):
    Path("other.yaml").write_text(SMALL.replace("mul: 2", "mul: 3"))
    assert rtl.main(["--architecture-spec", "other.yaml", "-o", "other"]) == 0
    assert sim.main(["out", "--rtl", "other"]) == 1
    assert "compiled for another architecture" in capsys.readouterr().err
    assert not Path("other/build").exists()


def test_without_verilator_one_message_says_how_to_get_it(monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    assert sim.main(["out", "--rtl", "hw"]) == 1
    error, way_out = capsys.readouterr().err.splitlines()
    assert "'verilator'" in error and "apt install verilator" in way_out


def test_no_output_replaces_the_verilog(capsys):
    assert sim.main(["out", "--rtl", "hw", "--report", "hw/neura_top.sv"]) == 2
    assert "neura_top.sv" in capsys.readouterr().err
