"""Pipelines as text: MLIR's `builtin.module(func.func(a,b{k=v}))` and xDSL's `a,b{k=v}`."""

import dataclasses
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from typing import Any, NoReturn, get_args, get_type_hints

from xdsl.passes import ModulePass

from neura.errors import UsageError
from neura.passes.peer import NAMES, Options, translate
from neura.passes.registry import PASSES, load_pass

_ANCHORS = ("builtin.module", "func.func", "any")
_NAME = re.compile(r"\s*+([\w.-]++)")
_DOUBLE_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*+)"', re.DOTALL)
_OTHERWISE_QUOTED = re.compile(r"'([^']*+)'|\{([^{}]*+)\}")
_BARE = re.compile(r"""(?:[^\s{}"',]|,(?![\w-]++=))*+""")
_NEEDS_NO_QUOTES = re.compile(r"[\w./+-]+", re.ASCII)
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def parse_pipeline(text: str) -> list[ModulePass]:
    """The passes in order. Each runs on the whole module, whatever it is nested in."""
    reader = _Text(text)
    passes: list[ModulePass] = []
    depth = 0
    while not (reader.at_end and not passes and not depth):
        name = reader.name("a pass")
        if reader.take("("):
            if name not in _ANCHORS:
                reader.fail(f"passes nest in 'builtin.module' or 'func.func', not in '{name}'")
            depth += 1
            if not reader.sees(")"):
                continue
        elif reader.take("{"):
            passes += _passes(name, reader.options())
            if not reader.take("}"):
                reader.fail("expected '}' after the options")
        else:
            passes += _passes(name, [])
        while depth and reader.take(")"):
            depth -= 1
        if reader.at_end and not depth:
            break
        if not reader.take(","):
            reader.fail("expected ',' or ')'" if depth else "expected ',' between passes")
    return passes


def parse_pass(name: str, options: str) -> list[ModulePass]:
    """What one name stands for, with options written as between the braces: `k=v k2=v`."""
    text = _Text(options)
    found = _passes(name, text.options())
    if not text.at_end:
        text.fail("expected an option")
    return found


def format_pipeline(passes: Sequence[ModulePass]) -> str:
    """xDSL's form, without the options that have their default values."""
    return ",".join(map(_format_pass, passes))


def _format_pass(pass_: ModulePass) -> str:
    options = []
    for field in dataclasses.fields(pass_):
        value = getattr(pass_, field.name)
        if field.init and value != field.default and value is not None:
            text = str(value).lower() if isinstance(value, bool) else str(value)
            if not _NEEDS_NO_QUOTES.fullmatch(text):
                text = json.dumps(text, ensure_ascii=False)
            options.append(f"{field.name.replace('_', '-')}={text}")
    return f"{pass_.name}{{{' '.join(options)}}}" if options else pass_.name


class _Text:
    """A pipeline's text, and how far it has been read."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._position = 0

    def fail(self, cause: str) -> NoReturn:
        rest = self._text[self._position :][:30]
        raise UsageError(
            f"{cause}, at {repr(rest) if rest else 'the end'} in the pipeline",
            fix="write it as a,b{option=value} or builtin.module(func.func(a,b{option=value}))",
        )

    def sees(self, mark: str) -> bool:
        """Skips blanks, and says whether `mark` comes next."""
        while self._text[self._position : self._position + 1].isspace():
            self._position += 1
        return self._text.startswith(mark, self._position)

    def take(self, mark: str) -> bool:
        if found := self.sees(mark):
            self._position += len(mark)
        return found

    @property
    def at_end(self) -> bool:
        return self.sees("") and self._position == len(self._text)

    def _match(self, pattern: re.Pattern[str]) -> str | None:
        if (match := pattern.match(self._text, self._position)) is None:
            return None
        self._position = match.end()
        return match[match.lastindex or 0]

    def name(self, what: str) -> str:
        return self._match(_NAME) or self.fail(f"expected the name of {what}")

    def options(self) -> Options:
        options: Options = []
        while not (self.at_end or self.sees("}")):
            options.append((self.name("an option"), self._value() if self.take("=") else None))
            self.take(",")
        return options

    def _value(self) -> str:
        if (value := self._match(_DOUBLE_QUOTED)) is not None:
            with suppress(ValueError):  # Otherwise its backslashes are part of a path.
                return str(json.loads(f'"{value}"', strict=False))
            return value
        if (value := self._match(_OTHERWISE_QUOTED)) is not None:
            return value
        return self._match(_BARE) or self.fail("expected a value, with its quotes closed")


def _suggestion(name: str, known: Iterable[str], otherwise: str) -> str:
    near = get_close_matches(name[:100], list(known), n=1)
    return f"did you mean '{near[0]}'?" if near else otherwise


def _passes(name: str, options: Options) -> list[ModulePass]:
    return [_build(*step) for step in translate(name, options)]


def _build(name: str, options: Options) -> ModulePass:
    if name not in PASSES:
        fix = _suggestion(name, (*PASSES, *NAMES), "'neura-opt --help' lists the passes")
        raise UsageError(f"unknown pass '{name}'", fix=fix)
    kind = load_pass(name)
    fields = {f.name.replace("_", "-"): f for f in dataclasses.fields(kind) if f.init}
    values: dict[str, Any] = {}
    for key, text in options:
        if (field := fields.get(key.replace("_", "-"))) is None:
            listing = f"its options are {', '.join(fields)}" if fields else "it takes no options"
            fix = _suggestion(key, fields, listing)
            raise UsageError(f"the pass '{name}' has no option '{key}'", fix=fix)
        what = f"the option '{key}' of '{name}'"
        if field.name in values:
            raise UsageError(f"{what} is given twice", fix="give it once")
        values[field.name] = _convert(text, get_type_hints(kind)[field.name], what)
    for key, field in fields.items():
        has_default = (field.default, field.default_factory) != (dataclasses.MISSING,) * 2
        if not has_default and field.name not in values:
            raise UsageError(
                f"the pass '{name}' needs the option '{key}'", fix=f"write {name}{{{key}=...}}"
            )
    return kind(**values)


def _convert(text: str | None, hint: object, what: str) -> str | int | bool:
    types = get_args(hint) or (hint,)
    if bool in types:
        if text is not None and text.lower() not in _BOOLEANS:
            raise UsageError(f"{what} cannot be '{text}'", fix="write true or false")
        return text is None or _BOOLEANS[text.lower()]
    if text is None:
        raise UsageError(f"{what} needs a value", fix="write it as option=value")
    if int in types:
        if not re.fullmatch(r"[-+]?[0-9]{1,19}", text):
            raise UsageError(f"{what} cannot be '{text}'", fix="write a whole number")
        return int(text)
    if "\0" in text:
        raise UsageError(f"{what} holds a null character", fix="remove it")
    return text
