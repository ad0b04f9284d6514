"""MLIR's tokens, in time linear in the text.

xDSL's lexer takes exponential time on a string that is not closed, and accepts digits that
`int` does not.
"""

import re

from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Span, Token
from xdsl.utils.mlir_lexer import (
    KIND_BY_PUNCTUATION_SPELLING,
    MLIRLexer,
    MLIRToken,
    MLIRTokenKind,
    StringLiteral,
)

from neura.frontend.limits import MAX_NUMBER_LENGTH

_NAME = r"[a-zA-Z_][a-zA-Z0-9_$.]*+"
_SUFFIX = r"(?:[0-9]++|[a-zA-Z$._-][a-zA-Z0-9$._-]*+)"
_STRING = r'"(?:[^"\\\n\v\f]++|\\["nt\\]|\\[0-9A-Fa-f]{2})*+"'
_TOKEN = re.compile(
    rf"""(?:\s++|//[^\n]*+)*+(?:
        (?P<punctuation>->|\.\.\.|\{{-\#|\#-\}}|[-:,=<>(){{}}\[\]+?/*|])
      | (?P<BARE_IDENT>{_NAME})
      | (?P<PERCENT_IDENT>%{_SUFFIX})
      | (?P<FLOAT_LIT>[0-9]++\.[0-9]*+(?:[eE][+-]?[0-9]++)?)
      | (?P<INTEGER_LIT>0x[0-9a-fA-F]++|[0-9]++)
      | (?P<STRING_LIT>{_STRING})
      | (?P<HASH_IDENT>\#{_SUFFIX})
      | (?P<CARET_IDENT>\^{_SUFFIX})
      | (?P<EXCLAMATION_IDENT>!{_SUFFIX})
      | (?P<AT_IDENT>@(?:{_NAME}|{_STRING}))
      | (?P<EOF>\Z)
      | (?P<other>.)
    )""",
    re.VERBOSE | re.ASCII | re.DOTALL,
)
_KINDS = dict(MLIRTokenKind.__members__)


class LinearTimeLexer(MLIRLexer):
    """xDSL's lexer for MLIR, made to take time linear in the text."""

    def lex(self) -> MLIRToken:
        match = _TOKEN.match(self.input.content, self.pos)
        assert match is not None and match.lastgroup is not None
        group = match.lastgroup
        start, self.pos = match.span(group)
        span = Span(start, self.pos, self.input)
        if group == "punctuation":
            return Token(KIND_BY_PUNCTUATION_SPELLING[match[group]], span)
        if group == "STRING_LIT":
            return self._string(StringLiteral(start, self.pos, self.input))
        if group == "other":
            if span.text == '"':
                raise ParseError(span, "the string is not closed on its line, or has a bad escape")
            raise ParseError(span, f"unexpected character {span.text!r}")
        if self.pos - start > MAX_NUMBER_LENGTH and group.endswith("_LIT"):
            raise ParseError(span, f"the number is longer than {MAX_NUMBER_LENGTH} characters")
        return Token(_KINDS[group], span)

    @staticmethod
    def _string(literal: StringLiteral) -> MLIRToken:
        if "\\" in literal.text:
            try:
                literal.bytes_contents.decode()
            except UnicodeDecodeError:
                return Token(MLIRTokenKind.BYTES_LIT, literal)
        return Token(MLIRTokenKind.STRING_LIT, literal)
