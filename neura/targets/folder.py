"""The folder of a target's files, which `target.json` lists."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from neura.errors import NeuraError
from neura.files import read_text
from neura.folders import replace_files

FORMAT_VERSION = 1
INDEX = "target.json"

_MOST_INDEX_BYTES = 16 << 20


def json_file(entries: Mapping[str, object]) -> bytes:
    return (json.dumps({"format_version": FORMAT_VERSION, **entries}, indent=2) + "\n").encode()


def write_folder(target: str, files: Mapping[str, bytes], folder: str | Path) -> None:
    """Replaces an earlier target's files whole or not at all, and touches no other file."""
    index = json_file({"target": target, "files": sorted(files)})
    replace_files(folder, {**files, INDEX: index}, what="export", index=INDEX, earlier=_listed)


def _listed(folder: Path) -> list[str]:
    """Nothing, if the index is some other file."""
    with suppress(NeuraError, ValueError, RecursionError):
        match json.loads(read_text(folder / INDEX, _MOST_INDEX_BYTES)):
            case {"format_version": _, "target": _, "files": [*names]}:
                return [INDEX, *map(str, names)]
    return []
