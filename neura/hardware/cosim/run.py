"""One run of a bundle's firmware on the Verilog."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from neura.encoding.costs import memory_latency
from neura.encoding.registers import identity
from neura.errors import Location, Mismatch, NeuraError
from neura.files import write_bytes
from neura.hardware.cosim import build
from neura.hardware.cosim.job import Job, call_source
from neura.hardware.firmware.bitstream import BITSTREAM
from neura.hardware.verilog.folder import ARCHITECTURE, architecture_in
from neura.isa.bundle import Bundle
from neura.progress import Progress
from neura.sim.machine import Cycles, Run
from neura.sim.memory import Array

_PAST_LIMIT, _STRAY_ACCESS = 10, 11
"""Exit statuses of the testbench."""

_FIRST_ARENA, _BUS_ADDRESSES = 1 << 24, 1 << 32


@dataclass(frozen=True)
class Waves:
    """Where to write the waveform of the cycles in `window`."""

    path: str
    window: range


def check_architecture(bundle: Bundle, folder: Path) -> None:
    if identity(architecture_in(folder)) != identity(bundle.arch):
        raise NeuraError(
            "the bundle was compiled for another architecture than this Verilog",
            Location(str(folder / ARCHITECTURE)),
            "give neura-compiler and neura-rtl the same --architecture-spec",
        )


def c_compiler() -> list[str]:
    """The command that the variable CC names, or else `cc`."""
    compiler = shlex.split(os.environ.get("CC", "")) or ["cc"]
    if shutil.which(compiler[0]) is None:
        cause = f"running the driver needs a C compiler, and '{compiler[0]}' is not on PATH"
        raise NeuraError(cause, fix="install one, or name it in the variable CC")
    return compiler


def compile_firmware(bundle: Bundle, firmware: Mapping[str, bytes], scratch: Path) -> Path:
    """The firmware and the harness as a shared library in `scratch`."""
    sources = {name: data for name, data in firmware.items() if name.endswith((".c", ".h"))}
    sources |= {name: (build.HERE / name).read_bytes() for name in ("harness.c", "testbench.h")}
    sources["call.c"] = call_source(bundle.host).encode()
    for name, data in sources.items():
        (scratch / name).write_bytes(data)
    options = ("-std=c99", "-ffp-contract=off", "-DNEURA_COSIMULATION", "-shared", "-fPIC")
    units = sorted(name for name in sources if name.endswith(".c"))
    command = [*c_compiler(), *options, *units, "-lm", "-o", "firmware.so"]
    done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, errors="replace")
    if done.returncode:
        cause = "\n  ".join(["the driver does not compile:", *done.stderr.splitlines()[:12]])
        raise NeuraError(cause, fix="compile the program again with --target firmware")
    return scratch / "firmware.so"


def run_on_verilog(
    bundle: Bundle,
    firmware: Mapping[str, bytes],
    folder: Path,
    inputs: Sequence[Array],
    max_cycles: int,
    waves: Waves | None = None,
    progress: Progress = None,
) -> Run:
    """Runs on arguments that `check_inputs` has passed. Every figure is the circuit's."""
    check_architecture(bundle, folder)
    testbench = build.testbench(folder, bundle.arch, waves is not None, progress)
    with tempfile.TemporaryDirectory(prefix="neura-run-") as name:
        scratch = Path(name)
        library, memory = compile_firmware(bundle, firmware, scratch), scratch / "memory.bin"
        command = [testbench.resolve(), library, memory, memory_latency(bundle.arch), max_cycles]
        if waves:
            command += [scratch / "waves.vcd", waves.window.start, waves.window.stop]
        header = firmware.get("neura_types.h") or firmware["neura_driver.h"]  # An older bundle's.
        statuses = re.findall(r"^ +NEURA_(\w+)", header.decode(), re.MULTILINE)
        arena = _FIRST_ARENA
        while True:
            job = Job(memory, bundle, firmware[BITSTREAM], inputs, arena)
            if job.bytes > _BUS_ADDRESSES:
                cause = "the buffers do not fit in the 4 GiB that the data bus reaches"
                raise NeuraError(cause, fix="use smaller buffers")
            done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
            if done.returncode or statuses[job.status] != "OUT_OF_MEMORY":
                break
            arena *= 4
        if waves and (scratch / "waves.vcd").is_file():
            write_bytes(waves.path, (scratch / "waves.vcd").read_bytes())
        _check_end(done, statuses[job.status], folder, max_cycles)
        return result_of(job)


def _check_end(
    done: subprocess.CompletedProcess[str], status: str, folder: Path, max_cycles: int
) -> None:
    where, fix = Location(str(folder)), "look at the waveform with --vcd"
    if done.returncode == _PAST_LIMIT:
        cause = f"the run on the Verilog passed the limit of {max_cycles:,} cycles"
        raise NeuraError(cause, where, f"raise --max-cycles, or {fix}")
    if done.returncode == _STRAY_ACCESS:
        cause = f"the Verilog accessed memory that is not there: {done.stderr.strip()}"
        raise Mismatch(cause, where, fix)
    if done.returncode:
        said = (done.stderr + done.stdout).strip() or f"status {done.returncode}"
        raise Mismatch(f"the run on the Verilog broke off: {said}", where, fix)
    if status in ("DAMAGED_BITSTREAM", "OTHER_PROGRAM", "OTHER_HARDWARE"):
        cause = f"the driver refuses to run, with NEURA_{status}"
        raise NeuraError(cause, where, "write the firmware and the Verilog again")
    if status != "OK":
        raise Mismatch(f"the driver stopped with NEURA_{status}", where, fix)


def result_of(job: Job) -> Run:
    host, launch, config, access, wait = job.activities()
    arrays = job.usage()
    fabric = sum(array.busy_cycles for array in arrays)
    transfer = sum(array.transfer_cycles for array in arrays)
    cycles = Cycles(sum(job.activities()), fabric, host, launch, config, transfer, access, wait)
    return Run(job.outputs(), cycles, sum(array.launches for array in arrays), 0, arrays)
