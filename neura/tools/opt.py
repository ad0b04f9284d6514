"""`neura-opt`: reads IR, runs passes on it, and prints it."""

import re
import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import NoReturn

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from neura import files
from neura.arch.reader import load_architecture
from neura.errors import Diagnostic, NeuraError, UsageError
from neura.frontend.context import NeuraContext, make_context
from neura.frontend.expectations import unexpected
from neura.frontend.languages import check_linkable
from neura.frontend.parser import parse_program, read_source
from neura.frontend.printer import print_module
from neura.frontend.verify import verify_module
from neura.frontend.weights import archive, weights_of
from neura.overwrites import check_outputs
from neura.passes.peer import NAMES
from neura.passes.registry import PASSES
from neura.passes.spec import parse_pass, parse_pipeline
from neura.progress import LONG_SECONDS, progress_line
from neura.tools.command import (
    add_architecture_option,
    add_linked_files,
    add_preprocessor_options,
    preprocessing,
    report,
    run,
)

_SEPARATOR = re.compile(r"^[ \t]*+// -----[ \t]*+$\n?", re.MULTILINE)
_ONLY_COMMENTS = re.compile(r"(?:\s++|//[^\n]*+)*+")
_SWITCHES = {
    "--split-input-file": "treat each part between '// -----' lines as a file of its own",
    "--verify-diagnostics": "check the diagnostics against the 'expected-error' comments",
    "--mlir-print-op-generic": "print every operation in generic form",
    "--mlir-print-debuginfo": "print each operation's location as loc(...)",
    "--mlir-print-ir-after-all": "print the IR to standard error after each pass",
}
_LONG_OPTIONS = (
    *_SWITCHES,
    *("--pass-pipeline", "--architecture-spec", "--mlir-version", "--clang", "--output", "--help"),
)
_VERIFY_EACH = "--verify-each"
"""Accepted with any value, since the IR is always verified after each pass."""


def main(argv: Sequence[str] | None = None) -> int:
    return run(lambda: _optimize(*_parse_arguments(sys.argv[1:] if argv is None else argv)))


class _Arguments(ArgumentParser):
    """An argument parser that raises UsageError where argparse would exit."""

    def error(self, message: str) -> NoReturn:
        raise UsageError(message, fix="see 'neura-opt --help'")


def _argument_parser() -> ArgumentParser:
    width = max(map(len, PASSES))
    listing = "\n".join(f"  --{name:{width}}  {entry[2]}" for name, entry in PASSES.items())
    parser = _Arguments(
        prog="neura-opt",
        usage="%(prog)s [FILE [MORE ...]] [-p PIPELINE | --PASS ...] [options]",
        description="Read MLIR, C, C++ or LLVM IR, run passes on it, and print the result.",
        epilog=f"passes, as --PASS or --PASS='option=value ...', in the order given:\n{listing}"
        "\n\nThe C++ Neura's names are accepted for the steps that both compilers have.",
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument(
        "file", metavar="FILE", nargs="?", default="-", help="the input (default: standard input)"
    )
    add_linked_files(parser)
    parser.add_argument(
        "-p",
        "--pass-pipeline",
        metavar="PIPELINE",
        action="append",
        help="passes, as a,b{option=value} or builtin.module(func.func(a,b{option=value}))",
    )
    add_architecture_option(parser)
    add_preprocessor_options(parser)
    parser.add_argument(
        "-o", "--output", metavar="OUT", default="-", help="written only if all goes well"
    )
    for switch, meaning in _SWITCHES.items():
        parser.add_argument(switch, action="store_true", help=meaning)
    return parser


def _parse_arguments(argv: Sequence[str]) -> tuple[Namespace, list[ModulePass]]:
    # The flags of passes are taken out first: argparse would give `--cse FILE` the file.
    flags: list[tuple[str, str]] = []
    rest: list[str] = []
    known = [*_LONG_OPTIONS, _VERIFY_EACH, *(f"--{name}" for name in (*PASSES, *NAMES))]
    for index, argument in enumerate(argv):
        if argument == "--":
            rest += argv[index:]
            break
        if f"-{argument.partition('=')[0]}" in known:  # MLIR's tools also take one dash.
            argument = f"-{argument}"
        flag, _, options = argument.partition("=")
        if flag == _VERIFY_EACH:
            continue
        if not flag.startswith("--") or flag in _LONG_OPTIONS:
            rest.append(argument)
        elif flag in known:
            flags.append((flag[2:], options))
        else:
            near = get_close_matches(flag[:100], known, n=1)
            fix = f"did you mean '{near[0]}'?" if near else "see 'neura-opt --help'"
            raise UsageError(f"unknown pass or option '{flag}'", fix=fix)
    arguments = _argument_parser().parse_intermixed_args(rest)
    check_linkable(arguments.file, *arguments.linked)
    if flags and arguments.pass_pipeline:
        raise UsageError(
            f"--{flags[0][0]} cannot be used with --pass-pipeline", fix="put it in the pipeline"
        )
    passes = [p for text in arguments.pass_pipeline or () for p in parse_pipeline(text)]
    return arguments, passes + [p for name, options in flags for p in parse_pass(name, options)]


def _optimize(arguments: Namespace, passes: Sequence[ModulePass]) -> int:
    architecture = None
    if arguments.architecture_spec is not None:
        architecture = load_architecture(arguments.architecture_spec, report)
    text, name = read_source(arguments.file)
    if arguments.output != "-":
        check_outputs(arguments.output)
    outputs: list[str] = []
    failed = False
    for part, first_line in _parts(text) if arguments.split_input_file else [(text, 1)]:
        ctx = make_context(architecture)
        output = ""
        try:
            if not (arguments.split_input_file and _ONLY_COMMENTS.fullmatch(part)):
                module = _process(ctx, part, name, first_line, passes, arguments)
                weights_file = _write_weights(ctx, module, arguments)
                output = print_module(module, *_style(arguments), weights_file)
        except UsageError:
            raise
        except NeuraError as error:
            ctx.diagnostics.append(error.diagnostic)
        outputs.append(output)
        diagnostics = ctx.diagnostics
        if arguments.verify_diagnostics:
            diagnostics = unexpected(diagnostics, part, name, first_line)
        for diagnostic in diagnostics:
            report(diagnostic)
            failed |= diagnostic.severity == "error"
    data = "// -----\n".join(outputs).encode()
    if arguments.output == "-":
        sys.stdout.buffer.write(data)
    elif not failed:
        files.write_bytes(arguments.output, data)
    return int(failed)


def _parts(text: str) -> Iterator[tuple[str, int]]:
    """Each part of a split file, with the number of its first line."""
    line = 1
    for part in _SEPARATOR.split(text):
        yield part, line
        line += part.count("\n") + 1


def _write_weights(ctx: NeuraContext, module: ModuleOp, arguments: Namespace) -> str | None:
    """Writes a network's weights beside the output, and gives the name of their file."""
    if not (weights := weights_of(module)):
        return None
    output = Path(arguments.output)
    is_stream = arguments.output == "-" or (output.exists() and not output.is_file())
    if is_stream or arguments.split_input_file:
        cause = "the weights are left out, so this IR cannot be read back"
        ctx.diagnostics.append(Diagnostic("warning", cause, fix="write it alone, with -o FILE"))
        return None
    name = f"{output.name}.npz"
    files.write_bytes(output.with_name(name), archive(weights))
    return name


def _style(arguments: Namespace) -> tuple[bool, bool, int | None]:
    return arguments.mlir_print_op_generic, arguments.mlir_print_debuginfo, arguments.mlir_version


def _process(
    ctx: NeuraContext,
    text: str,
    name: str,
    first_line: int,
    passes: Sequence[ModulePass],
    arguments: Namespace,
) -> ModuleOp:
    flags = preprocessing(arguments)
    entry = next(
        (vars(module_pass)["entry"] for module_pass in passes if module_pass.name == "inline"), None
    )
    ctx.needs_every_function = all(module_pass.name != "inline" for module_pass in passes)
    module = parse_program(ctx, text, name, entry, flags, first_line)
    for pass_ in passes:
        with progress_line(LONG_SECONDS) as ctx.progress:
            pass_.apply(ctx, module)
        try:
            verify_module(module)
        except NeuraError as error:
            raise NeuraError(
                f"after the pass '{pass_.name}': {error.diagnostic.cause}",
                error.diagnostic.where,
                "the pass should not have made this IR; please report it with the input",
            ) from None
        if arguments.mlir_print_ir_after_all:
            header = f"// -----// IR Dump After {pass_.name} //----- //"
            print(header, print_module(module, *_style(arguments)), sep="\n", file=sys.stderr)
    return module
