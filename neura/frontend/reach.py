"""Finds the parts of an MLIR file that the entry function does not reach.

Those parts may be in any dialect, so they are not parsed. The text is cut into its top-level
items by brackets and names alone: operations, which may define a symbol, and aliases.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from neura.frontend.context import DIALECTS

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_TOKEN = re.compile(
    rf"""//[^\n]*+
    | (?P<metadata>\{{-\#(?s:.*?)(?:\#-\}}|\Z))
    | (?P<open>[(\[{{]) | (?P<close>[)\]}}]) | -> | (?P<angle>[<>])
    | sym_name\s*+=\s*+(?P<name>{_STRING})
    | (?P<generic>"\w++\.[\w.]++"(?=\s*+\()) | {_STRING}
    | (?P<symbol>@(?:[\w$.]++|{_STRING}))
    | (?P<alias>[\#!][\w$.-]++)(?P<defined>\s*+=)?
    | [%^][\w$.-]++
    | (?P<word>[a-zA-Z_][\w$.]*+)""",
    re.VERBOSE | re.ASCII,
)
_HIDDEN = re.compile(r'func\.func\s++(?:private|nested)\b|sym_visibility\s*+=\s*+"(?!public)')
_BODY = re.compile(r"\{\s*+[^\s}]")
_MODULES = ("module", "builtin.module")
_NEEDED = (
    *("metadata", "llvm.mlir.global_ctors", "llvm.mlir.global_dtors"),
    *(f"{dialect}." for dialect in DIALECTS if dialect != "llvm"),
)
"""What counts though it defines no symbol: data, code around the entry, and misplaced code."""


@dataclass(eq=False)
class _Item:
    """An operation or an alias at the top of the file or of a module, up to where the next begins.

    `name` and `uses` have their `@`, `#` or `!`. `body` is where its first region begins.
    """

    kind: str
    start: int
    module: "_Item | None"
    end: int = 0
    name: str | None = None
    body: int | None = None
    uses: set[str] = field(default_factory=set)

    @property
    def is_function(self) -> bool:
        return self.kind == "func.func" and self.body is not None


class Outline:
    """The top-level items of a file. It has none if the file's brackets do not match."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._items = _items(text)
        self._functions = [item for item in self._items if item.is_function]

    @property
    def function_names(self) -> list[str]:
        return [item.name[1:] for item in self._functions if item.name]

    def likely_entries(self) -> list[str]:
        """The functions that the pass `inline` would choose between, given no entry."""
        called = {name for item in self._functions for name in item.uses}
        ranks = {
            item.name[1:]: entry_rank(
                item.name[1:],
                not _HIDDEN.search(self._text, item.start, item.body or item.end),
                item.name in called,
            )
            for item in self._functions
            if item.name
        }
        return [name for name, rank in ranks.items() if rank == min(ranks.values())]

    def text_reached_from(self, functions: list[str]) -> str:
        """The text with blanks for all else, so that what is left keeps its line and column."""
        reached = self._reached({f"@{name}" for name in functions})
        pieces, done = [], 0
        for item in self._items:
            if item not in reached and item.start >= done:
                pieces.append(self._text[done : item.start])
                pieces.append(re.sub(r"[^\n]", " ", self._text[item.start : item.end]))
                done = item.end
        return "".join([*pieces, self._text[done:]])

    def _reached(self, names: set[str]) -> set[_Item]:
        named: dict[str | None, list[_Item]] = defaultdict(list)
        for item in self._items:
            if item.kind not in _MODULES:
                named[item.name].append(item)
        pending = [item for name in names for item in named.pop(name, ())]
        pending += [item for item in named[None] if item.kind.startswith(_NEEDED)]
        reached: set[_Item] = set()
        while pending:
            if (item := pending.pop()) not in reached:
                reached.add(item)
                pending += [used for name in item.uses for used in named.pop(name, ())]
                pending += [item.module] if item.module else []
        return reached


def entry_rank(name: str, is_public: bool, is_called: bool) -> tuple[bool, bool, bool]:
    """Orders functions by how likely each is to be the entry, the likeliest first."""
    return not is_public, name != "main", is_called


def _items(text: str) -> list[_Item]:
    """In order of their starts. A module comes before the items in it."""
    items: list[_Item] = []
    item: _Item | None = None
    modules: list[tuple[_Item, int]] = []
    """The open modules, each with the depth of its body among its own brackets."""
    depth, last_word = 0, ""
    angles = 0  # Counted only outside other brackets, where `<` and `>` are never comparisons.
    for kind, token, start in _tokens(text):
        starts_op = kind == "generic" or (kind == "word" and ("." in token or token == "module"))
        if kind == "angle" and depth == 0:
            angles = angles + 1 if token == "<" else max(angles - 1, 0)
        elif depth == angles == 0 and (starts_op or kind in ("defined", "metadata")):
            if item:
                item.end = start
            what = token.strip('"') if starts_op else kind
            item = _Item(what, start, modules[-1][0] if modules else None, len(text))
            item.name = token if kind == "defined" else None
            items.append(item)
        elif kind == "close" and depth == 0:
            if not modules:
                return []
            if item:
                item.end = start
            item, depth = modules.pop()
            depth -= 1
        elif kind == "close":
            depth -= 1
        elif kind == "open":
            depth += 1
            if item and item.body is None and _opens_body(text, item, start, depth, last_word):
                item.body = start
                if item.kind in _MODULES:
                    modules.append((item, depth))
                    item, depth = None, 0
        elif item and item.name is None and (kind, depth) in (("symbol", 0), ("name", 1)):
            item.name = _symbol(token)
        elif item and kind in ("symbol", "alias", "defined"):
            item.uses.add(_symbol(token) if kind == "symbol" else token)
        last_word = token
    return [] if depth or modules else items


def _tokens(text: str) -> Iterator[tuple[str, str, int]]:
    """The kind, the text and the start of each token that bears on the outline."""
    for match in _TOKEN.finditer(text):
        if kind := match.lastgroup:
            yield kind, match["alias" if kind == "defined" else kind], match.start()


def _opens_body(text: str, item: _Item, position: int, depth: int, last_token: str) -> bool:
    if not _BODY.match(text, position):
        return False
    if text[item.start] == '"':
        return (depth, last_token) == (2, "(")
    return depth == 1 and last_token != "attributes"


def _symbol(token: str) -> str:
    return "@" + token.removeprefix("@").strip('"')
