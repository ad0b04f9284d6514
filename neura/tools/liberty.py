"""The option that `neura-rtl` and `neura-fit` share."""

from argparse import ArgumentParser, Namespace

from neura.errors import Diagnostic
from neura.synthesis.library import Library, read_library
from neura.synthesis.programs import require_programs
from neura.tools.command import report


def add_liberty_option(parser: ArgumentParser, required: bool = False) -> None:
    parser.add_argument(
        "--liberty",
        metavar="CELLS.lib",
        action="append",
        required=required,
        help="synthesize with these standard cells; give it again for an SRAM macro",
    )


def library_of(options: Namespace) -> Library:
    library = read_library(options.liberty)
    require_programs()
    if library.sram is None:
        cause = "no file has an SRAM macro, so the figures leave out the scratchpads' banks"
        report(Diagnostic("warning", cause, fix="give --liberty again, with a macro's file"))
    return library
