"""Refuses a function with too many statements from its text, since parsing it would take long."""

import re

from neura.errors import Location, NeuraError
from neura.frontend.c.builder import MAX_STEPS, TOO_LONG

_MARKS = re.compile(
    r"""
      /\*.*?(?:\*/|\Z) | //[^\n]*                           # comments
    | "(?:\\.|[^"\\\n])*+"? | '(?:\\.|[^'\\\n])*+'?         # literals
    | \#[ \t]*(?P<directive>\w*)(?:\\\n|[^\n])*+
    | (?P<mark>[{};])
    """,
    re.VERBOSE | re.DOTALL,
)


def check_length(text: str, name: str) -> None:
    """Counts semicolons, but none that the preprocessor might drop. The builder counts exactly."""
    if text.count(";") < MAX_STEPS:
        return
    conditionals = braces = statements = 0
    for found in _MARKS.finditer(text):
        if directive := found["directive"]:
            if directive.startswith("if"):
                conditionals += 1
            elif directive == "endif":
                conditionals -= 1
        elif found["mark"] and not conditionals:
            if found["mark"] == "{":
                braces += 1
            elif found["mark"] == "}":
                braces -= 1
            if braces <= 0:
                statements = 0
            elif found["mark"] == ";":
                statements += 1
        if statements == MAX_STEPS:
            at = found.start()
            where = Location(name, text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at))
            raise NeuraError(TOO_LONG[0], where, TOO_LONG[1])
