"""A bundle's list of files, and the checks that tell a damaged file from an edited one."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping

from neura.errors import Diagnostic, Location, NeuraError
from neura.files import decode
from neura.isa.records import FORMAT_VERSION, REPAIR, Record, load, reading

MANIFEST = "bundle.yaml"

# A tool that rewrites YAML drops both comments, whereas a cut drops only the second.
_OPENING = b"# Part of a Neura bundle. It is whole if it has the line '# end'.\n"
_CLOSING = b"# end\n"


def framed(text: str) -> bytes:
    """YAML between two comments, by which a cut shows even after an edit."""
    return _OPENING + text.encode() + _CLOSING


def plain_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.]*", name, re.ASCII):
        raise ValueError(f"'{name}' is not the name of a file in the bundle")
    return name


def with_manifest(files: Mapping[str, bytes], kernels: Iterable[str]) -> dict[str, bytes]:
    """The files, and a manifest that lists them in place of any that they had."""
    listed = {plain_name(name): data for name, data in files.items() if name != MANIFEST}
    lines = [
        f"format_version: {FORMAT_VERSION}",
        f"kernels: [{', '.join(kernels)}]",
        f"files: [{', '.join(listed)}]",
        "sha256:",
        *(f'  {name}: "{hashlib.sha256(data).hexdigest()}"' for name, data in listed.items()),
    ]
    return listed | {MANIFEST: framed("\n".join(lines) + "\n")}


def parse_manifest(data: bytes, path: str) -> Record:
    _check_uncut(data, path)
    return load(decode(data, path), path)


def check_file(
    manifest: Record, name: str, data: bytes, path: str, warn: Callable[[Diagnostic], None] | None
) -> None:
    """Refuses a damaged file. YAML may be edited, so a change that is no cut gets a warning."""
    is_yaml = name.endswith(".yaml")
    if is_yaml:
        _check_uncut(data, path)
    with reading(manifest):
        recorded = (manifest.get("sha256") or {}).get(name)
    if recorded is None or recorded == hashlib.sha256(data).hexdigest():
        return
    fix = f"compile the program again; if the change is meant, delete its sha256 in {MANIFEST}"
    if not is_yaml:
        cause = "the file is damaged: it is not what the compiler wrote"
        raise NeuraError(cause, Location(path), fix)
    if warn is not None:
        cause = "the file has changed since it was compiled, and runs as it stands"
        warn(Diagnostic("warning", cause, Location(path), fix))


def _check_uncut(data: bytes, path: str) -> None:
    lines = data.splitlines()
    if _OPENING.startswith(data) or (
        lines[0] == _OPENING.strip() and _CLOSING.strip() not in lines
    ):
        where = Location(path, max(len(lines), 1), 1)
        raise NeuraError("the file is cut short: it has no line '# end'", where, REPAIR)
