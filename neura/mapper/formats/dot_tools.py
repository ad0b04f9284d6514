"""Restates the DOT graphs of other CGRA tools in Neura's attributes.

Each tool has its own marks for ops, for edges that reach the next iteration and for edges that
carry no value. An `op`, `distance` or `kind` that a user has added always stands.
"""

import re
from collections import Counter
from collections.abc import Sequence

from neura.errors import Diagnostic
from neura.mapper.formats.dot_distances import (
    arrows,
    break_cycles,
    carry,
    cycle_groups,
    flow_order,
    has_distance,
    on_zero_cycles,
)
from neura.mapper.formats.dot_labels import op_of, stated_op
from neura.mapper.formats.dot_syntax import DotEdge, DotNode, Drawing
from neura.mapper.formats.draft import Warn
from neura.mapper.formats.op_names import UNIT_OF

TOOL_KEYS = ("dist", "operand", "input", "output", "const", "type", "style", "color")
"""The attributes that mean something to one of the tools."""

_ARITHMETIC = ("add", "sub", "mul", "div")

_CGRA_ME_KINDS = {"alias": "order", "dataflow": "data"}
_FROM_OUTSIDE = ("const", "constant", "input", "input_pred")

# An instruction, or the name of an op that Morpher adds, which can run into the next field.
_MORPHER_LABEL = re.compile(r"\s*([A-Za-z_]+?)(?=BB=|\s)(?!\s*=)(?=.*(?:BB|HyIns)=)", re.DOTALL)
_MORPHER_FLAGS = {"LOOPSTART": "load", "LOOPEXIT": "store"}  # The host's flags are in memory.

_CGRA_MAPPER_NAME = re.compile(r"Node([0-9]{1,9})(?!x[0-9a-f]{4})[A-Za-z_].*")
_CGRA_MAPPER_LABEL = re.compile(r"\([0-9]+\) .*_([0-9]+)")
# Unless its precisionAware is set, CGRA-Mapper writes these as add, sub, mul, div and cmp.
_TYPED_OPS = {"fadd", "fsub", "fmul", "fdiv", "fcmp", "icmp"}


def restate(drawing: Drawing, warn: Warn) -> None:
    """Recognizes the tool that wrote `drawing`, adds what it means, and reports assumptions."""
    _restate_attributes(drawing)
    if _is_morphers(drawing):
        _restate_morpher(drawing, warn)
        _carry_marked_cycles(drawing, warn)
    elif _is_cgra_mappers(drawing):
        _restate_cgra_mapper(drawing, warn)
    elif _is_cgra_mes(drawing):
        _restate_cgra_me(drawing, warn)
    else:
        _carry_marked_cycles(drawing, warn)


def _is_morphers(drawing: Drawing) -> bool:
    labels = (node.attributes.get("label", "") for node in drawing.nodes.values())
    numbered = all(re.fullmatch("Op_[0-9]+", name) for name in drawing.nodes)
    return (numbered and not _is_cgra_mes(drawing)) or any("HyIns=" in label for label in labels)


def _is_cgra_mappers(drawing: Drawing) -> bool:
    return drawing.title.startswith("DFG for") or _has_numbered_ops(drawing)


def _has_numbered_ops(drawing: Drawing) -> bool:
    """CGRA-Mapper names a node `Node3add`, or, in early versions, after its address."""
    return all(map(_CGRA_MAPPER_NAME.fullmatch, drawing.nodes))


def _is_cgra_mes(drawing: Drawing) -> bool:
    has_opcodes = any("opcode" in node.attributes for node in drawing.nodes.values())
    return has_opcodes or any("operand" in edge.attributes for edge in drawing.edges)


def _carry_marked_cycles(drawing: Drawing, warn: Warn) -> None:
    """Takes the marks of back edges at their word where the graph could not be mapped otherwise."""
    marked = [edge for edge in on_zero_cycles(drawing) if _is_dashed(edge) or _is(edge, "green")]
    carry(marked, "it lies on a cycle, and is dashed or green as back edges are", warn, guess=True)


def _is_dashed(edge: DotEdge) -> bool:
    return "dashed" in edge.attributes.get("style", "").lower()


def _is(edge: DotEdge, color: str) -> bool:
    return edge.attributes.get("color", "").lower() == color


def _restate_attributes(drawing: Drawing) -> None:
    """The attributes of CGRA-ME and GenMap that are other spellings of ours."""
    is_genmap = any(node.attributes.get("type") == "op" for node in drawing.nodes.values())
    for node in drawing.nodes.values():
        given = node.attributes
        for op in ("input", "output", "const"):
            is_flagged = given.get(op, "").lower() == "true"
            is_typed = is_genmap and given.get("type") == op
            if (is_flagged or is_typed) and not stated_op(node):
                given["op"] = op
    for edge in drawing.edges:
        given = edge.attributes
        if kind := _CGRA_ME_KINDS.get(given.get("kind", "").strip().lower()):
            given["kind"] = kind
        # To CGRA-ME, dist=0 is the same as no dist: the edge may still be a back edge.
        if not has_distance(edge) and given.get("dist", "0").strip() != "0":
            given["distance"] = given["dist"]


def _carry_unless_stated(
    drawing: Drawing, edges: Sequence[DotEdge], reason: str, warn: Warn
) -> None:
    """Carries `edges`, but for those on cycles to which the user has given a distance elsewhere."""
    stated: set[DotEdge] = set()
    for group in cycle_groups(drawing, drawing.edges):
        if any(has_distance(edge) and edge.attributes.get("kind") != "order" for edge in group):
            stated.update(group)
    stated.difference_update(on_zero_cycles(drawing))
    carry((edge for edge in edges if edge not in stated), reason, warn)


def _restate_cgra_me(drawing: Drawing, warn: Warn) -> None:
    """CGRA-ME's back edges lead from an op to itself or to a phi.

    A phi with several inputs from the loop joins branches. Where a pass has removed the phis,
    nothing marks the back edge of a longer cycle.
    """
    ops = {name: op_of(node).name for name, node in drawing.nodes.items()}
    inner = [edge for edge in drawing.edges if ops[edge.source] not in _FROM_OUTSIDE]
    inputs = Counter(edge.target for edge in inner)
    back = [
        edge
        for edge in inner
        if edge.source == edge.target or (ops[edge.target] == "phi" and inputs[edge.target] == 1)
    ]
    reason = "in CGRA-ME's graphs an edge to a phi, or from an op to itself, is a back edge"
    _carry_unless_stated(drawing, back, reason, warn)
    _carry_marked_cycles(drawing, warn)
    break_cycles(drawing, (name for name, op in ops.items() if op == "phi"), warn)


def _restate_morpher(drawing: Drawing, warn: Warn) -> None:
    """Morpher's dashed edges are back edges, and its cyan ones only order ops.

    A green edge leads from a load to the store that feeds it in the next iteration, so the
    dependence runs against the arrow.
    """
    for node in drawing.nodes.values():
        if not stated_op(node) and (op := _morpher_op(node.attributes.get("label", ""))):
            node.attributes["op"] = op
    simple_labels = [f" {op.upper()}" for op in _ARITHMETIC]
    arithmetic = [n for n in drawing.nodes.values() if n.attributes.get("label") in simple_labels]
    _assume_integers(arithmetic, "Morpher's simple graphs", "map its full graph", warn)

    unstated = [edge for edge in drawing.edges if "kind" not in edge.attributes]
    pseudo = [edge for edge in unstated if _is(edge, "cyan")]
    _order(pseudo, "Morpher draws edges that carry no value in cyan", warn)
    accesses = {name for name, node in drawing.nodes.items() if op_of(node).unit == "mem"}
    memory = [
        edge
        for edge in unstated
        if _is(edge, "green") and not has_distance(edge) and {edge.source, edge.target} <= accesses
    ]
    for edge in memory:
        edge.source, edge.target = edge.target, edge.source
        edge.attributes["distance"] = "1"
    _order(memory, "Morpher's green edge is a memory order of distance 1, drawn backwards", warn)
    carry(filter(_is_dashed, drawing.edges), "Morpher draws its back edges dashed", warn)


def _morpher_op(label: str) -> str | None:
    """The first word, if known. `HyIns` comes second, since it calls an fadd ADD."""
    head = _MORPHER_LABEL.match(label)
    if head is None:
        return None
    op = _MORPHER_FLAGS.get(head[1], head[1])
    instruction = re.search(r"HyIns=(\w+)", label)
    return instruction[1] if instruction and op.lower() not in UNIT_OF else op


def _order(edges: Sequence[DotEdge], reason: str, warn: Warn) -> None:
    for edge in edges:
        edge.attributes["kind"] = "order"
    if edges:
        cause = f"assuming kind order on {arrows(edges)}: {reason}"
        warn(Diagnostic("remark", cause, edges[0].where, "to say otherwise, set kind on the edge"))


def _assume_integers(nodes: Sequence[DotNode], graphs: str, fix: str, warn: Warn) -> None:
    if unsure := [node for node in nodes if not stated_op(node) and "fu" not in node.attributes]:
        cause = f"assuming integer arithmetic: {graphs} give float ops the names of integer ones"
        warn(Diagnostic("remark", cause, unsure[0].where, f"if the loop has floats, {fix}"))


def _restate_cgra_mapper(drawing: Drawing, warn: Warn) -> None:
    """CGRA-Mapper's back edges are the ones that lead back in the program.

    Color alone does not tell: green also joins two blocks within an iteration, the branch that
    closes the loop is blue like any other, and older versions have no green.
    """
    ops = {name: op_of(node).name for name, node in drawing.nodes.items()}
    if _has_numbered_ops(drawing) and _TYPED_OPS.isdisjoint(ops.values()):
        arithmetic = [node for name, node in drawing.nodes.items() if ops[name] in _ARITHMETIC]
        _assume_integers(arithmetic, "CGRA-Mapper's graphs", "set its precisionAware", warn)

    # A fused op has the names of its parts, joined: `phiadd`, `icmpbr`.
    phis = dict.fromkeys(name for name, op in ops.items() if re.match(r"(\(\d+\) )?v?phi", op))
    branches = {name for name, op in ops.items() if op.endswith("br") or op == "switch"}
    if _has_numbered_ops(drawing):
        place = _program_order(drawing, branches)
        back = [
            edge
            for edge in drawing.edges
            if place[edge.target] <= place[edge.source]
            and (edge.target in phis or edge.source in branches or _is(edge, "green"))
        ]
        reason = "in CGRA-Mapper's graphs an edge that leads back in the program is a back edge"
        _carry_unless_stated(drawing, back, reason, warn)
    _carry_marked_cycles(drawing, warn)
    break_cycles(drawing, phis, warn)


def _program_order(drawing: Drawing, branches: set[str]) -> dict[str, tuple[int, int]]:
    """The rank of each node's block, and of the node, in the order in which they run.

    Nodes are numbered in the order of the IR's text, where a block may precede one that runs first.
    """
    names = sorted(drawing.nodes, key=lambda name: int(_CGRA_MAPPER_NAME.sub(r"\1", name)))
    block_of, ended = {}, 0
    for name in names:
        label = _CGRA_MAPPER_LABEL.fullmatch(drawing.nodes[name].attributes.get("label", ""))
        block_of[name] = label[1] if label else str(ended)
        ended += name in branches
    successors: dict[str, list[str]] = {block: [] for block in block_of.values()}
    for edge in drawing.edges:
        if edge.source in branches:
            successors[block_of[edge.source]].append(block_of[edge.target])
    rank = flow_order(successors)
    return {name: (rank[block_of[name]], k) for k, name in enumerate(names)}
