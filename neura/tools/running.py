"""The options that `neura-compiler` and `neura-sim` share."""

import argparse
import os
from collections.abc import Sequence

from neura.errors import UsageError
from neura.files import write_bytes
from neura.sim.limits import DEFAULT_MAX_CYCLES, MOST_CYCLES
from neura.sim.memory import Array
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


def protect_inputs(options: argparse.Namespace, *inputs: str | None) -> None:
    """Refuses to write a report or outputs over a file that the command reads."""
    for written in filter(None, (options.report, options.outputs, *view_paths(options))):
        # --outputs may name the file of --inputs, which it then updates.
        sources = inputs if written == options.outputs else (*inputs, options.inputs)
        for read in filter(None, sources):
            if os.path.isfile(written) and os.path.isfile(read) and os.path.samefile(written, read):
                raise UsageError(
                    f"writing {written} would replace an input", fix="choose another name"
                )


def write_reports(
    options: argparse.Namespace, report: Report, arguments: Sequence[Array] | None
) -> None:
    if options.report:
        write_bytes(options.report, report.to_json().encode())
    write_views(options, report.scene, arguments)


def add_run_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--inputs", metavar="IN.npz", help="the arguments, as arg0, arg1...; seeded if left out"
    )
    parser.add_argument(
        "--outputs", metavar="OUT.npz", help="write each memref argument, and result0, result1..."
    )
    parser.add_argument("--report", metavar="R.json", help="write the figures as JSON")
    parser.add_argument(
        "--max-cycles",
        metavar="N",
        type=cycle_count,
        default=DEFAULT_MAX_CYCLES,
        help=f"stop a run that takes longer (default {DEFAULT_MAX_CYCLES:,})",
    )
