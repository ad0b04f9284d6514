"""Reads the expression of a fused op."""

import re
from dataclasses import replace
from difflib import get_close_matches
from typing import NamedTuple

from neura.arch.document import quote
from neura.arch.fused import (
    OPERANDS,
    OPERATORS,
    PART_UNITS,
    Expression,
    Lane,
    Literal,
    Operand,
    Part,
    operands_in,
    walk,
)
from neura.errors import Location, NeuraError

MAX_PARTS = 32
MAX_TOKENS = 400
_WIDEST = 64

_TOKEN = re.compile(r"[0-9][\w.]*|\w+|<<|>>|\S")
_NUMBER = re.compile(r"0|[1-9][0-9]{0,19}|0x[0-9a-f]{1,16}")
_BY_SIGN = {sign: (opcode, binding) for opcode, (sign, binding) in OPERATORS.items()}
_LANES = {f"{kind}{bits}": (bits, kind == "i") for kind in "iu" for bits in (4, 8, 16, 32)}
_FUNCTIONS = (*(opcode for opcode in PART_UNITS if opcode not in OPERATORS), *_LANES)
_EXAMPLE = "write an expression of a, b and c, such as 'a * b + c'"


class _Token(NamedTuple):
    """A word, a number or a sign, and the characters before it. The end has no text."""

    text: str
    at: int

    def __str__(self) -> str:
        return quote(self.text) if self.text else "the end"


def parse_expression(text: str, where: Location | None, exact: bool = False) -> Expression:
    """`where` is the text's place. If that is `exact`, a message points into the text."""
    return _Parser(text.lower(), where, exact).whole()


class _Parser:
    """Precedence climbing over the tokens of one expression."""

    def __init__(self, text: str, where: Location | None, exact: bool) -> None:
        self._where, self._exact = where, exact
        self._tokens = [_Token(found[0], found.start()) for found in _TOKEN.finditer(text)]
        self._tokens.append(_Token("", len(text.rstrip())))
        self._next = 0

    def _error(self, token: _Token, cause: str, fix: str) -> NeuraError:
        where = self._where
        if where and self._exact:
            where = replace(where, column=where.column + token.at)
        return NeuraError(cause, where, fix)

    def _take(self) -> _Token:
        token = self._tokens[self._next]
        self._next += bool(token.text)
        return token

    def _expect(self, text: str, fix: str) -> None:
        if (token := self._take()).text != text:
            raise self._error(token, f"expected '{text}', found {token}", fix)

    def whole(self) -> Expression:
        first, too_long = self._tokens[0], f"a fused op may have {MAX_PARTS} ops"
        if len(self._tokens) > MAX_TOKENS:
            raise self._error(first, f"the expression is too long: {too_long}", "shorten it")
        expression = self._operators(0)
        if (token := self._take()).text:
            signs = " ".join(_BY_SIGN)
            fix = "match the brackets" if token.text == ")" else f"the operators are {signs}"
            raise self._error(token, f"expected an operator, found {token}", fix)
        nodes = list(walk(expression))
        if (parts := sum(isinstance(node, Part) for node in nodes)) > MAX_PARTS:
            raise self._error(first, f"{too_long}, and this one has {parts}", "shorten it")
        if not parts or parts + sum(isinstance(node, Lane) for node in nodes) < 2:
            raise self._error(first, "a fused op must join at least two ops", _EXAMPLE)
        used = set(operands_in(expression))
        if skipped := [name for n, name in enumerate(OPERANDS[: len(used)]) if n not in used]:
            cause = f"the expression has no operand '{skipped[0]}'"
            raise self._error(first, cause, "name the operands a, b and c, in that order")
        return expression

    def _operators(self, least: int) -> Expression:
        """The longest run of operators that bind more tightly than `least`."""
        left = self._primary()
        while (token := self._tokens[self._next]).text in _BY_SIGN:
            opcode, binding = _BY_SIGN[token.text]
            if binding <= least:
                break
            self._take()
            left = self._part(token, opcode, left, self._operators(binding))
        return left

    def _part(self, token: _Token, opcode: str, *operands: Expression) -> Part:
        if all(isinstance(operand, Literal) for operand in operands):
            raise self._error(token, f"{token} has only numbers to work on", "write its value")
        return Part(opcode, operands)

    def _primary(self) -> Expression:
        token = self._take()
        if token.text == "(":
            inner = self._operators(0)
            self._expect(")", "match the brackets")
            return inner
        if token.text == "-":
            negated = self._primary()
            if isinstance(negated, Literal):
                return Literal(-negated.value)
            return Part("sub", (Literal(0), negated))
        if token.text[:1].isdigit():
            return Literal(self._number(token))
        if token.text in tuple(OPERANDS):
            return Operand(OPERANDS.index(token.text))
        if token.text in _FUNCTIONS:
            self._expect("(", f"write it as '{token.text}(...)'")
            return self._lane(token) if token.text in _LANES else self._call(token)
        if not token.text.isidentifier():
            raise self._error(token, f"expected an operand, found {token}", _EXAMPLE)
        if self._tokens[self._next].text != "(":
            raise self._error(token, f"unknown operand {token}", "the operands are a, b and c")
        close = get_close_matches(token.text[:40], _FUNCTIONS, n=1)
        fix = f"did you mean '{close[0]}'?" if close else f"choose from {', '.join(_FUNCTIONS)}"
        raise self._error(token, f"unknown function {token}", fix)

    def _number(self, token: _Token) -> int:
        if not _NUMBER.fullmatch(token.text) or int(token.text, 0) >> _WIDEST:
            cause = f"expected a whole number of at most {_WIDEST} bits, found {token}"
            raise self._error(token, cause, "write one such as 255 or 0xff")
        return int(token.text, 0)

    def _call(self, function: _Token) -> Part:
        is_unary = function.text == "abs"
        fix = f"write it as '{function.text}({'x' if is_unary else 'x, y'})'"
        operands = [self._operators(0)]
        if not is_unary:
            self._expect(",", fix)
            operands.append(self._operators(0))
        self._expect(")", fix)
        return self._part(function, function.text, *operands)

    def _lane(self, function: _Token) -> Lane:
        bits, signed = _LANES[function.text]
        fix = f"write it as '{function.text}(a, 0)': lane 0 has the lowest bits"
        if (operand := self._take()).text not in tuple(OPERANDS):
            raise self._error(operand, f"a lane is part of a, b or c, found {operand}", fix)
        self._expect(",", fix)
        token, lanes = self._take(), _WIDEST // bits
        if (position := self._number(token)) >= lanes:
            cause = f"no integer has a lane {position} of {bits} bits"
            raise self._error(token, cause, f"count the lanes from 0 to {lanes - 1}")
        self._expect(")", fix)
        return Lane(OPERANDS.index(operand.text), bits, position, signed)
