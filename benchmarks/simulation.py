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


def tile_cycles_a_second(machine: Machine) -> float:
    """Of one run, in CPU time. An array's tiles count only while it is busy."""
    bundle = machine.bundle
    types = bundle.host.variables[: bundle.host.arguments]
    # Ones make no denormals, which processors are slow at.
    shapes = (x.shape if isinstance(x, BufferType) else () for x in types)
    inputs = [np.ones(shape, dtype_of(element_of(x))) for x, shape in zip(types, shapes)]
    started = time.process_time()
    run = machine.run(inputs)
    seconds = time.process_time() - started
    arrays = zip(run.arrays, bundle.arch.arrays)
    return sum(use.busy_cycles * len(array.tiles) for use, array in arrays) / seconds


def best_rates(bundles: dict[str, Bundle]) -> dict[str, float]:
    """The bundles take turns, so that a change in the machine's load meets them all."""
    machines = {spec: Machine(bundle) for spec, bundle in bundles.items()}
    rounds = [
        {spec: tile_cycles_a_second(x) for spec, x in machines.items()} for _ in range(ROUNDS)
    ]
    return {spec: max(rates[spec] for rates in rounds) for spec in machines}


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.simulation", description=__doc__)
    parser.add_argument("names", nargs="*", default=PROGRAMS, help="programs of benchmarks/large")
    rows: list[list[str]] = [["program", "plain, millions", *SYSTEMS]]
    ratios: dict[str, list[float]] = {spec: [] for spec in SYSTEMS}
    for name in parser.parse_args().names:
        path = LARGE / f"{name}.mlir"
        bundles = {x: neura.compile(path, architecture=x).bundle for x in (PLAIN, *SYSTEMS)}
        # An array that lacks the program's types leaves it to the host.
        rates = best_rates({spec: bundle for spec, bundle in bundles.items() if bundle.kernels})
        found = {spec: rates[spec] / rates[PLAIN] for spec in SYSTEMS if spec in rates}
        for spec, ratio in found.items():
            ratios[spec].append(ratio)
        cells = (f"{found[spec]:.2f}" if spec in found else "-" for spec in SYSTEMS)
        rows.append([name, f"{rates[PLAIN] / 1e6:.0f}", *cells])
    means = {spec: statistics.geometric_mean(each) for spec, each in ratios.items() if each}
    cells = (f"{means[spec]:.2f}" if spec in means else "-" for spec in SYSTEMS)
    print(table([*rows, ["geometric mean", "", *cells]]))
    return int(min(means.values()) < LEAST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
