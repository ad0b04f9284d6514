"""Reads a graph from Graphviz's DOT language."""

from collections.abc import Sequence
from difflib import get_close_matches

from neura.errors import Diagnostic, Location
from neura.mapper.formats.dot_labels import op_of, stated_op
from neura.mapper.formats.dot_syntax import Drawing, parse_drawing
from neura.mapper.formats.dot_tools import TOOL_KEYS, restate
from neura.mapper.formats.draft import Draft, GraphFile, Warn, listed, shown

_OWN_KEYS = ("fu", "op", "opcode", "label", "distance", "kind", "delay")
_KEYS = frozenset((*_OWN_KEYS, *TOOL_KEYS, "shape"))


def parse_dot(text: str, name: str, warn: Warn, fused: Sequence[str] = ()) -> GraphFile:
    drawing = parse_drawing(text, name, _KEYS)
    restate(drawing, warn)

    draft = Draft(name, fused)
    unknown: dict[str, Location] = {}
    guessed: dict[str, Location] = {}
    for node in drawing.nodes.values():
        op = op_of(node)
        unit = node.attributes.get("fu", op.unit)
        draft.add_node(node.name, stated_op(node) or op.name, unit, node.where)
        if "fu" in node.attributes:
            continue
        if not op.known:
            unknown.setdefault(shown(op.name), node.where)
        elif op.guessed_from:
            guessed.setdefault(f"{op.name} for {shown(op.guessed_from)}", node.where)
    for edge in drawing.edges:
        draft.add_edge(edge.source, edge.target, dict(edge.attributes), edge.where)
    file = draft.finish()

    _list(unknown, "no unit is known for {}, so any tile will do", "set fu to a unit", warn)
    _list(guessed, "guessing the op {}", "set op to the op alone, or fu to a unit", warn)
    _report_slips(drawing, warn)
    return file


def _report_slips(drawing: Drawing, warn: Warn) -> None:
    """Warns of the names of nodes and attributes that may be misspelt."""
    nodes = drawing.nodes.values()
    if any(node.declared for node in nodes):
        implied = {shown(node.name): node.where for node in nodes if not node.declared}
        _list(implied, "only edges name {}", "declare each node, or correct the name", warn)
    slips = {
        shown(key): where
        for key, where in drawing.other_keys.items()
        if get_close_matches(key[:40], ("distance", "opcode", "delay"), 1, 0.65)
    }
    _list(slips, "ignoring {}", f"the attributes are {', '.join(_OWN_KEYS)}", warn)


def _list(items: dict[str, Location], cause: str, fix: str, warn: Warn) -> None:
    """One warning for all of `items`."""
    if items:
        where = next(iter(items.values()))
        warn(Diagnostic("warning", cause.format(listed(list(items))), where, fix))
