"""A module of LLVM IR, cut into its definitions.

It reads only what LLVM itself prints, where each instruction has a fixed spelling. Every symbol but
the intrinsics gets a prefix, so that none is taken for one of the C library's.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

SYMBOL = r'@(?:"[^"]*"|[-\w$.]+)'
_PREFIX = "program."

_NOISE = re.compile(
    # Debug information, other metadata and attribute groups.
    r",? ![-\w.]+ !\d+| #\d+"
    # Promises whose breach would be poison.
    r"| (?:nsw|nuw|nusw|exact|inbounds|nneg|disjoint|samesign"
    r"|fast|nnan|ninf|nsz|arcp|contract|afn|reassoc|noundef|nonnull|immarg"
    # What matters only to a linker, or on another target.
    r"|private|internal|available_externally|linkonce|linkonce_odr|weak|weak_odr|common|appending"
    r"|dso_local|hidden|protected|dllimport|dllexport|thread_local(?:\(\w+\))?"
    r"|tail|musttail|notail|\w+cc)(?=[ ,)])"
    r'|,? (?:section|partition|code_model) "[^"]*"|,? comdat(?:\([^)]*\))?'
    r"| (?:range|nofpclass)\([^)]*\)"
)
_UNDEFINED_VALUE = re.compile(r"(?<= )(?:undef|poison)\b")


@dataclass
class Function:
    """A function. `parameters` have their attributes, and a declaration has no `body`."""

    symbol: str
    result: str
    parameters: list[str]
    personality: str = ""
    body: list[str] = field(default_factory=list)

    @property
    def types(self) -> list[str]:
        return [words(parameter)[0] for parameter in self.parameters if parameter != "..."]

    def with_body(self, body: str) -> "Function":
        """One of the same type, whose parameters are `%a0`, `%a1`... Lines are split by `;`."""
        parameters = [f"{type} %a{n}" for n, type in enumerate(self.types)]
        parameters += ["..."] * ("..." in self.parameters)
        return Function(self.symbol, self.result, parameters, "", body.split("; "))

    def __str__(self) -> str:
        head = f"{self.result} {self.symbol}({', '.join(self.parameters)})"
        if not self.body:
            return f"declare {head}"
        return "\n".join([f"define {head}{self.personality} {{", *self.body, "}"])


@dataclass
class Module:
    """The named types, and by their symbols the functions and what follows each global's `=`."""

    types: list[str] = field(default_factory=list)
    globals: dict[str, str] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)


def symbol(original: str) -> str:
    """What a symbol of the user's text is called here."""
    name = re.sub(r"\\([0-9A-Fa-f]{2})", _unescaped, original[1:].strip('"'))
    if name.startswith("llvm."):
        return f"@{name}"
    return "@" + _PREFIX + re.sub(r"[^A-Za-z0-9_.]", lambda x: f"${ord(x[0]):02x}", name)


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16))


def own_symbol(intrinsic: str) -> str:
    """For a function that takes the place of an intrinsic."""
    return f"@{_PREFIX}{intrinsic[1:]}"


def name_of(symbol: str) -> str:
    return symbol[1:].removeprefix(_PREFIX)


def words(text: str, separator: str = " ") -> list[str]:
    """The pieces between the separators that no brackets enclose."""
    found, depth, start = [], 0, 0
    for mark in re.finditer(rf"[][(){{}}<>{separator}]", text):
        depth += (mark[0] in "[({<") - (mark[0] in "])}>")
        if mark[0] == separator and not depth:
            found.append(text[start : mark.start()].strip())
            start = mark.end()
    return [piece for piece in (*found, text[start:].strip()) if piece]


def read_module(printed: str) -> Module:
    module, function = Module(), None
    for line in _lines(printed):
        if line == "}":
            function = None
        elif function:
            function.body.append(line)
        elif line.startswith(("define ", "declare ")):
            found = _header(line)
            module.functions[found.symbol] = found
            function = found if line.startswith("define ") else None
        elif line.startswith("@"):
            name, _, definition = line.partition(" = ")
            module.globals[name] = definition
        elif line.startswith("%"):
            module.types.append(line)
    return module


def _lines(printed: str) -> Iterator[str]:
    """One for each instruction, without what a run must not or need not heed."""
    text = re.sub(r"(?m)^(?:[!;]|attributes |\s+#dbg_).*\n", "", printed)
    text = re.sub(rf'{SYMBOL}|"[^"]*"|;.*', _harmless, text)
    text = re.sub(r"\n(?: {4,}|  (?=\]))", " ", text)
    text = _UNDEFINED_VALUE.sub("zeroinitializer", _NOISE.sub("", text))
    return filter(None, map(str.strip, text.split("\n")))


def _harmless(token: re.Match[str]) -> str:
    """A symbol, a string or a comment, with nothing in it that looks like syntax."""
    if token[0].startswith("@"):
        return symbol(token[0])
    if token[0].startswith(";"):
        return ""
    return re.sub(r"[^\w\\\"]", lambda x: f"\\{ord(x[0]):02X}", token[0])


def _header(line: str) -> Function:
    pieces = words(line.removesuffix("{"))
    at = next(n for n, piece in enumerate(pieces) if piece.startswith("@"))
    name, _, parameters = pieces[at].partition("(")
    personality = re.search(rf" personality ptr {SYMBOL}", line)
    # An extension of the result is part of the calling convention.
    result = [piece for piece in pieces[: at - 1] if piece in ("signext", "zeroext")]
    return Function(
        name,
        " ".join([*result, pieces[at - 1]]),
        words(parameters[:-1], ","),
        personality[0] if personality else "",
    )
