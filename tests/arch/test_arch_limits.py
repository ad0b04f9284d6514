"""The keys that size the circuit and its buses."""

import pytest

from neura.arch.model import Buses, Limits
from neura.arch.reader import load_architecture, parse_architecture
from neura.arch.writer import dump_architecture
from neura.errors import NeuraError

PAIR = "multi_cgra_defaults: {columns: 2}\n"


def test_absent_keys_set_no_limit_and_are_not_written() -> None:
    arch = parse_architecture("tile_defaults: {constants: 4}", "a.yaml")
    assert (arch.limits, arch.buses) == (Limits(constants=4), None)
    written = set(dump_architecture(arch).splitlines())
    assert written - set(dump_architecture(parse_architecture("", "b.yaml")).splitlines()) == {
        "  constants: 4"
    }


def test_every_key_reads_back() -> None:
    arch = load_architecture("silicon_4x4")
    assert "None" not in repr(arch.limits)
    assert parse_architecture(dump_architecture(arch), "a.yaml") == arch


def test_every_array_of_a_system_has_the_same() -> None:
    text = "per_cgra_defaults: {counter_depth: 2}\nbuses:\n"
    own = "cgra_overrides: [{cgra_x: 1, cgra_y: 0, rows: 2}]"
    arch = parse_architecture(PAIR + text + own, "a.yaml")
    found = [(array.limits, array.buses) for array in arch.arrays]
    assert found == [(Limits(counter_depth=2), Buses(32, 128))] * 2


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("tile_defaults: {data_width: 48}", 1, "must be 8, 16, 32 or 64, found '48'"),
        ("buses: {data_width: 1024}", 1, "must be 32, 64, 128, 256 or 512"),
        ("tile_defaults: {operands: 2}", 1, "from 3 to 6"),
        ("tile_overrides: [{tile_x: 0, tile_y: 0, constants: 4}]", 1, "does not belong"),
        ("cgra_overrides: [{cgra_x: 0, cgra_y: 0, counter_depth: 4}]", 1, "does not belong"),
        ("tile_defaults:\n  address_width: 16", 2, "has no scratchpad"),
        ("scratchpad: {bytes: 257}\ntile_defaults: {address_width: 8}", 2, "reach 256 bytes"),
        (
            PAIR + "tile_defaults: {address_width: 16}\n"
            "cgra_overrides: [{cgra_x: 0, cgra_y: 0, scratchpad: {}}]",
            2,
            "CGRA (1, 0) has no scratchpad",
        ),
        ("scratchpad: {transfer_latency: 5}\nbuses: {}", 2, "at least 6 cycles"),
    ],
)
def test_errors(text: str, line: int, message: str) -> None:
    with pytest.raises(NeuraError) as raised:
        parse_architecture(text, "a.yaml")
    assert str(raised.value).startswith(f"a.yaml:{line}:")
    assert message in str(raised.value)
