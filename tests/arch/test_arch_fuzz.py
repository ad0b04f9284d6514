"""Random specs survive a round trip, and damaged ones are read or refused, never a crash.

The run is seeded and short. NEURA_FUZZ_EXAMPLES sets a count, and then the seed varies.
"""

import os
import re

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from neura.arch.model import Architecture, Limits
from neura.arch.reader import load_architecture, parse_architecture, shipped_names
from neura.arch.schema import HOMES, SPEC, Choice, Flag, Kind, ListOf, Number, Section
from neura.arch.writer import dump_architecture
from neura.errors import NeuraError
from tests.generator.arrays import array_specs, system_specs

FUZZ = settings(
    max_examples=int(os.environ.get("NEURA_FUZZ_EXAMPLES", "100")),
    derandomize="NEURA_FUZZ_EXAMPLES" not in os.environ,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
PIECES = (
    *"[]{}:,-?#|>'\"\\%!&*~\t\n\0\x85\u2028\ufeff\ud800",
    *("", ": ", "- ", "\n  ", "\n---\n", "<<: ", "&a ", "*a", "*units0", "!!int ", "!!map "),
    *("!!null ", "!%ff ", '"\\U99999999"', '"\\ud800"', "%YAML 9.9\n", "%TAG ! %ff\n"),
    *("0", "-1", "010", "1:30", "1e9", ".nan", "0x", "2001-13-45", "٣", "no", "null", "="),
)


def read_quietly(text: str) -> Architecture:
    return parse_architecture(text, "a.yaml", lambda warning: pytest.fail(str(warning)))


def check_round_trip(arch: Architecture) -> None:
    text = dump_architecture(arch)
    assert text.startswith("format_version: 1\n")
    assert read_quietly(text) == arch
    assert arch.support_counter == ("counter" in arch.units)
    assert all({link.source, link.target} <= arch.tile_at.keys() for link in arch.links)


def check_read_or_refused(text: str) -> None:
    try:
        arch = parse_architecture(text, "a.yaml")
    except NeuraError as error:
        assert re.fullmatch(r"a\.yaml(:\d+:\d+)?: error: .+\n  help: .+", str(error))
    else:
        check_round_trip(arch)


def values(kind: Kind) -> st.SearchStrategy[object]:
    """Values of the right type, close enough together for overrides to collide."""
    match kind:
        case Number(low) if low > 3:
            return st.sampled_from([low, 2 * low])
        case Number():
            return st.integers(max(kind.low, 0), 3) if kind.low >= 0 else st.integers(0, 1)
        case Flag():
            return st.booleans()
        case Choice():
            return st.sampled_from(kind.names)
        case ListOf():
            return st.lists(values(kind.item), max_size=4)
        case Section():
            keys = {key: values(inner) for key, inner in kind.keys.items()}
            keys.pop("format_version", None)
            required = {key: keys.pop(key) for key in kind.required}
            return st.fixed_dictionaries(required, optional=keys)
        case _:
            return st.none()


@pytest.mark.parametrize("name", shipped_names())
def test_shipped_specs_round_trip_in_few_lines(name: str) -> None:
    arch = load_architecture(name)
    check_round_trip(arch)
    assert dump_architecture(arch).count("\n") < (30 if arch.limits == Limits() else 50)


@FUZZ
@given(array_specs() | system_specs() | system_specs(limits=True))
def test_random_arrays_round_trip(text: str) -> None:
    check_round_trip(read_quietly(text))


@FUZZ
@given(values(SPEC))
def test_any_mix_of_keys(spec: object) -> None:
    check_read_or_refused(yaml.safe_dump(spec))


@FUZZ
@given(st.sampled_from(shipped_names()), st.data())
def test_damaged_specs(name: str, data: st.DataObject) -> None:
    tokens = re.findall(r"\w+|\W", dump_architecture(load_architecture(name)))
    piece = st.sampled_from(PIECES) | st.sampled_from(sorted(HOMES)) | st.text(max_size=3)
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(tokens)))
        tokens[start : start + data.draw(st.integers(0, 3))] = [data.draw(piece)]
    check_read_or_refused("".join(tokens))


@FUZZ
@given(st.lists(st.sampled_from((*PIECES, *SPEC.keys)), max_size=12))
def test_yaml_noise(pieces: list[str]) -> None:
    check_read_or_refused("".join(pieces))
