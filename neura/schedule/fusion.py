"""Fusion and distribution."""

from collections.abc import Sequence
from dataclasses import replace

from xdsl.ir import SSAValue

from neura.analysis.dependence import EARLIER, LATER, SAME
from neura.analysis.memory import overlaps
from neura.mapper.components import components
from neura.schedule.editing import bind, copy, prune
from neura.schedule.legality import BodyDependences, roots_touched
from neura.schedule.tree import (
    Bindings,
    Body,
    Compute,
    If,
    Load,
    Loop,
    Refusal,
    Statement,
    index_of,
    loops_in,
    results_of,
    used_in,
)


def fuse(body: Body, first: str, second: str, around: Sequence[Loop]) -> Body:
    """Loop fusion: joins two sibling loops with equal bounds, under the first's name.

    Before:  for i { A(i) }  for j { B(j) }
    After:   for i { A(i); B(i) }

    It is illegal if B(i) and a later A conflict, since that A used to run first.
    """
    out: list[Statement] = []
    for statement in body:
        if isinstance(statement, If):
            then, otherwise = (fuse(arm, first, second, around) for arm in statement.arms)
            statement = replace(statement, arms=(then, otherwise))
        elif isinstance(statement, Loop):
            statement = replace(
                statement, body=fuse(statement.body, first, second, [*around, statement])
            )
            earlier = [
                sibling for sibling in out if isinstance(sibling, Loop) and sibling.name == first
            ]
            if statement.name == second and earlier:
                position = out.index(earlier[-1])
                between = out[position + 1 :]
                statement = _fused(earlier[-1], between, statement, around)
                out[position:] = between
        out.append(statement)
    return tuple(out)


def _fused(a: Loop, between: list[Statement], b: Loop, around: Sequence[Loop]) -> Loop:
    if not all(isinstance(statement, Compute) for statement in between):
        raise Refusal("there is other code between the loops", "fuse loops that are neighbours")
    if (set(a.lower), set(a.upper), a.step) != (set(b.lower), set(b.upper), b.step):
        raise Refusal("their bounds differ", "use compute_at")
    if not used_in([*between, b]).isdisjoint(results_of(a)):
        raise Refusal("the second needs a result of the first", "leave the directive out")
    bindings: Bindings = {b.index: index_of(a.index)}
    second = copy(b.body, bindings)
    carries = (
        *a.carries,
        *(replace(carry, next=bind(carry.next, bindings)) for carry in b.carries),
    )
    fused = replace(a, body=a.body + second, carries=carries)
    dependences, later = BodyDependences([fused], fused.body, around), set(second)
    for source, target, _ in dependences.pairs():
        if source.path[0] not in later and target.path[0] in later:
            dependences.forbid(source, target, [EARLIER])
    return fused


def distribute(loop: Loop, around: Sequence[Loop]) -> list[Loop]:
    """One loop for each part of the body that can run apart, in an order that is legal.

    Before:  for i { c[i] = 0; for k { c[i] += a[i, k] } }
    After:   for i { c[i] = 0 }  for i { for k { c[i] += a[i, k] } }

    This is loop fission. Statements are the nodes of a graph whose edges are dependences, and a
    value handed from one to another ties them both ways. A cycle must stay in one loop, so the
    parts are the strongly connected components.
    """
    if loop.carries:
        raise Refusal("it carries a value from one iteration to the next", "keep it in memory")
    written = roots_touched(loop.body, writes=True)
    # Each part repeats the arithmetic that it needs, and the loads of what nothing here writes.
    anchors = [
        statement
        for statement in loop.body
        if not isinstance(statement, Compute | Load)
        or (isinstance(statement, Load) and overlaps(statement.buffer, written))
    ]
    number = {statement: n for n, statement in enumerate(anchors)}
    after: list[dict[int, None]] = [{} for _ in anchors]
    sources: dict[SSAValue, set[int]] = {}
    for statement in loop.body:
        found = {n for value in used_in([statement]) for n in sources.get(value, ())}
        if statement in number:
            for n in sorted(found):
                after[n][number[statement]] = after[number[statement]][n] = None
            found = {number[statement]}
        sources.update((result, found) for result in results_of(statement))
    dependences, backwards = BodyDependences([loop], loop.body, around), []
    for a, b, in_order in dependences.pairs():
        if a.path[0] not in number or b.path[0] not in number or a.path[0] is b.path[0]:
            continue
        if dependences.distances(a, b, [LATER]) or (
            in_order and dependences.distances(a, b, [SAME])
        ):
            after[number[a.path[0]]][number[b.path[0]]] = None
            if not in_order:
                backwards.append((a, b))
    parts = _in_program_order(components([list(statement) for statement in after]), after)
    if len(parts) < 2:
        for a, b in backwards:
            dependences.forbid(a, b, [LATER])
        raise Refusal("its statements all hand values to one another", "leave the directive out")
    loops = []
    for part in parts:
        body = tuple(
            statement
            for statement in loop.body
            if statement not in number or number[statement] in part
        )
        loops += loops_in(copy([replace(loop, body=prune(body, set()))], {}))[:1]
    return loops


def _in_program_order(parts: list[list[int]], after: list[dict[int, None]]) -> list[list[int]]:
    """`parts` are in a legal order. They go back to that of the program if that is legal too."""
    ordered = sorted(parts, key=min)
    rank = {n: position for position, part in enumerate(ordered) for n in part}
    return ordered if all(rank[n] <= rank[m] for n in rank for m in after[n]) else parts
