"""A cell's function, from Liberty's notation to an expression of C on words of bits."""

import re
from collections.abc import Mapping

_BINARY = (("|", ("|", "+")), ("&", ("&", "*")), ("^", ("^",)))
"""From the loosest. Two terms side by side are a product too."""


def c_expression(function: str, names: Mapping[str, str]) -> str:
    """`names` gives the C for each variable. Raises ValueError."""
    tokens = re.findall(r"\w+|\S", function)[::-1]

    def binary(level: int) -> str:
        if level == len(_BINARY):
            return term()
        sign, spellings = _BINARY[level]
        operands = [binary(level + 1)]
        while tokens and (
            tokens[-1] in spellings or (sign == "&" and re.match(r"[\w(!]", tokens[-1]))
        ):
            if tokens[-1] in spellings:
                tokens.pop()
            operands.append(binary(level + 1))
        return f"({f' {sign} '.join(operands)})" if operands[1:] else operands[0]

    def term() -> str:
        token = tokens.pop() if tokens else ""
        if token == "!":
            return f"~{term()}"
        if token == "(":
            text = binary(0)
            if not tokens or tokens.pop() != ")":
                raise ValueError(function)
        elif not (text := {"0": "0", "1": "~0", **names}.get(token, "")):
            raise ValueError(function)
        while tokens and tokens[-1] == "'":
            text = f"~{text}"
            tokens.pop()
        return text

    text = binary(0)
    if tokens:
        raise ValueError(function)
    return text
