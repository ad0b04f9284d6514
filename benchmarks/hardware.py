"""Runs a corpus on the Verilog of one architecture, and measures the build and the speed."""

import argparse
import resource
import statistics
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.cases import CORPUS, Case, cases
from neura.api import compile_program
from neura.arch.model import Architecture
from neura.arch.reader import load_architecture
from neura.hardware.cosim.build import testbench
from neura.hardware.cosim.compare import disagreements
from neura.hardware.cosim.run import run_on_verilog
from neura.hardware.firmware.target import firmware_files
from neura.hardware.verilog.folder import verilog_files, write_verilog
from neura.passes.schedule_tasks import ScheduleTasks
from neura.sim.inputs import check_inputs, read_arrays
from neura.sim.limits import DEFAULT_MAX_CYCLES
from neura.sim.machine import Cycles, Machine
from neura.sim.profile import profile
from neura.views.report import table


def cpu_seconds() -> float:
    """Of this process and those that it has waited for."""
    whose = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    return sum(usage.ru_utime + usage.ru_stime for usage in map(resource.getrusage, whose))


def measure(case: Case, spec: str, folder: Path) -> tuple[Cycles, Cycles, list[str]]:
    """The cycles of the circuit and of the simulator, and all that is wrong."""
    compiled, verdict, wrong = case.run(load_architecture(spec), ScheduleTasks())
    bundle, simulated = compiled.bundle, verdict.run
    inputs = check_inputs(bundle.host, read_arrays(case.folder / "inputs.npz"))
    run = run_on_verilog(bundle, firmware_files(bundle), folder, inputs, DEFAULT_MAX_CYCLES)
    wrong += disagreements(run, simulated, bundle.arch)
    if more := simulated.cycles.fabric - run.cycles.fabric:
        # Without buses, the simulator lets an engine take a kernel's banks. The circuit does not.
        found = profile(bundle, inputs, [""] * len(bundle.host.body), DEFAULT_MAX_CYCLES)
        if more != sum(stalls.total() for stalls in found.crowding.values()):
            wrong.append("the array's cycles differ")
    return run.cycles, simulated.cycles, wrong


def speed(arch: Architecture, folder: Path) -> str:
    """On a stencil that keeps the array busy. Compiling the driver counts."""
    source = CORPUS / "classic" / "jacobi2d"
    text = (source / "kernel.mlir").read_text().replace("0 to 4 ", "0 to 500 ")
    bundle = compile_program("stencil.mlir", arch, text=text).bundle
    given = check_inputs(bundle.host, read_arrays(source / "inputs.npz"))
    inputs, firmware = [np.ones_like(array) for array in given], firmware_files(bundle)
    started = cpu_seconds()
    cycles = run_on_verilog(bundle, firmware, folder, inputs, DEFAULT_MAX_CYCLES).cycles.total
    on_verilog, started = cycles / (cpu_seconds() - started), cpu_seconds()
    simulated = Machine(bundle).run(inputs).cycles.total / (cpu_seconds() - started)
    return (
        f"{on_verilog:,.0f} cycles a second over {cycles:,} cycles; "
        f"the simulator is {simulated / on_verilog:.0f} times quicker"
    )


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.hardware", description=__doc__)
    parser.add_argument("names", nargs="*", help="groups or programs, such as classic or ml/mlp")
    parser.add_argument("--architecture-spec", default="silicon_4x4")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    if not (chosen := cases(options.names)):
        parser.error("no program of the corpus has such a name")
    arch = load_architecture(options.architecture_spec)
    with tempfile.TemporaryDirectory() as name:
        folder, started = Path(name), cpu_seconds()
        write_verilog(verilog_files(arch, None, print), folder)
        testbench(folder, arch, traced=False)
        building, running = cpu_seconds() - started, speed(arch, folder)
        with ProcessPoolExecutor(options.jobs) as pool:
            on_folder = partial(measure, spec=options.architecture_spec, folder=folder)
            results = list(pool.map(on_folder, chosen))
    parts = ("total", "fabric", "host", "launch", "config", "transfer")
    rows: list[tuple[object, ...]] = [("program", *parts, "simulator's total", "check")]
    totals = defaultdict(list)
    for case, (circuit, simulated, wrong) in zip(chosen, results):
        figures = (getattr(circuit, part) for part in parts)
        rows.append((case.name, *figures, simulated.total, "; ".join(wrong) or "equal"))
        totals[case.name.partition("/")[0]].append(max(circuit.total, 1))
    print(table(rows, (0, len(rows[0]) - 1)), end="\n\n")
    means = (f"{group} {statistics.geometric_mean(of):,.0f}" for group, of in totals.items())
    right = sum(not wrong for *_, wrong in results)
    print(f"{right} of {len(results)} equal; geometric means on the Verilog: {', '.join(means)}")
    print(f"built in {building:.0f} CPU seconds; {running}")
    return int(right < len(results))


if __name__ == "__main__":
    sys.exit(main())
