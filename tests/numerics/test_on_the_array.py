"""Math without a unit, from the source to the simulator."""

import itertools

import numpy as np
import pytest
from xdsl.dialects.builtin import ModuleOp

from neura.api import compile_program
from neura.arch.reader import load_architecture, parse_architecture
from neura.dataflow.builder import GraphBuilder
from neura.dataflow.graph import Carried
from neura.isa.ops import OPS
from neura.isa.types import WIDTH, Constant
from neura.passes.schedule_tasks import ScheduleTasks
from neura.tools import compiler
from tests.numerics.accuracy import DTYPES, edges, elementwise, samples, ulps
from tests.simulator.test_operations import evaluate
from tests.support import compile_text, named, without

FAST = ScheduleTasks("none", fast_math=True)


def on_the_array(text, x, array, schedule):
    arch = load_architecture(array) if "\n" not in array else parse_architecture(array, "a.yaml")
    compiled = compile_program("k.mlir", arch, None, text, schedule)
    verdict = compiled.check(named([x, np.zeros_like(x)]))
    assert compiled.bundle.kernels and not compiled.diagnostics
    assert not verdict.differences and not verdict.drift
    return verdict.run


@pytest.mark.parametrize(
    ("opcode", "type", "array"),
    [
        ("sqrt", "f64", "counter_4x4"),
        ("sqrt", "f32", "no_counter_4x4"),
        ("log", "f64", "counter_4x4"),
        ("erf", "f32", "counter_4x4"),
        ("cos", "f64", "counter_4x4"),
        ("exp", "f32", "silicon_4x4"),
        ("sin", "f32", "scratchpad_4x4"),
    ],
)
def test_a_function_runs_on_the_array(opcode, type, array):
    x = edges(type)
    schedule = ScheduleTasks("none", fast_math=opcode != "sqrt")
    run = on_the_array(elementwise(f"math.{opcode} %x", type, len(x)), x, array, schedule)
    assert ulps(opcode, x, run.outputs["arg1"]).max() <= 2


@pytest.mark.parametrize("op", ["sqrt", "floor"])
def test_the_search_beats_the_host(op):
    x = samples("f32", 1000, np.random.default_rng(0))
    text = elementwise(f"math.{op} %x", "f32", len(x))
    assert on_the_array(text, x, "counter_4x4", ScheduleTasks()).cycles.total < 2 * len(x)


def test_a_formula_can_multiply_on_a_fused_op():
    x = samples("f32", 1000, np.random.default_rng(0))
    text = elementwise("math.sqrt %x", "f32", len(x))
    assert on_the_array(text, x, "silicon_mac_4x4", ScheduleTasks()).launches


def test_nothing_is_approximated_unless_asked():
    compiled = compile_text(elementwise("math.exp %x", "f32", 1000), without())
    assert compiled.approximation is None
    assert "no tile has the 'exp' unit" in compiled.diagnostics[0].cause


@pytest.mark.parametrize("type", [f"i{width}" for width in (3, 8, 16, 31, 32, 33, 63, 64)])
@pytest.mark.parametrize("lacking", [(), ("mul",)], ids=["no_divider", "nor_multiplier"])
def test_integer_division_by_a_constant_needs_no_divider(type, lacking):
    arch, top = parse_architecture(without("div", *lacking), "a.yaml"), 1 << WIDTH[type] - 1
    divisors = {Constant.of(type, n) for n in (3, 7, -7, 10, -8, top - 1, top, top + 1, -1)}
    dividing = [op for op in OPS.values() if op.divides and not (lacking and op.unit is None)]
    unknown = Carried(type, Constant(type, 0), Constant(type, 0))
    for op, divisor in itertools.product(dividing, (each for each in divisors if each.word)):
        value = GraphBuilder(arch, ModuleOp([]))(op.name, unknown, divisor)
        size = abs(divisor.signed)
        # An error in a reciprocal shows first at the largest multiples of the divisor.
        multiples = (0, top, top // size * size, -(top // size) * size, 2 * top // size * size)
        for word in {(n + step) % (2 * top) for n in multiples for step in (-1, 0, 1)}:
            want = op.evaluate([type, type], type, [word, divisor.word])
            assert evaluate(value, {unknown: word}) == want, (op.name, word, divisor)


def divided(type, divisor):
    bits = f"0x{Constant.of(type, divisor).word:X}"
    return elementwise(f"arith.constant {bits} : {type} %z = arith.divf %x, %y", type).replace(
        "store %y", "store %z"
    )


@pytest.mark.parametrize(
    ("type", "divisor"), [("f32", 98), ("f32", -0.1), ("f32", 1e-44), ("f64", -0.125), ("f64", 0)]
)
def test_float_division_by_a_constant_is_exact(type, divisor):
    ties = np.arange(2000).astype(f"u{WIDTH[type] // 8}").view(DTYPES[type])
    x = np.concatenate([edges(type), ties, samples(type, 20_000, np.random.default_rng(0))])
    on_the_array(divided(type, divisor), x, without("fdiv"), ScheduleTasks("none"))


def test_fast_math_multiplies_by_a_reciprocal():
    x = np.linspace(1, 100, 1000)
    found = on_the_array(divided("f64", 49), x, without("fdiv"), FAST).outputs["arg1"]
    assert (found == x * (1 / 49)).all()


def test_a_table_holds_the_functions_values():
    text = """void f(double a[5][64]) {
      int order[5] = {4, 2, 0, 1, 3};
      for (int i = 1; i < 5; i++)
        for (int j = 0; j < 64; j++)
          a[i][j] = cos(0.3 * order[i] * (j / 2)) + pow(2.5, j / 16.0) + sqrt(i + j);
    }"""
    arch = load_architecture("counter_4x4")
    compiled = compile_program("k.c", arch, None, "#include <math.h>\n" + text, FAST)
    verdict = compiled.check()
    assert not compiled.diagnostics and not verdict.differences
    assert verdict.run.cycles.total < 400
    np.testing.assert_allclose(
        verdict.run.outputs["arg0"], verdict.reference.outputs["arg0"], 1e-15
    )


def test_simulate_warns_when_last_bits_change_an_output(tmp_path, capsys):
    source = tmp_path / "k.c"
    source.write_text("""#include <math.h>
      void f(float a[512], int b[512]) { for (int i = 0; i < 512; i++) b[i] = 1e9f * tanhf(a[i]); }
    """)
    options = ["--architecture-spec=counter_4x4", "--schedule=none", "--fast-math", "--simulate"]
    assert compiler.main([str(source), *options]) == 0
    printed = capsys.readouterr()
    assert "warning: approximating math.tanh changes outputs\n  arg1[" in printed.err
    assert "a reference run with the same approximations" in printed.out
