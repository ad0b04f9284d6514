"""A file of results that only grows: a line of JSON for each, after one that gives the format."""

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from neura.errors import Location, NeuraError
from neura.files import decode, read_bytes, write_bytes
from neura.overwrites import check_outputs, input_scope

T = TypeVar("T")

_MAX_BYTES = 1 << 30


def _contents(path: Path) -> bytes:
    check_outputs(path)
    with input_scope():  # It is read only to be added to.
        return read_bytes(path, _MAX_BYTES) if path.exists() else b""


def has_header(path: Path, header: Mapping[str, object]) -> bool:
    return _contents(path).startswith(f"{json.dumps(header)}\n".encode())


def open_journal(
    path: Path, header: Mapping[str, object], what: str, read: Callable[[Any], T]
) -> list[T]:
    """The records so far, with the file made ready for `append`. `what` names them in messages."""
    first, data = json.dumps(header), _contents(path)
    if f"{first}\n".encode().startswith(data):
        write_bytes(path, f"{first}\n".encode())
        return []
    # What follows the last line end is a record that an interruption cut short.
    whole = data.rfind(b"\n") + 1
    lines = decode(data[:whole], str(path)).split("\n")[:-1]
    if lines[:1] != [first]:
        cause = f"these are not {what} of format version {header['format_version']}"
        raise NeuraError(cause, Location(str(path), 1, 1), "choose another folder")
    records = []
    for number, line in enumerate(lines[1:], 2):
        try:
            records.append(read(json.loads(line)))
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
            where = Location(str(path), number, 1)
            raise NeuraError("the record is damaged", where, "delete the line") from None
    if whole < len(data):
        os.truncate(path, whole)
    return records


def append(path: Path, record: Mapping[str, object]) -> None:
    with path.open("ab") as file:
        file.write(f"{json.dumps(record)}\n".encode())
