"""The programs of benchmarks/c against gcc's results and the cycles of their MLIR versions.

python -m benchmarks.c_programs [GROUP/NAME...]
"""

import ctypes
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from benchmarks.cases import CORPUS
from neura.api import compile_program
from neura.arch.reader import load_architecture
from neura.sim.compare import differences
from neura.sim.inputs import read_arrays
from neura.sim.memory import Array

SOURCES = Path(__file__).parent / "c"
GCC = ("gcc", "-O0", "-ffp-contract=off", "-fwrapv", "-fsigned-char", "-w", "-shared", "-fPIC")
MOST_RATIO = 1.1


def programs(prefixes: Sequence[str] = ()) -> list[str]:
    """Each `group/name` that starts with one of `prefixes`, or all."""
    names = sorted(f"{path.parent.name}/{path.stem}" for path in SOURCES.glob("*/*.c"))
    return [name for name in names if not prefixes or name.startswith(tuple(prefixes))]


def build(source: Path, folder: Path) -> ctypes.CDLL:
    library = folder / f"{source.parent.name}-{source.stem}.so"
    subprocess.run([*GCC, source, "-o", library, "-lm"], check=True)
    return ctypes.CDLL(str(library))


def call(
    library: ctypes.CDLL, name: str, inputs: Mapping[str, Array], result: np.dtype | None = None
) -> dict[str, Array]:
    """The outputs of a native function, under the simulator's names."""
    arrays = {f"arg{n}": np.array(inputs[f"arg{n}"], order="C") for n in range(len(inputs))}
    function = library[name]
    function.restype = None if result is None else np.ctypeslib.as_ctypes_type(result)
    returned = function(
        *(
            ctypes.c_void_p(x.ctypes.data)
            if x.ndim
            else np.ctypeslib.as_ctypes_type(x.dtype)(x.item())
            for x in arrays.values()
        )
    )
    outputs = {key: array for key, array in arrays.items() if array.ndim}
    return outputs if result is None else outputs | {"result0": np.asarray(returned, result)}


def main(prefixes: Sequence[str]) -> int:
    if not shutil.which(GCC[0]):
        sys.exit("error: this comparison needs gcc")
    arch, failures = load_architecture("counter_4x4"), 0
    print(f"{'program':26}{'C':>9}{'MLIR':>9}{'ratio':>7}  results")
    with tempfile.TemporaryDirectory() as folder:
        for name in programs(prefixes):
            source, inputs = SOURCES / f"{name}.c", read_arrays(CORPUS / name / "inputs.npz")
            compiled = compile_program(source, arch)
            ours = compiled.check(inputs)
            theirs = compile_program(CORPUS / name / "kernel.mlir", arch).check(inputs)
            outputs = ours.run.outputs
            result = outputs["result0"].dtype if "result0" in outputs else None
            native = call(build(source, Path(folder)), compiled.bundle.host.name, inputs, result)
            wrong = ours.differences + differences(outputs, native)
            cycles, target = ours.run.cycles.total, theirs.run.cycles.total
            slow = cycles > MOST_RATIO * target
            failures += bool(wrong) or slow
            verdict = ("; ".join(wrong) or "as gcc's") + ", but too slow" * slow
            print(f"{name:26}{cycles:9}{target:9}{cycles / target:7.2f}  {verdict}", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
