"""Compiling a program, running its bundle, and checking the run against the program itself."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePath

from xdsl.dialects.builtin import ModuleOp

from neura.arch.model import Architecture
from neura.arch.reader import load_architecture
from neura.dataflow.fit import MapperClock
from neura.errors import Diagnostic, Location, NeuraError
from neura.frontend.context import NeuraContext, make_context
from neura.frontend.parser import parse_program, read_source
from neura.isa.bundle import Bundle, parse_bundle, write_bundle
from neura.passes.apply_schedule import ApplyGivenSchedule, ApplySchedule
from neura.passes.generate_code import generate_bundle, reference_bundle
from neura.passes.map_to_accelerator import MapToAccelerator
from neura.passes.pipeline import default_pipeline, preparation
from neura.schedule.schedule import Schedule
from neura.sim.compare import differences
from neura.sim.faults import Fault
from neura.sim.inputs import check_inputs
from neura.sim.limits import DEFAULT_MAX_CYCLES, MOST_CYCLES
from neura.sim.machine import Machine, Run
from neura.sim.made_inputs import make_inputs
from neura.sim.memory import Array


class Mismatch(NeuraError):
    """The bundle faulted where the program does not."""


@dataclass(frozen=True)
class Verdict:
    """`differences` has a line for each output that is not the reference's."""

    run: Run
    reference: Run
    differences: list[str]
    seconds: float
    """The time of the simulation alone, with its code generation."""


@dataclass
class Compiled:
    """`files` are those of the bundle. `source` is the program as it was read."""

    name: str
    files: dict[str, bytes]
    source: Bundle
    diagnostics: list[Diagnostic]
    seconds: dict[str, float]
    fast_math: bool = False

    def write(self, folder: str | Path) -> None:
        """Writes the bundle."""
        write_bundle(self.files, folder)

    @cached_property
    def bundle(self) -> Bundle:
        """Read back from the files, so that a run sees only what they hold."""
        return parse_bundle(self.files.__getitem__)

    def check(
        self,
        inputs: Mapping[str, Array] | None = None,
        max_cycles: int = DEFAULT_MAX_CYCLES,
        inputs_name: str | None = None,
    ) -> Verdict:
        """Runs the bundle and the reference on `inputs`, or on seeded ones."""
        try:
            return self._check(inputs, max_cycles, Location(inputs_name) if inputs_name else None)
        except NeuraError as error:
            # A bundle names its source without the folder.
            where = error.diagnostic.where
            if where and where.file == PurePath(self.name).name:
                error.diagnostic = replace(error.diagnostic, where=replace(where, file=self.name))
            raise

    def _check(
        self, inputs: Mapping[str, Array] | None, max_cycles: int, where: Location | None
    ) -> Verdict:
        reference = Machine(self.source)
        started = time.perf_counter()
        machine = Machine(self.bundle)
        seconds = time.perf_counter() - started
        if inputs is not None:
            arguments = check_inputs(self.bundle.host, inputs, where)
        else:
            try:
                arguments = make_inputs(reference, max_cycles)
            except NeuraError:
                arguments = make_inputs(machine, max_cycles)  # Its message has the tile.
        started = time.perf_counter()
        try:
            run = machine.run(arguments, max_cycles)
        except Fault as fault:
            if fault.kind == "limit" or _faults(lambda: reference.run(arguments, max_cycles)):
                raise
            cause = f"the simulation faults and the reference does not: {fault.diagnostic.cause}"
            raise Mismatch(cause, fault.diagnostic.where, "report this as a bug in Neura") from None
        seconds += time.perf_counter() - started
        # The host does one op a cycle, where the array does up to one a tile.
        allowed = max_cycles + 16 * len(self.bundle.arch.tiles) * run.cycles.total
        expected = reference.run(arguments, min(allowed, MOST_CYCLES))
        return Verdict(
            run, expected, differences(run.outputs, expected.outputs, self.fast_math), seconds
        )


def _faults(run: Callable[[], Run]) -> bool:
    try:
        run()
    except NeuraError:
        return True
    return False


def compile_program(
    path: str | Path,
    arch: Architecture,
    entry: str | None = None,
    text: str | None = None,
    schedule: ApplySchedule = ApplySchedule(),
    mapping: MapToAccelerator = MapToAccelerator(),
    progress: Callable[[str], None] | None = None,
) -> Compiled:
    """Compiles the file at `path`, or `text` under that name."""
    started, mapped = time.perf_counter(), MapperClock.seconds
    ctx = make_context(arch)
    ctx.progress = progress
    module = parse_program(ctx, *(read_source(path) if text is None else (text, str(path))), entry)
    source = reference_bundle(ctx, module, entry)
    for each in default_pipeline(entry, schedule, mapping):
        each.apply(ctx, module)
    files = generate_bundle(ctx, module).files()
    seconds = {"compile": time.perf_counter() - started, "map": MapperClock.seconds - mapped}
    diagnostics = list(dict.fromkeys(ctx.diagnostics))
    return Compiled(str(path), files, source, diagnostics, seconds, schedule.fast_math)


def compile(
    path: str | Path,
    *,
    architecture: str | Path | None = None,
    schedule: Schedule | str | Path = "auto",
    entry: str | None = None,
    fast_math: bool = False,
) -> Compiled:
    """Compiles an MLIR file, as `neura-compiler` does with the options of these names."""
    chosen = ApplySchedule(str(schedule), fast_math=fast_math)
    if isinstance(schedule, Schedule):
        chosen = ApplyGivenSchedule("given", fast_math=fast_math, given=schedule)
    warnings: list[Diagnostic] = []
    arch = load_architecture(architecture, warnings.append)
    compiled = compile_program(path, arch, entry, schedule=chosen)
    compiled.diagnostics[:0] = warnings
    return compiled


def prepared(
    path: str | Path, arch: Architecture, entry: str | None, text: str | None = None
) -> tuple[NeuraContext, ModuleOp]:
    """The program as a schedule finds it."""
    ctx = make_context(arch)
    module = parse_program(ctx, *(read_source(path) if text is None else (text, str(path))), entry)
    for each in preparation(entry):
        each.apply(ctx, module)
    return ctx, module
