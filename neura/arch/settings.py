"""A YAML document checked against the schema, as values that know their place."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any, TypeVar, cast

import yaml

from neura.arch.document import Document, blame_odd_space, describe, is_null, quote
from neura.arch.expressions import parse_expression
from neura.arch.fused import Expression, FusedOp
from neura.arch.schema import (
    FORMAT_VERSION,
    HOMES,
    NEVER_UNUSED,
    SPEC,
    Choice,
    Flag,
    Formula,
    Kind,
    ListOf,
    Number,
    Section,
    Unused,
)
from neura.arch.units import UNITS
from neura.errors import Location, NeuraError

T = TypeVar("T")

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_DECIMAL = re.compile(r"([-+]?)([0-9]+)(?:\.0*)?")
_HEXADECIMAL = re.compile(r"0x[0-9a-f]{1,20}")
_NAME = re.compile(r"[a-z][a-z0-9_]{0,23}")
_TAKEN = (*UNITS, "any", "null")
_MOST_FUSED_OPS = 32


@dataclass
class Settings:
    """The keys that one mapping gives, under their usual spelling."""

    where: Location
    values: dict[str, Any] = field(default_factory=dict)
    places: dict[str, Location] = field(default_factory=dict)

    def get(self, key: str, default: T) -> T:
        return cast(T, self.values.get(key, default))

    def section(self, key: str) -> "Settings":
        return self.get(key, Settings(self.where))

    def entries(self, key: str) -> list["Settings"]:
        return self.get(key, [])

    def fused_ops(self) -> list[FusedOp]:
        """Those that a whole spec declares, sorted by name."""
        declared = self.section("fused_ops").values
        return [FusedOp(name, declared[name]) for name in sorted(declared)]


def read_settings(
    text: str, name: str, fused: Iterable[str] = ()
) -> tuple[Settings, dict[str, Location]]:
    """The checked contents of a spec, and the first place of each unused key in it.

    For a part of a spec, `fused` names the fused ops that the rest declares.
    """
    try:
        document = Document(text, name)
        if document.root is None:
            return Settings(Location(name)), {}
        checker = _Checker(document, fused)
        checker.check_version(document.root)
        checker.learn_fused_ops(document.root)
        return checker.section(document.root, SPEC, "the file"), checker.unused
    except NeuraError as error:
        raise blame_odd_space(error, text) from None


def _fold(text: str) -> str:
    return text.strip().lower()


def _suggest(word: str, names: Iterable[str]) -> str | None:
    close = get_close_matches(unicodedata.normalize("NFKC", word[:80]), list(names), n=1)
    return f"did you mean '{close[0]}'?" if close else None


class _Checker:
    """Reads each scalar as its key requires, so YAML's guesses at types play no part."""

    def __init__(self, document: Document, fused: Iterable[str]) -> None:
        self._document, self._fused = document, dict.fromkeys(fused)
        self._where = document.where
        self.unused: dict[str, Location] = {}

    def check_version(self, root: yaml.Node) -> None:
        """Comes first, so that a newer file is not refused for the keys that it adds."""
        for key, node in self._entries(root):
            if _fold(key.value) != "format_version":
                continue
            version = self._value(node, SPEC.keys["format_version"], "'format_version'")
            if version != FORMAT_VERSION:
                raise NeuraError(
                    f"the file has format_version {version}, "
                    f"and this Neura reads up to format_version {FORMAT_VERSION}",
                    self._where(node),
                    "upgrade Neura",
                )

    def _entries(self, node: yaml.Node) -> list[tuple[yaml.ScalarNode, yaml.Node]]:
        layers = self._document.layers(node) if isinstance(node, yaml.MappingNode) else []
        return [entry for layer in layers for entry in layer]

    def learn_fused_ops(self, root: yaml.Node) -> None:
        """Comes before the rest, so that a file can name a fused op above its declaration."""
        sections = (node for key, node in self._entries(root) if _fold(key.value) == "fused_ops")
        for key, _ in (entry for node in sections for entry in self._entries(node)):
            name, where = _fold(key.value), self._where(key)
            if name in _TAKEN:
                raise NeuraError(f"the name '{name}' is taken", where, "choose another name")
            if not _NAME.fullmatch(name):
                fix = "use up to 24 letters, digits and '_', a letter first: 'mac: a * b + c'"
                raise NeuraError(f"{quote(key.value)} cannot name a fused op", where, fix)
            self._fused[name] = None
            if len(self._fused) > _MOST_FUSED_OPS:
                cause = f"a file can declare {_MOST_FUSED_OPS} fused ops"
                raise NeuraError(cause, where, "remove some")

    def section(self, node: yaml.Node, section: Section, owner: str) -> Settings:
        settings = Settings(self._where(node))
        if section.of_fused:
            keys = section.keys | dict.fromkeys(self._fused, section.of_fused)
            section = replace(section, keys=keys)
        if not isinstance(node, yaml.MappingNode) and not is_null(node):
            fix = "write one 'key: value' on each line, with a space after the colon"
            raise self._wrong(node, owner, "keys with values", fix)
        for layer in self._document.layers(node) if isinstance(node, yaml.MappingNode) else []:
            seen: dict[str, yaml.ScalarNode] = {}
            for key, value in layer:
                name = section.spellings.get(_fold(key.value), _fold(key.value))
                if name not in section.keys:
                    raise self._stray(key, section, owner)
                if name in seen:
                    raise self._repeated(key, seen[name])
                seen[name] = key
                if name in settings.values:
                    continue
                kind = section.keys[name]
                settings.values[name] = self._value(value, kind, quote(key.value))
                settings.places[name] = self._where(key)
                if isinstance(kind, Unused):
                    self.unused.setdefault(name, self._where(key))
        if missing := [key for key in section.required if key not in settings.values]:
            raise NeuraError(
                f"{owner} has no '{missing[0]}'",
                settings.where,
                f"give each entry {', '.join(section.required)}; only its first line has a '-'",
            )
        return settings

    def _value(self, node: yaml.Node, kind: Kind, owner: str) -> object:
        match kind:
            case Section():
                return self.section(node, kind, owner)
            case ListOf():
                return self._list(node, kind, owner)
            case Number():
                return self._number(node, kind, owner)
            case Choice():
                names = (*kind.names, *self._fused) if kind.or_fused else kind.names
                return self._choice(node, replace(kind, names=names), owner)
            case Formula():
                return self._formula(node, owner)
            case Flag():
                if (word := self._word(node)) not in _FLAGS:
                    raise self._wrong(node, owner, "true or false", "write 'true' or 'false'")
                return _FLAGS[word]
            case Unused():
                for key, _ in node.value if isinstance(node, yaml.MappingNode) else []:
                    if self._word(key) in NEVER_UNUSED:
                        raise self._stray(key, Section({}), owner)
                return None

    def _formula(self, node: yaml.Node, owner: str) -> Expression:
        if not isinstance(node, yaml.ScalarNode) or is_null(node):
            raise self._wrong(node, owner, "an expression", "write one such as 'a * b + c'")
        start, end, quotes = node.start_mark, node.end_mark, int(node.style in ("'", '"'))
        is_verbatim = (end.line, end.column) == (
            start.line,
            start.column + len(node.value) + 2 * quotes,
        )
        where = self._where(node)
        return parse_expression(
            node.value, replace(where, column=where.column + quotes), is_verbatim
        )

    def _list(self, node: yaml.Node, kind: ListOf, owner: str) -> list[object]:
        if kind.may_be_null and is_null(node):
            return []
        if not isinstance(node, yaml.SequenceNode):
            raise self._wrong(node, owner, "a list", f"write it as '{kind.example}'")
        return [self._value(item, kind.item, f"an entry of {owner}") for item in node.value]

    def _number(self, node: yaml.Node, kind: Number, owner: str) -> int:
        word = self._word(node).replace("_", "")
        span = f"from {kind.low} to {kind.high}"
        if _HEXADECIMAL.fullmatch(word):
            number = int(word, 16)
        elif match := _DECIMAL.fullmatch(word):
            sign, digits = match.groups()
            # Twenty digits are past every limit, and int() refuses thousands.
            number = int(sign + (digits.lstrip("0")[:20] or "0"))
            if digits.startswith("0") and abs(number) >= 10:
                raise NeuraError(
                    f"{describe(node)} is ambiguous: some YAML readers take a leading 0 for octal",
                    self._where(node),
                    "write the number in decimal, without the leading 0",
                )
        else:
            raise self._wrong(node, owner, "a whole number", f"write one {span}, in digits alone")
        if kind.doubling:
            count = (kind.high // kind.low).bit_length()
            *rest, last = sizes = [kind.low << power for power in range(count)]
            if number not in sizes:
                expected = f"{', '.join(map(str, rest))} or {last}"
                raise self._wrong(node, owner, expected, "choose one of those")
        if not kind.low <= number <= kind.high:
            raise self._wrong(node, owner, span, "choose a number in that range")
        return number

    def _choice(self, node: yaml.Node, kind: Choice, owner: str) -> str:
        word = self._word(node).replace(" ", "_").replace("-", "_")
        if word in kind.names:
            return word
        choices = f"choose from {', '.join(kind.names)}"
        if not word:
            raise self._wrong(node, owner, f"the name of a {kind.noun}", choices)
        fix = _suggest(word, kind.names) or choices
        parts = self._word(node).replace(",", " ").split()
        if len(parts) > 1 and all(part in kind.names for part in parts):
            fix = "give one name in each place; a list looks like '[a, b]'"
        raise NeuraError(f"unknown {kind.noun} {describe(node)}", self._where(node), fix)

    @staticmethod
    def _word(node: yaml.Node) -> str:
        return _fold(node.value) if isinstance(node, yaml.ScalarNode) and not is_null(node) else ""

    def _wrong(self, node: yaml.Node, owner: str, expected: str, fix: str) -> NeuraError:
        cause = f"{owner} must be {expected}, found {describe(node)}"
        return NeuraError(cause, self._where(node), fix)

    def _repeated(self, key: yaml.ScalarNode, first: yaml.ScalarNode) -> NeuraError:
        spelt = "" if first.value == key.value else f", as {quote(first.value)}"
        return NeuraError(
            f"{quote(key.value)} is already given on line {self._where(first).line}{spelt}",
            self._where(key),
            "keep one of the two; in a list, each entry starts with its own '-'",
        )

    def _stray(self, key: yaml.ScalarNode, section: Section, owner: str) -> NeuraError:
        word, shown = _fold(key.value), quote(key.value)
        here = "at the top level" if section is SPEC else f"in {owner}"
        if word in HOMES:
            return NeuraError(
                f"{shown} does not belong {here}",
                self._where(key),
                f"put it {' or '.join(HOMES[word])}",
            )
        fix = _suggest(word, section.keys)
        elsewhere = get_close_matches(word[:80], HOMES, n=1, cutoff=0.8)
        if elsewhere and elsewhere[0] not in (*section.keys, *section.spellings):
            fix = f"did you mean '{elsewhere[0]}'? It goes {' or '.join(HOMES[elsewhere[0]])}"
        if word.partition(":")[0] in section.keys:
            fix = "put a space after the colon"
        return NeuraError(
            f"unknown key {shown} {here}",
            self._where(key),
            fix or f"the keys here are {', '.join(section.keys)}",
        )
