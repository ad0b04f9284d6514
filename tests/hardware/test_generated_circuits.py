"""Random programs on random small arrays: the simulator against the Verilog."""

import pytest

from tests.generator.circuits import search_circuit, search_on
from tests.hardware.support import assert_no_latch_or_loop, verilog_of
from tests.hardware.tools import needs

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
  fu_types: [add, mac, logic, shift, cmp, sel, type_conv, counter, return, mem_indexed]
tile_overrides: [{tile_x: 1, tile_y: 0, num_registers: 8}]
shared_registers: [{row: 0, num_registers: 16}, {row: 1, num_registers: 8}]
link_defaults: {hops_per_cycle: 3}
link_overrides: [{src_tile_x: 0, src_tile_y: 0, dst_tile_x: 1, dst_tile_y: 0, latency: 2}]
fused_ops: {mac: a * b + c}
fu_latencies: {mac: 2}
scratchpad: {bytes: 4096, banks: 2}
"""
"""Its loads take one cycle, so their values come late, and its banks often stall."""


def test_hops_shared_registers_and_a_fused_op(tmp_path):
    assert sum(search_on(HOPS_AND_SHARING, 1, 10, tmp_path).values()) >= 5


@needs("yosys")
def test_hops_and_shared_registers_make_no_loop(tmp_path):
    assert_no_latch_or_loop(verilog_of(HOPS_AND_SHARING, tmp_path))
