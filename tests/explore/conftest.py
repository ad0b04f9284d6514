"""Tiny programs, workers that run in the test's own process, and a cluster on loopback."""

import csv
import pickle
import sys
from concurrent.futures import Future
from contextlib import closing
from pathlib import Path

import pytest

from neura.tools import explore
from neura.workers.pool import Workers

DOUBLE = """func.func @double(%a: memref<8xi32>) {
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<8xi32>
    %y = arith.addi %x, %x : i32
    affine.store %y, %a[%i] : memref<8xi32>
  }
  return
}
"""


class Inline(Workers):
    """Sees what a test has patched, and counts its calls."""

    calls = 0

    def close(self):
        pass

    def _window(self):
        return 1

    def _submit(self, call):
        self.calls += 1
        function, job = pickle.loads(call)
        future = Future()
        future.set_result(pickle.dumps(function(job)))
        return future


def rows(name="out/results.csv"):
    with open(name, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(autouse=True)
def no_plot(monkeypatch, request):
    """As without the extra, since drawing takes longer than the sweeps."""
    if "drawn" not in request.node.name:
        monkeypatch.setitem(sys.modules, "neura.explore.plot", None)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder, which holds k.mlir."""
    monkeypatch.chdir(tmp_path)
    Path("k.mlir").write_text(DOUBLE)
    return tmp_path


@pytest.fixture
def inline(folder, monkeypatch):
    workers = Inline()
    monkeypatch.setattr(explore, "open_workers", lambda *_: closing(workers))
    return workers


@pytest.fixture(scope="session")
def cluster():
    """Two worker processes. They stay in the folder of the test run, so they see no test's file."""
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as started:
        yield started
