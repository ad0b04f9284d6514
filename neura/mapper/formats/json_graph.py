"""Reads a graph from JSON."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from neura.errors import Diagnostic, Location, NeuraError
from neura.mapper.formats.draft import MAX_DEPTH, Draft, GraphFile, NodeId, Warn, shown, too_deep

_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]', re.DOTALL)
_SHAPE = 'write {"nodes": [{"id": 0, "op": "add"}, ...], "edges": [{"from": 0, "to": 1}, ...]}'
_KEYS = {"nodes": ("id", "op", "fu"), "edges": ("from", "to", "distance", "kind", "delay")}


class _Object(dict[str, object]):
    """A JSON object that knows where it starts."""

    where: Location


def parse_json(text: str, name: str, warn: Warn, fused: Sequence[str] = ()) -> GraphFile:
    root = _load(text, name)
    if not isinstance(root, _Object):
        raise NeuraError(f"expected a graph, found {shown(root)}", Location(name), _SHAPE)
    draft = Draft(name, fused)
    for node in _items(root, "nodes", warn):
        op = node.get("op")
        if not isinstance(op, str | None):
            raise NeuraError(f"the op is {shown(op)}", node.where, 'name it, as in "op": "add"')
        draft.add_node(_id(node, "id"), op or "op", node.get("fu"), node.where)
    for edge in _items(root, "edges", warn):
        draft.add_edge(_id(edge, "from"), _id(edge, "to"), edge, edge.where)
    arch = root.get("arch")
    return draft.finish(None if arch is None else shown(arch))


def _items(root: _Object, key: str, warn: Warn) -> Iterator[_Object]:
    items = root.get(key)
    if not isinstance(items, list):
        raise NeuraError(f'the graph has no "{key}" list', root.where, _SHAPE)
    unknown: dict[str, Location] = {}
    for number, item in enumerate(items, 1):
        if not isinstance(item, _Object):
            cause = f'item {number} of "{key}" is {shown(item)}, not an object'
            raise NeuraError(cause, root.where, _SHAPE)
        yield item
        for field in item:
            if field not in _KEYS[key]:
                unknown.setdefault(field, item.where)
    if unknown:
        names = ", ".join(map(shown, list(unknown)[:8]))
        fix = f"the keys of {key} are {', '.join(_KEYS[key])}"
        warn(Diagnostic("warning", f"ignoring {names} in {key}", next(iter(unknown.values())), fix))


def _id(item: _Object, key: str) -> NodeId:
    if key not in item:
        raise NeuraError(f'"{key}" is missing here', item.where, _SHAPE)
    value = item[key]
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    if isinstance(value, int | str) and not isinstance(value, bool):
        return value
    cause = f'"{key}" is {shown(value)}, which cannot be an id'
    raise NeuraError(cause, item.where, "use a whole number or a string")


def _load(text: str, name: str) -> object:
    lines = [0, *(match.end() for match in re.finditer("\n", text))]

    def place(offset: int) -> Location:
        line = bisect_right(lines, offset)
        return Location(name, line, offset - lines[line - 1] + 1)

    # The decoder recurses, and finishes objects in the order of their closing braces.
    unclosed: list[int] = []
    objects: list[int] = []
    for match in _BRACKET.finditer(text):
        if match[0] in ("[", "{"):
            unclosed.append(match.start())
            if len(unclosed) > MAX_DEPTH:
                raise too_deep(place(match.start()))
        elif match[0] in ("]", "}") and unclosed:
            start = unclosed.pop()
            if match[0] == "}":
                objects.append(start)
    starts = iter(objects)

    def build(pairs: list[tuple[str, object]]) -> _Object:
        made = _Object()
        made.where = place(next(starts))
        for key, value in pairs:
            if key in made:
                raise NeuraError(f"the key {shown(key)} is given twice", made.where, "keep one")
            made[key] = value
        return made

    try:
        return json.loads(text, object_pairs_hook=build)
    except json.JSONDecodeError as error:
        raise NeuraError(
            f"invalid JSON: {error.msg[0].lower()}{error.msg[1:].removesuffix(' at')}",
            place(error.pos),
            "check the commas and brackets; JSON has double quotes and no comments",
        ) from None
    except ValueError:  # Python refuses to convert thousands of digits.
        raise NeuraError("a number has too many digits", Location(name), "shorten it") from None
