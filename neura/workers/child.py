"""A process that reads pickled calls on standard input and answers on standard output."""

import os
import pickle
import queue
import sys
import threading
import traceback
from typing import IO

IDLE_SECONDS = 20
"""A child with nothing to do ends itself, since a cluster's worker outlives the command."""


def _listen(source: IO[bytes], calls: "queue.SimpleQueue[bytes]") -> None:
    """The pipe closes however the parent ends, and the child then ends in the middle of a call."""
    try:
        while True:
            calls.put(pickle.load(source))
    finally:
        os._exit(0)


def _answer(call: bytes) -> bytes:
    try:
        function, argument = pickle.loads(call)
        return pickle.dumps(function(argument))
    except Exception as error:
        error.add_note(traceback.format_exc())
        return pickle.dumps(error)


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a call prints must not pass for an answer.
    calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(sys.stdin.buffer, calls), daemon=True).start()
    try:
        while True:
            pickle.dump(_answer(calls.get(timeout=IDLE_SECONDS)), answers)
            answers.flush()
    except (queue.Empty, BrokenPipeError):
        os._exit(0)


if __name__ == "__main__":
    _serve()
