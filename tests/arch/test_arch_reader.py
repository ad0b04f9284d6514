"""What each key of an architecture file does."""

import pytest

from neura.arch.model import Architecture, Costs
from neura.arch.reader import parse_architecture
from neura.arch.units import UNITS
from neura.errors import Diagnostic


def read(text: str) -> Architecture:
    return parse_architecture(text, "a.yaml", lambda warning: pytest.fail(str(warning)))


def read_warned(text: str) -> tuple[Architecture, list[str]]:
    warnings: list[Diagnostic] = []
    arch = parse_architecture(text, "a.yaml", warnings.append)
    return arch, [str(warning).splitlines()[0] for warning in warnings]


def link(x0: int, y0: int, x1: int, y1: int, rest: str = "") -> str:
    return f"- {{src_tile_x: {x0}, src_tile_y: {y0}, dst_tile_x: {x1}, dst_tile_y: {y1}, {rest}}}\n"


def targets(arch: Architecture, x: int, y: int) -> set[tuple[int, int]]:
    return {each.target for each in arch.links if each.source == (x, y)}


@pytest.mark.parametrize(
    "text", ["", "# nothing\n", "---\n", "{}", "tile_overrides:\nlink_overrides: ~\ntile_defaults:"]
)
def test_every_key_has_a_default(text: str) -> None:
    arch = read(text)
    assert (arch.rows, arch.columns, arch.ctrl_mem_items, arch.support_counter) == (4, 4, 20, True)
    assert {(tile.units, tile.registers) for tile in arch.tiles} == {(frozenset(UNITS), 64)}
    assert [each.latency for each in arch.links] == [1] * 48
    assert (arch.latencies, arch.costs) == ((), Costs())


def test_x_is_the_column() -> None:
    arch = read("per_cgra_defaults: {rows: 1, columns: 3}")
    assert [tile.at for tile in arch.tiles] == [(0, 0), (1, 0), (2, 0)]


@pytest.mark.parametrize(
    ("topology", "corner", "inner"),
    [
        ("mesh", {(1, 0), (0, 1)}, 4),
        ("king_mesh", {(1, 0), (0, 1), (1, 1)}, 8),
        ("king mesh", {(1, 0), (0, 1), (1, 1)}, 8),
        ("torus", {(1, 0), (0, 1), (3, 0), (0, 2)}, 4),
        ("ring", {(1, 0), (0, 1)}, 0),
    ],
)
def test_topologies(topology: str, corner: set[tuple[int, int]], inner: int) -> None:
    arch = read(f"per_cgra_defaults: {{rows: 3, base_topology: {topology}}}")
    assert targets(arch, 0, 0) == corner
    assert len(targets(arch, 1, 1)) == inner


def test_a_narrow_torus_has_no_loops_or_double_links() -> None:
    arch = read("per_cgra_defaults: {rows: 1, columns: 2, base_topology: torus}")
    assert [(each.source, each.target) for each in arch.links] == [
        ((0, 0), (1, 0)),
        ((1, 0), (0, 0)),
    ]


@pytest.mark.parametrize(
    ("flag", "first_tile", "counters"),
    [
        ("", "fu_types: [add]", 0),
        ("", "fu_types: [counter]", 1),
        ("support_counter: true", "fu_types: [add]", 16),
        ("support_counter: true", "fu_types: [counter]", 1),
        ("support_counter: false", "fu_types: [counter]", 0),
    ],
)
def test_support_counter(flag: str, first_tile: str, counters: int) -> None:
    arch = read(
        f"{flag}\ntile_defaults: {{fu_types: [add]}}\n"
        f"tile_overrides: [{{tile_x: 0, tile_y: 0, {first_tile}}}]"
    )
    assert sum("counter" in tile.units for tile in arch.tiles) == counters
    assert arch.support_counter == (counters > 0)


def test_a_tile_override_keeps_what_it_does_not_give() -> None:
    arch = read(
        "tile_defaults: {num_registers: 16, fu_types: [add]}\ntile_overrides:\n"
        "- {tile_x: 1, tile_y: 2, fu_types: [mul]}\n- {tile_x: 2, tile_y: 1, num_registers: 0}"
    )
    assert (arch.tile_at[1, 2].units, arch.tile_at[1, 2].registers) == ({"mul"}, 16)
    assert (arch.tile_at[2, 1].units, arch.tile_at[2, 1].registers) == ({"add"}, 0)


def test_a_removed_tile_takes_its_links() -> None:
    arch = read("tile_overrides: [{tile_x: 1, tile_y: 1, existence: false}]")
    assert (1, 1) not in arch.tile_at
    assert len(arch.links) == 48 - 8


def test_link_overrides_are_directed() -> None:
    arch = read(
        "link_defaults: {latency: 2}\nlink_overrides:\n"
        + link(0, 0, 1, 0, "existence: false")
        + link(0, 0, 0, 1, "latency: 5")
        + link(0, 0, 3, 3)
    )
    latency = {ends: each.latency for ends, each in arch.link_between.items()}
    assert targets(arch, 0, 0) == {(0, 1), (3, 3)}
    assert (latency[(0, 0), (0, 1)], latency[(0, 0), (3, 3)]) == (5, 2)
    assert (latency[(0, 1), (0, 0)], latency[(1, 0), (0, 0)]) == (2, 2)
    assert ((3, 3), (0, 0)) not in latency


def test_latencies_and_costs() -> None:
    arch = read(
        "fu_latencies: {mul: 2, add: 1, fdiv: 9}\ncycle_costs: {host_op: 2, "
        "host_loop_iteration: 3, launch: 0, launch_per_value: 5, config_per_slot: 6}"
    )
    assert arch.latencies == (("fdiv", 9), ("mul", 2))
    assert arch.costs == Costs(host_op=2, host_iteration=3, launch=0, launch_value=5, config_slot=6)


@pytest.mark.parametrize(
    "text",
    [
        "cgra_defaults: {rows: 8, configMemSize: 10}",
        "PER_CGRA_DEFAULTS: {Rows: 8, Ctrl_Mem_Items: 10, base_topology: MESH}",
        "per_cgra_defaults: {rows: '8', ctrl_mem_items: \" 10 \"}",
        "per_cgra_defaults: {rows: 08, ctrl_mem_items: 0xA}",
        "per_cgra_defaults: {rows: 8.0, ctrl_mem_items: +1_0}",
        "per_cgra_defaults: {rows: !!int 8, ctrl_mem_items: 10}\n---\n",
        "per_cgra_defaults: {<<: [{rows: 8}, {rows: 2, ctrl_mem_items: 3}], configMemSize: 10}",
        '{"format_version": 1, "per_cgra_defaults": {"rows": 8, "ctrl_mem_items": 10}}',
        "multi_cgra_defaults: {rows: 1}\nper_cgra_defaults: {rows: 8, ctrl_mem_items: 10}",
    ],
)
def test_other_ways_to_write_the_same(text: str) -> None:
    assert read(text) == read("per_cgra_defaults:\n  rows: 8\n  ctrl_mem_items: 10")


@pytest.mark.parametrize(
    ("word", "value"),
    [("yes", True), ("On", True), ("TRUE", True), ("no", False), ("'false'", False)],
)
def test_flags(word: str, value: bool) -> None:
    assert read(f"support_counter: {word}").support_counter is value


def test_an_override_can_merge_another() -> None:
    arch = read(
        "tile_overrides:\n- &first {tile_x: 0, tile_y: 1, fu_types: [MEM]}\n"
        "- {tile_x: 2, <<: *first}"
    )
    assert [tile.at for tile in arch.tiles if tile.units == {"mem"}] == [(0, 1), (2, 1)]


@pytest.mark.parametrize(
    ("text", "same_as", "warning"),
    [
        (
            "simulator: {clock: fast}\nlink_defaults: {bandwidth: 8}\nextensions:\n"
            "architecture: {name: mine}\ncgra_defaults: {memory: {banks: 2}}",
            "",
            "1:1: warning: keys without effect on compiling or simulating: "
            "simulator, bandwidth, extensions, architecture, memory",
        ),
        ("multi_cgra_defaults: {hop_latency: 3}", "", "multi_cgra_defaults.hop_latency"),
        ("link_overrides:\n" + link(0, 0, 0, 0, "dst_cgra_x: 1"), "", "of different CGRAs"),
        (
            "tile_defaults: {num_registers: 15}",
            "tile_defaults: {num_registers: 8}",
            "1:17: warning: num_registers is rounded down from 15 to 8",
        ),
        (
            "tile_overrides:\n- {cgra_y: 1, tile_x: 0, tile_y: 0, existence: false}\n"
            "cgra_overrides: [{cgra_x: 1, cgra_y: 0, rows: 2}]",
            "",
            "2:3: warning: an override is ignored, since there is no CGRA (0, 1) (and 1 more",
        ),
        ("tile_overrides: [{tile_x: 4, tile_y: 0}]", "", "tile (4, 0) is outside the array"),
        ("link_overrides:\n" + link(0, 0, 0, -1), "", "tile (0, -1) is outside the array"),
        ("link_overrides:\n" + link(0, 0, 2, 2, "existence: no"), "", "there is no link from"),
        (
            "link_overrides:\n" + link(0, 0, 1, 0, "latency: 2") + link(0, 0, 1, 0, "latency: 1"),
            "",
            "this 'latency' is replaced by the one on line 3",
        ),
        (
            "tile_overrides: [{tile_x: 0, tile_y: 0, existence: no, num_registers: 8}]",
            "tile_overrides: [{tile_x: 0, tile_y: 0, existence: no}]",
            "num_registers of a removed tile",
        ),
        (
            "tile_overrides: [{tile_x: 0, tile_y: 0, existence: no}]\nlink_overrides:\n"
            + link(0, 0, 2, 2),
            "tile_overrides: [{tile_x: 0, tile_y: 0, existence: no}]",
            "it has a removed tile",
        ),
        (
            "tile_defaults: {fu_types: [add]}\nfu_latencies: {mul: 3}",
            "tile_defaults: {fu_types: [add]}",
            "the latency of 'mul' has no effect",
        ),
    ],
)
def test_what_has_no_effect_draws_one_warning(text: str, same_as: str, warning: str) -> None:
    arch, warnings = read_warned(text)
    assert arch == read(same_as)
    assert len(warnings) == 1
    assert warning in warnings[0]
