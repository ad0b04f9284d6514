"""`neura-compiler`: compiles a program to a bundle and, if asked, proves it right."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from neura.api import Compiled, compile_program, prepared
from neura.arch.reader import load_architecture
from neura.errors import NeuraError, UsageError
from neura.frontend.languages import is_network
from neura.isa.bundle import add_files
from neura.overwrites import note_inputs
from neura.passes.generate_code import GenerateCode
from neura.passes.map_to_accelerator import MapToAccelerator
from neura.passes.peer import NAMES, refuse_in_compiler
from neura.passes.pipeline import default_pipeline
from neura.passes.spec import format_pipeline
from neura.physical.technology import load_technology
from neura.progress import progress_line
from neura.sim.inputs import write_arrays
from neura.tools.command import (
    add_architecture_option,
    add_linked_files,
    add_preprocessor_options,
    preprocessing,
    report,
    run,
)
from neura.tools.running import (
    add_run_options,
    check_run_outputs,
    read_inputs,
    tell_verdict,
    write_reports,
)
from neura.tools.scheduling import add_schedule_options, positive, schedule_pass
from neura.tools.viewing import add_view_options, needs_run, write_views
from neura.views.loops import loop_listing
from neura.views.report import summary

_OTHER_MACHINES = ("openedge", "zeonica")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "neura-compiler",
        description="Compile a network, or loops in C, C++, LLVM IR or MLIR, for a CGRA.",
        epilog="Exit status: 0 success, 1 bad input or a fault in the program, 2 wrong usage, "
        "3 the simulation and the reference differ.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "file",
        metavar="FILE",
        help="a .c, .cpp, .ll, .bc, .pt2, .onnx or MLIR file, or - for MLIR on standard input",
    )
    add_linked_files(parser)
    add_architecture_option(parser)
    parser.add_argument("-o", dest="output", metavar="DIR", help="write the bundle to this folder")
    parser.add_argument(
        "--target",
        choices=["firmware", *_OTHER_MACHINES],
        help="firmware adds a bitstream and a C driver for the Verilog of neura-rtl to the bundle; "
        "the others write what that machine loads, in place of a bundle",
    )
    parser.add_argument("--entry", metavar="NAME", help="the function to compile")
    add_preprocessor_options(parser)
    add_schedule_options(parser)
    parser.add_argument(
        "--list-loops",
        action="store_true",
        help="print the names that a schedule can use, and stop",
    )
    parser.add_argument(
        "--effort", metavar="N", type=positive, default=1, help="multiply the mapper's work"
    )
    parser.add_argument("--exact", action="store_true", help="look for the least II with a solver")
    parser.add_argument("--explain", action="store_true", help="say what would lower each II")
    parser.add_argument(
        "--simulate", action="store_true", help="run the bundle and compare it with the program"
    )
    add_run_options(parser)
    add_view_options(parser)
    parser.add_argument(
        "--print-pipeline", action="store_true", help="print the passes for neura-opt, and stop"
    )
    # The C++ Neura needs this to run its pipeline, which we always do.
    parser.add_argument("--neura-conversion", action="store_true", help=argparse.SUPPRESS)
    options, unknown = parser.parse_known_intermixed_args(argv)
    for argument in unknown:
        if argument.startswith("-") and (name := argument.lstrip("-").partition("=")[0]) in NAMES:
            return run(partial(refuse_in_compiler, name))
    if unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    return run(lambda: _compile(options))


def _compile(options: argparse.Namespace) -> int:
    schedule, mapping = schedule_pass(options), MapToAccelerator(options.effort, options.exact)
    is_export = options.target in _OTHER_MACHINES
    if is_export:
        from neura.tools import on_target

        on_target.check_options(options)
    if options.print_pipeline:
        passes = default_pipeline(options.entry, schedule, mapping, is_network(options.file))
        print(format_pipeline([*passes, GenerateCode(options.output)]))
        return 0
    if not options.simulate and (flag := "--outputs" if options.outputs else needs_run(options)):
        raise UsageError(f"{flag} needs a run", fix="add --simulate")
    has_other_use = options.list_loops or (is_export and options.simulate)
    if options.target and options.output is None and not has_other_use:
        raise UsageError("--target needs a folder to write to", fix="add -o DIR")
    flags = preprocessing(options)
    note_inputs(options.file, *options.linked)
    arch = load_architecture(options.architecture_spec, report)
    technology = load_technology(options.technology)
    check_run_outputs(options)
    if options.list_loops:
        as_written = replace(schedule, schedule=options.schedule or "none")
        program = prepared(options.file, arch, options.entry, None, flags)
        print(loop_listing(as_written.scheduled(*program)))
        return 0
    if is_export:
        return on_target.compile_for_target(options, schedule)
    with progress_line() as progress:
        compiled = compile_program(
            options.file, arch, options.entry, None, schedule, mapping, progress, flags
        )
    compiled.technology = technology
    for diagnostic in compiled.diagnostics:
        report(diagnostic)
    if options.target:
        from neura.hardware.firmware.target import firmware_files

        compiled.files = add_files(compiled.files, firmware_files(compiled.bundle))
    # Only now are all the inputs known, such as headers, and the names of the bundle's files.
    names = compiled.files if options.output is not None else ()
    check_run_outputs(options, *(Path(options.output, name) for name in names))
    if options.simulate:
        return _simulate(compiled, options)
    if options.output is not None:
        compiled.write(options.output)
    write_reports(options, figures := compiled.report)
    print(summary(figures.scene, options.explain), "Not checked: add --simulate.", sep="\n\n")
    return 0


def _simulate(compiled: Compiled, options: argparse.Namespace) -> int:
    inputs = None if options.inputs is None else read_inputs(options)
    if options.output is not None:
        compiled.write(options.output)
    try:
        verdict = compiled.check(inputs, options.max_cycles, options.inputs)
    except NeuraError:
        if (scene := compiled.report.scene).failures:
            write_views(options, scene)
        raise
    if options.outputs:
        write_arrays(options.outputs, verdict.run.outputs)
    write_reports(options, compiled.report)
    print(summary(compiled.report.scene, options.explain), end="\n\n", flush=True)
    return tell_verdict(verdict, compiled.reference, options.inputs)
