"""Keeps values out of memory across iterations: hoisting, accumulators and windows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from neura.analysis.linear import Linear
from neura.analysis.memory import holds_assertion, may_overlap, overlaps
from neura.dialects.scalars import mlir_type
from neura.schedule.editing import alias, bind_sum
from neura.schedule.legality import BodyDependences, TreeAccess, roots_touched
from neura.schedule.ranges import is_in_bounds, range_of
from neura.schedule.tree import (
    Body,
    Carry,
    Compute,
    Load,
    Loop,
    Other,
    Statement,
    Store,
    defined_in,
    index_of,
    loops_in,
    operands_of,
    results_of,
    type_of,
    use,
    variable,
    variables_in,
    walk,
)

_FARTHEST = 4
"""The most iterations that a window holds a value for with no use in between."""


def _is_safe_before(access: Load | Store, loop: Loop, around: Sequence[Loop]) -> bool:
    """Whether the access cannot fault in front of the loop unless it would inside."""
    if all(range_of(end - start, around)[0] > 0 for end in loop.upper for start in loop.lower):
        return True
    return is_in_bounds(access, around)


def _is_alone(dependences: BodyDependences, group: Sequence[TreeAccess], writes_only: bool) -> bool:
    """Whether no other access in the body, or no other write, may touch the group's element."""
    return not any(
        other not in group and dependences.distances(group[0], other, ()) is not None
        for other in dependences.accesses
        if (other.writes or not writes_only) and may_overlap(other.root, group[0].root)
    )


def hoist(loop: Loop, around: Sequence[Loop]) -> Body:
    """Loop-invariant code motion: what every iteration repeats moves in front of the loop.

    Before:  for j { c[j] = a[i] * b[j] }
    After:   s = a[i];  for j { c[j] = s * b[j] }

    The loop may run no trips, so an op that can fault moves only if it is sure to run or to be
    safe.
    """
    changing, written = defined_in([loop]), roots_touched(loop.body, writes=True)
    may_stop = any(
        isinstance(statement, Other) and holds_assertion(statement.origin)
        for statement in walk(loop.body)
    )
    dependences = lru_cache(lambda: BodyDependences([loop], loop.body, around))
    before: list[Statement] = []
    rest: list[Statement] = []
    for statement in loop.body:
        moves = isinstance(statement, Compute | Load) and changing.isdisjoint(
            variables_in(operands_of(statement))
        )
        if moves and isinstance(statement, Compute):
            moves = not statement.can_fault or (bool(loop.level.trips) and not may_stop)
        elif moves and isinstance(statement, Load):
            moves = _is_safe_before(statement, loop, around)
            if moves and overlaps(statement.buffer, written):
                moves = _is_alone(
                    dependences(),
                    [access for access in dependences().accesses if access.path == (statement,)],
                    True,
                )
        if moves:
            before.append(statement)
            changing.difference_update(results_of(statement))
        else:
            rest.append(statement)
    return (*before, replace(loop, body=tuple(rest)))


def keep_accumulators(loop: Loop, around: Sequence[Loop]) -> Body:
    """Register promotion: carries an element that each iteration updates, and stores it once.

    Before:  for k { c[i] = c[i] + a[k] }
    After:   c[i] = for k carrying s = c[i] { s + a[k] }

    This takes the load and the store off the recurrence. Memory is stale while the loop runs, so no
    other access may touch the element. The new accesses run even if the loop does not, so the loop
    must have a trip or the element be in bounds.
    """
    changing = defined_in([loop])
    stores = [
        statement
        for statement in loop.body
        if isinstance(statement, Store)
        and changing.isdisjoint(variables_in(operands_of(statement)[1:]))
    ]
    if not stores:
        return (loop,)
    dependences, groups = BodyDependences([loop], loop.body, around), defaultdict(list)
    for access in dependences.accesses:
        if len(access.path) == 1:
            groups[access.buffer, access.subscripts].append(access)
    before: list[Statement] = []
    after: list[Statement] = []
    changes: dict[Statement, Body] = {}
    carries = list(loop.carries)
    last_stores = {(store.buffer, store.subscripts): store for store in stores}
    for store in last_stores.values():
        group = groups[store.buffer, store.subscripts]
        if not _is_safe_before(store, loop, around) or not _is_alone(dependences, group, False):
            continue
        type = mlir_type(type_of(store.value))
        held, first, last = variable(type), variable(type), variable(type)
        value = use(held)
        for statement in (access.path[0] for access in group):
            if isinstance(statement, Store):
                value = statement.value
            changes[statement] = (
                (alias(statement.result, value, statement.origin),)
                if isinstance(statement, Load)
                else ()
            )
        before.append(Load(first, store.buffer, store.subscripts, store.origin))
        after.append(replace(store, value=use(last)))
        carries.append(Carry(held, use(first), value, last))
    body = tuple(new for statement in loop.body for new in changes.get(statement, (statement,)))
    return (*before, replace(loop, body=body, carries=tuple(carries)), *after)


def keep_windows(loop: Loop, around: Sequence[Loop], stores_only: bool) -> Body:
    """In an innermost loop, carries what an earlier iteration loaded or stored, not to load it.

    Before:  for i { b[i] = a[i] + a[i + 1] }
    After:   for i carrying x = a[0] { y = a[i + 1];  b[i] = x + y;  y }

    This is scalar replacement across iterations. A load that repeats an access of d iterations
    before becomes a chain of d carried values, which loads in front of the loop fill. No store in
    between may hit the element. With `stores_only`, this is `keep_recurrences`.
    """
    trips, step = loop.level.trips, loop.step.value
    if not trips or not step or len(loop.lower) > 1 or loops_in(loop.body):
        return (loop,)
    changing = defined_in([loop]) - {loop.index}
    dependences = BodyDependences([loop], loop.body, around)
    plain = [
        access for access in dependences.accesses if len(access.path) == 1 and access.subscripts
    ]
    sources = {
        (access.buffer, access.subscripts): access
        for access in sorted(plain, key=lambda access: access.writes)
        if access.writes or not stores_only
    }
    order = {access: n for n, access in enumerate(dependences.accesses)}

    def is_overwritten(source: TreeAccess, reader: TreeAccess, distance: int) -> bool:
        """Whether a store may hit the element in the `distance` iterations between the two."""
        for other in dependences.accesses:
            nearest = 1 if order[other] > order[reader] else 0
            farthest = distance - 1 if other is source else distance
            if other.writes and dependences.distances(other, reader, [(nearest, farthest)]):
                return True
        return False

    before: list[Statement] = []
    changes: dict[Statement, Statement] = {}
    carries = list(loop.carries)
    for access in plain:
        load = access.path[0]
        if not isinstance(load, Load) or not changing.isdisjoint(variables_in(operands_of(load))):
            continue

        def at(index: Linear, load: Load = load) -> tuple[Linear, ...]:
            return tuple(bind_sum(subscript, {loop.index: index}) for subscript in load.subscripts)

        ahead = (
            at(index_of(loop.index) + step * lag) for lag in range(1, min(trips, _FARTHEST) + 1)
        )
        found = (
            (lag, sources.get((load.buffer, subscripts)))
            for lag, subscripts in enumerate(ahead, 1)
            if subscripts != load.subscripts
        )
        distance, source = next(
            ((lag, candidate) for lag, candidate in found if candidate), (0, None)
        )
        if source is None or is_overwritten(source, access, distance):
            continue
        given = source.path[0]
        value = given.value if isinstance(given, Store) else use(results_of(given)[0])
        for trip in reversed(range(distance)):
            held, first, last = (variable(load.result.type) for _ in range(3))
            before.append(Load(first, load.buffer, at(loop.lower[0] + step * trip), load.origin))
            carries.append(Carry(held, use(first), value, last))
            value = use(held)
        changes[load] = alias(load.result, value, load.origin)
    body = tuple(changes.get(statement, statement) for statement in loop.body)
    return (*before, replace(loop, body=body, carries=tuple(carries)))
