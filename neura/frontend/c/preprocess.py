"""C text to tokens that know their places, through pcpp."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pcpp import Action, OutputDirective, Preprocessor
from pcpp.evaluator import Value
from pcpp.parser import default_lexer

from neura import files
from neura.errors import Location, NeuraError
from neura.frontend.c.headers import HEADERS, PREDEFINED
from neura.frontend.c.length import check_length

MAX_SOURCE_BYTES = 8 << 20
"""Of a file and all that it includes."""
MAX_INCLUDE_DEPTH = 32
MAX_INCLUDES = 2_000
MAX_MACRO_DEPTH = 100
MAX_MACRO_TOKENS = 1_000_000
"""The tokens that macros make, counted at each level of an expansion."""

_WHOLE = re.compile(r"\.?[0-9](?:[eEpP][-+]|[\w.])*|\.\.\.|\^=")
_SPLICE = re.compile(r"\\[ \t]*\n")
_DEFINITION = re.compile(r"[A-Za-z_]\w*(\([\w\s,.]*\))?", re.ASCII)
_IGNORED = ("pragma", "warning", "line", "ident")
_COMMAND_LINE = Location("<command line>")


class Token(NamedTuple):
    """A preprocessed token of C, with its place in the source."""

    text: str
    where: Location


def decode(data: bytes) -> str:
    """The text of a C file. Bytes that are not UTF-8 do no harm in a comment."""
    return data.decode("utf-8-sig", errors="replace")


def preprocess(text: str, name: str, defines: Sequence[str], folders: Sequence[str]) -> list[Token]:
    """A token from a macro's body has the place of the macro's use; an argument keeps its own."""
    cpp = _Preprocessor(folders)
    try:
        for macro, value in PREDEFINED.items():
            cpp.define(f"{macro} {value}")
        for definition in defines:
            macro, equals, value = definition.partition("=")
            if not _DEFINITION.fullmatch(macro):
                fix = "write -D NAME or -D NAME=VALUE"
                raise NeuraError(f"'{definition}' does not define a macro", _COMMAND_LINE, fix)
            cpp.define(f"{macro} {value if equals else 1}")
        return [
            Token(token.value, getattr(token, "own", None) or token.source)
            for token in cpp.read(text, name)
            if token.value.strip()
        ]
    except (IndexError, AttributeError, TypeError, AssertionError, RecursionError):
        # pcpp takes it for granted that a directive is complete.
        fix = "complete it, or remove it"
        raise NeuraError("this directive or macro is malformed", cpp.where, fix) from None


def _quotient(left: Any, right: Any) -> Any:
    """C's division in `#if`: exact, and rounded towards zero."""
    for operand in (left, right):
        if operand.exception is not None:
            return operand
    unsigned = left.unsigned or right.unsigned
    dividend, divisor = (int(Value(int(operand), unsigned)) for operand in (left, right))
    sign = -1 if (dividend < 0) != (divisor < 0) else 1
    return Value(abs(dividend) // abs(divisor) * sign, unsigned)


def _remainder(left: Any, right: Any) -> Any:
    return left - _quotient(left, right) * right


# pcpp divides through a float and floors its remainder, and has no hook for either.
Value.__truediv__, Value.__mod__ = _quotient, _remainder


class _Lexer:
    """pcpp's lexer, but for the tokens that it would split, such as `1.f`, `2ULL` and `^=`."""

    def __init__(self, inner: Any) -> None:
        self.inner = inner

    def clone(self) -> "_Lexer":
        return _Lexer(self.inner.clone())

    def input(self, text: str) -> None:
        self.inner.input(text)

    def token(self) -> Any:
        token = self.inner.token()
        if token and (whole := _WHOLE.match(self.inner.lexdata, token.lexpos)):
            token.value, self.inner.lexpos = whole[0], whole.end()
            token.type = "CPP_INTEGER" if token.value.isalnum() else "CPP_FLOAT"
        return token


class _Preprocessor(Preprocessor):  # type: ignore[misc]
    """pcpp's preprocessor, with Neura's headers, limits and errors.

    Each token's `source` is a Location, which pcpp copies to what a macro there expands to.
    """

    def __init__(self, folders: Sequence[str]) -> None:
        super().__init__(_Lexer(default_lexer()))
        self.folders = [Path(folder) for folder in folders]
        self.where = _COMMAND_LINE
        self.expand_filemacro = self.auto_pragma_once_enabled = False
        self.open_files: list[str] = []
        self.standard: set[str] = set()
        self.includes = self.size = self.made = self.depth = 0

    def read(self, text: str, name: str) -> Iterator[Any]:
        self.size += len(text)
        if self.size > MAX_SOURCE_BYTES:
            cause = f"the source is larger than the limit of {MAX_SOURCE_BYTES:,} bytes"
            raise NeuraError(cause, Location(name), "pass large data as arguments")
        if "\0" in text:
            raise NeuraError("the file is not UTF-8 text", Location(name), "save it as UTF-8")
        self.define('__FILE__ "file"')
        self.open_files.append(name)
        text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
        check_length(text, name)
        yield from self.parsegen(text, name, os.path.realpath(name))
        self.open_files.pop()

    def group_lines(self, text: str, _: object) -> Iterator[list[Any]]:
        name, lexer = self.open_files[-1], self.lexer.clone()
        starts, joined, size = [], [], 0
        for line in re.sub("[\f\v\x1a]", " ", text).split("\n"):
            starts.append(size)
            joined.append(_SPLICE.sub("", line + "\n"))
            size += len(joined[-1])
        text = "".join(joined) + "\n"
        lexer.input(text)
        tokens = []
        while token := lexer.token():
            token.lineno = bisect_right(starts, token.lexpos)
            column = token.lexpos - starts[token.lineno - 1] + 1
            token.source = token.own = Location(name, token.lineno, column)
            if token.value == "/" and text.startswith("/*", token.lexpos):
                raise NeuraError("this comment never ends", token.own, "close it with */")
            tokens.append(token)
            if token.value == "\n":
                yield tokens
                tokens = []

    def define(self, tokens: Any) -> None:
        if not isinstance(tokens, str):
            for token in tokens:
                token.own = None
        super().define(tokens)

    def expand_macros(self, tokens: list[Any], expanding_from: Sequence[str] = ()) -> Any:
        self.depth += 1
        if self.depth == 1:
            self.outermost = tokens
        elif self.depth > MAX_MACRO_DEPTH:
            raise self._runaway(f"macros nest deeper than {MAX_MACRO_DEPTH} levels")
        result = super().expand_macros(tokens, list(expanding_from))
        self.depth -= 1
        if self.depth > 0:
            self.made += len(result) + 4
        if self.made > MAX_MACRO_TOKENS:
            raise self._runaway(f"macros expand to more than {MAX_MACRO_TOKENS:,} tokens")
        return result

    def _runaway(self, cause: str) -> NeuraError:
        waiting = (
            token
            for token in self.outermost
            if token.value in self.macros and not token.expanded_from
        )
        where = next((token.source for token in waiting), self.where)
        return NeuraError(cause, where, "use a loop or a function instead")

    def include(self, tokens: list[Any], _: object) -> Iterator[Any]:
        written = re.match(r'"([^"]+)"|<([^>]+)>', "".join(token.value for token in tokens))
        if not written:
            fix = 'write #include "FILE" or #include <FILE>'
            raise NeuraError("this #include names no file", self.where, fix)
        name = written[1] or written[2]
        self.includes += 1
        if len(self.open_files) > MAX_INCLUDE_DEPTH or self.includes > MAX_INCLUDES:
            cause = f"'{name}' is included too deeply or too often"
            raise NeuraError(cause, self.where, "give each header a guard, or #pragma once")
        folders = [Path(self.open_files[-1]).parent, *self.folders] if written[1] else self.folders
        if not written[1] and name in HEADERS:
            folders = []
        if path := next(filter(_is_file, (folder / name for folder in folders)), None):
            if os.path.realpath(path) not in self.include_once:
                yield from self.read(decode(files.read_bytes(path, MAX_SOURCE_BYTES)), str(path))
        elif name not in HEADERS:
            raise NeuraError(f"cannot find '{name}'", self.where, "name its folder with -I")
        elif name not in self.standard:
            self.standard.add(name)
            yield from self.read(HEADERS[name], f"<{name}>")

    def evalexpr(self, tokens: list[Any]) -> Any:
        # pcpp shifts without a limit, and would fill the memory.
        if re.search(r"<<[\s(]*[1-9][0-9]{3}", "".join(token.value for token in tokens)):
            raise NeuraError("this shift is too large", self.where, "shift by less than 64")
        return super().evalexpr(tokens)

    def on_directive_handle(self, directive: Any, tokens: list[Any], *_: object) -> bool:
        self.where = directive.source
        if directive.value == "pragma" and not tokens:
            raise OutputDirective(Action.IgnoreAndRemove)
        return True

    def on_directive_unknown(self, directive: Any, tokens: list[Any], *_: object) -> bool:
        text = "".join(token.value for token in tokens).strip()
        if directive.value == "error":
            raise NeuraError(f"#error {text}", self.where, "check the macros given with -D")
        if directive.value not in _IGNORED and not directive.value.isdigit():
            raise NeuraError(f"#{directive.value} is not supported", self.where, "remove it")
        return True

    def on_error(self, file: object, line: int, message: str) -> None:
        cause = message.partition(" due to ")[0].strip()
        where = file if isinstance(file, Location) else self.where
        raise NeuraError(cause[:1].lower() + cause[1:], where, "correct the directive or the macro")


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:
        return False
