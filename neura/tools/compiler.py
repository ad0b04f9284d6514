"""`neura-compiler`: compiles a program to a bundle and, if asked, proves it right."""

import argparse
import sys
from collections.abc import Sequence

from neura.api import Compiled, Mismatch, compile_program
from neura.arch.reader import load_architecture
from neura.errors import UsageError
from neura.files import write_bytes
from neura.isa.bundle import write_bundle
from neura.passes.generate_code import GenerateCode
from neura.passes.pipeline import default_pipeline
from neura.passes.spec import format_pipeline
from neura.sim.inputs import read_arrays, write_arrays
from neura.tools.command import add_architecture_option, report, run
from neura.tools.running import add_run_options, protect_inputs
from neura.views.report import report_json, summary

DIFFERENT = 3


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "neura-compiler",
        description="Compile an MLIR loop program for a CGRA.",
        epilog="Exit status: 0 success, 1 bad input or a fault in the program, 2 wrong usage, "
        "3 the simulation and the reference differ.",
        allow_abbrev=False,
    )
    parser.add_argument("file", metavar="FILE", help="the program, or - for standard input")
    add_architecture_option(parser)
    parser.add_argument("-o", dest="output", metavar="DIR", help="write the bundle to this folder")
    parser.add_argument("--entry", metavar="NAME", help="the function to compile")
    parser.add_argument(
        "--schedule", choices=["none"], default="none", help="none keeps the loops as written"
    )
    parser.add_argument(
        "--param",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        help="bind a parameter of the schedule",
    )
    parser.add_argument(
        "--simulate", action="store_true", help="run the bundle and compare it with the program"
    )
    add_run_options(parser)
    parser.add_argument(
        "--print-pipeline", action="store_true", help="print the passes for neura-opt, and stop"
    )
    options = parser.parse_args(argv)
    return run(lambda: _compile(options))


def _compile(options: argparse.Namespace) -> int:
    if options.param:
        name = options.param[0].partition("=")[0]
        raise UsageError(f"the schedule has no parameter '{name}'", fix="leave out --param")
    if options.print_pipeline:
        print(format_pipeline([*default_pipeline(options.entry), GenerateCode(options.output)]))
        return 0
    if options.outputs and not options.simulate:
        raise UsageError("--outputs needs a run", fix="add --simulate")
    protect_inputs(options, options.file, options.architecture_spec)
    arch = load_architecture(options.architecture_spec, report)
    compiled = compile_program(options.file, arch, options.entry)
    for diagnostic in compiled.diagnostics:
        report(diagnostic)
    if options.simulate:
        return _simulate(compiled, options)
    if options.output is not None:
        write_bundle(compiled.files, options.output)
    if options.report:
        write_bytes(options.report, report_json(compiled.bundle, compiled.seconds, None))
    print(summary(compiled.bundle, None), "Not checked: add --simulate.", sep="\n\n")
    return 0


def _simulate(compiled: Compiled, options: argparse.Namespace) -> int:
    inputs = None if options.inputs is None else read_arrays(options.inputs)
    if options.output is not None:
        write_bundle(compiled.files, options.output)
    try:
        verdict = compiled.check(inputs, options.max_cycles, options.inputs)
    except Mismatch as mismatch:
        report(mismatch.diagnostic)
        return DIFFERENT
    if options.outputs:
        write_arrays(options.outputs, verdict.run.outputs)
    if options.report:
        seconds = compiled.seconds | {"simulate": verdict.seconds}
        figures = report_json(compiled.bundle, seconds, verdict.run, not verdict.differences)
        write_bytes(options.report, figures)
    print(summary(compiled.bundle, verdict.run), end="\n\n", flush=True)
    if verdict.differences:
        heading = "error: the simulation differs from the reference run"
        print(heading, *verdict.differences, sep="\n  ", file=sys.stderr)
        return DIFFERENT
    source = "seeded inputs" if inputs is None else options.inputs
    print(f"Verified: every output equals the reference run's, bit for bit, on {source}.")
    return 0
