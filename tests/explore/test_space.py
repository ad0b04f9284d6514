"""`--vary`, the points that it makes, and their hardware cost."""

import pickle
import re
from pathlib import Path

import pytest

from neura.arch.reader import load_architecture, parse_architecture
from neura.errors import NeuraError, UsageError
from neura.explore.axes import parse_axis
from neura.explore.cost import count_parts, load_cost
from neura.explore.space import Space, fused_names
from neura.physical.technology import load_technology

TWO_ADDERS = parse_architecture(
    "per_cgra_defaults: {rows: 1, columns: 2, ctrl_mem_items: 4}\n"
    "tile_defaults: {fu_types: [add, sqrt], num_registers: 8}",
    "array.yaml",
)


def arrays(*varied, base="counter_4x4", warn=print):
    axes = [parse_axis(x, fused_names(base)) for x in varied]
    points = Space(base, axes, (), load_cost(None), load_technology(None), warn).every_point()
    return [parse_architecture(each.spec, "array.yaml") for each in points]


@pytest.mark.parametrize(
    ("varied", "sizes"),
    [
        (["per_cgra_defaults.rows=1, 2..3,2"], [(1, 4), (2, 4), (3, 4)]),
        (["CGRA_defaults.Rows+columns=2..6..4"], [(2, 2), (6, 6)]),
        (["per_cgra_defaults.rows+columns=1:2,2..3:5"], [(1, 2), (2, 5), (3, 5)]),
        (["per_cgra_defaults={rows: 1, columns: 2},unset"], [(1, 2), (4, 4)]),
        (
            ["per_cgra_defaults.rows=1,2", "per_cgra_defaults.columns=5,6"],
            [(1, 5), (1, 6), (2, 5), (2, 6)],
        ),
    ],
)
def test_values_ranges_and_keys_that_move_together(varied, sizes):
    assert [(each.rows, each.columns) for each in arrays(*varied)] == sizes


def test_lists_and_sections():
    found = arrays("tile_defaults.fu_types=[add, counter],[counter]")
    assert [each.units for each in found] == [{"add", "counter"}, {"counter"}]
    pads = [each.scratchpad for each in arrays("scratchpad.bytes=unset,64")]
    assert pads[0] is None and pads[1].bytes == 64
    assert arrays("scratchpad=unset", base="scratchpad_4x4")[0].is_lone


def test_a_warning_is_given_once():
    warnings = []
    arrays("per_cgra_defaults.rows=1..4", base=None, warn=warnings.append)
    assert sum("outside the array" in each.cause for each in warnings) == 1


@pytest.mark.parametrize(
    ("varied", "message"),
    [
        (["per_cgra_defaults.colums=2"], "did you mean 'per_cgra_defaults.columns'?"),
        (["rows=2"], "'per_cgra_defaults.rows' or 'multi_cgra_defaults.rows'"),
        (["link_defaults.bandwidth=2"], "not a key that can be varied"),
        (["tile_overrides.0.tile_x=2"], "vary the whole list"),
        (["scratchpad.bytes"], "has no values"),
        (["scratchpad.bytes=1,,2"], "a value is missing"),
        (["scratchpad.bytes=8..2"], "is empty"),
        (["scratchpad.bytes=1..99999999"], "give it a step"),
        (["scratchpad.bytes=1:2"], "does not give each key one value"),
        (["per_cgra_defaults.rows=0"], "must be from 1 to 64"),
        (["tile_defaults.fu_types=[add,mull]"], "did you mean 'mul'?"),
        (["tile_defaults.fu_types=[add"], "do not match"),
        (["scratchpad=unset", "scratchpad.banks=2"], "twice"),
        (["scratchpad.bytes=1..200", "scratchpad.banks=1..200"], "40,000 points"),
    ],
)
def test_a_bad_axis_is_refused(varied, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        arrays(*varied)


def test_an_architecture_travels_without_its_hash():
    hash(TWO_ADDERS)
    copy = pickle.loads(pickle.dumps(TWO_ADDERS))
    assert "_hash" not in vars(copy) and copy == TWO_ADDERS


def test_the_cost_and_its_replacements(folder):
    default = 10 + 2 * (2 + 8 * 0.125 + 4 * 0.25 + 1 + 8) + 2 * (0.5 + 0.25)
    assert load_cost(None)(TWO_ADDERS) == default
    Path("w.yaml").write_text("sqrt: 1e1\nfunction_unit: 0\nAdd: 3")
    assert load_cost("w.yaml")(TWO_ADDERS) == default + 2 * (2 + 2)
    Path("c.py").write_text("def cost(counts, array): return counts['add'] * array.columns")
    assert load_cost("c.py")(TWO_ADDERS) == 4
    assert count_parts(load_architecture("quad_4x4"))["tile"] == 64


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("w.yaml", "add: 1\nregistr: 2", "w.yaml:2:1: .*\n.*'register'"),
        ("w.yaml", "add: -1", "w.yaml:1:6: .*from 0"),
        ("w.yaml", "add: 1,5", "w.yaml:1:6: .*found '1,5'"),
        ("w.yaml", "add: 1\nadd: 2", "w.yaml:2:1: .*twice"),
        ("w.yaml", "new: 1\nformat_version: 2", "upgrade Neura"),
        ("w.yaml", "[1]", "parts with weights"),
        ("c.py", "def cost(:", "c.py:1:10: "),
        ("c.py", "x = 1", "no function 'cost'"),
        ("c.py", "def cost(c, a):\n  return c['x']", "c.py:2:10: error: KeyError"),
        ("c.py", "def cost(c, a): pass", "returned 'None'"),
    ],
)
def test_a_bad_cost_model_is_refused(folder, name, text, message):
    Path(name).write_text(text)
    with pytest.raises(NeuraError, match=message):
        load_cost(name)(TWO_ADDERS)


def test_a_fused_op_of_the_base_is_a_unit_to_vary():
    varied = ("tile_defaults.fu_types=[add],[add, mac]", "fu_latencies.mac=3")
    designs = arrays(*varied, base="silicon_mac_4x4")
    assert ["mac" in arch.tiles[0].units for arch in designs] == [False, True]
    assert {arch.latency("mac") for arch in designs} == {3}
    with pytest.raises(UsageError, match="unknown unit 'mac'"):
        arrays(*varied)
