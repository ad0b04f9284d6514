"""The text of a program, in MLIR, C, C++ or LLVM IR, to a verified module."""

import hashlib
import sys
from pathlib import Path, PurePath

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, ModuleOp

from neura import files
from neura.errors import Location, NeuraError, UsageError
from neura.files import Preprocessing
from neura.frontend.context import NeuraContext
from neura.frontend.languages import (
    check_linkable,
    decode_c,
    is_bitcode,
    is_c,
    is_network,
    is_onnx,
    is_raised,
)
from neura.frontend.limits import MAX_FILE_BYTES, MAX_WEIGHTS_BYTES
from neura.frontend.mlir import read_mlir
from neura.frontend.network import Lowered
from neura.frontend.onnx import lower_onnx
from neura.frontend.printer import print_module
from neura.frontend.pytorch import lower_pt2
from neura.overwrites import note_inputs

STDIN = "<stdin>"


def read_source(path: str | Path) -> tuple[str, str]:
    """The text of a file, or of standard input for `-`, and its name for messages."""
    if is_network(str(path)):
        return "", str(path)  # It has no text, and its reader opens it.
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
        return decode_c(data), name
    if is_bitcode(name):
        return "", name
    return files.decode(data, name), name


def parse_program(
    ctx: NeuraContext,
    text: str,
    name: str,
    entry: str | None = None,
    preprocessing: Preprocessing = Preprocessing(),
    first_line: int = 1,
) -> ModuleOp:
    """The end of `name` gives its language, which is MLIR by default."""
    check_linkable(name, *preprocessing.linked)
    if is_raised(name):
        from neura.frontend.c.reader import read_c  # MLIR needs neither Clang nor LLVM.

        module, ctx.witnesses = read_c(
            text, name, entry, preprocessing, ctx.diagnostics.append, ctx.names, ctx.texts
        )
        return module
    if PurePath(name).suffix.lower() in (".py", ".pt", ".pth"):
        fix = "save it with torch.export.save, or call neura.compile(module, example_inputs=...)"
        raise NeuraError("the commands read a PyTorch module only as .pt2", Location(name), fix)
    if preprocessing.folders or (preprocessing.defines and not is_onnx(name)):
        language = "a network" if is_network(name) else "MLIR"
        cause = f"-D and -I are for C, and this is {language}"
        raise UsageError(cause, Location(name), "leave them out")
    if is_network(name):
        lowered = lower_onnx(name, preprocessing.defines) if is_onnx(name) else lower_pt2(name)
        return _parse_network(ctx, lowered, name, entry)
    return parse_module(ctx, text, name, first_line, entry, preprocessing.mlir_version)


def _parse_network(ctx: NeuraContext, lowered: Lowered, name: str, entry: str | None) -> ModuleOp:
    """The user never sees the lowered text, so a place in it becomes the file as a whole."""
    ctx.weights = lowered.weights
    module = parse_module(ctx, lowered.text, name, entry=entry)
    for op in module.walk():
        if isinstance(place := op.location, FileLineColLoc) and place.filename.data == name:
            op.location = FileLineColLoc(place.filename, IntAttr(0), IntAttr(0))
    return module


def portable_source(
    ctx: NeuraContext, path: str, entry: str | None, preprocessing: Preprocessing
) -> tuple[str, str]:
    """A program as MLIR, and its name. A worker may not see C's headers, and they may change.

    Workers read a network from its file, so its text is only a checksum of that.
    """
    text, name = read_source(path)
    if is_network(name):
        return hashlib.sha256(files.read_bytes(name, MAX_WEIGHTS_BYTES)).hexdigest(), name
    if is_raised(name) or preprocessing.mlir_version:
        text = print_module(parse_program(ctx, text, name, entry, preprocessing))
    return text, name


def mlir_name(name: str) -> str:
    """The name under which to read what `portable_source` gave."""
    return f"{name}.mlir" if is_raised(name) else name


def parse_module(
    ctx: NeuraContext,
    text: str,
    name: str,
    first_line: int = 1,
    entry: str | None = None,
    mlir_version: int | None = None,
) -> ModuleOp:
    """The verified module in `text`, which starts at `first_line` of the file `name`."""
    _check_size(len(text), name)
    return read_mlir(ctx, text, name, first_line, entry, mlir_version)


def _check_size(size: int, name: str) -> None:
    if size > MAX_FILE_BYTES:
        raise NeuraError(
            f"the input is larger than the limit of {MAX_FILE_BYTES:,} bytes",
            Location(name),
            "check that it is the right file, or split it",
        )
