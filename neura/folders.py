"""Replacing a set of files in a folder whole or not at all, beside files that are the user's.

The new files are written to a hidden draft. Renaming the draft commits them, and they are then
moved into place. If the process is killed, the next replacement discards a draft or finishes a
commit, and until then `whole_folder` finds the committed files wherever they are.
"""

import fcntl
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from neura.errors import Location, NeuraError
from neura.files import write_durably
from neura.overwrites import check_outputs, input_scope

_DRAFT = ".neura-draft"
_COMMITTED = ".neura-committed"
# Inside either: an empty file for each one to remove, the new files, and the new index.
_STALE, _NEW, _INDEX = "stale", "new", "index"


def replace_files(
    folder: str | Path,
    files: Mapping[str, bytes],
    *,
    what: str,
    index: str,
    earlier: Callable[[Path], Iterable[str]],
) -> None:
    """Puts `files`, named relative to `folder`, in place of the set that was written there before.

    `earlier(folder)` names the files of that set; no other file is touched. `index` is the one of
    `files` that lists the rest. It goes first and comes last, so that other tools never take a
    mixture for a set. `what` names the set in messages, as in "bundle".
    """
    folder = Path(folder)
    with _replaceable(folder, files, what, earlier) as ours:
        try:
            _write_draft(folder / _DRAFT, files, index, ours - files.keys() | {index})
            os.replace(folder / _DRAFT, folder / _COMMITTED)
            _settle(folder)
        except BaseException:  # Ctrl-C too leaves one set or the other.
            _settle(folder)
            raise


def check_replacement(
    folder: str | Path,
    files: Mapping[str, bytes],
    *,
    what: str,
    earlier: Callable[[Path], Iterable[str]],
) -> None:
    """Refuses what `replace_files` would, and finishes a replacement that was interrupted."""
    if os.path.lexists(folder):
        with _replaceable(Path(folder), files, what, earlier):
            pass


@contextmanager
def _replaceable(
    folder: Path, files: Mapping[str, bytes], what: str, earlier: Callable[[Path], Iterable[str]]
) -> Iterator[set[str]]:
    """Locks a folder that can take `files` without a loss, and gives the earlier set's names."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _locked(folder, fcntl.LOCK_EX):
            _settle(folder)
            with input_scope():  # What is read to find the earlier set is no input.
                ours = {name for name in earlier(folder) if _is_file_in(folder, name)}
            _check_losses(folder, files, ours, what)
            yield ours
    except OSError as error:
        cause = f"cannot write the {what}: {error.strerror}"
        raise NeuraError(cause, Location(str(folder)), "choose another folder") from None


@contextmanager
def whole_folder(folder: str | Path) -> Iterator[Callable[[str], Path]]:
    """Gives the path of each file of the set in `folder`, and holds off a replacement meanwhile."""

    def path_of(name: str) -> Path:
        waiting = (Path(folder, _COMMITTED, part, name) for part in (_NEW, _INDEX))
        return next(filter(os.path.isfile, waiting), Path(folder, name))

    with _locked(Path(folder), fcntl.LOCK_SH):
        yield path_of


@contextmanager
def _locked(folder: Path, kind: int) -> Iterator[None]:
    with ExitStack() as stack:
        with suppress(OSError):  # Some network file systems have no locks.
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, kind)
        yield


def _is_file_in(folder: Path, name: str) -> bool:
    """An index can be edited, so it may name anything."""
    path = folder / name
    inside = not os.path.isabs(name) and path.parent.resolve().is_relative_to(folder.resolve())
    return inside and ".." not in Path(name).parts and (path.is_file() or path.is_symlink())


def _check_losses(folder: Path, files: Mapping[str, bytes], ours: set[str], what: str) -> None:
    """Refuses to replace a file of the user's, or to change one that the command has read."""
    for name in files:
        path = folder / name
        blockers = [folder / above for above in Path(name).parents if (folder / above).is_file()]
        if name not in ours and os.path.lexists(path) and not _holds(path, b""):
            blockers.append(path)
        if blockers:
            raise NeuraError(
                f"the {what} would replace this file, which is not part of an earlier {what}",
                Location(str(blockers[0])),
                "move it, or choose another folder",
            )
    for name in sorted(ours):
        if name not in files or not _holds(folder / name, files[name]):
            check_outputs(folder / name)


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data


def _write_draft(draft: Path, files: Mapping[str, bytes], index: str, stale: set[str]) -> None:
    contents = {draft / _STALE / name: b"" for name in sorted(stale)}
    for name, data in files.items():
        contents[draft / (_INDEX if name == index else _NEW) / name] = data
    for path, data in contents.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            write_durably(file, data)


def _settle(folder: Path) -> None:
    """Discards a draft and finishes a commit. It can be stopped anywhere and run again."""
    committed = folder / _COMMITTED
    for name in _names_under(committed / _STALE):
        if _is_file_in(folder, name):
            (folder / name).unlink()
        (committed / _STALE / name).unlink()
    for part in (_NEW, _INDEX):
        for name in _names_under(committed / part):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            os.replace(committed / part / name, folder / name)
    for hidden in (folder / _DRAFT, committed):
        if hidden.exists():
            shutil.rmtree(hidden)


def _names_under(root: Path) -> list[str]:
    return sorted(str(path.relative_to(root)) for path in root.rglob("*") if path.is_file())
