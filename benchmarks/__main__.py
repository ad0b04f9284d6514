"""Runs a corpus, checks every result, and prints cycles, IIs, compile time and simulator speed."""

import argparse
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.cases import CORPUS, cases
from benchmarks.speed import simulator_speed, whole_process
from neura.arch.reader import load_architecture
from neura.views.report import table


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help="groups or programs, such as classic or ml/mlp")
    parser.add_argument("--corpus", type=Path, default=CORPUS)
    parser.add_argument("--architecture-spec", default="counter_4x4")
    parser.add_argument(
        "--process", action="store_true", help="also time each as a whole neura-compiler process"
    )
    options = parser.parse_args()
    arch = load_architecture(options.architecture_spec)
    if not (chosen := cases(options.names, options.corpus)):
        parser.error("no program of the corpus has such a name")
    heading = ["program", "cycles", "launches", "on array", "compile s", "simulate s"]
    heading += ["process s", "MB"] * options.process
    rows: list[Sequence[object]] = [[*heading, "check", "II (bound)"]]
    cycles, ratios, failed = [], [], 0
    for case in chosen:
        compiled, verdict, wrong = case.run(arch)
        run, kernels = verdict.run, compiled.bundle.kernels.values()
        bounds = [(kernel.ii, max(kernel.rec_mii, kernel.res_mii)) for kernel in kernels]
        arithmetic = verdict.reference.host_arithmetic
        share = f"{max(1 - run.host_arithmetic / arithmetic, 0):.1%}" if arithmetic else "-"
        row: list[object] = [case.name, run.cycles.total, run.launches, share]
        row += [f"{compiled.seconds['compile']:.2f}", f"{verdict.seconds:.3f}"]
        if options.process:
            seconds, megabytes = whole_process(case, options.architecture_spec)
            row += [f"{seconds:.2f}", megabytes]
        iis = " ".join(f"{ii}" if ii == bound else f"{ii}({bound})" for ii, bound in bounds)
        rows.append([*row, "WRONG" if wrong else "exact", iis])
        cycles.append(max(run.cycles.total, 1))
        ratios += [ii / bound for ii, bound in bounds]
        failed += bool(wrong)
    print(table(rows, (0, len(heading) + 1)))
    print(f"\n{len(chosen) - failed} of {len(chosen)} exact", end="; ")
    print(f"geometric mean {statistics.geometric_mean(cycles):,.0f} cycles")
    if ratios:
        print(f"{ratios.count(1)} of {len(ratios)} kernels at their bound", end="; ")
        print(f"geometric mean of II over the bound {statistics.geometric_mean(ratios):.3f}")
    print(simulator_speed(arch))
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
