"""Reading and writing users' files, with errors that name the file."""

import fcntl
import glob
import io
import os
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from neura.errors import Location, NeuraError
from neura.overwrites import check_outputs, note_inputs

_CHUNK_BYTES = 1 << 20

MLIR_VERSIONS = range(17, 23)


@dataclass(frozen=True)
class Preprocessing:
    """For C: macros as NAME or NAME=VALUE, and the folders that hold headers."""

    defines: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    mlir_version: int | None = None
    """For MLIR: the version that wrote the text, if the user has said."""
    linked: tuple[str, ...] = ()
    """More files of C, C++ or LLVM IR that are part of the program."""
    clang: str | None = None
    """The user's own Clang, if it is to be run in place of the installed one."""


def read_bytes(path: str | Path, limit: int) -> bytes:
    """The contents of a file of at most `limit` bytes."""
    note_inputs(path)
    try:
        with open(path, "rb") as file:
            too_large = os.fstat(file.fileno()).st_size > limit
            data = b"" if too_large else read_past(file, limit)
    except OSError as error:
        raise NeuraError(
            f"cannot read the file: {error.strerror}", Location(str(path)), "check the path"
        ) from None
    if too_large or len(data) > limit:
        raise NeuraError(
            f"the file is larger than the limit of {limit:,} bytes",
            Location(str(path)),
            "check that it is the right file, or split it",
        )
    return data


def read_past(file: BinaryIO, limit: int) -> bytes:
    """All of a stream, or else a little more than `limit` bytes of it."""
    data = io.BytesIO()
    # In chunks, since `read(limit)` reserves the limit however short the stream is.
    while data.tell() <= limit and (chunk := file.read(_CHUNK_BYTES)):
        data.write(chunk)
    return data.getvalue()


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
    check_outputs(path)
    try:
        if Path(path).exists() and not Path(path).is_file():
            Path(path).write_bytes(data)  # A pipe or a device must not be replaced.
            return
        target = Path(path).resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned_drafts(target)
        draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.neura-draft")
        try:
            with draft.open("wb") as file:
                with suppress(OSError):  # Some network file systems have no locks.
                    fcntl.flock(file, fcntl.LOCK_EX)
                write_durably(file, data)
                draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise NeuraError(
            f"cannot write the file: {error.strerror}", Location(str(path)), "choose another path"
        ) from None


def write_durably(file: BinaryIO, data: bytes) -> None:
    """Returns once the data is on the disk, so that a crash cannot empty a renamed draft."""
    file.write(data)
    file.flush()
    os.fsync(file.fileno())


def _remove_abandoned_drafts(target: Path) -> None:
    """A draft that nobody has locked is from a process that was killed."""
    for draft in target.parent.glob(f".{glob.escape(target.name)}.*.neura-draft"):
        with suppress(OSError), draft.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            draft.unlink()
