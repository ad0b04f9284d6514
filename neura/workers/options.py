"""The options that say where a command's jobs run."""

import argparse
from collections.abc import Callable
from contextlib import closing

from neura.cores import cores
from neura.errors import Diagnostic
from neura.workers.cluster import ClusterWorkers
from neura.workers.pool import LocalWorkers, Workers

_MOST_JOBS = 1024


def _jobs(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 0 < int(text) <= _MOST_JOBS):
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 to {_MOST_JOBS}")
    return int(text)


def _address(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("expected an address, such as tcp://HOST:8786")
    return text.strip()


def add_worker_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--jobs", metavar="N", type=_jobs, help="local processes to use (default: one a core)"
    )
    group.add_argument(
        "--scheduler", metavar="ADDRESS", type=_address, help="run on this Dask cluster instead"
    )


def open_workers(
    options: argparse.Namespace, warn: Callable[[Diagnostic], None]
) -> closing[Workers]:
    if options.scheduler:
        return closing(ClusterWorkers(options.scheduler, warn))
    return closing(LocalWorkers(options.jobs or cores()))
