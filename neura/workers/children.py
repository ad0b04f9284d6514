"""Child processes that take one call at a time, so that a death is laid at the right call.

`multiprocessing` does not serve: its pools lose every pending call with one process, and a Dask
worker, being a daemon, may not use it.
"""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass

from neura.cores import JOBS_VARIABLE

ATTEMPTS = 3

_IN_THE_BACKGROUND = {JOBS_VARIABLE: "1", "TERM": "dumb"}
"""A child has one core, and shows no progress."""

_Child = subprocess.Popen[bytes]


@dataclass(frozen=True)
class Lost:
    """The result of a call whose process died at every attempt."""

    reason: str = "its worker died each time it was tried; it may need more memory"


class Children:
    """A pool of child processes.

    Any number of threads may call at once. Each call has a child to itself.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[_Child] = []
        self._busy: set[_Child] = set()
        self._closed = False

    def call(self, call: bytes) -> bytes:
        """From a pickled function and argument to its pickled result, exception or `Lost`."""
        for attempt in range(ATTEMPTS):
            if (child := self._take(fresh=attempt > 0)) is None:
                break
            assert child.stdin and child.stdout
            answer: bytes | None = None
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                pickle.dump(call, child.stdin)
                child.stdin.flush()
                answer = pickle.load(child.stdout)
            with self._lock:
                self._busy.remove(child)
                if answer is not None and not self._closed:
                    self._idle.append(child)
                    return answer
            _end(child)
        return pickle.dumps(Lost())

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for child in self._busy:
                child.kill()
            while self._idle:
                _end(self._idle.pop())

    def _take(self, fresh: bool) -> _Child | None:
        with self._lock:
            if self._closed:
                return None
            for gone in [child for child in self._idle if child.poll() is not None]:
                self._idle.remove(gone)
                _end(gone)
            child = self._idle.pop() if self._idle and not fresh else _start()
            self._busy.add(child)
            return child


def _start() -> _Child:
    path = os.pathsep.join(map(os.path.abspath, sys.path))
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "neura.workers.child"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": path} | _IN_THE_BACKGROUND,
        start_new_session=True,  # Ctrl-C is for the parent, which ends its children.
    )


def _end(child: _Child) -> None:
    with suppress(OSError), child:  # Leaving the block closes the pipes and waits.
        child.kill()
    child.wait()
