"""C, C++ and LLVM IR to a verified module."""

import os
import re
from collections.abc import Callable
from functools import cache
from importlib import resources

from xdsl.dialects.builtin import ModuleOp

from neura import files
from neura.dialects.names import SourceNames
from neura.errors import Diagnostic, Location, NeuraError, UsageError
from neura.files import Preprocessing
from neura.frontend.c.clang import Source
from neura.frontend.c.declarators import declarators
from neura.frontend.c.entries import chosen, likely_entries, named, own_functions
from neura.frontend.c.pragmas import declarations_in
from neura.frontend.languages import decode_c, is_bitcode, is_c
from neura.frontend.limits import MAX_FILE_BYTES
from neura.frontend.llvm.debug_info import plain_path
from neura.frontend.llvm.declarations import LoopsByLine
from neura.frontend.llvm.ir import bare
from neura.frontend.llvm.linking import Unit, link
from neura.frontend.llvm.module import Module
from neura.frontend.raising.calls import Program
from neura.frontend.raising.emit import empty_module
from neura.frontend.raising.function import Raised, raise_function
from neura.frontend.raising.intrinsics import operation_of
from neura.frontend.raising.runtime import needs_system
from neura.frontend.verify import verify_module
from neura.witness.library import FAILED_ASSERTION, PURE
from neura.witness.program import NativeProgram

_DEBUG = ("-g", "-fstandalone-debug")


def read_c(
    text: str,
    name: str,
    entry: str | None = None,
    options: Preprocessing = Preprocessing(),
    warn: Callable[[Diagnostic], None] = lambda _: None,
    names: SourceNames | None = None,
    texts: dict[str, str] | None = None,
) -> tuple[ModuleOp, dict[str, NativeProgram]]:
    """The entry function with its calls inlined, and the means to run it natively.

    Without `entry`, the module has each function that could be meant. `names` gets the source's,
    and `texts` the text of each other file.
    """
    inputs = [_input(name, text, options), *(_input(x, None, options) for x in options.linked)]
    declared = declarations_in([source.check() for source in inputs if isinstance(source, Source)])
    if texts is not None:
        texts.update(_other_texts(inputs))
    has_c = any(isinstance(source, Source) for source in inputs)
    if not has_c and (options.defines or options.folders):
        cause = "-D and -I are for C, and this is LLVM IR"
        raise UsageError(cause, Location(name), "leave them out")
    name, entry = plain_path(name), entry and entry.removeprefix("@")
    linked = _Linked(inputs, declared, name, entry)
    try:
        functions = linked.entries(warn)
    except NeuraError as error:
        if not (has_c and FAILED_ASSERTION.search(linked.module.text)):
            raise
        try:
            functions = _Linked(inputs, declared, name, entry, "-DNDEBUG").entries(warn)
        except NeuraError:
            raise error from None
        cause = f"compiling with -DNDEBUG, since with the assertions {error.diagnostic.cause}"
        warn(Diagnostic("warning", cause, error.diagnostic.where))
    taken = [function.function.name for function in functions]
    for function in functions:
        if taken.count(function.function.name) > 1:
            function.function.name = bare(function.symbol)
        for diagnostic in function.diagnostics:
            warn(diagnostic)
    made, symbols = empty_module(name), {function.function.name for function in functions}
    witnesses = {
        function.function.name: function.emit(made, symbols, names or SourceNames())
        for function in functions
    }
    verify_module(made)
    return made, witnesses


class _Linked:
    """The program's files as one module, of which the file `name` is the first."""

    def __init__(
        self,
        inputs: list[Source | Unit],
        declared: LoopsByLine,
        name: str,
        entry: str | None,
        *flags: str,
    ) -> None:
        self._inputs, self._name, self._entry = inputs, name, entry
        self._link(*flags)
        has_c = any(isinstance(source, Source) for source in inputs)
        if has_c and (further := _further_flags(self.module, entry)):
            self._link(*flags, *further)
        self._program = Program(self.module, _library, declared)

    def _link(self, *flags: str) -> None:
        self._units = [x if isinstance(x, Unit) else x.ir(*_DEBUG, *flags) for x in self._inputs]
        self.module = link(self._units)

    def entries(self, warn: Callable[[Diagnostic], None]) -> list[Raised]:
        if not own_functions(self.module):
            raise NeuraError("there is no function to compile", Location(self._name), "define one")
        if self._entry:
            return [self._raised(chosen(self.module, self._entry, self._name))]
        return likely_entries(self.module, self._raised, warn)

    def _raised(self, symbol: str) -> Raised:
        module, source = self.module, self._source_of(symbol)
        sizes = declarators(source, module, symbol) if source else {}
        where = module.place_of(symbol) or Location(self._name, 1, 1)
        name = self._entry or module.name_of(symbol)
        return raise_function(self._program, symbol, name, where, sizes)

    def _source_of(self, symbol: str) -> Source | None:
        """The file that defines a function, if that is C or C++."""
        definition = re.compile(rf"^define [^@\n]*{re.escape(symbol)}\(", re.MULTILINE)
        for source, unit in zip(self._inputs, self._units):
            if isinstance(source, Source) and definition.search(str(unit.ir)):
                return source
        return None


def _input(name: str, text: str | None, options: Preprocessing) -> Source | Unit:
    if is_bitcode(name):
        return Unit(name, files.read_bytes(name, MAX_FILE_BYTES), is_given=True)
    if not is_c(name):
        text = files.read_text(name, MAX_FILE_BYTES) if text is None else text
        return Unit(name, text, is_given=True)
    text = decode_c(files.read_bytes(name, MAX_FILE_BYTES)) if text is None else text
    return Source(name, text, options)


def _other_texts(inputs: list[Source | Unit]) -> dict[str, str]:
    """Of the linked files and the user's headers. The `inputs` must have been checked."""
    headers = (path for source in inputs if isinstance(source, Source) for path in source.headers)
    found = {source.name: source.text for source in inputs[1:] if isinstance(source, Source)}
    for path in filter(os.path.isfile, dict.fromkeys(headers)):
        found[path] = decode_c(files.read_bytes(path, MAX_FILE_BYTES))
    return {plain_path(path): text for path, text in found.items()}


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


def _library(symbol: str) -> Module | None:
    """Our own C library, if it has that function. It is compiled when one is first needed."""
    text = resources.files(__package__).joinpath("library.c").read_text("utf-8")
    is_defined = re.search(rf"^\w.*[ *(]{re.escape(bare(symbol))}[(,]", text, re.MULTILINE)
    return _compiled(text) if is_defined and symbol in _compiled(text).definitions else None


@cache
def _compiled(text: str) -> Module:
    return link([Source("library.c", text, Preprocessing()).ir("-fno-builtin")])
