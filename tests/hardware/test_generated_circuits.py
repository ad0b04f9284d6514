"""Random programs on random small arrays: the simulator against the Verilog."""

from random import Random

import pytest

from tests.compiler.test_fusing import bytes_for, compiled_from, dot
from tests.generator.circuits import checked_run, search_circuit, search_on
from tests.generator.short_words import short_program
from tests.hardware.support import assert_no_latch_or_loop, lint, verilog_of
from tests.hardware.tools import needs
from tests.support import compile_text

pytestmark = needs("verilator", "cc")


@pytest.mark.parametrize(
    ("seed", "systems", "buses", "limits"),
    [(1, False, False, False), (2, True, False, True), (3, True, True, True)],
)
def test_generated_programs(seed, systems, buses, limits, tmp_path):
    assert sum(search_circuit(seed, 10, systems, buses, limits, tmp_path).values()) >= 5


HOPS_AND_SHARING = """
per_cgra_defaults: {rows: 2, columns: 3, ctrl_mem_items: 24, base_topology: torus}
tile_defaults:
  num_registers: 0
  data_width: 32
  fu_types: [add, mac, dot4, logic, shift, cmp, sel, type_conv, counter, return, mem_indexed]
tile_overrides: [{tile_x: 1, tile_y: 0, num_registers: 8}]
shared_registers: [{row: 0, num_registers: 16}, {row: 1, num_registers: 8}]
link_defaults: {hops_per_cycle: 3}
link_overrides: [{src_tile_x: 0, src_tile_y: 0, dst_tile_x: 1, dst_tile_y: 0, latency: 2}]
fused_ops:
  mac: a * b + c
  dot4: i8(a, 0) * i8(b, 0) + i8(a, 1) * i8(b, 1) + i8(a, 2) * i8(b, 2) + i8(a, 3) * i8(b, 3) + c
fu_latencies: {mac: 2}
scratchpad: {bytes: 4096, banks: 2}
"""
"""Its loads take one cycle, so their values come late, and its banks often stall."""


def test_hops_shared_registers_and_fused_ops(tmp_path):
    assert sum(search_on(HOPS_AND_SHARING, 1, 6, tmp_path).values()) >= 3
    bundle, (y, p, q) = compiled_from(dot(), HOPS_AND_SHARING).bundle, bytes_for()
    assert any(op.opcode == "fused_dot4" for x in bundle.kernels.values() for op in x.ops)
    sums = checked_run(bundle, [y, p, q], tmp_path).outputs["arg0"]
    assert sums.tolist() == (p[:, :24].astype(int) @ q[:24]).tolist()


@needs("yosys")
def test_hops_and_shared_registers_make_no_loop(tmp_path):
    assert_no_latch_or_loop(verilog_of(HOPS_AND_SHARING, tmp_path))


BYTES = """
per_cgra_defaults: {rows: 2, columns: 2, ctrl_mem_items: 24, pipeline_stages: 8}
tile_defaults:
  num_registers: 16
  data_width: 8
  address_width: 12
  constants: 24
  fu_types: [add, mul, logic, shift, cmp, sel, type_conv, counter, mem_indexed]
scratchpad: {bytes: 4096, banks: 2}
buses: {data_width: 32}
"""


def test_an_array_of_bytes(tmp_path):
    assert lint(verilog_of(BYTES, tmp_path)) == ""
    assert lint(verilog_of(BYTES.replace("width: 8", "width: 16"), tmp_path / "halves")) == ""
    random, launches = Random(2), 0
    for text, inputs in (short_program(random, 8) for _ in range(5)):
        launches += bool(checked_run(compile_text(text, BYTES).bundle, inputs, tmp_path).launches)
    assert launches >= 2
