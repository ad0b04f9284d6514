"""A compiled program: running its bundle, and checking the run against the program itself."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

import numpy as np

from neura.calling import bind_arguments, bind_inputs, name_arguments, write_back, written_arguments
from neura.errors import Diagnostic, Location, Mismatch, NeuraError
from neura.isa.bundle import Bundle, parse_bundle, write_bundle
from neura.isa.host import stored_to, walk
from neura.isa.types import BufferType, byte_size
from neura.physical.technology import Technology
from neura.sim.compare import differences
from neura.sim.faults import Fault
from neura.sim.inputs import check_inputs
from neura.sim.limits import DEFAULT_MAX_CYCLES, MOST_CYCLES
from neura.sim.machine import Machine, Run
from neura.sim.made_inputs import make_inputs
from neura.sim.memory import Array, dtype_of
from neura.sim.regions import comparable, named_outputs
from neura.views.provenance import Provenance
from neura.views.report import Report
from neura.views.scene import Scene

if TYPE_CHECKING:
    from neura.witness.program import NativeProgram
    from neura.witness.run import NativeRun, Witness

_CAUSES = (
    "the likely causes are undefined behaviour in the program, such as reading an uninitialised "
    "array, or else a bug in Neura"
)
_CYCLES_AFTER_A_FAULT = 30_000_000
"""What a native run's work is bounded by when no simulation has ended: a few seconds' worth."""


@dataclass(frozen=True)
class Verdict:
    """A run of a bundle, compared with a run of the program itself.

    `differences` has a line for each output that is not the reference's, and for a program that has
    a witness, says how the native run differs.
    """

    run: Run
    reference: Run
    differences: list[str]
    seconds: float
    """The time of the simulation alone, with its code generation."""
    drift: list[str] = field(default_factory=list)
    """A line for each output that approximated functions have moved by more than rounding."""


@dataclass(frozen=True)
class Approximation:
    """The program with its math functions approximated, and nothing else changed."""

    ops: list[str]
    source: Bundle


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
        return Scene(
            self.bundle.host.name,
            self.bundle,
            provenance=self.provenance,
            sources={PurePath(self.name).name: self.text},
            remarks=[str(diagnostic.without_folder()) for diagnostic in self.diagnostics],
            technology=self.technology,
        )

    @contextmanager
    def _running(self, arguments: Sequence[Array]) -> Iterator[Scene]:
        """Gives the scene for a run on `arguments`. If that faults, the report has the fault."""
        scene = replace(self._scene(), arguments=arguments)
        try:
            yield scene
        except NeuraError as error:
            self._latest = Report(scene.stopped_by(error), self.seconds)
            raise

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
        # The page runs the bundle again, and by then the caller's arrays have changed.
        with self._named(), self._running([array.copy() for array in inputs]) as scene:
            run = self._machine.run(inputs, max_cycles)
        seconds = self.seconds | {"simulate": time.perf_counter() - started}
        self._latest = Report(replace(scene, run=run), seconds)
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
        where = Location(inputs_name) if inputs_name else None
        with self._named(), self._witnessed() as witness:
            reference = Machine(self.source)
            given = None if inputs is None else bind_inputs(self.bundle.host, inputs)
            if given is not None:
                arguments = check_inputs(self.bundle.host, given, where)
            else:
                arguments = self._seeded(reference, max_cycles, witness)
            with self._running(arguments) as scene:
                found = self._check(reference, arguments, max_cycles, witness)
        run, expected = (
            replace(side, outputs=named_outputs(self.bundle.host, side.outputs, given))
            for side in (found.run, found.reference)
        )
        scene = replace(scene, run=run, verified=not found.differences, failures=found.differences)
        self._latest = Report(scene, self.seconds | {"simulate": found.seconds})
        return replace(found, run=run, reference=expected)

    @contextmanager
    def _witnessed(self) -> "Iterator[Witness | None]":
        if self.witness is None:
            yield None
            return
        from neura.witness.run import Witness

        with Witness(self.witness) as witness:
            yield witness

    @contextmanager
    def _named(self) -> Iterator[None]:
        """A bundle names its source without the folder, which a message should have."""
        try:
            yield
        except NeuraError as error:
            where = error.diagnostic.where
            if where and where.file == PurePath(self.name).name:
                error.diagnostic = replace(error.diagnostic, where=replace(where, file=self.name))
            raise

    def _check(
        self,
        reference: Machine,
        arguments: Sequence[Array],
        max_cycles: int,
        witness: "Witness | None",
    ) -> Verdict:
        started = time.perf_counter()
        try:
            run = self._machine.run(arguments, max_cycles)
        except Fault as fault:
            if fault.kind == "limit" or _faults(lambda: reference.run(arguments, max_cycles)):
                _confirm(fault, arguments, witness)
                raise
            cause = f"the simulation faults and the reference does not: {fault.diagnostic.cause}"
            raise Mismatch(cause, fault.diagnostic.where, "report this as a bug in Neura") from None
        seconds = time.perf_counter() - started
        # The host does one op a cycle, where the arrays do up to one a tile.
        used = {0, *(kernel.array for kernel in self.bundle.kernels.values())}
        tiles = sum(len(self.bundle.arch.arrays[n].tiles) for n in used)
        allowed = max_cycles + 16 * tiles * run.cycles.total
        allowed = min(allowed, MOST_CYCLES)
        expected = wanted = reference.run(arguments, allowed)
        effects, drift = self._effects(run), []
        if self.approximation:
            # A compare or a cast can make any difference of a last bit, so no tolerance would do.
            wanted = Machine(self.approximation.source).run(arguments, allowed)
            drift = differences(effects, self._effects(expected), reordered=True)
        found = differences(effects, self._effects(wanted), self.fast_math)
        if witness:
            native = witness.run(arguments, expected.cycles.total)
            found += self._against_native(expected if self.approximation else run, native)
        return Verdict(run, expected, found, seconds, drift)

    def _seeded(
        self, reference: Machine, max_cycles: int, witness: "Witness | None"
    ) -> list[Array]:
        with suppress(NeuraError):
            return make_inputs(reference, max_cycles)
        try:
            return make_inputs(self._machine, max_cycles)  # Its message has the tile.
        except Fault as fault:
            _confirm(fault, fault.made_inputs or (), witness)
            raise

    def _effects(self, run: Run) -> dict[str, Array]:
        """The outputs, and each global that the program may write."""
        written = {f"the global {name}": array for name, array in self._globals(run).items()}
        return comparable(self.source.host, run.outputs) | written

    def _globals(self, run: Run) -> dict[str, Array]:
        """Those that the program may write, by the names of their data."""
        host, found = self.source.host, {}
        written = stored_to(host)
        for statement in walk(host.body):
            if statement.op == "global" and statement.name in written:
                type = host.variables[statement.results[0]]
                assert isinstance(type, BufferType)
                size = math.prod(n or 0 for n in type.shape) * byte_size(type.element)
                data = run.globals.get(statement.name, host.data[statement.name]).ljust(size, b"\0")
                found[statement.name] = np.frombuffer(data[:size], dtype_of(type.element))
        return found

    def _against_native(self, run: Run, native: "NativeRun") -> list[str]:
        if native.failure:
            return [f"the simulation ends, but run natively the program {native.failure}", _CAUSES]
        host = self.source.host
        outputs = {f"arg{n}": x for n, x in enumerate(native.arguments) if f"arg{n}" in run.outputs}
        if host.results:
            outputs["result0"] = np.ndarray((), run.outputs["result0"].dtype, native.result)
        found, wanted = comparable(host, run.outputs), comparable(host, outputs)
        for name, array in self._globals(run).items():
            if (symbol := host.symbols.get(name)) in native.globals:
                key, theirs = f"the global {symbol}", native.globals[symbol]
                found[key] = array.reshape(theirs.shape) if array.size == theirs.size else array
                wanted[key] = theirs != 0 if array.dtype == np.bool_ else theirs
        lines = differences(found, wanted, self.fast_math)
        return (
            [*(f"against the program run natively, {x}" for x in lines), _CAUSES] if lines else []
        )


def _confirm(fault: Fault, arguments: Sequence[Array], witness: "Witness | None") -> None:
    """Raises a mismatch if the program, run natively, does not stop where it should."""
    if witness is None or not fault.is_stop:
        return
    try:
        native = witness.run(arguments, _CYCLES_AFTER_A_FAULT)
    except NeuraError:
        return  # The fault is more use to the user than this error is.
    if native.failure is None:
        cause = (
            f"the simulation faults, but run natively the program ends: {fault.diagnostic.cause}"
        )
        raise Mismatch(cause, fault.diagnostic.where, _CAUSES) from None


def _faults(run: Callable[[], Run]) -> bool:
    try:
        run()
    except NeuraError:
        return True
    return False
