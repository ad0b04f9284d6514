"""The YAML of a bundle, read so that a damaged entry is reported where it stands."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import yaml

from neura.arch.document import blame_odd_space
from neura.errors import Location, NeuraError

FORMAT_VERSION = 1
MAX_NESTING = 600
REPAIR = "undo the change, or compile the program again"


class Record(dict[str, Any]):
    """A YAML mapping that knows its place. Its scalars are all strings."""

    where: Location


def load(text: str, name: str) -> Record:
    """Built from the parser's events, which is several times quicker than `yaml.load`."""
    stack: list[tuple[list[Any], Location]] = [([], Location(name))]
    try:
        for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            if isinstance(event, yaml.ScalarEvent):
                stack[-1][0].append(event.value)
            elif isinstance(event, yaml.CollectionStartEvent):
                mark: Any = event.start_mark
                stack.append(([], Location(name, mark.line + 1, mark.column + 1)))
                if len(stack) > MAX_NESTING:
                    raise NeuraError("the entries nest too deeply", stack[-1][1], REPAIR)
            elif isinstance(event, yaml.CollectionEndEvent):
                items, where = stack.pop()
                if isinstance(event, yaml.MappingEndEvent):
                    record = Record(zip(map(str, items[::2]), items[1::2]))
                    record.where = where
                    stack[-1][0].append(record)
                else:
                    stack[-1][0].append(items)
            elif isinstance(event, yaml.AliasEvent):
                raise NeuraError("a bundle's files cannot use aliases", stack[-1][1], REPAIR)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = Location(name, mark.line + 1, mark.column + 1) if mark else Location(name)
        cause = getattr(error, "problem", None) or "it holds a control character"
        refusal = NeuraError(f"the file is not YAML: {cause}", where, REPAIR)
        raise blame_odd_space(refusal, text) from None
    top = next(iter(stack[0][0]), None)
    if not isinstance(top, Record) or "format_version" not in top:
        raise NeuraError("the file has no format_version", Location(name), REPAIR)
    if top["format_version"] != str(FORMAT_VERSION):
        raise NeuraError(
            f"the file has format version {top['format_version']}, "
            f"but this Neura reads version {FORMAT_VERSION}",
            top.where,
            "upgrade Neura, or compile the program again",
        )
    return top


@contextmanager
def reading(record: Record) -> Iterator[None]:
    """Blames `record` for whatever cannot be decoded inside the block."""
    try:
        yield
    except KeyError as error:
        raise NeuraError(f"the entry has no {error}", record.where, REPAIR) from None
    except ValueError as error:
        raise NeuraError(f"bad entry: {error}", record.where, REPAIR) from None
    except (TypeError, AttributeError, IndexError):
        raise NeuraError("the entry has the wrong form", record.where, REPAIR) from None


def records(value: object) -> list[Record]:
    if not isinstance(value, list) or not all(isinstance(item, Record) for item in value):
        raise ValueError("expected a list of mappings")
    return value


def number(text: str, low: int = 0, high: int = 1 << 20) -> int:
    if not low <= (value := int(text)) <= high:
        raise ValueError(f"{value} is not between {low} and {high}")
    return value


def quote(value: object) -> str:
    """Text as a YAML string of printable ASCII."""
    return '"' + re.sub(r'[^ -~]|["\\]', lambda c: _escape(c[0]), str(value)) + '"'


def _escape(character: str) -> str:
    code = ord(character)
    if 0xD800 <= code <= 0xDFFF:  # A file name's undecodable byte, which YAML cannot hold.
        return "?"
    return f"\\U{code:08x}" if code > 0x7E else json.dumps(character)[1:-1]


def location(text: str | None) -> Location | None:
    if text is None:
        return None
    found = re.fullmatch(r"(.*):(\d+):(\d+)", text, re.DOTALL)
    return Location(found[1], int(found[2]), int(found[3])) if found else Location(text)
