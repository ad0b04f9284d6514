"""Compares diagnostics with a test's `// expected-error @+1 {{text}}` comments, as MLIR does."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from neura.errors import Diagnostic, Location, NeuraError

_START = re.compile(r"\bexpected-(?:error|warning|remark|note)\b")
_EXPECTATION = re.compile(
    r"expected-(?P<severity>error|warning|remark|note)(?P<regex>-re)?\s*"
    r"(?:@(?P<line>[-+][0-9]{1,9}|above|below|unknown))?\s*\{\{(?P<text>.*)\}\}\s*$"
)


@dataclass(frozen=True)
class _Expectation:
    """A diagnostic that a test's comment expects on some line."""

    severity: str
    text: str
    pattern: re.Pattern[str]
    line: int | None
    """None for a diagnostic that has no location."""
    written_at: Location

    def is_met_by(self, diagnostic: Diagnostic) -> bool:
        where = diagnostic.where
        wanted = None if self.line is None else (self.written_at.file, self.line)
        if wanted != (None if where is None else (where.file, where.line)):
            return False
        if self.severity == "note":
            return self.pattern.search(diagnostic.fix or "") is not None
        return self.severity == diagnostic.severity and bool(self.pattern.search(diagnostic.cause))


def unexpected(
    diagnostics: Iterable[Diagnostic], text: str, name: str, first_line: int
) -> list[Diagnostic]:
    """The diagnostics that no comment expects, and an error for each comment that none meets.

    An `expected-note` is compared with the `help:` line of a diagnostic.
    """
    expectations = _read(text, name, first_line)
    unmet = dict.fromkeys(expectations)
    left: list[Diagnostic] = []
    for diagnostic in diagnostics:
        met = [expectation for expectation in expectations if expectation.is_met_by(diagnostic)]
        for expectation in met:
            unmet.pop(expectation, None)
        if all(expectation.severity == "note" for expectation in met):
            cause = f"unexpected {diagnostic.severity}: {diagnostic.cause}"
            left.append(Diagnostic(diagnostic.severity, cause, diagnostic.where, diagnostic.fix))
    return left + [
        Diagnostic("error", f'expected {e.severity} "{e.text}" was not produced', e.written_at)
        for e in unmet
    ]


def _read(text: str, name: str, first_line: int) -> list[_Expectation]:
    found: dict[int, re.Match[str]] = {}
    for number, line in enumerate(text.split("\n"), first_line):
        comment = line.find("//")
        if comment < 0 or (start := _START.search(line, comment)) is None:
            continue
        if match := _EXPECTATION.match(line, start.start()):
            found[number] = match
        elif "{" in line[start.end() :]:
            raise NeuraError(
                "this expectation is malformed",
                Location(name, number, start.start() + 1),
                f"write it as {start[0]} @+1 {{{{text}}}}",
            )
    expectations = []
    for number, match in found.items():
        where = Location(name, number, match.start() + 1)
        target: int | None = None
        if step := {"above": -1, "below": 1}.get(match["line"]):
            target = number
            while target in found:
                target += step
        elif match["line"] != "unknown":
            target = number + int(match["line"] or 0)
        pattern = _pattern(match["text"], bool(match["regex"]), where)
        expectations.append(_Expectation(match["severity"], match["text"], pattern, target, where))
    return expectations


def _pattern(text: str, has_regexes: bool, where: Location) -> re.Pattern[str]:
    parts = re.split(r"\{\{(.*?)\}\}", text) if has_regexes else [text]
    try:
        return re.compile("".join(f"({p})" if i % 2 else re.escape(p) for i, p in enumerate(parts)))
    except re.error as error:
        raise NeuraError(f"bad regular expression: {error.msg}", where, "correct it") from None
