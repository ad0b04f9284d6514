"""C, C++ and LLVM IR to a verified module."""

import re
from collections.abc import Callable
from functools import cache
from importlib import resources

from xdsl.dialects.builtin import ModuleOp

from neura import files
from neura.errors import Diagnostic, Location, NeuraError, UsageError
from neura.files import Preprocessing
from neura.frontend.c.clang import Source
from neura.frontend.c.declarators import declarators
from neura.frontend.c.entries import likely_entries, named, own_functions
from neura.frontend.languages import decode_c, is_bitcode, is_c, is_raised
from neura.frontend.limits import MAX_FILE_BYTES
from neura.frontend.llvm.ir import bare
from neura.frontend.llvm.linking import Unit, link
from neura.frontend.llvm.module import Module
from neura.frontend.raising.calls import Program
from neura.frontend.raising.emit import empty_module
from neura.frontend.raising.function import Raised, raise_function
from neura.frontend.raising.intrinsics import operation_of
from neura.frontend.raising.runtime import needs_system
from neura.frontend.verify import verify_module
from neura.witness.library import PURE
from neura.witness.program import NativeProgram

_DEBUG = ("-g", "-fstandalone-debug")


def read_c(
    text: str,
    name: str,
    entry: str | None = None,
    options: Preprocessing = Preprocessing(),
    warn: Callable[[Diagnostic], None] = lambda _: None,
) -> tuple[ModuleOp, dict[str, NativeProgram]]:
    """The entry function with its calls inlined, and the means to run it natively.

    Without `entry`, the module has each function that could be meant.
    """
    inputs = [_input(name, text, options), *(_input(x, None, options) for x in options.linked)]
    sources = [source for source in inputs if isinstance(source, Source)]
    if not sources and (options.defines or options.folders):
        raise UsageError(
            "-D and -I are for C, and this is LLVM IR", Location(name), "leave them out"
        )
    name = name.encode(errors="backslashreplace").decode()  # A path need not be UTF-8.
    entry = entry and entry.removeprefix("@")
    module = link(units := [_unit(source) for source in inputs])
    if sources and (flags := _further_flags(module, entry)):
        module = link(units := [_unit(source, *flags) for source in inputs])
    program = Program(module, _library)

    def raised(symbol: str) -> Raised:
        source = _source_of(symbol, inputs, units)
        sizes = declarators(source, module, symbol) if source else {}
        where = module.place_of(symbol) or Location(name, 1, 1)
        return raise_function(program, symbol, entry or module.name_of(symbol), where, sizes)

    if not own_functions(module):
        raise NeuraError("there is no function to compile", Location(name), "define one")
    functions = (
        [raised(_chosen(module, entry, name))] if entry else likely_entries(module, raised, warn)
    )
    names = [function.function.name for function in functions]
    for function in functions:
        if names.count(function.function.name) > 1:
            function.function.name = bare(function.symbol)
        for diagnostic in function.diagnostics:
            warn(diagnostic)
    made, symbols = empty_module(name), {function.function.name for function in functions}
    witnesses = {function.function.name: function.emit(made, symbols) for function in functions}
    verify_module(made)
    return made, witnesses


def _input(name: str, text: str | None, options: Preprocessing) -> Source | Unit:
    if not is_raised(name):
        cause = "only C, C++ and LLVM IR can be linked"
        raise UsageError(cause, Location(name), "name files that end in .c, .cpp, .ll or .bc")
    if is_bitcode(name):
        return Unit(name, files.read_bytes(name, MAX_FILE_BYTES), is_given=True)
    if not is_c(name):
        return Unit(
            name, files.read_text(name, MAX_FILE_BYTES) if text is None else text, is_given=True
        )
    text = decode_c(files.read_bytes(name, MAX_FILE_BYTES)) if text is None else text
    (source := Source(name, text, options)).check()
    return source


def _unit(source: Source | Unit, *flags: str) -> Unit:
    return source if isinstance(source, Unit) else source.ir(*_DEBUG, *flags)


def _further_flags(module: Module, entry: str | None) -> list[str]:
    """Those that a first run of Clang shows to be needed."""
    own = own_functions(module)
    # Clang takes a call to `expf` for one to the library's, even if the program has its own.
    flags = [f"-fno-builtin-{bare(x)}" for x in own if _is_of_the_library(x)]
    if not (named(module, entry) if entry else own):
        flags.append("-femit-all-decls")  # It leaves out static functions that nothing calls.
    return flags


def _is_of_the_library(symbol: str) -> bool:
    name = bare(symbol)
    return bool(operation_of(name) or name in PURE) or needs_system(name)


def _source_of(symbol: str, inputs: list[Source | Unit], units: list[Unit]) -> Source | None:
    """The file that defines a function, if that is C or C++."""
    definition = re.compile(rf"^define [^@\n]*{re.escape(symbol)}\(", re.MULTILINE)
    for source, unit in zip(inputs, units):
        if isinstance(source, Source) and definition.search(str(unit.ir)):
            return source
    return None


def _chosen(module: Module, entry: str, name: str) -> str:
    found = named(module, entry)
    if len(found) > 1:
        fix = f"choose from {', '.join(map(bare, found))}"
        raise NeuraError(f"several functions are named '{entry}'", module.place_of(found[1]), fix)
    if not found:
        fix = f"choose from {', '.join(dict.fromkeys(map(module.name_of, own_functions(module))))}"
        raise NeuraError(f"there is no function '{entry}'", Location(name), fix)
    return found[0]


def _library(symbol: str) -> Module | None:
    """Our own C library, if it has that function. It is compiled when one is first needed."""
    text = resources.files(__package__).joinpath("library.c").read_text("utf-8")
    is_defined = re.search(rf"^\w.*[ *(]{re.escape(bare(symbol))}[(,]", text, re.MULTILINE)
    return _compiled(text) if is_defined and symbol in _compiled(text).definitions else None


@cache
def _compiled(text: str) -> Module:
    return link([Source("library.c", text, Preprocessing()).ir("-fno-builtin")])
