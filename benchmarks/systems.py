"""Large programs on four arrays, behind a scratchpad, and on an array without floats."""

import sys
import time
from pathlib import Path

import numpy as np

import neura
from neura.api import Compiled
from neura.sim.machine import Machine, Run
from neura.views.report import table

LARGE = Path(__file__).parent / "large"


def checked(name: str, spec: str) -> tuple[Compiled, Run, Run]:
    """The program, its run and the reference's, which is all on the host."""
    compiled = neura.compile(LARGE / f"{name}.mlir", architecture=spec)
    verdict = compiled.check()
    if verdict.differences:
        sys.exit(f"{name} on {spec}: {verdict.differences[0]}")
    return compiled, verdict.run, verdict.reference


def tile_cycles_a_second(compiled: Compiled) -> float:
    """For gemm. Counts an array's tiles only while it is busy, and takes the best of five runs."""
    machine, seconds = Machine(compiled.bundle), []
    for _ in range(5):
        started = time.perf_counter()
        run = machine.run([np.ones((128, 128), np.int32)] * 3)
        seconds.append(time.perf_counter() - started)
    arrays = zip(run.arrays, compiled.bundle.arch.arrays)
    return sum(use.busy_cycles * len(array.tiles) for use, array in arrays) / min(seconds)


def main() -> None:
    names = ("gemm", "2mm", "3mm", "conv2d", "blur")
    specs = ("counter_4x4", "quad_4x4", "scratchpad_4x4")
    found = {(name, spec): checked(name, spec) for name in names for spec in specs}
    rows: list[tuple[object, ...]] = [
        ("program", "one", "four", "times quicker", "scratchpad", "times slower", "moved", "stalls")
    ]
    for name in names:
        one, four, small = (found[name, spec][1] for spec in specs)
        [use], cycles = small.arrays, [run.cycles.total for run in (one, four, small)]
        moved = (use.bytes_in + use.bytes_out) / sum(x.nbytes for x in small.outputs.values())
        row = (name, *cycles[:2], f"{cycles[0] / cycles[1]:.2f}", cycles[2])
        rows.append((*row, f"{cycles[2] / cycles[0]:.2f}", f"{moved:.2f}", use.stall_cycles))
    print(table(rows), "moved: the scratchpad's bytes over those of the arguments", sep="\n")
    _, run, host = checked("mixed", "integer_4x4")
    print(f"\nmixed on integer_4x4: {run.cycles.total:,} cycles; on the host {host.cycles.total:,}")
    rates = [tile_cycles_a_second(found["gemm", spec][0]) for spec in specs[:2]]
    print(f"four arrays simulate {rates[1] / rates[0]:.2f} times the tile-cycles a second of one")


if __name__ == "__main__":
    main()
