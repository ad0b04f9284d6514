"""Ctrl-C gives one line and status 130, whenever it comes."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.files.support import COMPILE, GRAPH, compile_bundle, contents, script

WHILE_LOADING = """
import signal, sys
def hook(event, arguments):
    if event == "import" and arguments[0] == "yaml":
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(hook)
"""

# The solver holds the interpreter, so the signal comes from a shell. The problem, 14 pigeons in 13
# holes, outlasts any delay.
WHILE_SOLVING = """
import os, subprocess
from neura.mapper import exact
from neura.mapper.graph import MappingError
def no_mapping(*_, **__):
    raise MappingError("none")
def pigeons(code, _):
    formula = code.formula
    seats = [formula.fresh(13) for _ in range(14)]
    for pigeon in seats:
        formula.add(*pigeon)
    for hole in zip(*seats):
        formula.at_most_one(hole)
    subprocess.Popen(["sh", "-c", f"sleep 0.5; kill -INT {os.getpid()}"])
    formula.solve(10**9)
exact.map_graph, exact._within_window = no_mapping, pigeons
"""

WHILE_MOVING_FILES = """
import os, signal
replace, done = os.replace, []
def counted(*paths):
    replace(*paths)
    done.append(paths)
    if len(done) == 4:
        signal.raise_signal(signal.SIGINT)
os.replace = counted
"""

# A test runner that was started in the background hands on a handler that ignores the signal.
AS_IN_A_TERMINAL = "import signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n"


def interrupted(when, tool, *arguments):
    command = [sys.executable, "-c", AS_IN_A_TERMINAL + when + script(tool), *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    return (done.returncode, done.stderr) == (130, "error: interrupted\n")


@pytest.mark.parametrize("tool", ["opt", "compiler", "sim", "map", "tune", "explore"])
def test_at_start_up(tool):
    assert interrupted(WHILE_LOADING, tool, "--help")


def test_in_the_solver():
    Path("g.dot").write_text(GRAPH)
    assert interrupted(WHILE_SOLVING, "map", "g.dot", "--exact")


def test_a_bundle_that_is_half_in_place_is_finished():
    compile_bundle("-DK=5")
    new = contents("out")
    compile_bundle()
    assert interrupted(WHILE_MOVING_FILES, "compiler", *COMPILE, "-DK=5")
    assert contents("out") == new
