"""Real processes and a real cluster: the same results everywhere, and deaths survived."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from neura.errors import NeuraError
from neura.tools import explore, tune
from neura.workers import cluster as dask_workers
from neura.workers.children import Lost
from neura.workers.cluster import ClusterWorkers
from neura.workers.pool import LocalWorkers
from tests.explore.conftest import rows

SWEEP = [
    *("k.mlir", "--architecture-spec=counter_4x4", "--schedule=none"),
    "--vary=per_cgra_defaults.rows+columns=2:2..4,3:2..3",
    "--vary=per_cgra_defaults.base_topology=mesh,king_mesh",
    "--vary=tile_defaults.num_registers=8,16",
    "--vary=fu_latencies.add=1..5",
]
DIE = "__import__('os')._exit(1)"


def until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never happened")


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def stop(command, ready, how):
    """Signals the command alone, waits for its workers to go, and gives its status and messages."""
    with subprocess.Popen([sys.executable, "-c", *command], stderr=subprocess.PIPE) as process:
        try:
            until(lambda: ready() or process.poll() is not None)
            children = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(how)
            until(lambda: all(map(ended, children)))
            assert children
            return process.wait(), process.stderr.read().decode()
        finally:
            process.kill()


def test_100_points_locally_on_a_cluster_and_after_a_kill(cluster, folder):
    def recorded():
        record = Path("killed/runs.jsonl")
        return record.read_text().count("\n") - 1 if record.exists() else 0

    assert explore.main([*SWEEP, "-o", "local", "--jobs=3"]) == 0
    assert explore.main([*SWEEP, "-o", "dask", "--scheduler", cluster.scheduler_address]) == 0
    command = ["from neura.tools.explore import main; main()", *SWEEP, "-o", "killed", "--jobs=2"]
    assert stop(command, lambda: recorded() >= 30, signal.SIGKILL)[0] == -signal.SIGKILL
    assert 30 <= recorded() < 100
    assert explore.main([*SWEEP, "-o", "killed", "--jobs=2"]) == 0
    assert recorded() == 100
    assert [row["status"] for row in rows("local/results.csv")] == ["ok"] * 100
    for name in ("results.csv", "designs.csv"):
        assert len({Path(each, name).read_bytes() for each in ("local", "dask", "killed")}) == 1


def test_tuning_does_not_depend_on_where_it_runs(cluster, folder):
    for name, where in (
        ("local", "--jobs=1"),
        ("dask", f"--scheduler={cluster.scheduler_address}"),
    ):
        assert tune.main(["k.mlir", "--samples=2", "-o", name, where]) == 0
    for name in ("weights.json", "k.schedule.yaml"):
        assert Path("local", name).read_bytes() == Path("dask", name).read_bytes()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_busy_worker_ends_with_the_command(folder, how):
    script = """
import contextlib, signal, sys
from neura.tools.command import run
from neura.workers.pool import LocalWorkers
signal.signal(signal.SIGINT, signal.default_int_handler)
def body():
    with contextlib.closing(LocalWorkers(1)) as workers:
        list(workers.run(exec, ["open('busy', 'w')\\nwhile True: pass"] * 3))
sys.exit(run(body))"""
    expected = (130, "error: interrupted\n") if how == signal.SIGINT else (-how, "")
    assert stop([script], Path("busy").exists, how) == expected


@pytest.mark.parametrize("place", ["local", "cluster"])
def test_a_death_is_retried_and_costs_no_other_job(place, request, tmp_path):
    mark = repr(str(tmp_path / "tried"))
    once = f"7 if __import__('os').path.exists({mark}) else open({mark}, 'w') and {DIE}"
    if place == "local":
        workers = LocalWorkers(2)
    else:
        workers = ClusterWorkers(request.getfixturevalue("cluster").scheduler_address, print)
    with closing(workers):
        found = dict(workers.run(eval, ["1", DIE, "print('noise') or 2", once, "3"]))
        assert found == {0: 1, 1: Lost(), 2: 2, 3: 7, 4: 3}
        with pytest.raises(ZeroDivisionError):
            list(workers.run(eval, ["__import__('time').sleep(0.2) or 1 / 0", "absent"]))


def test_a_dask_worker_that_is_killed_loses_nothing(cluster):
    with closing(ClusterWorkers(cluster.scheduler_address, print)) as workers:
        results = workers.run(eval, ["__import__('time').sleep(0.05)"] * 12)
        first = next(results)
        os.kill(next(iter(cluster.workers.values())).pid, signal.SIGKILL)
        assert dict([first, *results]) == dict.fromkeys(range(12))


def test_another_release_on_the_cluster_is_refused(cluster, monkeypatch):
    monkeypatch.setattr(dask_workers, "release", lambda: "0.0")
    workers = ClusterWorkers(cluster.scheduler_address, print)
    with closing(workers), pytest.raises(NeuraError, match=r"this is Neura 0\.0"):
        list(workers.run(abs, [1]))


def test_no_scheduler_and_no_dask(folder, monkeypatch, capsys):
    monkeypatch.setattr(dask_workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        command = [*SWEEP, "-o", "out", f"--scheduler=127.0.0.1:{deaf.getsockname()[1]}"]
        assert explore.main(command) == 1
        assert "cannot reach a Dask scheduler" in capsys.readouterr().err
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert explore.main(command) == 1
    assert 'pip install ".[cluster]"' in capsys.readouterr().err and not Path("out").exists()
