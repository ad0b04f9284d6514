"""A compiled program: its bundle, its runs and their report."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from neura.calling import bind_arguments, name_arguments, write_back, written_arguments
from neura.checking import Approximation, Reference, Verdict
from neura.errors import Diagnostic, NeuraError
from neura.isa.bundle import Bundle, parse_bundle, write_bundle
from neura.isa.host import stored_to
from neura.physical.technology import Technology
from neura.sim.faults import Fault
from neura.sim.inputs import check_inputs
from neura.sim.limits import DEFAULT_MAX_CYCLES
from neura.sim.machine import Machine, Run
from neura.sim.memory import Array
from neura.sim.regions import named_outputs
from neura.views.provenance import Provenance
from neura.views.report import Report
from neura.views.scene import Scene

if TYPE_CHECKING:
    from neura.witness.program import NativeProgram


@dataclass(repr=False)
class Compiled:
    """A compiled program, which can be written out, run and checked.

    `files` are those of the bundle. `source` is the program as it was read, from `text`.
    If it was raised from LLVM IR, `witness` is that IR, which `check` also runs.
    """

    name: str
    files: dict[str, bytes]
    source: Bundle
    diagnostics: list[Diagnostic]
    seconds: dict[str, float]
    fast_math: bool = False
    text: str = ""
    provenance: Provenance | None = None
    witness: "NativeProgram | None" = None
    approximation: Approximation | None = None
    technology: Technology | None = None
    """What the report's area and energy are for; None is the shipped one."""
    _latest: Report | None = field(default=None, init=False)

    def write(self, folder: str | Path) -> None:
        """Writes the bundle."""
        write_bundle(self.files, folder)

    @cached_property
    def bundle(self) -> Bundle:
        """Read back from the files, so that a run sees only what they hold."""
        return parse_bundle(self.files.__getitem__)

    @cached_property
    def _machine(self) -> Machine:
        return Machine(self.bundle)

    @property
    def reference(self) -> Reference:
        return Reference(self.name, self.source, self.fast_math, self.witness, self.approximation)

    @property
    def report(self) -> Report:
        """Of the compile, and of the latest run if that ended."""
        return self._latest or self._without_run

    @property
    def arguments(self) -> list[Array]:
        """Those of the latest run, even if it faulted."""
        return list(self.report.scene.arguments or ())

    @cached_property
    def _without_run(self) -> Report:
        return Report(self._scene(), self.seconds)

    def _scene(self) -> Scene:
        main, others = PurePath(self.name).name, self.provenance.texts if self.provenance else {}
        return Scene(
            self.bundle.host.name,
            self.bundle,
            provenance=self.provenance,
            sources={main: self.text} | {x: text for x, text in others.items() if x != main},
            remarks=[str(diagnostic.without_folder()) for diagnostic in self.diagnostics],
            technology=self.technology,
        )

    @contextmanager
    def _running(self, arguments: Sequence[Array]) -> Iterator[None]:
        """Surrounds a run on `arguments`. If that faults, the report has the fault."""
        try:
            yield
        except NeuraError as error:
            self._report_stop(error, arguments)
            raise

    def _report_stop(self, error: NeuraError, arguments: Sequence[Array]) -> None:
        self._latest = Report(self._scene().stopped_by(error, arguments), self.seconds)

    def _kept(self, inputs: Sequence[Array], run: Run) -> list[Array]:
        """The inputs as they are now, for the page: it runs the bundle again, at any later time.

        The run's outputs already have a copy of each buffer that the program does not write.
        """
        stored = stored_to(self.source.host)
        return [
            run.outputs[f"arg{n}"] if f"arg{n}" in run.outputs and n not in stored else array.copy()
            for n, array in enumerate(inputs)
        ]

    def __repr__(self) -> str:
        return str(self.report)

    def _repr_html_(self) -> str:
        return self.report._repr_html_()

    def __call__(self, *arguments: object, max_cycles: int = DEFAULT_MAX_CYCLES) -> Any:
        """Simulates, changes the arrays as the program does, and returns what it returns."""
        values = name_arguments(self.bundle.host, arguments)
        given = bind_arguments(self.bundle.host, values)
        inputs = check_inputs(self.bundle.host, given)
        # Another thread may set this at any time, so no run reads it back.
        self._latest = None
        written = written_arguments(self.source.host, given)
        started = time.perf_counter()
        with self.reference.named(), self._running(inputs):
            run = self._machine.run(inputs, max_cycles)
        seconds = self.seconds | {"simulate": time.perf_counter() - started}
        self._latest = Report(
            replace(self._scene(), run=run, arguments=self._kept(inputs, run)), seconds
        )
        outputs = named_outputs(self.bundle.host, run.outputs, given)
        for name in written:
            write_back(values, name, given[name], outputs[name])
        returned = (array for name, array in outputs.items() if name.startswith("result"))
        results = [array[()] if array.dtype.names is None else array for array in returned]
        return tuple(results) if len(results) > 1 else next(iter(results), None)

    def check(
        self,
        inputs: Mapping[str, Array] | None = None,
        max_cycles: int = DEFAULT_MAX_CYCLES,
        inputs_name: str | None = None,
    ) -> Verdict:
        """Runs the bundle and the reference on `inputs`, or on seeded ones."""
        self._latest = None
        started, machine = time.perf_counter(), self._machine
        generating = time.perf_counter() - started
        try:
            found = self.reference.check(machine, inputs, max_cycles, inputs_name, self._running)
        except Fault as fault:
            if fault.made_inputs is not None:  # It came in the search for seeded inputs.
                self._report_stop(fault, fault.made_inputs)
            raise
        found = replace(found, seconds=generating + found.seconds)
        # The caller has both the inputs and the outputs, and may change either.
        kept = [array.copy() for array in found.arguments]
        scene = replace(self._scene(), arguments=kept, run=found.run)
        scene = replace(scene, verified=not found.differences, failures=found.differences)
        self._latest = Report(scene, self.seconds | {"simulate": found.seconds})
        return found
