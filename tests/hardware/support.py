"""Writes Verilog and firmware for the tests, and runs the tools that check them."""

import subprocess
import tempfile
from pathlib import Path

from neura.arch.reader import parse_architecture
from neura.hardware.verilog.folder import source_names, verilog_files, write_verilog

SMALL = """
per_cgra_defaults: {rows: 2, columns: 2, ctrl_mem_items: 12, pipeline_stages: 12}
tile_defaults:
  num_registers: 8
  fu_types: [add, mul, logic, cmp, sel, type_conv, counter, return, mem_indexed]
  data_width: 32
  address_width: 11
  constants: 12
  operands: 3
  kept_values: 3
fu_latencies: {mul: 2, mem_indexed: 3}
scratchpad: {bytes: 2048, banks: 4}
buses: {control_width: 32, data_width: 64}
"""
"""An array that builds in seconds, and has all that a large one has but floats."""

# Two kernels, a result, narrow and strided transfers, and more data than the scratchpad holds.
PROGRAM = """
int mix(int a[40][21], signed char b[21], short c[21][9]) {
  int sum = 0;
  for (int i = 0; i < 40; i++)
    for (int j = 0; j < 21; j++) a[i][j] = a[i][j] * 3 + b[j];
  for (int j = 0; j < 21; j++) sum += c[j][4] ^ a[7][j];
  return sum;
}
"""

BOTH_ON_THE_ARRAY = "{format_version: 1, auto: true, directives: [{do: on_array, stage: sum}]}"
"""The second loop is too short to pay for its launch."""

STRICT = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O2")


def verilog_of(spec, folder):
    write_verilog(verilog_files(parse_architecture(spec, "array.yaml"), None, print), folder)
    return folder


def tool(*command, cwd):
    """All that a tool prints, once it has succeeded."""
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def lint(folder):
    return tool("verilator", "--lint-only", "-Wall", "--quiet-exit", "-f", "files.f", cwd=folder)


def assert_no_latch_or_loop(folder):
    script = (
        f"read_verilog -sv -defer {' '.join(source_names(folder))}; hierarchy -check -top "
        "neura_top; proc; opt_clean; flatten; check -assert; select -assert-none t:$dlatch t:$sr"
    )
    tool("yosys", "-q", "-p", script, cwd=folder)


def compile_strictly(files, sources):
    with tempfile.TemporaryDirectory() as folder:
        for name, data in files.items():
            Path(folder, name).write_bytes(data)
        assert tool("cc", *STRICT, "-c", *sources, cwd=folder) == ""
