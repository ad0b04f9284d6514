"""The text of a `--vary`: the keys that it moves, and their values at each step."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from neura.arch.document import quote
from neura.arch.schema import SPEC, Section, Unused
from neura.arch.settings import read_settings
from neura.errors import NeuraError, UsageError

MAX_POINTS = 10_000
SOURCE = "--vary"
"""The file name in the places of varied values."""

_RANGE = re.compile(r"([0-9]{1,15})\s*\.\.\s*([0-9]{1,15})(?:\s*\.\.\s*([0-9]{1,15}))?")
_UNSET = "unset"


@dataclass(frozen=True)
class AxisValue:
    """One value that a sweep gives to a key.

    `checked` is as the architecture's reader holds it, or None to remove the key.
    """

    text: str
    checked: object


@dataclass(frozen=True)
class Axis:
    """One dimension of a sweep: keys that move together. Each step has a value for each key."""

    keys: tuple[str, ...]
    steps: tuple[tuple[AxisValue, ...], ...]


def _spellings(section: Section, written: str = "", usual: str = "") -> Iterator[tuple[str, str]]:
    for spelling in (*section.keys, *section.spellings):
        name = section.spellings.get(spelling, spelling)
        kind = section.keys[name]
        if not isinstance(kind, Unused) and name != "format_version":
            yield written + spelling, usual + name
        if isinstance(kind, Section):
            yield from _spellings(kind, f"{written}{spelling}.", f"{usual}{name}.")


_KEYS = dict(_spellings(SPEC))


def parse_axis(text: str, fused: Sequence[str] = ()) -> Axis:
    """`fused` names the fused ops that the base declares."""
    names, equals, values = text.partition("=")
    if not equals:
        fix = "write KEY=V1,V2,..., such as per_cgra_defaults.rows=2,4"
        raise UsageError(f"--vary {quote(text)} has no values", fix=fix)
    keys: list[str] = []
    for name in names.split("+"):
        keys.append(_key(name, keys[-1].rpartition(".")[0] if keys else "", fused))
    steps = []
    for item in _split(values, ","):
        parts = [_expand(part) for part in _split(item, ":")]
        if len(parts) not in (1, len(keys)) or len({len(part) for part in parts} - {1}) > 1:
            raise UsageError(
                f"--vary {names}: {quote(item)} does not give each key one value",
                fix="write KEY=1,2 or KEY+KEY=1,2 or KEY+KEY=1:10,2:20",
            )
        for n in range(max(map(len, parts))):
            words = [part[n % len(part)] for part in parts] * (len(keys) // len(parts))
            steps.append(tuple(_value(key, word, fused) for key, word in zip(keys, words)))
    return Axis(tuple(keys), tuple({tuple(x.text for x in step): step for step in steps}.values()))


def _key(name: str, section: str, fused: Sequence[str]) -> str:
    """A key may leave out `section`, which is that of the key before it."""
    word = name.strip().lower()
    known = _KEYS | {key: key for key in map("fu_latencies.{}".format, fused)}
    if found := known.get(f"{section}.{word}") or known.get(word):
        return found
    usual = list(dict.fromkeys(known.values()))
    leaves = [key.rpartition(".")[2] for key in usual]
    if "." in word:
        close = get_close_matches(word[:80], usual, n=1)
    else:
        leaf = get_close_matches(word[:80], leaves, n=1)
        close = [key for key, last in zip(usual, leaves) if last in leaf]
    sections = ", ".join(key for key in usual if "." not in key)
    fix = f"did you mean {' or '.join(map(repr, close))}?" if close else f"start with {sections}"
    if "," in word:
        fix = "join keys that move together with '+'"
    elif re.match(r"(tile|link|cgra)_overrides\W", word):
        fix = "vary the whole list, as in 'tile_overrides=[],[{tile_x: 0, tile_y: 0, ...}]'"
    raise UsageError(f"--vary: {quote(name)} is not a key that can be varied", fix=fix)


def _split(text: str, separator: str) -> list[str]:
    """Cuts only outside brackets."""
    parts, depth = [""], 0
    for character in text:
        if character in "[{":
            depth += 1
        elif character in "]}":
            depth -= 1
        if character == separator and not depth:
            parts.append("")
        else:
            parts[-1] += character
    if depth:
        raise UsageError(f"--vary: the brackets of {quote(text)} do not match", fix="close each")
    return [" ".join(part.split()) for part in parts]


def _expand(text: str) -> list[str]:
    if not (match := _RANGE.fullmatch(text)):
        return [text]
    first, last, step = map(int, match.groups("1"))
    if first > last or not step:
        raise UsageError(
            f"--vary: the range {text} is empty", fix="write LOW..HIGH or LOW..HIGH..STEP"
        )
    if len(numbers := range(first, last + 1, step)) > MAX_POINTS:
        raise UsageError(
            f"--vary: the range {text} has more than {MAX_POINTS:,} values",
            fix="give it a step, as LOW..HIGH..STEP",
        )
    return list(map(str, numbers))


def _value(key: str, text: str, fused: Sequence[str]) -> AxisValue:
    if not text:
        raise UsageError(f"--vary {key}: a value is missing", fix="write KEY=V1,V2,...")
    if text.lower() == _UNSET:
        return AxisValue(_UNSET, None)
    section, _, leaf = key.rpartition(".")
    document = f"{section}:\n  {leaf}: {text}" if section else f"{leaf}: {text}"
    try:
        settings = read_settings(document, SOURCE, fused)[0]
    except NeuraError as error:
        cause, fix = error.diagnostic.cause, error.diagnostic.fix
        raise UsageError(f"--vary {key}: {cause}", fix=fix) from None
    return AxisValue(text, (settings.section(section) if section else settings).values[leaf])
