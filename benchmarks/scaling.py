"""How compile time grows with the number of nests, and memory with the number of iterations."""

import argparse
import tempfile
import time
from pathlib import Path

from benchmarks.speed import measure_process
from neura.api import compile_program
from neura.arch.reader import load_architecture
from neura.passes.schedule_tasks import ScheduleTasks

GRID = "memref<16x16xi32>"


def nests(count: int) -> str:
    """Each reads what the last one wrote. They differ, so none can borrow another's mapping."""
    lines = [f"func.func @f(%m0: {GRID}, %m1: {GRID}) {{"]
    for n in range(count):
        source, target = f"%m{n % 2}", f"%m{1 - n % 2}"
        steps = [("addi", "xori", "muli", "maxsi")[n >> 2 * k & 3] for k in range(5)]
        lines += [
            f"%k{n} = arith.constant {n + 2} : i32",
            "affine.for %i = 0 to 16 { affine.for %j = 0 to 16 {",
            f"%x0 = affine.load {source}[%j, %i] : {GRID}",
            *(f"%x{k + 1} = arith.{op} %x{k}, %k{n} : i32" for k, op in enumerate(steps)),
            f"affine.store %x5, {target}[%i, %j] : {GRID}",
            "} }",
        ]
    return "\n".join([*lines, "return }"])


def iterations(count: int) -> str:
    return f"""func.func @f(%a: memref<100xi32>) {{
      affine.for %t = 0 to {count} {{
        %b = memref.alloc() : memref<100xi32>
        memref.copy %a, %b : memref<100xi32> to memref<100xi32>
        affine.for %i = 0 to 100 {{
          %x = affine.load %b[99 - %i] : memref<100xi32>
          affine.store %x, %a[%i] : memref<100xi32>
        }}
      }}
      return }}"""


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.scaling", description=__doc__)
    parser.add_argument("--schedule", default="auto")
    parser.add_argument("--nests", type=int, default=20, help="in the smaller program")
    options = parser.parse_args()
    schedule = ScheduleTasks(options.schedule)
    arch, seconds = load_architecture("counter_4x4"), []
    compile_program("warm.mlir", arch, text=nests(1), schedule=schedule)
    for count in (options.nests, 10 * options.nests):
        started = time.process_time()
        compile_program("nests.mlir", arch, text=nests(count), schedule=schedule)
        seconds.append(time.process_time() - started)
        print(f"{count} nests compile in {seconds[-1]:.2f} s")
    print(f"ten times the nests: {seconds[1] / seconds[0]:.1f} times the time")
    with tempfile.TemporaryDirectory() as folder:
        for count in (20_000, 200_000):
            path = Path(folder, "iterations.mlir")
            path.write_text(iterations(count))
            print(
                f"{200 * count:,} iterations run in {measure_process([path, '--simulate'])[1]} MB"
            )


if __name__ == "__main__":
    main()
