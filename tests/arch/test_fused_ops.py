"""Fused ops in the architecture file: how they are read, refused, written and costed."""

import pytest

from neura.arch.expressions import parse_expression
from neura.arch.fused import PART_UNITS, Lane, Literal, Operand, Part, spell
from neura.arch.reader import parse_architecture, parse_resolved
from neura.arch.writer import dump_architecture
from neura.encoding.registers import identity
from neura.errors import NeuraError
from neura.explore.cost import count_parts
from neura.isa.fused import evaluate
from neura.isa.ops import OPS

MAC = "fused_ops: {mac: a * b + c}\n"
ONE_TILE = "per_cgra_defaults: {rows: 1, columns: 1}\n"


def read(text, warn=None):
    return parse_architecture(text, "a.yaml", warn)


def test_the_tree_of_an_expression():
    [op] = read("fused_ops:\n  Mix: C - u8(a, 2) * -3 << b").fused_ops
    product = Part("mul", (Lane(0, 8, 2, False), Literal(-3)))
    assert op.expression == Part("shl", (Part("sub", (Operand(2), product)), Operand(1)))
    assert (op.name, op.arity, op.least_width) == ("mix", 3, 24)
    assert evaluate(op, "i32", [0x00FF0000, 1, 5]) == (5 + 3 * 255) * 2


def test_each_part_is_on_the_unit_that_the_table_gives():
    assert {opcode: OPS[opcode].unit for opcode in PART_UNITS} == PART_UNITS


@pytest.mark.parametrize(
    "text", ["a - (b - c)", "(a | b) & c ^ -1", "abs(a - b) + c", "lshr(a + b, 1) >> i4(c, 3)"]
)
def test_an_expression_is_spelt_as_it_was_read(text):
    assert spell(parse_expression(text, None)) == text


@pytest.mark.parametrize(
    ("declaration", "column", "cause", "fix"),
    [
        ("mac: a * b +", 15, "expected an operand, found the end", "such as 'a * b + c'"),
        ("mac: 'a * x + c'", 13, "unknown operand 'x'", "a, b and c"),
        ("mac: a / b + c", 10, "expected an operator, found '/'", "the operators are"),
        ("mac: (a + b * c", 18, "expected ')', found the end", "match the brackets"),
        ("mac: mini(a, b) + c", 8, "unknown function 'mini'", "did you mean 'min'"),
        ("mac: min(a) + b", 13, "expected ',', found ')'", "'min(x, y)'"),
        ("mac: a * 0.5 + b", 12, "expected a whole number", "255 or 0xff"),
        ("mac: a + (2 * 3)", 15, "'*' has only numbers", "write its value"),
        ("mac: i8(a, 8) + b", 14, "no integer has a lane 8 of 8 bits", "from 0 to 7"),
        ("mac: i8(1, 0) + a", 11, "a lane is part of a, b or c", "'i8(a, 0)'"),
        ("mac: a * c + 1", 8, "has no operand 'b'", "in that order"),
        ("mac: a + b", 8, "must join at least two ops", "such as"),
        ("mac: a" + " + b" * 33, 8, "may have 32 ops", "shorten"),
        ("mac: " + "(" * 900 + "a", 8, "too long", "shorten"),
        ("mac: [a, b]", 8, "must be an expression, found a list", "such as"),
        ("mul: a * b + c", 3, "the name 'mul' is taken", "another name"),
        ("m-a: a * b + c", 3, "cannot name a fused op", "letters, digits"),
        ("mac: i8(a, 4) + b\ntile_defaults: {data_width: 32}", 3, "reads 40 bits", "lanes"),
    ],
)
def test_a_malformed_one_gets_its_place_its_cause_and_help(declaration, column, cause, fix):
    with pytest.raises(NeuraError) as raised:
        read(f"fused_ops:\n  {declaration}")
    found = raised.value.diagnostic
    assert str(found.where) == f"a.yaml:2:{column}"
    assert cause in found.cause and fix in found.fix


def test_it_is_a_unit_like_any_other():
    arch = read("tile_overrides: [{tile_x: 0, tile_y: 0, fu_types: [mac]}]\n" + MAC)
    assert arch.tiles[0].units == {"mac"} < arch.tiles[1].units
    with pytest.raises(NeuraError, match="did you mean 'mac'"):
        read(MAC + "tile_defaults: {fu_types: [macc]}")
    with pytest.raises(NeuraError, match="unknown key 'mac'"):
        read("fu_latencies: {mac: 2}")
    warnings = []
    assert not read(MAC + "tile_defaults: {fu_types: [add]}", warnings.append).fused_ops
    assert "no tile has that unit" in warnings[0].cause


@pytest.mark.parametrize(
    ("given", "cycles"), [("", 1), ("mul: 3", 4), ("mul: 3, mac: 1", 1), ("mac: 5", 5)]
)
def test_its_latency_follows_its_parts_and_survives_a_dump(given, cycles):
    arch = read(MAC + f"fu_latencies: {{{given}}}", lambda warning: pytest.fail(str(warning)))
    assert arch.latency("mac") == cycles
    assert read(dump_architecture(arch)) == parse_resolved(dump_architecture(arch), "") == arch


def test_the_expression_is_part_of_the_circuits_identity():
    assert identity(read(MAC)) != identity(read(MAC.replace("+", "-")))


def test_it_costs_the_sum_of_its_parts():
    fused = read(ONE_TILE + MAC + "tile_defaults: {fu_types: [mac]}")
    apart = read(ONE_TILE + "tile_defaults: {fu_types: [mul, add]}")
    assert count_parts(fused) == count_parts(apart)
