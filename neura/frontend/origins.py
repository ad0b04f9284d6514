"""Carries source locations through printed IR, in one closing comment.

    // locations: 5d41402a "fir.mlir" 1:1 2:3 = - "lib.mlir" 7:5

After a checksum of the operations' names comes one entry for each operation, in walk order:
`line:column` in the file last named, `=` for the same as the last, or `-` for no location.
"""

import json
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence

from xdsl.dialects.builtin import (
    ArrayAttr,
    FileLineColLoc,
    FusedLoc,
    IntAttr,
    LocationAttr,
    NameLoc,
    StringAttr,
    UnknownLoc,
)
from xdsl.ir import Attribute, Operation

from neura.dialects.location import IN_LAYER

_MARK = "// locations: "
_ENTRY = re.compile(r'"(?:[^"\\]|\\.)*+"|\S+')
_PLACE = re.compile(r"([0-9]{1,20}):([0-9]{1,20})")


def _checksum(ops: Sequence[Operation]) -> str:
    return f"{zlib.crc32(' '.join(op.name for op in ops).encode()):08x}"


def format_locations(ops: Sequence[Operation]) -> str:
    entries = [_checksum(ops)]
    last: FileLineColLoc | None = None
    for op in ops:
        if not isinstance(place := op.location, FileLineColLoc):
            entries.append("-")
        elif place == last:
            entries.append("=")
        else:
            if last is None or place.filename != last.filename:
                entries.append(json.dumps(place.filename.data))
            entries.append(f"{place.line.data}:{place.column.data}")
            last = place
    return _MARK + " ".join(entries)


def is_printed(text: str) -> bool:
    """Whether Neura printed the text, though it may have been edited since."""
    return f"\n{_MARK}" in text


def read_locations(text: str, ops: Sequence[Operation]) -> list[LocationAttr] | None:
    """The location of each operation, if the text has a comment that still fits them."""
    if (start := text.rfind(f"\n{_MARK}")) < 0:
        return None
    checksum, _, line = text[start + 1 + len(_MARK) :].partition("\n")[0].partition(" ")
    if checksum != _checksum(ops):
        return None
    found: list[LocationAttr] = []
    file: StringAttr | None = None
    last: FileLineColLoc | None = None
    for match in _ENTRY.finditer(line):
        entry = match[0]
        if entry == "-":
            found.append(UnknownLoc())
        elif entry == "=" and last is not None:
            found.append(last)
        elif file is not None and (place := _PLACE.fullmatch(entry)):
            last = FileLineColLoc(file, IntAttr(int(place[1])), IntAttr(int(place[2])))
            found.append(last)
        elif entry.startswith('"'):
            try:
                file = StringAttr(json.loads(entry).encode().decode())  # No lone surrogates.
            except ValueError:
                return None
        else:
            return None
    return found if len(found) == len(ops) else None


def _parts(location: FusedLoc) -> Iterator[Attribute]:
    assert isinstance(location.locations, ArrayAttr)
    return iter(location.locations)


class StatedLocations:
    """Finds the first place in a file that a `loc(...)` leads to, through any aliases."""

    def __init__(self, aliases: Mapping[str, FusedLoc]) -> None:
        self._aliases = aliases
        self._known: dict[str, FileLineColLoc | None] = {}

    def resolve(self, location: FusedLoc) -> FileLineColLoc | None:
        # A chain of aliases may be long, or a cycle, so this keeps its own stack.
        stack = [("", _parts(location))]
        found = None
        while stack and found is None:
            part = next(stack[-1][1], None)
            if part is None:
                stack.pop()
            elif isinstance(part, FileLineColLoc) and (
                part.line.data or IN_LAYER in part.filename.data
            ):
                found = part
            elif isinstance(part, NameLoc):
                name = part.desc.data
                if name in self._known:
                    found = self._known[name]
                elif name in self._aliases:
                    self._known[name] = None
                    stack.append((name, _parts(self._aliases[name])))
        self._known.update((name, found) for name, _ in stack)
        return found
