"""The integer kernels on each target, in its interpreter, against gcc's results.

python -m benchmarks.targets [KERNEL...]
"""

import argparse
import ctypes
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from neura.checking import Verdict
from neura.sim.compare import differences
from neura.sim.limits import DEFAULT_MAX_CYCLES
from neura.sim.memory import Array
from neura.targets.export import TARGETS, Export, export_program
from neura.views.report import table

SOURCE = Path(__file__).with_name("integer_kernels.c")


def arguments_by_kernel(seed: int = 0) -> dict[str, list[Array]]:
    """The first eight have the sizes at which the machines' own kernels were measured."""
    rng = np.random.default_rng(seed)

    def small(*shape: int) -> Array:
        return rng.integers(-1000, 1000, shape, np.int32)

    def wide(*shape: int) -> Array:
        return rng.integers(-(2**31), 2**31, shape, np.int32)

    def scalar(value: int) -> Array:
        return np.array(value, np.int32)

    return {
        "bitcount": [scalar(0x7FFF)],
        "reversebits": [wide(), scalar(32)],
        "isqrt": [scalar(123456789)],
        "gsm": [np.append(rng.integers(-32767, 32767, 39, np.int32), scalar(-32768))],
        "sha": [wide(80)],
        "dot": [small(32), small(32)],
        "axpy": [small(), small(16), small(16)],
        "relu": [wide(32), wide(32)],
        "gemv": [small(6, 8), small(8), small(6)],
        "gemm": [small(4, 5), small(5, 6), small(4, 6)],
        "transpose": [wide(5, 7), wide(7, 5)],
        "blur": [small(8, 8), small(8, 8)],
        "triangle": [wide(8, 8)],
        "count_less": [wide(24), wide(24), scalar(24)],
        "argmin": [wide(24)],
        "clamp": [wide(24), scalar(-(2**30)), scalar(2**30)],
        "compact": [wide(24), wide(24)],
        "find": [rng.permutation(24).astype(np.int32), scalar(7)],
        "collatz": [scalar(27)],
        "histogram": [wide(32), small(8)],
        "prefix_sum": [wide(24), scalar(24)],
        "reverse": [wide(20)],
        "bubble_sort": [wide(10)],
        "paths": [wide(6, 6)],
        "fnv": [wide(6).view(np.int8)[:23], scalar(23)],
        "energy": [wide(12).view(np.int16)],
        "fibonacci": [scalar(60)],
        "centre": [small(16)],
    }


def by_gcc(folder: Path) -> ctypes.CDLL:
    subprocess.run(["gcc", "-O2", "-shared", "-fPIC", SOURCE, "-o", folder / "all.so"], check=True)
    return ctypes.CDLL(str(folder / "all.so"))


def check(
    export: Export, arguments: Sequence[Array], library: ctypes.CDLL
) -> tuple[Verdict, list[str]]:
    """The run, and how it differs from the reference and from gcc's code in the `library`."""
    inputs = {f"arg{n}": array for n, array in enumerate(arguments)}
    verdict = export.reference.check(export.machine, inputs, DEFAULT_MAX_CYCLES)
    copies = {name: array.copy() for name, array in inputs.items()}
    passed = (ctypes.c_void_p(x.ctypes.data) if x.ndim else int(x) for x in copies.values())
    copies["result0"] = np.array(library[export.host.name](*passed), np.int32)
    wanted = {name: copies[name] for name in verdict.run.outputs}
    return verdict, verdict.differences + differences(verdict.run.outputs, wanted)


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.targets", description=__doc__)
    parser.add_argument("kernels", nargs="*")
    kernels, failures = arguments_by_kernel(), list[str]()
    rows: list[list[object]] = [["kernel", *["II", "launches", "array", "all"] * len(TARGETS)]]
    with tempfile.TemporaryDirectory() as folder:
        library = by_gcc(Path(folder))
        for name in parser.parse_args().kernels or kernels:
            rows.append([name])
            for target in TARGETS.values():
                export = export_program(SOURCE, target, name)
                verdict, wrong = check(export, kernels[name], library)
                failures += (f"{name} on {target.title}: {line}" for line in wrong)
                iis, run = ", ".join(str(x.ii) for x in export.kernels.values()), verdict.run
                rows[-1] += [iis or "host", run.launches, run.cycles.fabric, run.cycles.total]
    print(", then ".join(target.title for target in TARGETS.values()))
    print(table(rows), *failures, sep="\n")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
