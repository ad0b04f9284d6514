"""`neura-compiler --target` for a machine that others built."""

import argparse
from dataclasses import replace
from pathlib import Path

from neura.checking import Verdict
from neura.errors import Diagnostic, NeuraError, UsageError
from neura.files import write_bytes
from neura.passes.schedule_tasks import ScheduleTasks
from neura.progress import progress_line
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


def check_options(options: argparse.Namespace) -> None:
    for name in _FOR_OUR_ARRAYS:
        if vars(options)[name]:
            cause = f"--{name.replace('_', '-')} does not go with --target {options.target}"
            raise UsageError(cause, fix="leave it out: it is for the arrays of architecture files")


def compile_for_target(options: argparse.Namespace, schedule: ScheduleTasks) -> int:
    if schedule.schedule == "auto":  # The search forecasts the cycles of our own arrays.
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
    arguments = None
    try:
        with export.reference.named():
            arguments = export.reference.arguments(inputs, options.max_cycles, options.inputs)
            return export.machine.snapshots(arguments, options.max_cycles)
    except NeuraError as error:
        if inputs is not None and arguments is None:
            raise
        if not options.simulate:  # That run will give the error.
            cause = f"no memory image is written: {error.diagnostic.cause}"
            report(Diagnostic("warning", cause, error.diagnostic.where, error.diagnostic.fix))
        return {}
