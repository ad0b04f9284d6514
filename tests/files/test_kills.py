"""Each command is killed at every change that it makes to a file, and then run again."""

import multiprocessing
import os
import pickle
import shutil
import signal
import sys
from concurrent.futures import Future
from importlib import import_module
from itertools import count
from pathlib import Path

import pytest

from neura.isa.bundle import read_bundle
from neura.workers.pool import LocalWorkers
from tests.files.support import GRAPH, compile_bundle, contents

SMALL = "void f(int a[4]) { for (int i = 0; i < 4; i++) a[i] += 2; }"
VIEWS = "--outputs o.npz --html r.html --dot graphs --vcd r.vcd --trace r.txt --report r.json"
TO_BUNDLE = (
    "inline,convert-affine-to-taskflow,construct-hyperblock-from-task,convert-taskflow-to-neura,"
    "lower-kernel-to-dataflow,map-to-accelerator,generate-code{dir=new}"
)


@pytest.fixture(autouse=True)
def workers_in_this_process(monkeypatch):
    """Workers write no file, and starting them would take most of the time."""

    def submit(_, call):
        function, job = pickle.loads(call)
        future = Future()
        future.set_result(pickle.dumps(function(job)))
        return future

    monkeypatch.setattr(LocalWorkers, "_submit", submit)


def changes_a_file(event, arguments):
    if event == "open":
        return bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
    return event in ("os.rename", "os.remove", "os.truncate")


def is_killed(main, arguments, change):
    """Runs the command in a child, which gets SIGKILL just before that change if it makes it."""

    def child():
        changes = count()

        def hook(*event):
            if changes_a_file(*event) and next(changes) == change:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(hook)
        sys.exit(main(arguments))

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return bool(process.exitcode)


def results():
    """The files, less the report's measured times and the order in which jobs ended."""
    files = contents()
    for name in [name for name in files if name.endswith(".jsonl")]:
        files[name] = set(files[name].splitlines())
    if "r.json" in files:
        lines = files["r.json"].splitlines()
        files["r.json"] = [line for line in lines if b'"simulate"' not in line]
    return files


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    "command",
    [
        "compiler small.c --schedule none -o out",
        "compiler small.c --target zeonica -o export",
        f"opt small.c -p {TO_BUNDLE} -o small.mlir",
        f"sim out {VIEWS}",
        "rtl --architecture-spec tile.yaml -o hw",
        "map g.dot -o mapping.json",
        "tune small.c --samples 2 --jobs 1 -o tuning",
        "explore small.c --schedule none --vary fu_latencies.add=1,2 --jobs 1 -o sweep",
    ],
    ids=lambda command: command.split()[0],
)
def test_a_killed_command_leaves_no_half_and_runs_again(command, tmp_path_factory, monkeypatch):
    tool, *arguments = command.split()
    main = import_module(f"neura.tools.{tool}").main
    monkeypatch.setattr("neura.explore.plot.pareto_png", lambda *_: b"a plot, quickly")
    Path("small.c").write_text(SMALL)
    Path("tile.yaml").write_text("per_cgra_defaults: {rows: 1}\ntile_defaults: {fu_types: []}")
    Path("g.dot").write_text(GRAPH)
    compile_bundle()
    start = shutil.copytree(".", tmp_path_factory.mktemp("start") / "files")
    before, old = results(), read_bundle("out")
    assert main(arguments) == 0
    after, new = results(), read_bundle("out")
    for change in count():
        shutil.rmtree(here := Path.cwd())
        os.chdir(shutil.copytree(start, here))
        if not is_killed(main, arguments, change):
            break
        assert read_bundle("out") in (old, new)
        for name, data in results().items():
            if name.endswith(".jsonl"):
                assert data <= after[name]
            elif ".neura-" not in name:
                assert data in (before.get(name), after.get(name))
        assert main(arguments) == 0
        assert results() == after
    written = [name for name in after if after[name] not in (None, before.get(name))]
    assert change >= len(written) > 0
