"""Checks that the C++ Neura's `arch/*.yaml` load, and that its `ir/*/*.mlir` compile and verify."""

import argparse
import sys
from pathlib import Path

from neura.api import compile_program
from neura.arch.reader import load_architecture
from neura.errors import NeuraError
from neura.sim.limits import DEFAULT_MAX_CYCLES
from neura.sim.machine import Machine
from neura.sim.made_inputs import make_inputs


def check(path: Path, spec: str) -> str:
    compiled = compile_program(path, load_architecture(spec))
    try:
        inputs = make_inputs(Machine(compiled.source), DEFAULT_MAX_CYCLES)
    except NeuraError as error:
        return f"compiles; the program faults: {error.diagnostic.cause}"
    wrong = compiled.check({f"arg{n}": each for n, each in enumerate(inputs)}).differences
    return f"WRONG: {wrong[0]}" if wrong else f"exact, {len(compiled.bundle.kernels)} kernels"


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.peer_files", description=__doc__)
    parser.add_argument("folder", type=Path)
    folder, failed = parser.parse_args().folder, False
    for spec in sorted(folder.glob("arch/*.yaml")):
        print(f"{spec.name}: {len(load_architecture(spec).tiles)} tiles")
    for path in sorted(folder.glob("ir/*/*.mlir")):
        try:
            outcome = " / ".join(check(path, spec) for spec in ("counter_4x4", "no_counter_4x4"))
        except NeuraError as error:
            outcome = f"refused: {error.diagnostic.cause}"
            failed |= "tensor" not in path.read_text()
        failed |= "WRONG" in outcome
        print(f"{path.parent.name}/{path.name}: {outcome}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
