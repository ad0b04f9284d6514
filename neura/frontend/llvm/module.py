"""A module of LLVM IR, whose functions and data are parsed only when they are reached."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache

from neura.errors import Location
from neura.frontend.llvm.debug_info import DebugInfo
from neura.frontend.llvm.ir import Block, Function, Instruction, Variable, bare
from neura.frontend.llvm.syntax import NAME, Line
from neura.isa.layout import VOID, Layout, Struct

_TYPE = re.compile(rf"^(%{NAME}) = type (.*)$", re.MULTILINE)
_GLOBAL = re.compile(rf"^(@{NAME}) = (.*)$", re.MULTILINE)
_DEFINE = re.compile(rf"^define ([^@\n]*)(@{NAME})(\(.*)\n((?:.*\n)*?)\}}$", re.MULTILINE)
_SYMBOL = re.compile(rf'c"[^"]*"|blockaddress\(@{NAME}|(@{NAME})')
_ATTACHMENT = re.compile(r", !([\w.]+) (!\d+)")
_DEBUG_RECORD = re.compile(
    rf" *#dbg_(?:declare|value)\(\w+ (%{NAME}), (!\d+), !DIExpression\(\), (!\d+)"
)
_CONTINUATION = re.compile(r"\n(?: {4,}(?=[^ #])|  (?=\]))")
_STATEMENT = re.compile(
    r"^  (?:store |ret |br i1|switch |call |%\S+ = (?:f?(?:add|sub|mul)|call|and|or|xor|shl) )",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Definition:
    """A function that has not been parsed yet."""

    prefix: str
    """Its linkage and result type."""
    parameters: str
    body: str

    @property
    def debug(self) -> str | None:
        found = re.search(r" !dbg (!\d+)", self.parameters)
        return found and found[1]

    @property
    def is_exported(self) -> bool:
        return not re.search("internal|private|linkonce|available_externally", self.prefix)

    @property
    def size(self) -> int:
        """Roughly how many statements and operations the source has."""
        return len(_STATEMENT.findall(self.body))


class Module:
    """The functions and globals of `text`, which LLVM has printed.

    `places` has the line of each function and of its instructions in the file that the user gave.
    They stand in where there is no debug information.
    """

    def __init__(
        self,
        text: str,
        is_system: Callable[[str], bool] = lambda _: False,
        places: dict[str, list[Location]] | None = None,
    ) -> None:
        self.text, self._places = text, places or {}
        self.debug = DebugInfo(text, is_system)
        self.definitions = {
            symbol: Definition(prefix, parameters, body)
            for prefix, symbol, parameters, body in _DEFINE.findall(text)
        }
        self._types = dict[str, str](_TYPE.findall(text))
        self.globals = dict[str, str](_GLOBAL.findall(text))
        self.declared_at: dict[str, Location | None] = {}
        """The place of each local variable of the parsed functions, by its debug information."""
        self._named, self.function = cache(self._named_type), cache(self._function)
        self.variable, self.mentions = cache(self._variable), cache(self._mentions)

    def _line(self, text: str) -> Line:
        return Line(text, self._named)

    def _named_type(self, name: str) -> Layout:
        layout = VOID if self._types[name] == "opaque" else self._line(self._types[name]).type()
        if isinstance(layout, Struct) and bare(name).startswith("union."):
            return replace(layout, union=True)
        return layout

    def resolved(self, symbol: str) -> str:
        """The symbol that an alias stands for, or else `symbol`."""
        alias = re.match(rf"(?:\w+ )*alias .*, ptr (@{NAME})", self.globals.get(symbol, ""))
        return self.resolved(alias[1]) if alias else symbol

    def _variable(self, symbol: str) -> Variable | None:
        if symbol not in self.globals or re.match(r"(\w+ )*(alias|ifunc) ", self.globals[symbol]):
            return None
        line = self._line(text := self.globals[symbol])
        flags, type = line.flags(), line.type()
        initial = None if flags & {"external", "extern_weak"} else line.value(type)
        debug = re.search(r", !dbg (!\d+)", text[-200:])
        return Variable(type, initial, "constant" in flags, debug and debug[1])

    def _mentions(self, symbol: str) -> list[str]:
        """The symbols that a function's body or a global's value names."""
        definition = self.definitions.get(symbol)
        text = definition.body if definition else self.globals.get(symbol, "")
        return list(dict.fromkeys(filter(None, _SYMBOL.findall(text))))

    def reached(self, symbol: str, enters: Callable[[str], bool] = lambda _: True) -> list[str]:
        """`symbol` and all that it names, directly or through those symbols that `enters` takes."""
        found, seen = [symbol], {symbol}
        for known in found:
            new = [other for other in self.mentions(known) if other not in seen]
            if enters(known):
                seen.update(new)
                found += new
        return found

    def name_of(self, symbol: str) -> str:
        """A function's name in its source."""
        definition = self.definitions.get(symbol)
        return (definition and self.debug.text(definition.debug)) or _demangled(bare(symbol))

    def place_of(self, symbol: str) -> Location | None:
        """Of a function."""
        described = self.debug.place(self.definitions[symbol].debug)
        return described or next(iter(self._places.get(bare(symbol), ())), None)

    def _function(self, symbol: str) -> Function:
        definition = self.definitions[symbol]
        heading = self._line(definition.prefix)
        heading.flags()
        parameters = self._line(definition.parameters).parameters()
        # An entry block without a name takes the number after those of the parameters.
        label = f"%{sum(parameter.name[1:].isdigit() for parameter in parameters)}"
        function = Function(symbol, heading.type(), parameters, {}, {})
        listed: dict[str, list[Instruction]] = {}
        for text in _CONTINUATION.sub(" ", definition.body).split("\n"):
            if text.startswith("    #"):
                if record := _DEBUG_RECORD.match(text):
                    function.variables.setdefault(record[1], record[2])
                    self.declared_at.setdefault(record[2], self.debug.place(record[3]))
            elif text.startswith(" "):
                listed.setdefault(label, []).append(self._instruction(text))
            elif heading_of_block := re.match(NAME, text):
                label = f"%{heading_of_block[0]}"
        if not definition.debug:
            self._place_in_file(symbol, [x for block in listed.values() for x in block])
        function.blocks = dict(_blocks(listed))
        return function

    def _instruction(self, text: str) -> Instruction:
        attached = dict(_ATTACHMENT.findall(text))
        made = self._line(_ATTACHMENT.sub("", text)).instruction()
        made.where = self.debug.place(attached.get("dbg"))
        if "llvm.loop" in attached:
            made.loop = self.debug.loop_start(attached["llvm.loop"])
        if '!"auto-init"' in self.debug.items(attached.get("annotation")):
            made.flags |= {"auto-init"}
        return made

    def _place_in_file(self, symbol: str, instructions: list[Instruction]) -> None:
        places = self._places.get(bare(symbol), [])[1:]
        if len(places) == len(instructions):
            for instruction, place in zip(instructions, places):
                instruction.where = place


def _demangled(name: str) -> str:
    """The names with which a symbol of C++ starts, such as `std::sort`. Types are left out."""
    start = re.match(r"_Z(NK?)?L?(St)?", name)
    if start is None:
        return name
    parts, rest = ["std"] if start[2] else [], name[start.end() :]
    while length := re.match(r"\d+", rest):
        end = length.end() + int(length[0])
        parts.append(rest[length.end() : end])
        rest = rest[end:] if start[1] else ""
    return "::".join(part for part in parts if part != "__1") or name


def _blocks(listed: dict[str, list[Instruction]]) -> Iterator[tuple[str, Block]]:
    for label, instructions in listed.items():
        last = instructions[-1]
        if last.opcode == "call":  # It was an invoke.
            instructions.append(Instruction("br", VOID, labels=last.labels, where=last.where))
        phis = [instruction for instruction in instructions if instruction.opcode == "phi"]
        yield label, Block(phis, instructions[len(phis) : -1], instructions[-1])
