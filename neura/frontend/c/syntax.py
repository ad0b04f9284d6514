"""Tokens to a syntax tree, through pycparser."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pycparser import c_ast
from pycparser.c_parser import CParser, ParseError

from neura.errors import Location, NeuraError
from neura.frontend.c.preprocess import Token

Syntax = Any
"""A node of pycparser's tree."""

MAX_BRACKET_DEPTH = 64
_MOST_BROKEN_FUNCTIONS = 8
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_IGNORED = ("__attribute__", "__attribute", "__declspec", "_Pragma")
_MEANINGFUL = ("vector_size", "ext_vector_type", "mode", "cleanup", "constructor")
_FOREIGN = {"asm": "inline assembly", "typeof": "typeof", "auto_type": "__auto_type"}


@dataclass
class Unit:
    """A parsed file. The parser saw one token a line, so a line number names a token."""

    name: str
    tokens: list[Token]
    items: list[Syntax] = field(default_factory=list)
    broken: dict[Location, NeuraError] = field(default_factory=dict)
    """The syntax errors in functions' bodies, by the place of the function's name."""

    def place(self, node: Syntax) -> Location | None:
        line = getattr(node.coord, "line", 0)
        return self.tokens[line - 1].where if 0 < line <= len(self.tokens) else None


def walk(node: Syntax) -> Iterator[Syntax]:
    stack = [node]
    while stack:
        yield (node := stack.pop())
        stack += reversed(list(node))


def parse(tokens: list[Token], name: str) -> Unit:
    """A body that does not parse is left empty, and its error kept until it is needed."""
    unit = Unit(name, list(_without_attributes(tokens)))
    ends, words = _brackets(unit.tokens), [token.text for token in unit.tokens]
    errors: dict[int, NeuraError] = {}
    while True:
        parser = CParser()
        try:
            unit.items = parser.parse("\n".join(words)).ext
            break
        except (ParseError, RecursionError, AssertionError, AttributeError, ValueError) as failure:
            at = min(_position(parser, failure, len(words)), len(words) - 1)
            error = _explained(failure, unit.tokens, at)
        start = min((n for n, end in ends.items() if n < at <= end), default=0)
        is_body = start and words[start - 1 : start + 1] == [")", "{"]
        if not is_body or start in errors or len(errors) == _MOST_BROKEN_FUNCTIONS:
            raise error
        errors[start] = error
        words[start + 1 : ends[start]] = [""] * (ends[start] - start - 1)
    functions = [item.decl for item in unit.items if isinstance(item, c_ast.FuncDef)]
    for start, error in errors.items():
        owners = [unit.place(function) for function in functions if function.coord.line <= start]
        if not owners or owners[-1] is None:
            raise error
        unit.broken[owners[-1]] = error
    return unit


def _position(parser: Any, failure: Exception, count: int) -> int:
    if stated := re.match(r":(\d+):", str(failure)):
        return int(stated[1]) - 1
    try:
        token = parser._peek()  # Some of its messages have no line.
    except ParseError:
        token = None
    return int(token.lineno if token else count) - 1


def _explained(failure: Exception, tokens: list[Token], at: int) -> NeuraError:
    text, where = tokens[at]
    if isinstance(failure, RecursionError):
        return NeuraError("the code nests too deeply", where, "split it into smaller statements")
    for near in tokens[max(at - 4, 0) : at + 1]:
        if feature := _FOREIGN.get(near.text.strip("_")):
            return NeuraError(f"{feature} is not supported", near.where, "write it in plain C")
    for first, second in (tokens[n : n + 2] for n in (at - 1, at) if 0 <= n < len(tokens) - 1):
        if all(token.text.isidentifier() for token in (first, second)) and _is_name(first.text):
            fix = "if it is a type or a macro, include its header or define it with -D"
            return NeuraError(f"syntax error after '{first.text}'", first.where, fix)
    return NeuraError(f"syntax error at '{text[:40]}'", where, "correct the C here or just before")


def _is_name(word: str) -> bool:
    try:
        CParser().parse(f"int {word} = 0;")
    except ParseError:
        return False
    return True


def _brackets(tokens: list[Token]) -> dict[int, int]:
    """Where each outermost bracket closes."""
    ends, stack = {}, []
    for n, (text, where) in enumerate(tokens):
        if text in _CLOSERS:
            stack.append(n)
            if len(stack) > MAX_BRACKET_DEPTH:
                cause = f"brackets nest deeper than {MAX_BRACKET_DEPTH} levels"
                raise NeuraError(cause, where, "split the code into smaller statements")
        elif text in _CLOSERS.values():
            if not stack or _CLOSERS[tokens[start := stack.pop()].text] != text:
                raise NeuraError(f"syntax error at '{text}'", where, "balance the brackets")
            if not stack:
                ends[start] = n
    if stack:
        text, where = tokens[stack[-1]]
        raise NeuraError(f"this '{text}' is never closed", where, f"add a '{_CLOSERS[text]}'")
    return ends


def _without_attributes(tokens: list[Token]) -> Iterator[Token]:
    depth = 0
    for token, following in zip(tokens, [*tokens[1:], None]):
        if depth:
            if token.text == "(":
                depth += 1
            elif token.text == ")":
                depth -= 1
            if token.text.strip("_") in _MEANINGFUL and depth == 3:
                cause = f"the attribute '{token.text}' is not supported"
                raise NeuraError(cause, token.where, "write it in plain C")
            if depth <= 1:  # The attribute's last bracket has closed.
                depth = 0
        elif token.text in _IGNORED and following and following.text == "(":
            depth = 1
        elif token.text in ("#", "##"):
            raise NeuraError("stray '#'", token.where, "start a directive on a line of its own")
        else:
            yield token
