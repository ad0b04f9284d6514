"""Workers on a Dask cluster. Calls carry all their data, so no file system is shared."""

import asyncio
import logging
import pickle
import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from typing import Any

from neura.errors import Diagnostic, NeuraError
from neura.workers.children import Children, Lost
from neura.workers.pool import Workers, release

CONNECT_SECONDS = 10

_SAME_INSTALL = "install the same Neura and Dask on the scheduler and on every worker"

_children = Children()


def _on_worker(expected: str, call: bytes) -> bytes:
    """In a child, a call neither shares a Python with the worker's other threads nor kills them."""
    if release() != expected:
        raise RuntimeError(f"a worker has Neura {release()}, and this is Neura {expected}")
    return _children.call(call)


class ClusterWorkers(Workers):
    """The workers of a Dask cluster."""

    def __init__(self, address: str, warn: Callable[[Diagnostic], None]) -> None:
        try:
            import distributed
        except ImportError:
            fix = 'run pip install ".[cluster]" in the checkout'
            raise NeuraError("--scheduler needs Dask, which is not installed", fix=fix) from None
        # Dask logs, with tracebacks, the failures that are reported here as errors.
        for name in ("distributed", "distributed.client", "tornado.application", "asyncio"):
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
        warnings.filterwarnings("ignore", "Sending large graph")
        self._dask: Any = distributed
        self._address, self._warn, self._release = address, warn, release()
        self._was_empty = False
        try:
            asyncio.run(asyncio.wait_for(self._greet(), CONNECT_SECONDS))
            self._client = self._dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except Exception as error:
            raise NeuraError(
                f"cannot reach a Dask scheduler at '{address}': {_first_line(error)}",
                fix="give the address that 'dask scheduler' prints, such as tcp://HOST:8786",
            ) from None
        self._executor = self._client.get_executor(pure=False)

    async def _greet(self) -> None:
        """Comes before the client, since one that failed to connect can hang Python's exit."""
        security = self._dask.Security().get_connection_args("client")
        async with self._dask.rpc(self._address, connection_args=security) as scheduler:
            await scheduler.identity()

    def close(self) -> None:
        with suppress(OSError):
            self._client.close(timeout=2)

    def _window(self) -> int:
        if self._client.status != "running":
            raise self._gone()
        try:
            threads: int = sum(self._client.nthreads().values())
        except (OSError, CancelledError, AttributeError):
            raise self._gone() from None
        if not threads and not self._was_empty:
            cause = "the cluster has no workers; waiting for one"
            self._warn(Diagnostic("warning", cause, fix=f"run dask worker {self._address}"))
        self._was_empty = not threads
        # More than the workers can start, so that an adaptive cluster sees a reason to grow.
        return 2 * threads + 4

    def _submit(self, call: bytes) -> Future[bytes]:
        try:
            future: Future[bytes] = self._executor.submit(_on_worker, self._release, call)
        except Exception:
            if self._client.status != "running":
                raise self._gone() from None
            raise
        return future

    def _answer(self, future: Future[bytes]) -> bytes:
        try:
            return future.result()
        except self._dask.KilledWorker:  # Dask has tried it on other workers.
            return pickle.dumps(Lost())
        except CancelledError:
            raise self._gone() from None
        except Exception as error:
            cause = f"the cluster cannot run a job: {_first_line(error)}"
            raise NeuraError(cause, fix=_SAME_INSTALL) from None

    def _gone(self) -> NeuraError:
        return NeuraError(
            f"lost the Dask scheduler at '{self._address}'",
            fix="run the same command again to resume",
        )


def _first_line(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return f"no answer in {CONNECT_SECONDS} s"
    return str(error).strip().partition("\n")[0] or type(error).__name__
