"""What every command shares: messages, exit statuses and the architecture option."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from neura.errors import Diagnostic, Mismatch, NeuraError, UsageError
from neura.files import MLIR_VERSIONS, Preprocessing
from neura.overwrites import input_scope
from neura.tools.launch import report_interrupt

# As a shell reports a process that SIGPIPE ended.
_PIPE_CLOSED = 141


DIFFERENT = 3
"""The exit status when two runs of a program differ."""


def report(diagnostic: Diagnostic) -> None:
    print(diagnostic, file=sys.stderr)


def run(body: Callable[[], int]) -> int:
    """Run a command, and turn whatever stops it into a message and an exit status."""
    try:
        with input_scope():
            status = body()
        if sys.stdout is not None:
            sys.stdout.flush()
        return status
    except NeuraError as error:
        report(error.diagnostic)
        if isinstance(error, Mismatch):
            return DIFFERENT
        return 2 if isinstance(error, UsageError) else 1
    except BrokenPipeError:
        _discard_output()
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        return report_interrupt()
    except MemoryError:
        report(
            Diagnostic(
                "error", "out of memory", fix="use a smaller problem size, or raise ulimit -v"
            )
        )
        return 1
    except OSError as error:
        cause = error.strerror or str(error)
        report(Diagnostic("error", f"{error.filename}: {cause}" if error.filename else cause))
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
        return 1


def _discard_output() -> None:
    """Keep Python from failing again, when it flushes standard output at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def add_architecture_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--architecture-spec",
        metavar="FILE",
        help="the target: a YAML file, or the name of a shipped one such as no_counter_4x4 "
        "(default: a 4x4 array with counters)",
    )


def add_technology_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--technology",
        metavar="FILE.json",
        help="what neura-fit wrote, for area, clock and energy (default: SkyWater's 130 nm cells)",
    )


def add_linked_files(parser: ArgumentParser) -> None:
    """They follow the first file. Only `parse_intermixed_args` lets options stand between."""
    parser.add_argument(
        "linked", metavar="MORE", nargs="*", default=[], help="more files of C, C++ or LLVM IR"
    )


def add_preprocessor_options(parser: ArgumentParser) -> None:
    for flag, name, metavar, meaning in (
        ("-D", "defines", "NAME[=VALUE]", "a macro for C, or the size of a dimension for ONNX"),
        ("-I", "folders", "DIR", "look there for a C file's headers"),
    ):
        parser.add_argument(
            flag, dest=name, metavar=metavar, action="append", default=[], help=meaning
        )
    parser.add_argument(
        "--clang", metavar="PROGRAM", help="read C and C++ with your own Clang, and its headers"
    )
    parser.add_argument(
        "--mlir-version",
        metavar="N",
        type=int,
        choices=MLIR_VERSIONS,
        help="the version of MLIR that wrote the file, where the meaning depends on it",
    )


def preprocessing(options: Namespace) -> Preprocessing:
    defines, folders = tuple(options.defines), tuple(options.folders)
    linked = tuple(vars(options).get("linked", ()))
    return Preprocessing(defines, folders, options.mlir_version, linked, options.clang)
