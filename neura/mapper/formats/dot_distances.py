"""Gives distance 1 to the edges of a drawing that close a loop and do not say so."""

from collections.abc import Iterable, Mapping, Sequence

from neura.errors import Diagnostic
from neura.mapper.components import components
from neura.mapper.formats.dot_syntax import DotEdge, Drawing
from neura.mapper.formats.draft import Warn, listed, plain


def has_distance(edge: DotEdge) -> bool:
    return bool(edge.attributes.get("distance"))


def arrows(edges: Sequence[DotEdge]) -> str:
    """Edges as a message lists them."""
    return listed([f"{plain(edge.source)} -> {plain(edge.target)}" for edge in edges])


def carry(edges: Iterable[DotEdge], reason: str, warn: Warn, *, guess: bool = False) -> None:
    """Gives distance 1 to those of `edges` that have none, and reports it with the `reason`."""
    carried = [edge for edge in edges if not has_distance(edge)]
    for edge in carried:
        edge.attributes["distance"] = "1"
    if carried:
        cause = f"assuming distance 1 on {arrows(carried)}: {reason}"
        fix = "to say otherwise, set distance on the edge"
        warn(Diagnostic("warning" if guess else "remark", cause, carried[0].where, fix))


def cycle_groups(drawing: Drawing, edges: Sequence[DotEdge]) -> list[list[DotEdge]]:
    """Those of `edges` that form cycles, grouped by strongly connected component."""
    position = {name: k for k, name in enumerate(drawing.nodes)}
    successors: list[list[int]] = [[] for _ in position]
    for edge in edges:
        successors[position[edge.source]].append(position[edge.target])
    part_of = {node: k for k, part in enumerate(components(successors)) for node in part}
    groups: dict[int, list[DotEdge]] = {}
    for edge in edges:
        if (part := part_of[position[edge.source]]) == part_of[position[edge.target]]:
            groups.setdefault(part, []).append(edge)
    return list(groups.values())


def on_zero_cycles(drawing: Drawing) -> list[DotEdge]:
    """The edges of the cycles that still have distance 0."""
    within = [edge for edge in drawing.edges if edge.attributes.get("distance", "") in ("", "0")]
    return [edge for group in cycle_groups(drawing, within) for edge in group]


def break_cycles(drawing: Drawing, phis: Iterable[str], warn: Warn) -> None:
    """Carries an edge of each cycle of distance 0, and no edge that need not be.

    A cycle starts at one of `phis`, or else at its first node in the file.
    """
    edges = on_zero_cycles(drawing)
    successors: dict[str, list[str]] = {name: [] for name in (*phis, *drawing.nodes)}
    for edge in edges:
        successors[edge.source].append(edge.target)
    rank = flow_order(successors)
    back = [edge for edge in edges if rank[edge.target] <= rank[edge.source]]
    carry(back, "nothing marks the edge that closes the cycle", warn, guess=True)


def flow_order(successors: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """Each key's rank in reverse postorder, taking the keys as roots in their order.

    Among the keys that one root reaches, only an edge that closes a cycle leads to a lower rank.
    """
    order: list[str] = []
    seen: set[str] = set()
    for root in successors:
        stack = [] if root in seen else [(root, iter(successors[root]))]
        seen.add(root)
        finished = []
        while stack:
            following = next((key for key in stack[-1][1] if key not in seen), None)
            if following is None:
                finished.append(stack.pop()[0])
            else:
                seen.add(following)
                stack.append((following, iter(successors[following])))
        order += reversed(finished)
    return {key: rank for rank, key in enumerate(order)}
