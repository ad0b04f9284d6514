"""The options that `neura-compiler` and `neura-sim` share."""

import argparse
import sys
from pathlib import Path

from neura.checking import Reference, Verdict
from neura.files import write_bytes
from neura.overwrites import check_outputs, input_scope, note_inputs
from neura.sim.inputs import read_arrays
from neura.sim.limits import DEFAULT_MAX_CYCLES, MOST_CYCLES
from neura.sim.memory import Array
from neura.tools.command import DIFFERENT, add_technology_option
from neura.tools.viewing import view_paths, write_views
from neura.views.report import Report


def cycle_count(text: str) -> int:
    if (
        not text.isascii()
        or not text.replace("_", "").isdigit()
        or not 0 < int(text) <= MOST_CYCLES
    ):
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 to {MOST_CYCLES}")
    return int(text)


def check_run_outputs(options: argparse.Namespace, *bundle: Path) -> None:
    """Refuses outputs that name an input, one another, or a file of the `bundle`."""
    reports = [options.report, *view_paths(options)]
    check_outputs(*reports, options.outputs, beside=bundle)
    with input_scope():
        note_inputs(options.inputs)
        check_outputs(*reports)


def read_inputs(options: argparse.Namespace) -> dict[str, Array]:
    """The arrays of --inputs. It stays unprotected, since --outputs may name it to update it."""
    with input_scope():
        return read_arrays(options.inputs)


def write_reports(options: argparse.Namespace, report: Report) -> None:
    if options.report:
        write_bytes(options.report, report.to_json().encode())
    write_views(options, report.scene)


def tell_verdict(verdict: Verdict, reference: Reference, inputs: str | None) -> int:
    """Says whether a run on the file `inputs` was right, and gives the exit status."""
    if verdict.differences:
        other = "program itself" if reference.witness else "reference run"
        heading = f"error: the simulation differs from the {other}"
        print(heading, *verdict.differences, sep="\n  ", file=sys.stderr)
        return DIFFERENT
    source = inputs or "seeded inputs"
    how = "floats up to rounding" if reference.fast_math else "bit for bit"
    other = "the reference run's"
    if verdict.drift and reference.approximation:
        heading = f"warning: approximating {', '.join(reference.approximation.ops)} changes outputs"
        advice = "help: leave out --fast-math, or add the units to fu_types"
        print(heading, *verdict.drift, advice, sep="\n  ", file=sys.stderr)
        other = "that of a reference run with the same approximations"
    print(f"Verified: every output equals {other}, {how}, on {source}.")
    if reference.witness and not verdict.drift:
        print("A native run of the program gives the same outputs.")
    return 0


def add_run_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--inputs", metavar="IN.npz", help="the arguments, as arg0, arg1...; seeded if left out"
    )
    parser.add_argument(
        "--outputs", metavar="OUT.npz", help="write each memref argument, and result0, result1..."
    )
    parser.add_argument("--report", metavar="R.json", help="write the figures as JSON")
    add_technology_option(parser)
    parser.add_argument(
        "--max-cycles",
        metavar="N",
        type=cycle_count,
        default=DEFAULT_MAX_CYCLES,
        help=f"stop a run that takes longer (default {DEFAULT_MAX_CYCLES:,})",
    )
