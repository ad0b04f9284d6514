"""Reading and writing users' files, with errors that name the file."""

import os
from dataclasses import dataclass
from pathlib import Path

from neura.errors import Location, NeuraError


@dataclass(frozen=True)
class Preprocessing:
    """For C: macros as NAME or NAME=VALUE, and the folders that hold headers."""

    defines: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()


def read_bytes(path: str | Path, limit: int) -> bytes:
    """The contents of a file of at most `limit` bytes."""
    try:
        with open(path, "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise NeuraError(
            f"cannot read the file: {error.strerror}", Location(str(path)), "check the path"
        ) from None
    if len(data) > limit:
        raise NeuraError(
            f"the file is larger than the limit of {limit:,} bytes",
            Location(str(path)),
            "check that it is the right file, or split it",
        )
    return data


def decode(data: bytes, name: str) -> str:
    """UTF-8 text, without a byte-order mark and with every line end as a line feed."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        before = error.object[: error.start]
        where = Location(name, before.count(b"\n") + 1, len(before) - before.rfind(b"\n"))
        raise NeuraError("the file is not UTF-8 text", where, "save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: str | Path, limit: int) -> str:
    """The text of a file of at most `limit` bytes."""
    return decode(read_bytes(path, limit), str(path))


def write_bytes(path: str | Path, data: bytes) -> None:
    """Write a file whole, or leave what was there."""
    try:
        if Path(path).exists() and not Path(path).is_file():
            Path(path).write_bytes(data)  # A pipe or a device must not be replaced.
            return
        target = Path(path).resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
        try:
            draft.write_bytes(data)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise NeuraError(
            f"cannot write the file: {error.strerror}", Location(str(path)), "choose another path"
        ) from None
