"""Calls that are shared out among forks."""

import os
import signal
import subprocess
import sys
import threading
from functools import partial

import psutil
import pytest

from neura.cores import cores, in_any_order
from neura.errors import UsageError
from neura.workers.pool import LocalWorkers

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def results(calls, processes=2, hear=lambda _: None):
    return [result for _, result in sorted(in_any_order(calls, processes, hear))]


def test_calls_run_in_other_processes_that_then_end():
    makers = set(results([os.getpid] * 5))
    assert len(makers) == 2 and not any(map(psutil.pid_exists, makers))
    assert results([os.getpid] * 2, processes=1) == [os.getpid()] * 2


def test_a_fork_hears_what_the_others_found():
    heard = []
    reading, writing = os.pipe()

    def waits():
        return os.read(reading, 1) and "second"

    def wakes():
        return os.write(writing, b".") and "third"

    def waits_for_ever():
        signal.pause()

    calls = [lambda: "first", waits, wakes, waits_for_ever, lambda: list(heard)]
    found = in_any_order(calls, 2, heard.append)
    told = next(result for position, result in found if position == 4)
    found.close()
    assert told and set(told) <= set(heard[:3])


def test_a_call_whose_fork_dies_is_made_here():
    parent = os.getpid()

    def fragile(number):
        return number if os.getpid() == parent else os.kill(os.getpid(), signal.SIGKILL)

    assert results([partial(fragile, number) for number in range(4)]) == [0, 1, 2, 3]


def test_an_exception_is_raised_as_without_forks():
    with pytest.raises(ZeroDivisionError):
        results([int, lambda: 1 / 0, int])


def test_nothing_forks_while_another_thread_is_in_neura():
    entered, may_leave = threading.Event(), threading.Event()
    thread = threading.Thread(target=results, args=([lambda: entered.set() or may_leave.wait()],))
    idle = threading.Thread(target=may_leave.wait)
    try:
        idle.start()
        assert os.getpid() not in results([os.getpid] * 2)
        thread.start()
        entered.wait()
        assert results([os.getpid] * 2) == [os.getpid()] * 2
    finally:
        may_leave.set()


def _cores_of_a_worker(_):
    return cores()


def test_a_worker_has_one_core(monkeypatch):
    monkeypatch.setenv("NEURA_JOBS", "3")
    workers = LocalWorkers(1)
    try:
        assert cores() == 3 and list(workers.run(_cores_of_a_worker, [0])) == [(0, 1)]
    finally:
        workers.close()


@pytest.mark.parametrize("text", ["0", "-1", "two", "²"])
def test_a_bad_number_of_jobs_is_refused(text, monkeypatch):
    monkeypatch.setenv("NEURA_JOBS", text)
    with pytest.raises(UsageError, match="NEURA_JOBS"):
        cores()


SCRIPT = """
import os, signal
from neura.cores import in_any_order

def waits():
    os.write(1, b"%d\\n" % os.getpid())
    signal.pause()

try:
    list(in_any_order([waits, waits], 2, print))
except KeyboardInterrupt:
    print("interrupted")
"""


def test_ctrl_c_ends_the_forks_of_a_script_without_a_main_guard(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    with subprocess.Popen(
        [sys.executable, script],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
    ) as process:
        forks = [int(process.stdout.readline()) for _ in range(2)]
        os.killpg(process.pid, signal.SIGINT)
        assert process.stdout.read() == "interrupted\n"
    assert not any(map(psutil.pid_exists, forks))
