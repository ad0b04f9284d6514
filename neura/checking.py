"""Checking a run against the program itself."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePath
from typing import TYPE_CHECKING

import numpy as np

from neura.calling import bind_inputs
from neura.errors import Location, Mismatch, NeuraError
from neura.isa.bundle import Bundle
from neura.isa.host import stored_to, walk
from neura.isa.types import BufferType, byte_size
from neura.sim.compare import differences
from neura.sim.faults import Fault
from neura.sim.inputs import check_inputs
from neura.sim.limits import MOST_CYCLES
from neura.sim.machine import Machine, Run
from neura.sim.made_inputs import make_inputs
from neura.sim.memory import Array, dtype_of
from neura.sim.regions import comparable, named_outputs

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
    arguments: Sequence[Array] = field(default=(), repr=False, compare=False)


@dataclass(frozen=True)
class Approximation:
    """The program with its math functions approximated, and nothing else changed."""

    ops: list[str]
    source: Bundle


@dataclass(frozen=True)
class Reference:
    """The program of the file `name`, as it was read.

    If it was raised from LLVM IR, `witness` is that IR, which `check` also runs.
    """

    name: str
    source: Bundle
    fast_math: bool = False
    witness: "NativeProgram | None" = None
    approximation: Approximation | None = None

    @cached_property
    def _machine(self) -> Machine:
        return Machine(self.source)

    def check(
        self,
        machine: Machine,
        inputs: Mapping[str, Array] | None,
        max_cycles: int,
        inputs_name: str | None = None,
        running: Callable[[Sequence[Array]], AbstractContextManager[object]] = nullcontext,
    ) -> Verdict:
        """Runs the `machine` and the program on `inputs`, or on seeded ones.

        The runs happen inside `running`, which is given their arguments.
        """
        with self.named(), self._witnessed() as witness:
            given = None if inputs is None else bind_inputs(machine.bundle.host, inputs)
            if given is not None:
                arguments = self._checked(given, inputs_name)
            else:
                arguments = self._seeded(machine, max_cycles, witness)
            with running(arguments):
                found = self._check(machine, arguments, max_cycles, witness)
        run, expected = (
            replace(side, outputs=named_outputs(machine.bundle.host, side.outputs, given))
            for side in (found.run, found.reference)
        )
        return replace(found, run=run, reference=expected)

    def arguments(
        self, inputs: Mapping[str, Array] | None, max_cycles: int, inputs_name: str | None = None
    ) -> list[Array]:
        """Those that `check` would run on."""
        if inputs is None:
            return make_inputs(self._machine, max_cycles)
        return self._checked(bind_inputs(self.source.host, inputs), inputs_name)

    def _checked(self, given: Mapping[str, Array], name: str | None) -> list[Array]:
        return check_inputs(self.source.host, given, Location(name) if name else None)

    @contextmanager
    def _witnessed(self) -> "Iterator[Witness | None]":
        if self.witness is None:
            yield None
            return
        from neura.witness.run import Witness

        with Witness(self.witness) as witness:
            yield witness

    @contextmanager
    def named(self) -> Iterator[None]:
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
        machine: Machine,
        arguments: Sequence[Array],
        max_cycles: int,
        witness: "Witness | None",
    ) -> Verdict:
        reference, started = self._machine, time.perf_counter()
        try:
            run = machine.run(arguments, max_cycles)
        except Fault as fault:
            if fault.kind == "limit":
                raise
            if own := _fault_of(lambda: reference.run(arguments, max_cycles)):
                told = fault
                if isinstance(own, Fault) and own.kind != "limit" and not _names_tiles(machine):
                    told = own
                _confirm(told, arguments, witness)
                raise told from None
            cause = f"the simulation faults and the reference does not: {fault.diagnostic.cause}"
            raise Mismatch(cause, fault.diagnostic.where, "report this as a bug in Neura") from None
        seconds = time.perf_counter() - started
        # The host does one op a cycle, where the arrays do up to one a tile.
        used = {0, *(kernel.array for kernel in machine.bundle.kernels.values())}
        tiles = sum(len(machine.bundle.arch.arrays[n].tiles) for n in used)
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
        return Verdict(run, expected, found, seconds, drift, arguments)

    def _seeded(self, machine: Machine, max_cycles: int, witness: "Witness | None") -> list[Array]:
        with suppress(NeuraError):
            return make_inputs(self._machine, max_cycles)
        try:
            return make_inputs(machine if _names_tiles(machine) else self._machine, max_cycles)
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


def _names_tiles(machine: Machine) -> bool:
    """Whether its faults say more than the program's own. Another machine's say less."""
    return bool(machine.bundle.kernels)


def _fault_of(run: Callable[[], Run]) -> NeuraError | None:
    try:
        run()
    except NeuraError as error:
        return error
    return None
