"""Files of LLVM IR, as text or as bitcode, checked by LLVM and linked into one module."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from llvmlite import binding

from neura.errors import Location, NeuraError
from neura.frontend.llvm.ir import bare
from neura.frontend.llvm.module import Module
from neura.frontend.llvm.syntax import NAME

_SYSTEM_FILE = re.compile(r"^/usr/(include|lib)|/ziglang/lib/|/include/c\+\+/|/lib/clang/")
_OTHER_MACHINE = re.compile(r"(^|-)(E|p0?:(?!64)\d+)")
_NOT_AN_INSTRUCTION = re.compile(
    rf"\s*(;|$|#dbg|{NAME}:|\]|i\d+ .*label|to label|cleanup|catch|filter)"
)


@dataclass(frozen=True)
class Unit:
    """The IR of one file that the user named. It `is_given` unless Clang made it from that file."""

    name: str
    ir: str | bytes
    is_given: bool = False
    is_canonical: bool = False
    """Whether it is known to be valid, and spelt as our LLVM would print it."""


def link(units: Sequence[Unit]) -> Module:
    places: dict[str, list[Location]] = {}
    for unit in units:
        if unit.is_given and isinstance(unit.ir, str):
            places |= _places(unit.ir, unit.name)
    is_ready = len(units) == 1 and units[0].is_canonical
    return Module(str(units[0].ir) if is_ready else _linked(units), is_system_file, places)


def is_system_file(name: str) -> bool:
    return bool(_SYSTEM_FILE.search(name))


def _linked(units: Sequence[Unit]) -> str:
    # The garbage collector might free the context before its modules, which crashes.
    with binding.create_context() as context, ExitStack() as modules:
        whole, *others = (modules.enter_context(_parsed(unit, context)) for unit in units)
        for unit, other in zip(units[1:], others):
            try:
                whole.link_in(other)
            except RuntimeError as error:
                twice = re.search(r"named '(.*)': symbol multiply defined", str(error))
                cause = f"'{twice[1]}' is defined in an earlier file too" if twice else str(error)
                fix = "keep one, or make it static"
                raise NeuraError(cause.strip(), Location(unit.name), fix) from None
        return str(whole)


def _parsed(unit: Unit, context: binding.ContextRef) -> binding.ModuleRef:
    parse = binding.parse_bitcode if isinstance(unit.ir, bytes) else binding.parse_assembly
    with ExitStack() as if_refused:
        try:
            module = if_refused.enter_context(parse(unit.ir, context))
            module.verify()
        except RuntimeError as error:
            raise _refusal(unit, str(error)) from None
        if _OTHER_MACHINE.search(module.data_layout):
            cause = "the IR is for a big-endian machine, or one whose pointers do not have 64 bits"
            raise NeuraError(cause, Location(unit.name), "compile it for x86_64 or aarch64")
        if_refused.pop_all()
        return module


def _refusal(unit: Unit, message: str) -> NeuraError:
    version = binding.llvm_version_info[0]
    fix = f"correct it, or make it again with a Clang no newer than {version}"
    if found := re.search(r"<string>:(\d+):(\d+): error: (.*)", message):
        line, column = (int(found[1]), int(found[2])) if unit.is_given else (1, 1)
        return NeuraError(found[3], Location(unit.name, line, column), fix)
    cause = " ".join(message.split())[:300]
    return NeuraError(f"this is not valid LLVM IR: {cause}", Location(unit.name), fix)


def _places(text: str, name: str) -> dict[str, list[Location]]:
    """Of each function and then of its instructions, for IR that has no debug information."""
    places: dict[str, list[Location]] = {}
    current: list[Location] | None = None
    for number, line in enumerate(text.split("\n"), 1):
        where = Location(name, number, len(line) - len(line.lstrip()) + 1)
        if heading := re.match(rf"\s*define [^@]*(@{NAME})", line):
            current = places[bare(heading[1])] = [where]
        elif line.strip().startswith("}"):
            current = None
        elif current is not None and not _NOT_AN_INSTRUCTION.match(line):
            current.append(where)
    return places
