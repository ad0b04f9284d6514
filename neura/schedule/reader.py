"""Reads a schedule file."""

from pathlib import Path

import yaml

from neura.arch.document import Document, blame_odd_space, describe, is_null
from neura.errors import Location, NeuraError
from neura.files import read_text
from neura.schedule.parameters import Expression, check_declaration
from neura.schedule.schedule import FORMAT_VERSION, Entry, Schedule, suggestion

MAX_BYTES = 4 << 20
_KEYS = ("format_version", "auto", "parameters", "estimates", "directives")


def load_schedule(path: str | Path) -> Schedule:
    """The schedule in a file. Its parameters can still be bound."""
    return parse_schedule(read_text(path, MAX_BYTES), str(path))


def parse_schedule(text: str, name: str) -> Schedule:
    try:
        return _Reader(Document(text, name), name).schedule()
    except NeuraError as error:
        raise blame_odd_space(error, text) from None


class _Reader:
    """A translator from a YAML document to a schedule, whose errors point into the file."""

    def __init__(self, document: Document, name: str) -> None:
        self.document, self.name = document, name

    def fail(self, node: yaml.Node, cause: str, fix: str) -> NeuraError:
        return NeuraError(cause, self.document.where(node), fix)

    def mapping(
        self, node: yaml.Node | None, what: str, keys: tuple[str, ...] = (), fold: bool = True
    ) -> dict[str, yaml.Node]:
        """With `fold`, letter case does not count in the keys."""
        if node is None or is_null(node):
            return {}
        if not isinstance(node, yaml.MappingNode):
            raise self.fail(node, f"{what} holds {describe(node)}", "write it as key: value")
        found: dict[str, yaml.Node] = {}
        for layer in reversed(self.document.layers(node)):
            seen = set()
            for key, value in layer:
                name = key.value.lower() if fold else key.value
                if keys and name not in keys:
                    raise self.fail(key, f"{what} has no key '{key.value}'", suggestion(name, keys))
                if name in seen:
                    raise self.fail(key, f"'{key.value}' is given twice", "keep one")
                seen.add(name)
                found[name] = value
        return found

    def figure(self, node: yaml.Node) -> Expression:
        if not isinstance(node, yaml.ScalarNode) or not node.value:
            raise self.fail(
                node, f"expected one value, not {describe(node)}", "write a name or a number"
            )
        return Expression(node.value, where=self.document.where(node))

    def figures(self, node: yaml.Node) -> tuple[Expression, ...]:
        return tuple(
            map(self.figure, node.value if isinstance(node, yaml.SequenceNode) else [node])
        )

    def schedule(self) -> Schedule:
        top = self.mapping(self.document.root, "a schedule")
        if "format_version" not in top:
            fix = f"begin it with format_version: {FORMAT_VERSION}"
            raise NeuraError("the schedule has no format_version", Location(self.name, 1, 1), fix)
        if (version := self.figure(top["format_version"]).text) != str(FORMAT_VERSION):
            cause = (
                f"the schedule has format version {version}, but this Neura reads {FORMAT_VERSION}"
            )
            raise self.fail(top["format_version"], cause, "upgrade Neura")
        self.mapping(self.document.root, "a schedule", _KEYS)
        auto = self.figure(top["auto"]).text.lower() if "auto" in top else "false"
        if auto not in ("true", "false", "yes", "no"):
            raise self.fail(top["auto"], f"auto is '{auto}'", "write true or false")
        schedule = Schedule(auto in ("true", "yes"))
        for name, node in self.mapping(top.get("parameters"), "parameters", fold=False).items():
            parts = (
                {"type": node}
                if isinstance(node, yaml.ScalarNode)
                else self.mapping(node, "a parameter", ("type", "value"))
            )
            type = self.figure(parts["type"]).text.lower() if "type" in parts else "int"
            check_declaration(name, type, self.document.where(node))
            schedule.types[name] = type
            if "value" in parts:
                schedule.bound[name] = self.figure(parts["value"])
        for name, node in self.mapping(top.get("estimates"), "estimates", fold=False).items():
            schedule.estimates[name] = self.figures(node)
        listed = top.get("directives")
        if listed is not None and not is_null(listed):
            if not isinstance(listed, yaml.SequenceNode):
                raise self.fail(
                    listed, f"directives holds {describe(listed)}", "begin each with '- '"
                )
            for node in listed.value:
                fields = self.mapping(node, "a directive")
                if "do" not in fields:
                    raise self.fail(node, "the directive has no 'do'", "write {do: unroll, ...}")
                kind = self.figure(fields.pop("do")).text.lower().replace("-", "_")
                figures = {name: self.figures(value) for name, value in fields.items()}
                schedule.enter(Entry(kind, figures, self.document.where(node)))
        return schedule
