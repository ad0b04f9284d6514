"""On a 32-bit array, wide integers narrow, split or go to the host, and results stay the same."""

import os
from random import Random

import numpy as np
import pytest

from neura.errors import NeuraError
from neura.isa import intervals
from neura.isa.bundle import parse_bundle
from neura.isa.intervals import Interval, result_interval, whole
from neura.isa.ops import OPS
from neura.isa.types import Constant
from neura.sim.machine import Machine
from tests.support import COUNTERS, NO_COUNTERS, both_forms, compile_text, i32, named

NARROW = "tile_defaults: {data_width: 32}\nper_cgra_defaults: {ctrl_mem_items: 64}\n"
EDGES = (0, 1, 2, 3, 7, 31, 32, 33, 40, 255, 1 << 15, 1 << 30, 1 << 31, 1 << 32, 1 << 40)
BINARY = (
    *("addi", "addi", "subi", "subi", "muli", "andi", "andi", "ori", "xori"),
    *("minsi", "maxsi", "minui", "maxui"),
)
BY_CONSTANT = (
    *("shli", "shrsi", "shrui", "divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi"),
)  # fmt: skip


def checked(text, *arguments, spec=COUNTERS):
    """The compiled program and its run, once that equals the reference's."""
    compiled = compile_text(text, spec + NARROW)
    verdict = compiled.check(named(arguments))
    assert not verdict.differences, text
    return compiled, verdict.run


def opcodes(compiled):
    return {op.opcode for kernel in compiled.bundle.kernels.values() for op in kernel.ops}


@pytest.mark.parametrize("type", ["i1", "i4"])
def test_an_op_on_values_of_intervals_gives_one_of_its_interval(type):
    random = Random(0)
    for op in OPS.values():
        types = ["i1" if letter == "b" else type for letter in op.shape[:-2]]
        for result in (x for x in ("i1", "i2", "i4", "i6") if op.accepts(types, x)):
            for _ in range(60):
                values = [sorted(random.randint(*whole(x)) for _ in range(3)) for x in types]
                if op.divides and values[1][1] == 0:
                    continue
                words = [Constant.of(x, middle).word for x, (_, middle, _) in zip(types, values)]
                found = Constant(result, op.evaluate(types, result, words)).signed
                operands = [Interval(low, high) for low, _, high in values]
                low, high = result_interval(op.name, operands, types, result)
                assert low <= found <= high, (op.name, values)


def edge(random):
    return random.choice((1, -1)) * random.choice(EDGES) + random.choice((0, 0, -1, 1))


def wide_program(random):
    """A loop of random index arithmetic that stores both words of a value, and carries one."""
    lines = [
        "%x = memref.load %a[%k] : memref<6xi32>",
        "%signed = arith.index_cast %x : i32 to index",
        "%unsigned = arith.index_castui %x : i32 to index",
    ]
    values = ["%i", "%i", "%k", "%k", "%n", "%s", "%signed", "%unsigned"]
    for number in range(random.randint(1, 5)):
        new, left = f"%v{number}", random.choice(values[-3:] + values)
        constant = edge(random) if random.random() < 0.4 else random.randint(-9, 300)
        right = random.choice([f"%c{number}", random.choice(values)])
        name = random.choice(BINARY + BY_CONSTANT + ("select",) * 4)
        if name in BY_CONSTANT:
            constant, right = abs(constant) % 64 if "sh" in name else constant or 5, f"%c{number}"
        lines.append(f"%c{number} = arith.constant {constant} : index")
        if name == "select":
            test = random.choice(("eq", "ne", "slt", "sle", "sgt", "ult", "uge"))
            lines.append(f"%p{number} = arith.cmpi {test}, {left}, {right} : index")
            left, right = f"%p{number}, {random.choice(values)}", random.choice(values)
        lines.append(f"{new} = arith.{name} {left}, {right} : index")
        values.append(new)
    body = "\n".join(lines)
    return f"""func.func @f(%from: index, %n: index, %a: memref<6xi32>, %b: memref<6xi32>)
        -> index {{
      %one = arith.constant 1 : index
      %six = arith.constant 6 : index
      %word = arith.constant {random.choice((0, 0, 32))} : index
      %first = arith.constant {random.choice((0, 0, edge(random)))} : index
      %start = arith.addi %first, {random.choice(("%from", "%one", "%one"))} : index
      %end = arith.addi %start, %six : index
      %r = scf.for %i = %start to %end step %one iter_args(%s = %one) -> index {{
        %k = arith.subi %i, %start : index
        {body}
        %part = arith.shrsi {values[-1]}, %word : index
        %y = arith.index_cast %part : index to i32
        memref.store %y, %b[%k] : memref<6xi32>
        scf.yield {random.choice([*values[-2:], "%k"])} : index
      }}
      return %r : index }}"""


def check_wide_programs(count):
    """Returns how many ran wholly on the array."""
    offloaded = 0
    for seed in range(count):
        random = Random(seed)
        text = wide_program(random)
        compiled = compile_text(text, (COUNTERS, COUNTERS, NO_COUNTERS)[seed % 3] + NARROW)
        offloaded += not compiled.diagnostics
        for _ in range(6):
            data = np.array([edge(random) for _ in range(6)]).astype(np.int32)
            arguments = [edge(random), edge(random), data, np.zeros(6, np.int32)]
            assert not compiled.check(named(arguments)).differences, (text, arguments)
    return offloaded


def test_random_wide_arithmetic():
    count = int(os.environ.get("NEURA_FUZZ_EXAMPLES", "30"))
    assert check_wide_programs(count) > count // 3


def test_a_wrong_proof_is_found(monkeypatch):
    monkeypatch.setitem(intervals._SIGNED_RULES, "add", lambda a, b: a)
    with pytest.raises(AssertionError):
        check_wide_programs(100)


@both_forms
def test_casts_around_a_gather_vanish(spec):
    text = """func.func @f(%at: memref<4xi32>, %a: memref<8xi32>) {
      affine.for %i = 0 to 4 {
        %p = affine.load %at[%i] : memref<4xi32>
        %j = arith.index_cast %p : i32 to index
        %v = arith.index_cast %i : index to i32
        memref.store %v, %a[%j] : memref<8xi32>
      }
      return }"""
    compiled, run = checked(text, i32(7, 0, 2, 5), np.zeros(8, np.int32), spec=spec)
    assert run.launches == 1 and not {"sext", "trunc"} & opcodes(compiled)


COUNT_ABOVE = """func.func @f(%from: index, %to: index, %limit: index) -> i32 {
  %one = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %r = scf.for %i = %from to %to step %one iter_args(%s = %zero) -> i32 {
    %above = arith.cmpi sgt, %i, %limit : index
    %bit = arith.extui %above : i1 to i32
    %t = arith.addi %s, %bit : i32
    scf.yield %t : i32
  }
  return %r : i32 }"""


@both_forms
@pytest.mark.parametrize(("base", "launches"), [(0, 1), (-1000, 1), (1 << 31, 0), (1 << 40, 0)])
def test_a_launch_that_fails_its_check_runs_on_the_host(spec, base, launches):
    compiled, run = checked(COUNT_ABOVE, base - 5, base + 5, base + 1, spec=spec)
    assert (run.outputs["result0"], run.launches, compiled.diagnostics) == (3, launches, [])


@pytest.mark.parametrize("offset", ["%n", "4294967296"])
def test_an_access_that_is_out_of_bounds_by_a_whole_word_still_faults(offset):
    text = f"""func.func @f(%n: index, %a: memref<8xi32>, %v: i32) {{
      affine.for %i = 0 to 8 {{ affine.store %v, %a[%i + {offset}] : memref<8xi32> }}
      return }}"""
    bundle = compile_text(text, NARROW).bundle
    with pytest.raises(NeuraError, match="index 4294967296"):
        Machine(bundle).run([np.array(1 << 32), np.zeros(8, np.int32), np.array(1, np.int32)])


@both_forms
def test_a_long_sum_of_products_is_split(spec):
    text = """func.func @f(%a: memref<3xi32>) -> i64 {
      %zero = arith.constant 0 : i64
      %r = affine.for %i = 0 to 3 iter_args(%s = %zero) -> i64 {
        %x = affine.load %a[%i] : memref<3xi32>
        %w = arith.extsi %x : i32 to i64
        %p = arith.muli %w, %w : i64
        %t = arith.addi %s, %p : i64
        affine.yield %t : i64
      }
      return %r : i64 }"""
    data = [2_000_000_011, -1_999_999_999, 7]
    compiled, run = checked(text, i32(*data), spec=spec)
    assert (run.outputs["result0"], compiled.diagnostics) == (sum(x * x for x in data), [])


def test_only_the_doubles_of_a_loop_go_to_the_host():
    text = """func.func @f(%at: memref<4xi32>, %a: memref<4xf64>, %b: memref<4xi32>) {
      affine.for %i = 0 to 4 {
        %p = affine.load %at[%i] : memref<4xi32>
        %q = arith.muli %p, %p : i32
        %j = arith.index_cast %q : i32 to index
        %x = memref.load %a[%j] : memref<4xf64>
        %n = arith.fptosi %x : f64 to i32
        %m = arith.muli %n, %q : i32
        memref.store %m, %b[%j] : memref<4xi32>
      }
      return }"""
    compiled, _ = checked(text, i32(1, 0, -1, 1), np.float64([1, 2.5, 3, 4]), i32(0, 0, 0, 0))
    [remark] = compiled.diagnostics
    assert "k.mlir:6:9: remark: 'memref.load' runs on the host: f64 is wider" in str(remark)
    kernels = compiled.bundle.kernels.values()
    assert sum(op.opcode == "mul" for kernel in kernels for op in kernel.ops) == 2


def test_the_reader_refuses_a_wide_instruction():
    files = compile_text(COUNT_ABOVE, "tile_defaults: {data_width: 64}").files
    files["array.yaml"] = files["array.yaml"].replace(b"data_width: 64", b"data_width: 32")
    with pytest.raises(NeuraError, match="index is wider than the array's 32 bits"):
        parse_bundle(files.__getitem__)
