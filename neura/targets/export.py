"""Compiling a program for a machine that others built."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from neura.arch.schema import HOMES
from neura.checking import Reference
from neura.codegen.host import generate_host
from neura.codegen.tiles import portable_location
from neura.errors import Diagnostic
from neura.files import Preprocessing
from neura.frontend.context import make_context
from neura.frontend.languages import is_network
from neura.frontend.parser import read_source
from neura.garbage import collected_rarely
from neura.isa.bundle import Bundle
from neura.isa.host import HostProgram
from neura.lowering import lower_program
from neura.passes.base import kernel_names
from neura.passes.generate_code import entry_function
from neura.passes.schedule_tasks import ScheduleTasks
from neura.progress import Progress
from neura.targets.offload import can_run, offload
from neura.targets.openedge.target import OpenEdge
from neura.targets.simulation import TargetMachine
from neura.targets.target import Target, TargetKernel
from neura.targets.zeonica.target import Zeonica

TARGETS: dict[str, Target[Any]] = {target.name: target for target in (OpenEdge(), Zeonica())}


@dataclass(frozen=True)
class Export:
    """A program as a target's `files`, and a `host` that launches its `kernels`."""

    target: Target[Any]
    host: HostProgram
    kernels: Mapping[str, TargetKernel[Any]]
    files: Mapping[str, bytes]
    reference: Reference
    diagnostics: list[Diagnostic]
    seconds: dict[str, float]

    @cached_property
    def machine(self) -> TargetMachine:
        bundle = Bundle(self.target.view, self.host, {})
        return TargetMachine(bundle, self.target, self.kernels, self.files)


@collected_rarely()
def export_program(
    path: str | Path,
    target: Target[Any],
    entry: str | None = None,
    text: str | None = None,
    schedule: ScheduleTasks = ScheduleTasks("none"),
    effort: int = 1,
    progress: Progress = None,
    preprocessing: Preprocessing = Preprocessing(),
) -> Export:
    """Compiles the file at `path`, or `text` under that name."""
    started, ctx = time.perf_counter(), make_context(target.view)
    ctx.progress, ctx.target_runs = progress, partial(can_run, target, ctx.mappings, effort)
    text, name = read_source(path) if text is None else (text, str(path))
    approximate = is_network(name)
    module, reference = lower_program(ctx, text, name, entry, schedule, preprocessing, approximate)
    function = entry_function(ctx, module)
    launches = offload(ctx, function, target, effort)
    names = dict(zip(launches, kernel_names()))
    host = generate_host(function, names, portable_location, ctx.names)
    kernels = {names[launch]: kernel for launch, kernel in launches.items()}
    files = target.files(host, kernels)
    diagnostics = [*dict.fromkeys(map(_without_keys, ctx.diagnostics)), *target.remarks(host)]
    seconds = {"compile": time.perf_counter() - started, "map": ctx.mappings.seconds}
    return Export(target, host, kernels, files, reference, diagnostics, seconds)


def _without_keys(diagnostic: Diagnostic) -> Diagnostic:
    """Advice to change a key of the architecture file is of no use here."""
    names_a_key = any("_" in key and key in (diagnostic.fix or "") for key in HOMES)
    return replace(diagnostic, fix=None) if names_a_key else diagnostic
