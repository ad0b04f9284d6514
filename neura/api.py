"""Compiling a program."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp

from neura.arch.model import Architecture
from neura.arch.reader import load_architecture
from neura.checking import Verdict
from neura.compiled import Compiled
from neura.errors import Diagnostic, Mismatch, NeuraError
from neura.files import MLIR_VERSIONS, Preprocessing
from neura.frontend.context import NeuraContext, make_context
from neura.frontend.languages import is_network
from neura.frontend.parser import parse_program, read_source
from neura.frontend.pytorch import lower_module
from neura.frontend.weights import Weights
from neura.garbage import collected_rarely
from neura.lowering import lower_program
from neura.passes.generate_code import generate_bundle
from neura.passes.map_to_accelerator import MapToAccelerator
from neura.passes.pipeline import preparation
from neura.passes.schedule_tasks import ScheduleTasks, ScheduleTasksAsGiven
from neura.physical.technology import load_technology
from neura.progress import LONG_SECONDS, Progress, progress_line
from neura.schedule.schedule import Schedule
from neura.views.provenance import provenance_of

if TYPE_CHECKING:
    from torch.nn import Module

__all__ = ["Compiled", "Mismatch", "Verdict", "compile", "compile_program", "prepared"]


@collected_rarely()
def compile_program(
    path: str | Path,
    arch: Architecture,
    entry: str | None = None,
    text: str | None = None,
    schedule: ScheduleTasks = ScheduleTasks(),
    mapping: MapToAccelerator = MapToAccelerator(),
    progress: Progress = None,
    preprocessing: Preprocessing = Preprocessing(),
    weights: Weights | None = None,
) -> Compiled:
    """Compiles the file at `path`, or `text` under that name.

    With `weights`, the text is a lowered network. A network's math functions may be approximated,
    even without fast math.
    """
    started = time.perf_counter()
    ctx = make_context(arch)
    ctx.progress, ctx.weights = progress, weights or {}
    text, name = read_source(path) if text is None else (text, str(path))
    approximate = weights is not None or is_network(name)
    module, reference = lower_program(ctx, text, name, entry, schedule, preprocessing, approximate)
    ctx.show(mapping.name)
    mapping.apply(ctx, module)
    ctx.show("generate-code")
    bundle = generate_bundle(ctx, module)
    files = bundle.files()
    provenance = provenance_of(ctx, module, bundle.host, reference.source.host)
    seconds = {"compile": time.perf_counter() - started, "map": ctx.mappings.seconds}
    diagnostics = list(dict.fromkeys(ctx.diagnostics))
    return Compiled(
        name,
        files,
        reference.source,
        diagnostics,
        seconds,
        schedule.fast_math,
        text,
        provenance,
        reference.witness,
        reference.approximation,
    )


def compile(
    path: "str | Path | Module",
    *,
    architecture: str | Path | None = None,
    schedule: Schedule | str | Path = "auto",
    entry: str | None = None,
    fast_math: bool = False,
    text: str | None = None,
    defines: Mapping[str, object] | None = None,
    include: Sequence[str | Path] | Path = (),
    example_inputs: Sequence[object] | None = None,
    mlir_version: int | None = None,
    link: Sequence[str | Path] | Path = (),
    clang: str | Path | None = None,
    technology: str | Path | None = None,
) -> Compiled:
    """Compiles C, C++, LLVM IR, MLIR, .pt2, ONNX or a PyTorch module, as `neura-compiler` does.

    Given `text`, that is the program, and `path` only names it. `defines` and `include` are C's -D
    and -I, and `link` has its other files. A module needs `example_inputs`, which fix its shapes.
    """
    if not isinstance(schedule, Schedule | str | os.PathLike):
        raise NeuraError(
            f"the schedule is {schedule!r}", fix='pass "auto", "none", a file or a Schedule'
        )
    if not isinstance(defines or {}, Mapping):
        raise NeuraError("defines is not a dict", fix="pass defines={'N': 64}")
    if mlir_version not in (None, *MLIR_VERSIONS):
        raise NeuraError(f"mlir_version is {mlir_version!r}", fix="pass a number from 17 to 22")
    chosen = ScheduleTasks(str(schedule), fast_math=fast_math)
    if isinstance(schedule, Schedule):
        chosen = ScheduleTasksAsGiven("given", fast_math=fast_math, given=schedule)
    warnings: list[Diagnostic] = []
    arch = load_architecture(architecture, warnings.append)
    figures = load_technology(technology)
    if isinstance(path, str | os.PathLike) == (example_inputs is not None):
        fix = "pass a file alone, or a torch.nn.Module with example_inputs=(x, ...)"
        raise NeuraError("example_inputs goes with a PyTorch module, and only with one", fix=fix)
    weights = None
    if example_inputs is not None:
        lowered = lower_module(path, example_inputs)
        path, text, weights = f"{type(path).__name__}.mlir", lowered.text, lowered.weights
    macros = tuple(f"{name}={value}" for name, value in (defines or {}).items())
    own_clang = None if clang is None else str(clang)
    flags = Preprocessing(macros, _paths(include), mlir_version, _paths(link), own_clang)
    with progress_line(LONG_SECONDS) as progress:
        compiled = compile_program(
            os.fspath(path), arch, entry, text, chosen, MapToAccelerator(), progress, flags, weights
        )
    compiled.diagnostics[:0], compiled.technology = warnings, figures
    return compiled


def _paths(given: Sequence[str | Path] | Path) -> tuple[str, ...]:
    return (str(given),) if isinstance(given, str | os.PathLike) else tuple(map(str, given))


def prepared(
    path: str | Path,
    arch: Architecture,
    entry: str | None,
    text: str | None = None,
    preprocessing: Preprocessing = Preprocessing(),
) -> tuple[NeuraContext, ModuleOp]:
    """The program as a schedule finds it."""
    ctx = make_context(arch)
    text, name = read_source(path) if text is None else (text, str(path))
    module = parse_program(ctx, text, name, entry, preprocessing)
    for module_pass in preparation(entry):
        module_pass.apply(ctx, module)
    return ctx, module
