"""The text of a program, in MLIR or in C, to a verified module."""

import sys
from pathlib import Path, PurePath

from xdsl.context import Context
from xdsl.dialects.builtin import LocationAttr, ModuleOp, UnknownLoc

from neura import files
from neura.errors import Location, NeuraError, UsageError
from neura.files import Preprocessing
from neura.frontend.context import NeuraContext
from neura.frontend.expand import expand_shorthands
from neura.frontend.limits import MAX_FILE_BYTES
from neura.frontend.operation_parser import OperationParser
from neura.frontend.origins import StatedLocations, read_locations
from neura.frontend.printer import print_module
from neura.frontend.spellings import fold_counter_bounds, respell
from neura.frontend.verify import verify_module
from neura.overwrites import note_inputs

STDIN = "<stdin>"


def read_source(path: str | Path) -> tuple[str, str]:
    """The text of a file, or of standard input for `-`, and its name for messages."""
    if str(path) == "-":
        note_inputs("/dev/stdin")  # The shell may have opened a file there.
        name, data = STDIN, files.read_past(sys.stdin.buffer, MAX_FILE_BYTES) if sys.stdin else b""
    else:
        name, data = str(path), files.read_bytes(path, MAX_FILE_BYTES)
    _check_size(len(data), name)
    if data.startswith(b"ML\xefR"):
        raise NeuraError(
            "this is MLIR bytecode, not text", Location(name), "convert it with mlir-opt FILE"
        )
    if is_c(name):
        from neura.frontend.c.preprocess import decode

        return decode(data), name
    return files.decode(data, name), name


def is_c(name: str) -> bool:
    return PurePath(name).suffix.lower() == ".c"


def parse_program(
    ctx: NeuraContext,
    text: str,
    name: str,
    entry: str | None = None,
    preprocessing: Preprocessing = Preprocessing(),
    first_line: int = 1,
) -> ModuleOp:
    """It is C if `name` ends in `.c`, and otherwise MLIR."""
    if is_c(name):
        from neura.frontend.c.reader import read_c  # MLIR needs no C parser.

        defines, folders = preprocessing.defines, preprocessing.folders
        return read_c(text, name, defines, folders, entry, ctx.diagnostics.append)
    if PurePath(name).suffix.lower() in (".cc", ".cpp", ".cxx"):
        raise NeuraError("C++ is not supported", Location(name), "if it is plain C, name it .c")
    if PurePath(name).suffix.lower() in (".py", ".pt", ".pth"):
        fix = "compile a PyTorch module in Python, with neura.compile(module, example_inputs=...)"
        raise NeuraError("the commands read only C and MLIR", Location(name), fix)
    if preprocessing != Preprocessing():
        raise UsageError("-D and -I are for C, and this is MLIR", Location(name), "leave them out")
    return parse_module(ctx, text, name, first_line)


def portable_source(
    ctx: NeuraContext, path: str, entry: str | None, preprocessing: Preprocessing
) -> tuple[str, str]:
    """A program as MLIR, and its name. A worker may not see C's headers, and they may change."""
    text, name = read_source(path)
    if is_c(name):
        text = print_module(parse_program(ctx, text, name, entry, preprocessing))
    return text, name


def mlir_name(name: str) -> str:
    """The name under which to read what `portable_source` gave."""
    return f"{name}.mlir" if is_c(name) else name


def parse_module(ctx: Context, text: str, name: str, first_line: int = 1) -> ModuleOp:
    """The verified module in `text`, which starts at `first_line` of the file `name`.

    An error points into `text`. Only then do operations take the locations that the text gives
    them, with `loc(...)` or with the printer's closing comment.
    """
    _check_size(len(text), name)
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    name = name.encode(errors="backslashreplace").decode()  # A path need not be UTF-8.
    parser = OperationParser(ctx, text, name, first_line)
    module = parser.read()

    # An operation that replaces another shares its location object, and so finds its origin.
    ops = list(module.walk())
    places = [op.location for op in ops]
    printed = read_locations(text, ops)
    origins: dict[int, LocationAttr] = dict(zip(map(id, places), printed or ()))
    stated = StatedLocations(parser.location_aliases)
    for key, (_, location) in parser.stated.items():
        if (origin := stated.resolve(location)) is not None:
            origins[key] = origin

    respell(module, parser.resources)
    verify_module(module)
    expand_shorthands(module)
    if printed is None:  # What Neura printed must come back as it was.
        fold_counter_bounds(module)

    for op in module.walk():
        op.location = origins.get(id(op.location), op.location)
        for region in op.regions:
            for block in region.blocks:
                for argument in block.args:
                    argument.location = UnknownLoc()
    return module


def _check_size(size: int, name: str) -> None:
    if size > MAX_FILE_BYTES:
        raise NeuraError(
            f"the input is larger than the limit of {MAX_FILE_BYTES:,} bytes",
            Location(name),
            "check that it is the right file, or split it",
        )
