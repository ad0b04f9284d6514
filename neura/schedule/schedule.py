"""A schedule as a user writes it, in Python or in a file."""

import difflib
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from neura.errors import Location, NeuraError
from neura.files import write_bytes
from neura.schedule.directives import FIELDS, LISTS, LOOP_FIELDS, Directive
from neura.schedule.parameters import Evaluator, Expression, ParameterValue, spell

FORMAT_VERSION = 1

_STEEPEST = 1024

Figure = ParameterValue | Expression
"""A str is an expression, such as "y.i" or "width * 2"."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A way out for a name that is not known: the nearest that is, or the choices."""
    names = list(known)
    near = difflib.get_close_matches(word, names, 1)
    if near:
        return f"did you mean '{near[0]}'?"
    if not names:
        return "there are none"
    more = ", ..." if len(names) > 40 else ""
    return f"choose from {', '.join(names[:40])}{more}"


@dataclass(frozen=True)
class Entry:
    """A directive whose figures may still hold parameters."""

    kind: str
    fields: dict[str, tuple[Expression, ...]]
    where: Location | None = None


@dataclass
class Schedule:
    """A list of directives, carried out in order, with their parameters and size estimates.

    With `auto`, the autoscheduler then does the rest.
    """

    auto: bool = False
    entries: list[Entry] = field(default_factory=list, init=False)
    types: dict[str, str] = field(default_factory=dict, init=False)
    bound: dict[str, Expression] = field(default_factory=dict, init=False)
    estimates: dict[str, tuple[Expression, ...]] = field(default_factory=dict, init=False)

    def add(self, directive: str, /, **fields: Figure | Sequence[Figure]) -> Self:
        """Adds a directive, with the fields that it has in a file, `when` among them."""
        self.enter(Entry(directive, {name: self._figures(given) for name, given in fields.items()}))
        return self

    def bind(self, /, **values: Figure) -> Self:
        """Gives parameters a value, or an expression of other parameters. The last counts."""
        figures = {name: self._figures([value])[0] for name, value in values.items()}
        for name in figures:
            if name not in self.types:
                cause = f"the schedule has no parameter '{name}'"
                raise NeuraError(cause, fix=suggestion(name, self.types))
        self.bound |= figures
        return self

    def estimate(self, /, **sizes: Figure | Sequence[Figure]) -> Self:
        """Says what a scalar argument, or a memref's shape, is likely to be."""
        self.estimates |= {name: self._figures(given) for name, given in sizes.items()}
        return self

    def save(self, path: str | Path) -> None:
        write_bytes(path, self.text().encode())

    def _figures(self, given: Figure | Sequence[Figure]) -> tuple[Expression, ...]:
        items = list(given) if isinstance(given, list | tuple) else [given]
        figures = [
            item if isinstance(item, Expression) else Expression(spell(item))  # type: ignore[arg-type]
            for item in items
        ]
        for name, type in (pair for figure in figures for pair in figure.parameters):
            if self.types.setdefault(name, type) != type:
                cause = f"parameter '{name}' is both {self.types[name]} and {type}"
                raise NeuraError(cause, fix="give them different names")
        return tuple(figures)

    def enter(self, entry: Entry) -> None:
        kind, where = entry.kind, entry.where
        if kind not in FIELDS:
            raise NeuraError(f"there is no directive '{kind}'", where, suggestion(kind, FIELDS))
        known = [*(name.rstrip("?") for name in FIELDS[kind]), "when"]
        for name, figures in entry.fields.items():
            if name not in known:
                raise NeuraError(f"{kind} takes no '{name}'", where, f"it takes {', '.join(known)}")
            if len(figures) != 1 and not (figures and name in LISTS):
                raise NeuraError(f"'{name}' has {len(figures)} values", where, "give one")
        if missing := [
            spec for spec in FIELDS[kind] if spec[-1] != "?" and spec not in entry.fields
        ]:
            raise NeuraError(f"{kind} needs '{missing[0]}'", where, f"it takes {', '.join(known)}")
        self.entries.append(entry)

    def resolve(self) -> tuple[list[Directive], dict[str, tuple[tuple[int, ...], Location | None]]]:
        """The directives that are switched on, and the estimates, each with its place."""
        evaluator = Evaluator(self.types, self.bound)
        for name, expression in self.bound.items():
            evaluator.parameter(name, expression.where)

        def numbers(figures: Iterable[Expression], what: str, least: int) -> tuple[int, ...]:
            found = []
            for figure in figures:
                found.append(int(evaluator.evaluate(figure, "int", what)))
                if found[-1] < least:
                    cause = f"{what} is {found[-1]}"
                    if figure.text != str(found[-1]):
                        cause += f" ({figure.text})"
                    raise NeuraError(cause, figure.where, f"make it at least {least}")
            return tuple(found)

        directives = []
        for entry in self.entries:
            fields = dict(entry.fields)
            if all(
                evaluator.evaluate(condition, "bool", "'when'")
                for condition in fields.pop("when", ())
            ):
                stage = "".join(figure.text for figure in fields.pop("stage", ()))
                named = (figure for name in LOOP_FIELDS for figure in fields.pop(name, ()))
                loops = tuple(
                    str(evaluator.evaluate(figure, "loop", "the loop")) for figure in named
                )
                figures = [
                    number
                    for name, given in fields.items()
                    for number in numbers(given, f"'{name}'", _least(entry.kind, name))
                ]
                directives.append(Directive(entry.kind, loops, tuple(figures), stage, entry.where))
        return directives, {
            name: (
                numbers(figures, f"the estimate of '{name}'", 0),
                figures[0].where if figures else None,
            )
            for name, figures in self.estimates.items()
        }

    def text(self) -> str:
        def figure(expression: Expression) -> str:
            return (
                expression.text
                if re.fullmatch(r"[\w.]+", expression.text) and expression.text != "null"
                else json.dumps(expression.text)
            )

        def figures(items: Sequence[Expression], listed: bool) -> str:
            return f"[{', '.join(map(figure, items))}]" if listed else figure(items[0])

        lines = [f"format_version: {FORMAT_VERSION}"]
        if self.auto:
            lines.append("auto: true")
        if self.types:
            lines.append("parameters:")
        for name, type in self.types.items():
            value = f", value: {figure(self.bound[name])}" if name in self.bound else ""
            lines.append(f"  {name}: {{type: {type}{value}}}")
        if self.estimates:
            lines.append("estimates:")
        lines += [
            f"  {name}: {figures(items, len(items) != 1)}" for name, items in self.estimates.items()
        ]
        lines.append("directives:" if self.entries else "directives: []")
        for entry in self.entries:
            fields = (
                f"{name}: {figures(items, name in LISTS)}" for name, items in entry.fields.items()
            )
            lines.append(f"  - {{{', '.join([f'do: {entry.kind}', *fields])}}}")
        return "\n".join(lines) + "\n"


def _least(directive: str, field: str) -> int:
    """The least figure that a field takes."""
    return -_STEEPEST if directive == "skew" else 0 if field == "arrays" else 1


def schedule_of(directives: Iterable[Directive]) -> Schedule:
    """One with no parameter left in it."""
    schedule = Schedule()
    for directive in directives:
        schedule.add(directive.kind, **directive.fields())
    return schedule
