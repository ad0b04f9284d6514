"""The rule that a command's output may not name one of its inputs, or another output.

`neura.files` notes each file that it reads and checks each that it writes, so the rule covers
inputs that no option names, such as C headers. A command also calls `check_outputs` with all of its
outputs, to refuse before it has written any.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from neura.errors import Location, UsageError

_inputs: ContextVar[set[str | Path]] = ContextVar("inputs")


@contextmanager
def input_scope() -> Iterator[None]:
    """Inputs are protected until the innermost scope ends. Outside of any, none is."""
    token = _inputs.set(set(_inputs.get(set())))
    try:
        yield
    finally:
        _inputs.reset(token)


def note_inputs(*paths: str | Path | None) -> None:
    """Protects these files. None stands for an option that was left out."""
    _inputs.get(set()).update(filter(None, paths))


def check_outputs(*paths: str | Path | None, beside: Iterable[Path] = ()) -> None:
    """Refuses a path that leads to an input noted so far, or to the same file as another path.

    `beside` are further outputs, which whatever writes them checks against the inputs.
    """
    inputs = {_identity(path) for path in _inputs.get(set()) if os.path.isfile(path)}
    outputs = set(map(_identity, beside))
    for path in filter(None, paths):
        if os.path.exists(path) and not os.path.isfile(path):
            continue  # A pipe or a device, which writing does not replace.
        identity, where = _identity(path), Location(str(path))
        if identity in inputs:
            fix = "choose another name for the output"
            raise UsageError("writing this file would replace an input", where, fix)
        if identity in outputs:
            raise UsageError("two outputs name this file", where, "give each a name of its own")
        outputs.add(identity)


def _identity(path: str | Path) -> object:
    """What all the names of a file share, links included."""
    try:
        status = os.stat(path)
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino
