"""`neura-fit`: fits the quick model of area, clock and energy to a library of cells."""

import argparse
from collections.abc import Sequence

from neura.files import write_bytes
from neura.overwrites import check_outputs
from neura.progress import progress_line
from neura.synthesis.fitting import fit_technology
from neura.tools.command import run
from neura.tools.liberty import add_liberty_option, library_of


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "neura-fit",
        description="Synthesize some small arrays with your library, analyse their power, and "
        "write the figures that --technology takes. It needs Yosys, OpenSTA and Verilator.",
        epilog="What is synthesized is cached, so a command that was stopped goes on from there.",
        allow_abbrev=False,
    )
    add_liberty_option(parser, required=True)
    parser.add_argument(
        "-o", dest="output", metavar="FILE.json", required=True, help="the technology to write"
    )
    options = parser.parse_args(argv)
    return run(lambda: _fit(options))


def _fit(options: argparse.Namespace) -> int:
    library = library_of(options)
    check_outputs(options.output)
    with progress_line() as progress:
        technology = fit_technology(library, progress)
    write_bytes(options.output, technology.text().encode())
    print(f"Wrote the figures of {technology.name} to {options.output}")
    return 0
