"""Shares calls out among the machine's cores, in forked copies of this process.

A fork starts in milliseconds and has the caller's IR already, so only results are pickled, and the
caller's script is not imported again. Where forking is not safe, the calls run in this process.
"""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Generic, TypeVar

from neura.errors import UsageError

R = TypeVar("R")

JOBS_VARIABLE = "NEURA_JOBS"
_LOCKING = ("neura", "xdsl", "llvmlite", "importlib")
"""A lock that another thread held in one of these would never be released in a fork."""


def cores() -> int:
    """How many processes may work at once: `NEURA_JOBS`, or else one for each usable core."""
    if given := os.environ.get(JOBS_VARIABLE):
        if not (given.isascii() and given.isdigit() and len(given) < 6 and int(given) > 0):
            raise UsageError(f"{JOBS_VARIABLE} is '{given}'", fix="set it to 1 or more")
        return int(given)
    if multiprocessing.parent_process():  # Its pool has shared out the cores already.
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_any_order(
    calls: Sequence[Callable[[], R]], processes: int, hear: Callable[[R], None]
) -> Iterator[tuple[int, R]]:
    """The position and the result of each call, as it ends. The first ones start first.

    A call must change nothing that its caller relies on, since it may run in a copy. Each process
    is made to `hear` the results of the others before its next call. A call that fails in a fork,
    or whose fork dies, is made again here, so its exception is raised as without forks.
    """
    left, crew = dict(enumerate(calls)), _Crew(calls, hear)
    try:
        if (count := min(processes, len(calls))) > 1:
            crew.hire(count)
        for position, result in crew.results():
            del left[position]
            hear(result)
            yield position, result
    finally:
        crew.dismiss()
    for position, call in left.items():
        yield position, call()


def _may_fork() -> bool:
    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        return False
    others = (top for ident, top in sys._current_frames().items() if ident != threading.get_ident())
    frames = (frame for top in others for frame, _ in traceback.walk_stack(top))
    return not any(str(x.f_globals.get("__name__")).partition(".")[0] in _LOCKING for x in frames)


class _Crew(Generic[R]):
    """Forks that each take the number of a call, and answer with its result."""

    def __init__(self, calls: Sequence[Callable[[], R]], hear: Callable[[R], None]) -> None:
        self.calls, self.hear = calls, hear
        self.forks: dict[Connection, multiprocessing.process.BaseProcess] = {}

    def hire(self, count: int) -> None:
        """Starts as many as the system allows, up to `count`."""
        with suppress(OSError):
            while len(self.forks) < count and _may_fork():
                self._fork()
        if not _may_fork():  # Another thread has come in meanwhile.
            self.dismiss()

    def _fork(self) -> None:
        ours, theirs = multiprocessing.Pipe()
        fork = multiprocessing.get_context("fork").Process(
            target=self._serve, args=(ours, theirs), daemon=True
        )
        # Ctrl-C is for the parent, which ends its forks. They keep the signal blocked.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            # Python warns of any other thread, even the idle ones of NumPy's BLAS.
            with theirs, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                fork.start()
            self.forks[ours] = fork
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _serve(self, parents: Connection, pipe: Connection) -> None:
        """Runs in the fork, until the parent closes the pipe or dies."""
        try:
            gc.freeze()  # The parent's objects are not for this process to copy, or to finalize.
            for inherited in (parents, *self.forks):
                inherited.close()
            while True:
                position, news = pipe.recv()
                for result in news:
                    self.hear(result)
                pipe.send(self.calls[position]())
        finally:
            os._exit(0)

    def results(self) -> Iterator[tuple[int, R]]:
        waiting = iter(range(len(self.calls)))
        running: dict[Connection, int] = {}
        unheard: dict[Connection, list[R]] = {pipe: [] for pipe in self.forks}

        def hand_out(pipe: Connection) -> None:
            if (position := next(waiting, None)) is not None:
                with suppress(OSError):
                    pipe.send((position, unheard[pipe]))
                    running[pipe], unheard[pipe] = position, []

        for pipe in self.forks:
            hand_out(pipe)
        while running:
            ready = wait(list(running))
            for pipe in [pipe for pipe in running if pipe in ready]:
                position = running.pop(pipe)
                try:
                    result = pipe.recv()
                except (EOFError, OSError):
                    continue
                for other in unheard.keys() - {pipe}:
                    unheard[other].append(result)
                hand_out(pipe)
                yield position, result

    def dismiss(self) -> None:
        for fork in self.forks.values():
            fork.kill()
        while self.forks:
            pipe, fork = self.forks.popitem()
            pipe.close()
            fork.join()
