"""`neura-rtl`: writes the Verilog of an architecture, and may synthesize it."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from neura.arch.reader import load_architecture
from neura.encoding.control_word import control_word
from neura.encoding.registers import register_map
from neura.errors import Diagnostic, Location
from neura.files import write_bytes
from neura.hardware.verilog.folder import FILE_LIST, verilog_files, write_verilog
from neura.overwrites import check_outputs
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
        epilog=f"{FILE_LIST} lists the sources, and the top module is neura_top.",
        allow_abbrev=False,
    )
    add_architecture_option(parser)
    parser.add_argument(
        "-o", dest="output", metavar="HW", required=True, help="the folder to write"
    )
    add_liberty_option(parser)
    parser.add_argument("--report", metavar="R.json", help="write the synthesis's figures as JSON")
    options = parser.parse_args(argv)
    if options.report and not options.liberty:
        parser.error("--report needs --liberty")
    return run(lambda: _write(options))


def _write(options: argparse.Namespace) -> int:
    arch = load_architecture(options.architecture_spec, report)
    where = Location(options.architecture_spec) if options.architecture_spec else None
    library = library_of(options) if options.liberty else None
    files = verilog_files(arch, where, report)
    check_outputs(options.report, beside=[Path(options.output, name) for name in files])
    write_verilog(files, options.output, report)
    print(
        f"Wrote neura_top to {options.output}: control words of {control_word(arch).bits} bits, "
        f"and {1 << register_map(arch).bits - 10:,} KiB of control addresses.",
        flush=True,
    )
    if library:
        if has_frem(arch):
            cause = "frem is hundreds of subtractions in a row, and is very slow to synthesize"
            report(Diagnostic("warning", cause, where, "set float_remainder: false"))
        with progress_line() as progress:
            synthesis = synthesize(arch, files, library, progress)
        if options.report:
            write_bytes(options.report, synthesis_json(synthesis).encode())
        print(f"\n{synthesis_text(synthesis)}")
    return 0
