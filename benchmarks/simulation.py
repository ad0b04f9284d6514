"""The simulator's speed on arrays with scratchpads, over its speed on a plain array."""

import argparse
import statistics
import sys
import time

import numpy as np

import neura
from benchmarks.systems import LARGE
from neura.isa.bundle import Bundle
from neura.isa.types import BufferType, element_of
from neura.sim.machine import Machine
from neura.sim.memory import dtype_of
from neura.views.report import table

PROGRAMS = ("gemm", "2mm", "3mm", "conv2d", "blur")
PLAIN, SYSTEMS = "counter_4x4", ("scratchpad_4x4", "quad_4x4", "silicon_4x4")
ROUNDS = 7
LEAST_RATIO = 0.5


def tile_cycles_a_second(bundle: Bundle) -> tuple[float, float]:
    """Of a run alone, and with the generation of its native code; in CPU time.

    An array's tiles count only while it is busy.
    """
    types = bundle.host.variables[: bundle.host.arguments]
    # Ones make no denormals, which processors are slow at.
    shapes = (x.shape if isinstance(x, BufferType) else () for x in types)
    inputs = [np.ones(shape, dtype_of(element_of(x))) for x, shape in zip(types, shapes)]
    started = time.process_time()
    machine = Machine(bundle)
    generating = time.process_time() - started
    seconds = []
    for _ in range(ROUNDS):
        started = time.process_time()
        run = machine.run(inputs)
        seconds.append(time.process_time() - started)
    work = sum(use.busy_cycles * len(x.tiles) for use, x in zip(run.arrays, bundle.arch.arrays))
    return work / min(seconds), work / (min(seconds) + generating)


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.simulation", description=__doc__)
    parser.add_argument("names", nargs="*", default=PROGRAMS, help="programs of benchmarks/large")
    rows: list[list[str]] = [["program", "plain, millions", *SYSTEMS]]
    ratios: dict[str, list[list[float]]] = {spec: [] for spec in SYSTEMS}
    for name in parser.parse_args().names:
        path = LARGE / f"{name}.mlir"
        bundles = {x: neura.compile(path, architecture=x).bundle for x in (PLAIN, *SYSTEMS)}
        plain = tile_cycles_a_second(bundles[PLAIN])
        rows.append([name, cell([rate / 1e6 for rate in plain])])
        for spec in SYSTEMS:
            if not bundles[spec].kernels:  # It lacks the program's types.
                rows[-1].append("-")
                continue
            rates = tile_cycles_a_second(bundles[spec])
            ratios[spec].append([rate / base for rate, base in zip(rates, plain)])
            rows[-1].append(cell(ratios[spec][-1]))
    means = [list(map(statistics.geometric_mean, zip(*each))) for each in ratios.values()]
    print(table([*rows, ["geometric mean", "", *map(cell, means)]]))
    print("Each is for a run alone, and then with the generation of its code.")
    return int(any(ratio < LEAST_RATIO for mean in means for ratio in mean))


def cell(figures: list[float]) -> str:
    return " / ".join(f"{figure:.2f}" for figure in figures)


if __name__ == "__main__":
    sys.exit(main())
