"""Handing out calls and collecting their results, wherever they run."""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from importlib.metadata import version
from itertools import islice
from typing import TypeVar

from neura.workers.children import Children, Lost

T = TypeVar("T")
R = TypeVar("R")


def release() -> str:
    """Results of different releases of Neura are never mixed."""
    return version("neura")


class Workers(ABC):
    """Processes that take calls and give back their results, wherever they run."""

    def run(self, function: Callable[[T], R], jobs: Iterable[T]) -> Iterator[tuple[int, R | Lost]]:
        """The position and result of each job, as it ends. Everything must pickle.

        If jobs raise, the exception is that of the first in order, whichever ended first.
        """
        waiting = enumerate(jobs)
        pending: dict[Future[bytes], int] = {}
        raised: dict[int, Exception] = {}
        while True:
            if not raised:
                for position, job in islice(waiting, max(self._window() - len(pending), 0)):
                    pending[self._submit(pickle.dumps((function, job)))] = position
            elif all(position > min(raised) for position in pending.values()):
                raise raised[min(raised)]
            if not pending:
                return
            for future in wait(pending, 1, FIRST_COMPLETED).done:
                position, result = pending.pop(future), pickle.loads(self._answer(future))
                if isinstance(result, Exception):
                    raised[position] = result
                else:
                    yield position, result

    @abstractmethod
    def close(self) -> None:
        """Abandons the jobs that have not ended."""

    @abstractmethod
    def _window(self) -> int:
        """How many jobs to have handed out. Each holds a copy of its inputs."""

    @abstractmethod
    def _submit(self, call: bytes) -> Future[bytes]: ...

    def _answer(self, future: Future[bytes]) -> bytes:
        return future.result()


class LocalWorkers(Workers):
    """Up to `count` processes on this machine, started as they are needed."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._children = Children()
        self._threads = ThreadPoolExecutor(count)

    def close(self) -> None:
        self._children.close()
        self._threads.shutdown(cancel_futures=True)

    def _window(self) -> int:
        return 2 * self._count

    def _submit(self, call: bytes) -> Future[bytes]:
        return self._threads.submit(self._children.call, call)
