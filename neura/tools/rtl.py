"""`neura-rtl`: writes the Verilog of an architecture."""

import argparse
from collections.abc import Sequence

from neura.arch.reader import load_architecture
from neura.encoding.control_word import control_word
from neura.encoding.registers import register_map
from neura.errors import Location
from neura.hardware.verilog.folder import FILE_LIST, verilog_files, write_verilog
from neura.tools.command import add_architecture_option, report, run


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
    options = parser.parse_args(argv)
    return run(lambda: _write(options))


def _write(options: argparse.Namespace) -> int:
    arch = load_architecture(options.architecture_spec, report)
    where = Location(options.architecture_spec) if options.architecture_spec else None
    write_verilog(verilog_files(arch, where, report), options.output, report)
    print(
        f"Wrote neura_top to {options.output}: control words of {control_word(arch).bits} bits, "
        f"and {1 << register_map(arch).bits - 10:,} KiB of control addresses."
    )
    return 0
