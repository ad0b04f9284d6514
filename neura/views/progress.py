"""One line on the terminal that says what a long search is doing."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_ERASE = "\r\x1b[K"


@contextmanager
def progress_line() -> Iterator[Callable[[str], None] | None]:
    """A function that rewrites the line, or None if standard error is no terminal.

    The line is cleared at the end, however the block ends.
    """
    stream = sys.stderr
    if stream is None or not stream.isatty() or os.environ.get("TERM") == "dumb":
        yield None
        return

    def show(text: str) -> None:
        # A line that wraps could not be erased.
        width = os.get_terminal_size(stream.fileno()).columns or 80
        stream.write(_ERASE + " ".join(text.split())[: width - 1])
        stream.flush()

    try:
        yield show
    finally:
        show("")
