"""`neura-compiler --target` for a machine that others built."""

import argparse
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from neura.checking import Verdict
from neura.errors import Diagnostic, NeuraError, UsageError
from neura.files import write_bytes
from neura.passes.schedule_tasks import ScheduleTasks
from neura.progress import progress_line
from neura.sim.faults import Fault
from neura.sim.inputs import write_arrays
from neura.sim.memory import Array
from neura.targets.export import TARGETS, Export, export_program
from neura.targets.folder import INDEX, write_folder
from neura.targets.report import report_json, summary
from neura.tools.command import preprocessing, report
from neura.tools.running import check_run_outputs, read_inputs, tell_verdict

_FOR_OUR_ARRAYS = (
    *("architecture_spec", "technology", "exact", "explain", "print_pipeline"),
    *("html", "dot", "vcd", "trace", "window"),
)
_CYCLES_FOR_SEEDED_IMAGES = 50_000
"""A kernel's image takes a run of all before it, and the interpreters are slow."""


def check_options(options: argparse.Namespace) -> None:
    for name in _FOR_OUR_ARRAYS:
        if vars(options)[name]:
            cause = f"--{name.replace('_', '-')} does not go with --target {options.target}"
            raise UsageError(cause, fix="leave it out: it is for the arrays of architecture files")


def compile_for_target(options: argparse.Namespace, schedule: ScheduleTasks) -> int:
    if options.schedule == "auto":
        cause = "the loops stay as written: the autoscheduler knows only Neura's own arrays"
        report(Diagnostic("warning", cause, fix="give --schedule a file, or leave it out"))
    if schedule.schedule == "auto":
        schedule = replace(schedule, schedule="none")
    inputs = None if options.inputs is None else read_inputs(options)
    with progress_line() as progress:
        export = export_program(
            options.file,
            TARGETS[options.target],
            options.entry,
            schedule=schedule,
            effort=options.effort,
            progress=progress,
            preprocessing=preprocessing(options),
        )
    for diagnostic in export.diagnostics:
        report(diagnostic)
    check_run_outputs(options)  # Only now are all the inputs known, such as headers.
    if options.output is not None:
        files = {**export.files, **_snapshots(export, inputs, options)}
        check_run_outputs(options, *(Path(options.output, name) for name in (*files, INDEX)))
        write_folder(options.target, files, options.output)
    verdict: Verdict | None = None
    if options.simulate:
        verdict = export.reference.check(export.machine, inputs, options.max_cycles, options.inputs)
    if verdict and options.outputs:
        write_arrays(options.outputs, verdict.run.outputs)
    if options.report:
        write_bytes(options.report, report_json(export, verdict).encode())
    print(summary(export, verdict), end="\n\n", flush=True)
    if verdict is None:
        print("Not checked: add --simulate.")
        return 0
    return tell_verdict(verdict, export.reference, options.inputs)


def _snapshots(
    export: Export, inputs: dict[str, Array] | None, options: argparse.Namespace
) -> dict[str, bytes]:
    """The memory images. The other files suit any inputs, so they do not wait for a good run."""
    if not export.kernels:
        return {}
    reference, most = export.reference, options.max_cycles
    given = None if inputs is None else reference.arguments(inputs, most, options.inputs)
    limit = min(most, _CYCLES_FOR_SEEDED_IMAGES) if given is None else most
    taken: dict[str, Mapping[str, bytes]] = {}
    cause, where = "these inputs lead to no launch", None
    fix: str | None = "pass --inputs that do"
    try:
        with reference.named(), progress_line() as progress:
            if progress:
                progress("running the program, for the memory images")
            arguments = reference.arguments(None, most) if given is None else given
            export.machine.take_snapshots(arguments, limit, taken)
    except NeuraError as error:
        cause, where, fix = error.diagnostic.cause, error.diagnostic.where, error.diagnostic.fix
        if isinstance(error, Fault) and error.kind == "limit" and limit < most:
            cause = f"a run on seeded inputs is given only {limit:,} cycles"
            where, fix = None, "pass --inputs"
    if missing := ", ".join(name for name in export.kernels if name not in taken):
        report(
            Diagnostic("warning", f"no memory image is written for {missing}: {cause}", where, fix)
        )
    return {name: data for files in taken.values() for name, data in files.items()}
