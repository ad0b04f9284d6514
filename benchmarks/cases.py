"""The programs of a corpus, and running one against its expected outputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from neura.api import Compiled, Verdict, compile_program
from neura.arch.model import Architecture
from neura.passes.schedule_tasks import ScheduleTasks
from neura.sim.compare import differences
from neura.sim.inputs import read_arrays

CORPUS = Path(__file__).parent / "corpus"
TOLERANCE = {"float32": 1e-5, "float64": 1e-12}


@dataclass(frozen=True)
class Case:
    name: str
    folder: Path
    uses_libm: bool

    def run(
        self, arch: Architecture, schedule: ScheduleTasks
    ) -> tuple[Compiled, Verdict, list[str]]:
        """The last is how the run differs from the reference and from `expected.npz`."""
        compiled = compile_program(self.folder / "kernel.mlir", arch, schedule=schedule)
        verdict = compiled.check(read_arrays(self.folder / "inputs.npz"))
        found, expected = verdict.run.outputs, read_arrays(self.folder / "expected.npz")
        for name, want in expected.items():
            rtol = TOLERANCE.get(want.dtype.name)
            if self.uses_libm and rtol and np.allclose(found[name], want, rtol, atol=0):
                expected[name] = found[name]
        return compiled, verdict, verdict.differences + differences(found, expected)


def cases(prefixes: Sequence[str] = (), corpus: Path = CORPUS) -> list[Case]:
    """Those whose `group/name` starts with one of `prefixes`, or all."""
    listing = corpus / "libm.txt"
    libm = listing.read_text().split() if listing.exists() else []
    found = []
    for path in sorted(corpus.glob("*/*/kernel.mlir")):
        name = path.parent.relative_to(corpus).as_posix()
        if not prefixes or name.startswith(tuple(prefixes)):
            found.append(Case(name, path.parent, name in libm))
    return found
