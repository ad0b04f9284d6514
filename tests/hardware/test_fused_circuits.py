"""The generated circuit of a fused op against its meaning."""

import random

import pytest

from neura.arch.expressions import parse_expression
from neura.arch.fused import FusedOp
from neura.hardware.verilog.fused import fused_module
from neura.isa.fused import evaluate
from tests.hardware.support import tool
from tests.hardware.tools import needs
from tests.hardware.unit_bench import RTL

EXPRESSIONS = (
    "a * b + c",
    "c + i8(a, 0) * i8(b, 0) + u8(a, 1) * i8(b, 1) + u8(a, 2) * u8(b, 3) - i4(c, 1) * -3",
    "i16(a, 1) * u16(b, 0) + i16(a, 0) * i16(c, 1) + b * 1000",
    "abs(a - b) + min(a, c) - maxu(b * 3, c)",
    "(a + b >> (c & 7)) ^ lshr(a - c, b) | (max(i4(a, 1), -b) << minu(c + 1, 70))",
)
CASES = 150


def word(rng, bits):
    edges = (0, 1, 5, -1, 1 << bits - 1, (1 << bits - 1) - 1)
    return rng.choice([rng.choice(edges), rng.getrandbits(bits), rng.getrandbits(bits)]) % (
        1 << bits
    )


def bench(op, width, latency, rng):
    """Each edge of the clock is followed by one that a stall hides."""
    steps, due = [], [None] * (latency - 1)
    for _ in range(CASES):
        bits = rng.choice([width, rng.randint(op.least_width, width)])
        start, words = rng.random() < 0.9, [word(rng, bits) for _ in "abc"]
        due.append(evaluate(op, f"i{bits}", words) if start else 0)
        given = " ".join(f"{name} = {width}'d{value};" for name, value in zip("abc", words))
        steps.append(f"start = {int(start)}; width = {bits}; {given} #1;")
        if (wanted := due.pop(0)) is not None:
            steps.append(f'if (result !== {width}\'d{wanted}) $display("%0d {wanted}", result);')
        steps.append("advance = 1; clk = 1; #1 clk = 0; advance = 0; #1 clk = 1; #1 clk = 0;")
    return f"""module bench;
  logic clk = 0, advance, start, opcode = 0;
  logic [6:0] width, result_width = 0;
  logic [{width - 1}:0] a, b, c, result;
  neura_unit_fused_x unit (.*);
  initial begin {" ".join(steps)} $display("done"); end
endmodule"""


@needs("iverilog", "vvp", "verilator")
@pytest.mark.parametrize(("width", "latency"), [(32, 1), (32, 2), (64, 5)])
@pytest.mark.parametrize("text", EXPRESSIONS)
def test_it_agrees_with_the_parts_at_any_width(text, width, latency, tmp_path):
    op = FusedOp("x", parse_expression(text, None))
    (tmp_path / "neura_unit_fused_x.sv").write_text(fused_module(op, width, latency, 1))
    (tmp_path / "bench.sv").write_text(bench(op, width, latency, random.Random(text)))
    sources = (str(RTL / "neura_delay.sv"), "neura_unit_fused_x.sv")
    assert tool("verilator", "--lint-only", "-Wall", *sources, cwd=tmp_path) == ""
    tool("iverilog", "-g2012", "-o", "bench", *sources, "bench.sv", cwd=tmp_path)
    assert tool("vvp", "bench", cwd=tmp_path) == "done\n"
