"""`neura-rtl`: writes the Verilog of an architecture, and may synthesize it."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from neura.arch.reader import load_architecture
from neura.encoding.control_word import control_word
from neura.encoding.registers import register_map
from neura.errors import Diagnostic, Location
from neura.hardware.verilog.folder import (
    COST,
    FILE_LIST,
    check_folder,
    verilog_files,
    write_verilog,
)
from neura.physical.components import has_frem
from neura.progress import progress_line
from neura.synthesis.summary import synthesis_json, synthesis_text
from neura.synthesis.synthesize import synthesize
from neura.tools.command import add_architecture_option, report, run
from neura.tools.liberty import add_liberty_option, library_of


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "neura-rtl",
        description="Write synthesizable SystemVerilog for an architecture.",
        epilog=f"{FILE_LIST} lists the sources, and the top module is neura_top. With --liberty, "
        f"{COST} has the area and the clock.",
        allow_abbrev=False,
    )
    add_architecture_option(parser)
    parser.add_argument(
        "-o", dest="output", metavar="HW", required=True, help="the folder to write"
    )
    add_liberty_option(parser)
    options = parser.parse_args(argv)
    return run(lambda: _write(options))


def _write(options: argparse.Namespace) -> int:
    arch = load_architecture(options.architecture_spec, report)
    where = Location(options.architecture_spec) if options.architecture_spec else None
    library = library_of(options) if options.liberty else None
    files, synthesis = verilog_files(arch, where, report), None
    if library:
        check_folder({**files, COST: b""}, options.output)
        if has_frem(arch):
            cause = "frem is hundreds of subtractions in a row, and is very slow to synthesize"
            report(Diagnostic("warning", cause, where, "set float_remainder: false"))
        with progress_line() as progress:
            synthesis = synthesize(arch, files, library, progress)
        # As one of the set, it goes when the Verilog that it describes does.
        files[COST] = synthesis_json(synthesis).encode()
    write_verilog(files, options.output, report)
    print(
        f"Wrote neura_top to {options.output}: control words of {control_word(arch).bits} bits, "
        f"and {1 << register_map(arch).bits - 10:,} KiB of control addresses."
    )
    if synthesis:
        print(f"\n{synthesis_text(synthesis)}")
        print(f"The figures are in {Path(options.output, COST)}")
    return 0
