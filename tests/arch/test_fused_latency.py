"""A fused unit's latency follows from its parts, unless the spec gives it."""

import pytest

from neura.api import compile_program
from neura.arch.reader import parse_architecture, parse_resolved
from neura.arch.writer import dump_architecture

DECAY = """void kernel(float x[256], float decay) {
  float level = 0;
  for (int i = 0; i < 256; i++) { level = decay * level + x[i]; x[i] = level; }
}"""


@pytest.mark.parametrize(
    ("given", "multiply_add", "add_add"),
    [
        ("fadd: 1, fmul: 1", 1, 1),
        ("fadd: 4, fmul: 4", 8, 8),
        ("fmul: 3", 4, 1),
        ("fadd: 4, fmul: 4, fmul_fadd: 5", 5, 8),
        ("fadd: 4, fmul_fadd: 1, fadd_fadd: 1", 1, 1),
        ("fadd: 128, fmul: 128", 256, 256),
    ],
)
def test_the_latency_and_that_it_survives_writing(given, multiply_add, add_add):
    arch = parse_architecture(f"fu_latencies: {{{given}}}", "a.yaml")
    assert (arch.latency("fmul_fadd"), arch.latency("fadd_fadd")) == (multiply_add, add_add)
    text = dump_architecture(arch)
    assert parse_architecture(text, "b.yaml") == parse_resolved(text, "b.yaml") == arch


def test_a_part_counts_even_if_no_tile_has_it():
    warnings = []
    spec = "tile_defaults: {fu_types: [fmul_fadd]}\nfu_latencies: {fmul: 3}"
    assert parse_architecture(spec, "a.yaml", warnings.append).latency("fmul_fadd") == 4
    assert not warnings


def test_fusing_does_not_shorten_a_recurrence():
    spec = "fu_latencies: {fadd: 4, fmul: 4}\ncycle_costs: {host_op: 4}"  # A slow host.
    compiled = compile_program("k.c", parse_architecture(spec, "a.yaml"), text=DECAY)
    assert [kernel.ii for kernel in compiled.bundle.kernels.values()] == [8]
    assert not compiled.check().differences
