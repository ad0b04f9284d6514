"""The time to compile the corpus, beside that of another checkout of Neura."""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean

from benchmarks.cases import cases

_TIMER = """
import sys, time, neura
for path in sys.stdin:
    started = time.process_time()
    neura.compile(path.rstrip("\\n"), architecture=sys.argv[1])
    print(time.process_time() - started, flush=True)
"""
"""It uses only what every release offers."""


class Timer:
    """A process that compiles with one checkout."""

    def __init__(self, checkout: Path, architecture: str) -> None:
        self.checkout = checkout
        self.process = subprocess.Popen(
            [sys.executable, "-c", _TIMER, architecture],
            cwd=checkout,
            env=os.environ | {"PYTHONPATH": str(checkout)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def seconds(self, program: Path) -> float:
        """Of the processor."""
        assert self.process.stdin is not None and self.process.stdout is not None
        print(program.resolve(), file=self.process.stdin, flush=True)
        if not (answer := self.process.stdout.readline()):
            raise SystemExit(f"{self.checkout} could not compile {program}")
        return float(answer)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.compile_time", description=__doc__)
    parser.add_argument("checkout", type=Path, help="the folder that holds the other `neura`")
    parser.add_argument("programs", nargs="*", help="such as classic or ml/mlp; by default all")
    parser.add_argument("--architecture-spec", default="counter_4x4", help="a shipped one")
    options = parser.parse_args()
    if not (options.checkout / "neura" / "__init__.py").is_file():
        parser.error(f"{options.checkout} is not a checkout of Neura")
    if not (chosen := cases(options.programs)):
        parser.error("no program of the corpus has such a name")
    folders = Path(__file__).parents[1], options.checkout
    ours, theirs = (Timer(folder.resolve(), options.architecture_spec) for folder in folders)
    ratios = []
    with ours.process, theirs.process:
        [warm_up] = cases(["classic/bicg"])
        for timer in (ours, theirs):  # What is loaded once is not counted.
            timer.seconds(warm_up.folder / "kernel.mlir")
        print(f"{'program':32}{'here':>9}{'there':>9}{'ratio':>7}")
        for case in chosen:  # In turns, so that both meet the same load on the machine.
            here, there = (timer.seconds(case.folder / "kernel.mlir") for timer in (ours, theirs))
            ratios.append(here / there)
            print(f"{case.name:32}{here:7.2f} s{there:7.2f} s{ratios[-1]:7.2f}", flush=True)
    print(f"geometric mean of {len(ratios)} ratios: {geometric_mean(ratios):.2f}")
    if geometric_mean(ratios) > 1:
        raise SystemExit("the corpus compiles more slowly than in the other checkout")


if __name__ == "__main__":
    main()
