"""On an array of 8 or 16 bits, what is wider is split or left to the host, and is never wrong."""

import os
from random import Random

import numpy as np
import pytest

from neura.arch.reader import parse_architecture
from neura.arch.writer import dump_architecture
from neura.explore.cost import count_parts
from tests.generator.short_words import short_program
from tests.support import COUNTERS, NO_COUNTERS, compile_text, named

PROGRAMS = int(os.environ.get("NEURA_FUZZ_EXAMPLES", "6"))


def spec_of(width, more=COUNTERS, tile=""):
    array = "per_cgra_defaults: {ctrl_mem_items: 40, pipeline_stages: 12}"
    return f"{array}\ntile_defaults: {{data_width: {width}, {tile}}}\n{more}"


def checked(text, spec, *arguments):
    """The remarks, and the cycles on the array, once the run equals the reference's."""
    compiled = compile_text(text, spec)
    verdict = compiled.check(named(arguments))
    assert not verdict.differences, spec + text
    return " ".join(map(str, compiled.diagnostics)), verdict.run.cycles.fabric


def loop(size, type, body, end=None):
    return f"""func.func @f(%x: memref<{size}x{type}>, %n: index) {{
      affine.for %i = 0 to {end or size} {{
        %a = affine.load %x[%i] : memref<{size}x{type}>
        {body}
        affine.store %b, %x[%i] : memref<{size}x{type}>
      }}
      return
    }}"""


def counting(size, dtype):
    return (np.arange(size) * 1237).astype(dtype)


SQUARE = "%b = arith.muli %a, %a : i8"
FIXED_POINT = """%w = arith.extsi %a : i16 to i32
    %p = arith.muli %w, %w : i32
    %fifteen = arith.constant 15 : i32
    %q = arith.shrsi %p, %fifteen : i32
    %b = arith.trunci %q : i32 to i16"""


def test_a_product_of_two_words_is_split():
    remarks, cycles = checked(loop(50, "i16", FIXED_POINT), spec_of(16), counting(50, np.int16), 0)
    assert cycles and not remarks


def test_so_is_a_wider_value_that_is_proved_to_fit_two():
    body = FIXED_POINT.replace("i16", "i8").replace("constant 15", "constant 7")
    remarks, cycles = checked(loop(100, "i8", body), spec_of(8), counting(100, np.int8), 0)
    assert cycles and not remarks
    cubed = body.replace("shrsi %p,", "muli %p, %w : i32\n%r = arith.shrsi %q,").replace(
        "i %q :", "i %r :"
    )
    remarks, cycles = checked(loop(100, "i8", cubed), spec_of(8), counting(100, np.int8), 0)
    assert "'arith.shrsi' runs on the host: its values are not proved to fit" in remarks


@pytest.mark.parametrize("size", [128, 251, 1000, 40_000])
def test_a_loop_may_be_longer_than_a_word_counts(size):
    remarks, cycles = checked(loop(size, "i8", SQUARE), spec_of(8), counting(size, np.int8), 0)
    assert size <= cycles < 2 * size and not remarks


def test_one_that_cannot_be_cut_into_counters_runs_on_the_host():
    remarks, cycles = checked(loop(1009, "i8", SQUARE), spec_of(8), counting(1009, np.int8), 0)
    assert not cycles and "not proved to fit the array's 8 bits" in remarks


@pytest.mark.parametrize(("trips", "on_array"), [(127, True), (128, False), (900, False)])
def test_a_launch_checks_an_open_bound(trips, on_array):
    text = loop(1000, "i8", SQUARE, end="%n")
    remarks, cycles = checked(text, spec_of(8), counting(1000, np.int8), trips)
    assert bool(cycles) == on_array and "reaches 128, since 8 bits" in remarks


@pytest.mark.parametrize(
    ("type", "op", "dtype"), [("i32", "muli", np.int32), ("f32", "mulf", np.float32)]
)
def test_wider_elements_stay_on_the_host(type, op, dtype):
    text = loop(9, type, f"%b = arith.{op} %a, %a : {type}")
    remarks, cycles = checked(text, spec_of(16), counting(9, dtype), 0)
    assert not cycles and f"{type} is wider than the array's 16 bits" in remarks


def test_a_loop_is_split_only_if_a_word_holds_some_of_its_data():
    def body(type):
        return f"""%low = arith.trunci %a : i32 to {type}
        %square = arith.muli %low, %low : {type}
        %cube = arith.muli %square, %low : {type}
        %small = arith.extsi %cube : {type} to i32
        %seven = arith.constant 7 : index
        %place = arith.andi %i, %seven : index
        %other = memref.load %x[%place] : memref<99xi32>
        %b = arith.addi %small, %other : i32"""

    def loops(type):
        text = loop(99, "i32", body(type)).replace("%x: ", "%y: memref<99xi32>, %x: ")
        text = text.replace("store %b, %x", "store %b, %y")
        return len(compile_text(text, spec_of(8)).bundle.kernels)

    assert loops("i8") and not loops("i16")


@pytest.mark.parametrize("width", [8, 16])
@pytest.mark.parametrize(
    ("more", "tile"),
    [
        (COUNTERS, "operands: 3"),
        (NO_COUNTERS, ""),
        (
            "scratchpad: {bytes: 2048}",
            "fu_types: [add, mul, logic, shift, cmp, sel, type_conv, counter, mem]",
        ),
    ],
    ids=["counters", "none", "plain addresses"],
)
def test_random_programs(width, more, tile):
    random, launched = Random(f"{width} {more}"), 0
    for _ in range(PROGRAMS):
        text, arguments = short_program(random, width)
        remarks, cycles = checked(text, spec_of(width, more, tile), *arguments)
        assert cycles or remarks, text
        launched += bool(cycles)
    assert launched


def test_float_units_are_left_out():
    warnings = []
    arch = parse_architecture(spec_of(16, tile="fu_types: [add, fadd]"), "a.yaml", warnings.append)
    assert arch.units == {"add", "counter"} and "'fadd' is left out" in warnings[0].cause
    every = parse_architecture(spec_of(8), "a.yaml", pytest.fail)
    assert "ctpop" in every.units and "sqrt" not in every.units
    assert parse_architecture(dump_architecture(every), "b.yaml", pytest.fail) == every


def test_narrow_parts_cost_less():
    full, half = (count_parts(parse_architecture(spec_of(n), "a.yaml")) for n in (32, 16))
    shares = {part: half[part] / full[part] for part in ("tile", "register", "add", "mul")}
    assert shares == {"tile": 1, "register": 0.5, "add": 0.5, "mul": 0.25}
