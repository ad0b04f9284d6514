"""YAML text as a tree of nodes that know their place, with limits on its size."""

import re
import unicodedata
from dataclasses import dataclass

import yaml
from yaml.reader import Reader

from neura.errors import Location, NeuraError

MAX_DEPTH = 32
MAX_VALUES = 500_000

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_ODD_SPACE = re.compile("[\u00a0\u2000-\u200b\u202f\u3000]")
_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {_TAG + kind for kind in ("str", "int", "float", "bool", "null", "seq", "map")}


def is_null(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and node.tag == _TAG + "null"


def quote(text: str) -> str:
    """The user's text as a message shows it."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def describe(node: yaml.Node) -> str:
    """What a node is, for a message that expected something else."""
    if isinstance(node, yaml.MappingNode):
        return "keys with values"
    if isinstance(node, yaml.SequenceNode):
        return "a list"
    return "nothing" if is_null(node) else quote(node.value)


def blame_odd_space(error: NeuraError, text: str) -> NeuraError:
    """Pasted text can hold spaces that YAML takes for letters. Name one at or before an error."""
    where = error.diagnostic.where
    if where is None:
        return error
    lines = [line.partition("#")[0] for line in text.split("\n")[: where.line]]
    written = [(number, line) for number, line in enumerate(lines, 1) if line.strip(" ")]
    for number, line in written[-2:]:
        if odd := _ODD_SPACE.search(line):
            return NeuraError(
                f"YAML does not take this {unicodedata.name(odd.group()).lower()} for a space",
                Location(where.file, number, odd.start() + 1),
                "type a plain space in its place",
            )
    return error


@dataclass(slots=True)
class _Extent:
    """How large a node is once its aliases are written out."""

    anchor: str | None
    values: int = 1
    depth: int = 1


class Document:
    """One YAML document. `root` is None if it is empty, and holds no cycle."""

    def __init__(self, text: str, name: str) -> None:
        self._name = name
        self._text = text
        self._check_characters()
        try:
            self._check_extent()
            roots = [root for root in yaml.compose_all(text, _LOADER) if not is_null(root)]
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from None
        if len(roots) > 1:
            raise NeuraError(
                "the file holds more than one YAML document",
                self.where(roots[1]),
                "remove the '---' line above, or keep one document in each file",
            )
        self.root: yaml.Node | None = roots[0] if roots else None

    def where(self, item: yaml.Node | yaml.Event) -> Location:
        mark = item.start_mark
        assert mark is not None
        return Location(self._name, mark.line + 1, mark.column + 1)

    def layers(self, node: yaml.MappingNode) -> list[list[tuple[yaml.ScalarNode, yaml.Node]]]:
        """A mapping's own entries, then those of each mapping that it merges. Earlier ones win."""
        own: list[tuple[yaml.ScalarNode, yaml.Node]] = []
        layers = [own]
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise NeuraError(
                    f"a key must be a name, found {describe(key)}",
                    self.where(key),
                    "write 'name: value'",
                )
            if key.tag != _TAG + "merge":
                own.append((key, value))
                continue
            for merged in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if not isinstance(merged, yaml.MappingNode):
                    raise NeuraError(
                        f"'<<' merges keys with values, found {describe(merged)}",
                        self.where(key),
                        "write '<<: *name', where '&name' marks a mapping",
                    )
                layers += self.layers(merged)
        return layers

    def _check_characters(self) -> None:
        if bad := Reader.NON_PRINTABLE.search(self._text):
            before = self._text[: bad.start()]
            raise NeuraError(
                f"YAML does not allow the character U+{ord(bad.group()):04X}",
                Location(self._name, before.count("\n") + 1, len(before) - before.rfind("\n")),
                "remove it, and save the file as UTF-8 text",
            )

    def _check_extent(self) -> None:
        """Measure the document from its events, since building its nodes recurses."""
        anchors: dict[str, _Extent] = {}
        unfinished = [_Extent(None)]
        values = 0
        event: yaml.Event | None = None
        try:
            for event in yaml.parse(self._text, _LOADER):
                if isinstance(event, yaml.CollectionEndEvent):
                    extent = unfinished.pop()
                elif isinstance(event, yaml.NodeEvent):
                    extent = self._extent(event, anchors)
                    values += extent.values
                    self._check_limits(event, values, len(unfinished) - 1 + extent.depth)
                    if isinstance(event, yaml.CollectionStartEvent):
                        unfinished.append(extent)
                        continue
                else:
                    if isinstance(event, yaml.DocumentStartEvent):
                        values += 1
                    continue
                if extent.anchor is not None:
                    anchors[extent.anchor] = extent
                unfinished[-1].values += extent.values
                unfinished[-1].depth = max(unfinished[-1].depth, extent.depth + 1)
        except (ValueError, OverflowError):  # PyYAML lets these out for escapes that are no text.
            raise NeuraError(
                "invalid YAML: an escape after this point names no character",
                self.where(event) if event else Location(self._name),
                "remove the escape",
            ) from None

    def _extent(self, event: yaml.NodeEvent, anchors: dict[str, _Extent]) -> _Extent:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise NeuraError(
                    f"the alias {quote(f'*{event.anchor}')} names no complete value before it",
                    self.where(event),
                    "mark an earlier value, outside this one, with '&' and the same name",
                )
            return anchors[event.anchor]
        tag = getattr(event, "tag", None)
        if tag is not None and tag not in _PLAIN_TAGS:
            raise NeuraError(
                f"the YAML tag {quote(tag.replace(_TAG, '!!'))} has no meaning here",
                self.where(event),
                "write the value without a tag",
            )
        if event.anchor in anchors:
            raise NeuraError(
                f"the anchor {quote(f'&{event.anchor}')} is defined twice",
                self.where(event),
                "give each anchor a name of its own",
            )
        return _Extent(event.anchor)

    def _check_limits(self, event: yaml.Event, values: int, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise NeuraError(
                f"the file nests deeper than the limit of {MAX_DEPTH} levels",
                self.where(event),
                "check the brackets and the indentation; an architecture needs five levels",
            )
        if values > MAX_VALUES:
            raise NeuraError(
                f"with its aliases written out, the file has over {MAX_VALUES:,} values",
                self.where(event),
                "put what tiles and links share in 'tile_defaults' and 'link_defaults'",
            )

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> NeuraError:
        mark = error.problem_mark or error.context_mark
        assert mark is not None
        lines = self._text.split("\n")
        line = lines[mark.line] if mark.line < len(lines) else ""
        if (tab := line.find("\t", 0, mark.column + 1)) >= 0:
            return NeuraError(
                "YAML does not allow a tab here",
                Location(self._name, mark.line + 1, tab + 1),
                "indent with spaces",
            )
        if line.startswith("```"):
            return NeuraError(
                "this line is a Markdown code fence, not YAML",
                Location(self._name, mark.line + 1, 1),
                "remove the lines that start with ```",
            )
        cause = f"invalid YAML: {error.problem}"
        if error.context and error.context_mark:
            cause += f" ({error.context} that starts on line {error.context_mark.line + 1})"
        return NeuraError(
            cause,
            Location(self._name, mark.line + 1, mark.column + 1),
            "check the indentation, that a space follows each ':', "
            "and that brackets and quotes are closed",
        )
