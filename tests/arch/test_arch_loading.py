"""Finding a spec by path or by name, and what the shipped ones hold."""

import re
from pathlib import Path

import pytest

from neura.arch.reader import MAX_FILE_BYTES, load_architecture, parse_architecture, shipped_names
from neura.arch.schema import HOMES
from neura.arch.units import UNITS
from neura.errors import NeuraError

MANUAL = Path(__file__).parents[2] / "docs" / "architecture-file.md"
SHIPPED = {
    "adres_4x4": (16, 64, True, True),
    "arch_spec": (16, 48, True, True),
    "compact_4x4": (16, 48, True, True),
    "counter_16x16": (256, 960, True, True),
    "counter_4x4": (16, 48, True, True),
    "counter_8x8": (64, 224, True, True),
    "hycube_4x4": (16, 48, True, True),
    "integer_4x4": (16, 48, True, False),
    "king_mesh_4x4": (16, 84, True, True),
    "no_counter_4x4": (16, 48, False, True),
    "quad_4x4": (16, 48, True, True),
    "scratchpad_4x4": (16, 48, True, True),
    "silicon_4x4": (16, 48, True, True),
    "silicon_mac_4x4": (16, 48, True, True),
}


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", shipped_names())
def test_shipped_specs(name: str) -> None:
    arch = load_architecture(name, lambda warning: pytest.fail(str(warning)))
    facts = len(arch.tiles), len(arch.links), arch.support_counter, "fadd" in arch.units
    assert facts == SHIPPED[name]
    assert load_architecture(f"{name}.yaml") == arch


def test_the_default_has_memory_on_the_west_and_south_edges() -> None:
    for tile in load_architecture(None).tiles:
        assert set(UNITS) - tile.units == (set() if 0 in tile.at else {"mem", "mem_indexed"})
        assert tile.registers == 32


def test_a_file_hides_a_shipped_spec_but_a_folder_does_not() -> None:
    Path("counter_8x8.yaml").write_text("per_cgra_defaults: {rows: 2}")
    Path("counter_8x8").mkdir()
    assert load_architecture("counter_8x8.yaml").rows == 2
    assert load_architecture("counter_8x8").rows == 8


@pytest.mark.parametrize("spec", ["nope", "", "./counter_4x4.yaml", "x/counter_4x4", "x" * 5000])
def test_a_missing_file_lists_the_shipped_names(spec: str) -> None:
    with pytest.raises(NeuraError, match="no such architecture file") as raised:
        load_architecture(spec)
    assert ", ".join(SHIPPED) in str(raised.value)


def test_a_file_saved_on_windows() -> None:
    Path("w.yaml").write_bytes(b"\xef\xbb\xbfper_cgra_defaults:\r\n  rows: 2\r\n")
    assert load_architecture(Path("w.yaml")).rows == 2


def test_a_file_past_the_size_limit() -> None:
    Path("big.yaml").write_bytes(b"#" * (MAX_FILE_BYTES + 1))
    with pytest.raises(NeuraError, match="larger than the limit"):
        load_architecture("big.yaml")


def test_the_manual_names_everything() -> None:
    words = set(re.findall(r"\w+", MANUAL.read_text().lower()))
    assert {*HOMES, *SHIPPED} - words == set()


def test_the_example_in_the_manual() -> None:
    example, *others = re.findall(r"```yaml\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    for other in others:
        parse_architecture(other, "other.yaml", lambda warning: pytest.fail(str(warning)))
    arch = parse_architecture(example, "manual", lambda warning: pytest.fail(str(warning)))
    assert (len(arch.tiles), arch.latency("mul")) == (11, 2)
