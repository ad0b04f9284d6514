"""Skewing and wavefronts: new orders for nests that are neither perfect nor rectangular."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from itertools import takewhile

from neura.analysis.dependence import LATER, SAME
from neura.analysis.linear import Linear
from neura.analysis.memory import may_overlap, overlaps
from neura.schedule import domains
from neura.schedule.editing import alias, bind_sum, copy, has_effect, map_loops, prune
from neura.schedule.from_ir import Names
from neura.schedule.legality import BodyDependences, TreeAccess, roots_touched
from neura.schedule.predication import at_least_zero, both
from neura.schedule.reorder import from_zero
from neura.schedule.tree import (
    INDEX,
    Allocate,
    Body,
    Compute,
    If,
    Load,
    Loop,
    Other,
    Refusal,
    Statement,
    defined_in,
    holds_loop,
    index_of,
    loops_in,
    operands_of,
    results_of,
    used_in,
    variable,
    variables_in,
    walk,
)


def skew(loop: Loop, outer: Loop, factor: int) -> Loop:
    """Adds a multiple of an outer index to the loop's own. The iterations keep their order.

    Before:  for i { for j in 0..n { S(i, j) } }
    After:   for i { for j in i..n + i { S(i, j - i) } }
    """
    shift, index = index_of(outer.index) * factor, variable(INDEX)
    return replace(
        loop,
        index=index,
        lower=tuple(start + shift for start in loop.lower),
        upper=tuple(end + shift for end in loop.upper),
        body=(alias(loop.index, index_of(index) - shift, loop.origin), *loop.body),
    )


@dataclass(frozen=True, eq=False)
class Piece:
    """Statements of a nest that have no loop between them, and the loops that they stand in.

    `code` also has the arithmetic and the loads from elsewhere that they can repeat.
    """

    loops: tuple[Loop, ...]
    code: Body


def repeatable_in(nest: Loop) -> set[Statement]:
    """The statements that give the same result wherever in the nest they are repeated."""
    written, changing = roots_touched([nest], writes=True), defined_in([nest])
    changing -= {loop.index for loop in loops_in([nest])}
    found = set[Statement]()
    for statement in (inner for loop in loops_in([nest]) for inner in loop.body):
        is_pure = isinstance(statement, Compute) and not statement.can_fault
        is_steady = isinstance(statement, Load) and not overlaps(statement.buffer, written)
        if (is_pure or is_steady) and changing.isdisjoint(variables_in(operands_of(statement))):
            found.add(statement)
            changing.difference_update(results_of(statement))
    return found


def pieces_of(nest: Loop) -> list[Piece]:
    """In program order. Refuses a nest whose pieces share anything but memory."""
    repeatable, inside = repeatable_in(nest), defined_in([nest])

    def visit(loops: tuple[Loop, ...], shared: Body) -> Iterator[Piece]:
        loop, run = loops[-1], list(shared)
        others = inside - {outer.index for outer in loops}
        if (
            loop.is_while
            or loop.step.value != 1
            or not others.isdisjoint(variables_in(loop.bounds))
        ):
            reason = f"{loop.name} does not count by 1 between sums of the indices around it"
            raise Refusal(reason, "put the directive before those that tile or unroll")
        if loop.carries:
            raise Refusal(f"{loop.name} carries a value", "put a spill before it")
        for statement in (*loop.body, None):
            if statement is not None and not holds_loop(statement):
                run.append(statement)
                continue
            code = prune(tuple(run), set())
            if not others.isdisjoint(used_in(code) - defined_in(code)):
                raise Refusal(f"a value passes a loop inside {nest.name}", "put a spill before it")
            if any(map(has_effect, code)):
                yield Piece(loops, code)
            run = [earlier for earlier in run if earlier in repeatable]
            if isinstance(statement, Loop):
                yield from visit((*loops, statement), tuple(run))
            elif statement is not None:
                raise Refusal(f"a loop in {loop.name} is under a condition", "start further in")

    if any(isinstance(statement, Other | Allocate) for statement in walk([nest])):
        raise Refusal("it holds an op that cannot be moved", "start further in")
    return list(visit((nest,), ()))


def wavefront(
    nest: Loop, along: Sequence[str], around: Sequence[Loop], names: Names, checks: bool
) -> Body:
    """Runs a nest front by front. Within a front, each piece has a perfect nest of its own.

    An iteration's front is the index of the innermost loop around it that `along` names.

    Before:  for i { for j in 0..i { A(i, j) }  B(i) }           along i and j
    After:   for t { B(t);  for i in t + 1..n { A(i, t) } }

    This is interchange for imperfect nests. It turns a factorisation by rows, in which each sum
    waits for the one before, into one by columns, whose sums are independent.
    """
    pieces, facts = pieces_of(nest), domains.inequalities(around)
    times = {
        piece: next(loop for loop in reversed(piece.loops) if loop.name in along)
        for piece in pieces
    }
    if not pieces:
        return (nest,)
    front, stage = variable(INDEX), nest.name.partition(".")[0]
    domain = {
        piece: [
            bind_sum(inequality, {times[piece].index: index_of(front)})
            for inequality in domains.inequalities(piece.loops)
        ]
        for piece in pieces
    }
    others = {piece: [loop for loop in piece.loops if loop is not times[piece]] for piece in pieces}
    ends = [
        inequality
        for piece in pieces
        for inequality in domains.project(
            domain[piece], [front, *(x.index for x in others[piece])]
        )[0]
    ]
    # Where the pieces' bounds differ, the widest is among them.
    ends = [end for end in ends if all(domains.implies(facts + domain[x], end) for x in pieces)]
    name = f"{stage}.{names.take(nest.name.partition('.')[2] + '_front')}"
    outer = replace(nest, name=name, index=front)
    outer = domains.bounded(outer, domains.needed(ends, front, facts))
    facts += domains.inequalities([outer])
    body: list[Statement] = []
    seen: set[str] = set()
    for piece in _in_order(pieces, times, around) if checks else pieces:
        loops = domains.scanned(others[piece], domain[piece], facts)
        for n, loop in enumerate(loops):
            if loop.name in seen:
                loops[n] = replace(loop, name=f"{stage}.{names.take(loop.name.partition('.')[2])}")
            seen.add(loop.name)
        code = copy(domains.nested(loops, piece.code), {times[piece].index: index_of(front)})
        known = [*facts, *domains.inequalities(loops)]
        tests = [
            at_least_zero(body, nest.origin, inequality, ())
            for inequality in domain[piece]
            if not domains.implies(known, inequality)
            and {loop.index for loop in loops}.isdisjoint(inequality.values())
        ]
        code = _squared(code)
        condition = both(body, nest.origin, *tests)
        body += [If((), condition, (code, ()), ((), ()), nest.origin)] if tests else code
    return (replace(outer, body=tuple(body)),)


def _squared(code: Body) -> Body:
    """Counts a loop from zero if its start moves with a loop around it, but its length does not."""

    def change(loop: Loop, around: Sequence[Loop]) -> Body:
        moving = {outer.index for outer in around}
        lengths = (end - loop.lower[0] for end in loop.upper)
        slides = not moving.isdisjoint(loop.lower[0].values()) and len(loop.lower) == 1
        is_fixed = moving.isdisjoint(variables_in(lengths))
        return (from_zero(loop, fixed_only=False) if slides and is_fixed else loop,)

    return map_loops(code, change)


def _in_order(pieces: list[Piece], times: dict[Piece, Loop], around: Sequence[Loop]) -> list[Piece]:
    """Sorts the pieces within a front. Refuses a dependence that goes to an earlier front."""
    after: dict[Piece, list[Piece]] = {piece: [] for piece in pieces}
    for n, first in enumerate(pieces):
        for second in pieces[n:]:
            for source, target in _within_a_front(first, second, times, around):
                after[target].append(source)
    try:
        return list(TopologicalSorter(after).static_order())
    except CycleError:
        reason = "within a front, two of its parts would each have to run before the other"
        raise Refusal(reason, "name other loops") from None


def _within_a_front(
    first: Piece, second: Piece, times: dict[Piece, Loop], around: Sequence[Loop]
) -> Iterator[tuple[Piece, Piece]]:
    """Each source and target between which a dependence stays in its front.

    The analysis takes conditions on each of two accesses. To compare their fronts, each is
    compared with one `front` that may have any value.
    """
    pairs = zip(first.loops, second.loops)
    common = [loop for loop, _ in takewhile(lambda pair: pair[0] is pair[1], pairs)]
    front, nests = index_of(variable(INDEX)), {}
    for piece in (first, second):
        nests[piece] = domains.nested(piece.loops[len(common) :], piece.code)
    body = tuple(dict.fromkeys(statement for nest in nests.values() for statement in nest))
    dependences = BodyDependences(common, body, around)

    def accesses(piece: Piece, *guards: Linear) -> list[TreeAccess]:
        """Of accesses to one element, a write stands for the reads."""
        own = [access for access in dependences.accesses if access.path[0] in nests[piece]]
        own.sort(key=lambda access: access.writes)
        alike = {(access.buffer, access.subscripts, access.guards): access for access in own}
        return [replace(access, guards=(*access.guards, *guards)) for access in alike.values()]

    def conflicts(
        sources: list[TreeAccess], targets: list[TreeAccess]
    ) -> Iterator[tuple[TreeAccess, TreeAccess]]:
        for a in sources:
            yield from (
                (a, b) for b in targets if (a.writes or b.writes) and may_overlap(a.root, b.root)
            )

    for source, target in dict.fromkeys([(first, second), (second, first)]):
        boxes = [[*[SAME] * k, LATER] for k in range(len(common))]
        if source is first and target is not first:
            boxes.append([SAME] * len(common))
        early, late = (index_of(times[piece].index) - front for piece in (source, target))
        for a, b in conflicts(accesses(source, early), accesses(target, late * -1 - 1)):
            for box in boxes:
                dependences.forbid(a, b, box)
        if source is not target and any(
            dependences.distances(a, b, box)
            for a, b in conflicts(accesses(source, early), accesses(target, late * -1))
            for box in boxes
        ):
            yield source, target
