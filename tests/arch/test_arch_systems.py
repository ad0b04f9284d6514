"""Several CGRAs, the differences between them, and scratchpads."""

import pytest

from neura.arch.model import Architecture, Scratchpad
from neura.arch.reader import load_architecture, parse_architecture
from neura.arch.writer import dump_architecture
from neura.errors import Diagnostic

PAIR = "multi_cgra_defaults: {columns: 2}\n"
LINK = "src_tile_x: 0, src_tile_y: 0, dst_tile_x: 1, dst_tile_y: 0"


def read(text: str, warning: str = "") -> Architecture:
    """Checks the warning and the round trip too."""
    found: list[Diagnostic] = []
    arch = parse_architecture(text, "a.yaml", found.append)
    assert parse_architecture(dump_architecture(arch), "b.yaml", found.append) == arch
    assert [warning in each.cause for each in found] == [True] * bool(warning)
    return arch


def test_the_shipped_systems() -> None:
    one = load_architecture("counter_4x4")
    assert one.is_lone
    assert load_architecture("quad_4x4").arrays == (one,) * 4
    assert load_architecture("scratchpad_4x4").scratchpad == Scratchpad(16384, 16, 8, 16)


def test_the_links_between_arrays() -> None:
    system = read(
        "multi_cgra_defaults: {rows: 3, base_topology: torus, link_bytes_per_cycle: 5, "
        "hop_latency: 0}"
    ).system
    assert system is not None
    assert (system.rows, system.columns, system.topology) == (3, 1, "torus")
    assert (system.bandwidth, system.latency) == (5, 0)


@pytest.mark.parametrize(
    ("names", "hit"), [("", [1, 1]), ("cgra_y: 0", [1, 0]), ("cgra_x: 1", [0, 1])]
)
def test_an_override_goes_to_the_cgra_that_it_names_or_to_all(names: str, hit: list[int]) -> None:
    ends = f"src_{names}, dst_{names}" if names else ""
    arch = read(
        f"{PAIR}tile_overrides: [{{tile_x: 3, tile_y: 3, existence: no, {names}}}]\n"
        f"link_overrides: [{{{LINK}, latency: 2, {ends}}}]"
    )
    assert [16 - len(each.tiles) for each in arch.arrays] == hit
    assert [each.link_between[(0, 0), (1, 0)].latency - 1 for each in arch.arrays] == hit


def test_an_override_for_one_may_refine_one_for_all() -> None:
    arch = read(
        f"{PAIR}tile_overrides:\n- {{tile_x: 0, tile_y: 0, existence: no}}\n"
        "- {cgra_x: 1, tile_x: 0, tile_y: 0, existence: yes}"
    )
    assert [len(each.tiles) for each in arch.arrays] == [15, 16]


def test_arrays_may_differ() -> None:
    own = "rows: 2, columns: 3, ctrl_mem_items: 5, base_topology: torus"
    tiles = "fu_types: [add, counter], num_registers: 8"
    arch = read(
        f"{PAIR}scratchpad: {{banks: 2}}\nfu_latencies: {{mul: 2}}\ncgra_overrides:\n"
        f"- {{cgra_x: 1, cgra_y: 0, {own}, {tiles}, support_counter: no, scratchpad: {{bytes: 9}}}}"
    )
    assert arch.arrays == (
        read("scratchpad: {banks: 2}\nfu_latencies: {mul: 2}"),
        read(
            f"per_cgra_defaults: {{{own}}}\ntile_defaults: {{{tiles}}}\nsupport_counter: no\n"
            "scratchpad: {banks: 2, bytes: 9}"
        ),
    )


def test_only_some_arrays_may_have_a_scratchpad() -> None:
    arch = read(PAIR + "cgra_overrides: [{cgra_x: 0, cgra_y: 0, scratchpad: {}}]")
    assert [each.scratchpad for each in arch.arrays] == [Scratchpad(), None]


def test_removing_every_tile_of_another_array_is_ignored() -> None:
    arch = read(
        PAIR + "per_cgra_defaults: {rows: 1, columns: 1}\n"
        "tile_overrides: [{cgra_x: 1, tile_x: 0, tile_y: 0, existence: no}]",
        "they remove every tile",
    )
    assert arch.arrays[0] == arch.arrays[1]


def test_a_large_grid_shares_its_arrays() -> None:
    arch = read(
        "multi_cgra_defaults: {rows: 64, columns: 64}\n"
        "tile_overrides: [{tile_x: 0, tile_y: 0, fu_types: [mem]}]\n"
        "cgra_overrides: [{cgra_x: 5, cgra_y: 1, rows: 2}]"
    )
    assert len({id(each) for each in arch.arrays[1:]}) == 2
    assert arch.arrays[69].rows == 2
    assert dump_architecture(arch).count("\n") < 30
