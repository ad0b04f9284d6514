"""One line on the terminal that says what long work is doing."""

import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

Progress = Callable[[str], None] | None
"""Is told what the work is doing, if anyone listens."""

LONG_SECONDS = 1.0
"""Work that was not asked to show its progress does so only after this time."""

_ERASE = "\r\x1b[K"


@contextmanager
def progress_line(after: float = 0) -> Iterator[Progress]:
    """A function that rewrites the line, or None if standard error is no terminal.

    It shows nothing in the first `after` seconds. The line is cleared at the end, however the block
    ends. It belongs to the main thread of the main process.
    """
    stream, start, is_shown = sys.stderr, time.monotonic() + after, False
    is_main = threading.current_thread() is threading.main_thread()
    is_main = is_main and not multiprocessing.parent_process()
    if not is_main or stream is None or not stream.isatty() or os.environ.get("TERM") == "dumb":
        yield None
        return

    def show(text: str) -> None:
        nonlocal is_shown
        if time.monotonic() >= start:
            is_shown = True
            with suppress(OSError):  # The work goes on if its terminal has gone.
                # A line that wraps could not be erased.
                width = os.get_terminal_size(stream.fileno()).columns or 80
                stream.write(_ERASE + " ".join(text.split())[: width - 1])
                stream.flush()

    try:
        yield show
    finally:
        if is_shown:
            show("")
