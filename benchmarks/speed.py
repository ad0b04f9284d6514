"""The time and memory that compiling and simulating take."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.cases import CORPUS, Case
from benchmarks.stepper import Stepper
from neura.api import compile_program
from neura.arch.model import Architecture
from neura.passes.schedule_tasks import ScheduleTasks
from neura.sim.inputs import check_inputs, read_arrays
from neura.sim.machine import Machine


def measure_process(arguments: list[str | Path]) -> tuple[float, int]:
    """The seconds and the peak megabytes of one `neura-compiler` command."""
    started = time.perf_counter()
    command = [Path(sys.executable).with_name("neura-compiler"), *arguments]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    megabytes = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
    return time.perf_counter() - started, megabytes


def whole_process(case: Case, spec: str, schedule: str) -> tuple[float, int]:
    options = ["--architecture-spec", spec, "--schedule", schedule, "--simulate", "--inputs"]
    return measure_process([case.folder / "kernel.mlir", *options, case.folder / "inputs.npz"])


def simulator_speed(arch: Architecture) -> str:
    """On a five-point stencil, which keeps most of a 4x4 array busy. Code generation counts."""
    folder = CORPUS / "classic" / "jacobi2d"
    text, inputs = (folder / "kernel.mlir").read_text(), read_arrays(folder / "inputs.npz")
    plain = ScheduleTasks("none")
    short = compile_program("stencil.mlir", arch, text=text, schedule=plain).bundle
    long = compile_program(
        "stencil.mlir", arch, text=text.replace("0 to 4 ", "0 to 8000 "), schedule=plain
    ).bundle
    # Ones stay ones, whereas decaying values would end as denormals, which processors are slow at.
    arguments = [np.ones_like(array) for array in check_inputs(short.host, inputs)]
    started = time.perf_counter()
    cycles = Machine(long).run(arguments).cycles.total
    native = cycles / (time.perf_counter() - started)
    stepper, started = Stepper(short), time.perf_counter()
    stepper.run(arguments)
    python = stepper.total() / (time.perf_counter() - started)
    return (
        f"simulator: {native / 1e6:.1f} million cycles a second over {cycles:,} cycles, "
        f"{native / python:,.0f} times the Python stepper"
    )
