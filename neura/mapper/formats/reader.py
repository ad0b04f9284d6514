"""Reads a graph file in whichever format it has."""

from collections.abc import Sequence
from pathlib import Path

from neura.errors import Location, NeuraError
from neura.files import read_text
from neura.mapper.formats.draft import MAX_FILE_BYTES, GraphFile, Warn
from neura.mapper.formats.json_graph import parse_json


def read_graph(path: str | Path, warn: Warn, fused: Sequence[str] = ()) -> GraphFile:
    """`fused` names the units that the architecture file declares."""
    return parse_graph(read_text(path, MAX_FILE_BYTES), str(path), warn, fused)


def parse_graph(text: str, name: str, warn: Warn, fused: Sequence[str] = ()) -> GraphFile:
    """The text is JSON if `name` ends in .json or it starts as JSON does, and otherwise DOT."""
    if not text.strip():
        raise NeuraError("the file is empty", Location(name), "give a graph in JSON or DOT")
    if name.lower().endswith(".json") or text.lstrip().startswith(("{", "[")):
        return parse_json(text, name, warn, fused)
    from neura.mapper.formats.dot_graph import parse_dot  # Its parser is slow to import.

    return parse_dot(text, name, warn, fused)
