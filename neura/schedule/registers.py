"""Keeps values out of memory across iterations: hoisting, accumulators and windows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from xdsl.ir import SSAValue

from neura.analysis.linear import Linear
from neura.analysis.memory import holds_assertion, may_overlap, overlaps
from neura.dialects.scalars import buffer_type, mlir_type
from neura.isa.types import FALSE, TRUE, Constant
from neura.schedule.editing import alias, bind_sum, compute
from neura.schedule.legality import BodyDependences, TreeAccess, roots_touched
from neura.schedule.ranges import is_in_bounds, range_of
from neura.schedule.tree import (
    INDEX,
    Body,
    Carry,
    Compute,
    If,
    Load,
    Loop,
    Operand,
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

_Register = tuple[SSAValue, tuple[Linear, ...], str]
"""A buffer, subscripts, and what is carried for that element: its `value`, or `touched`."""

_FARTHEST = 4
"""The most iterations that a window holds a value for with no use in between."""


def _is_safe_before(access: Load | Store, loop: Loop, around: Sequence[Loop]) -> bool:
    """Whether the access cannot fault in front of the loop unless it would inside."""
    if all(range_of(end - start, around)[0] > 0 for end in loop.upper for start in loop.lower):
        return True
    return is_in_bounds(access, around)


def _is_alone(dependences: BodyDependences, group: Sequence[TreeAccess], writes_only: bool) -> bool:
    """Whether no other access in the body, or no other write, may touch the group's element."""
    # The element is taken out of memory whether or not the conditions around an access hold.
    element = replace(group[0], guards=(), iterations=()) if group[0].path[1:] else group[0]
    return not any(
        other not in group and dependences.distances(element, other, ()) is not None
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
    return (*before, replace(loop, body=tuple(rest))) if before else (loop,)


def keep_accumulators(loop: Loop, around: Sequence[Loop]) -> Body:
    """Register promotion: carries an element that the iterations update, and stores it once.

    Before:  for k { c[i] = c[i] + a[k] }
    After:   c[i] = for k carrying s = c[i] { s + a[k] }

    This takes the load and the store off the recurrence. Memory is stale while the loop runs, so no
    other access may touch the element. The new accesses run even if the old ones do not, so one of
    those must be sure to run, or the element be in bounds. Failing that, an element at constant
    subscripts, such as C's `*sum`, is loaded if it is there and stored if it was touched.
    """
    changing = defined_in([loop])
    stores = {
        (store.buffer, store.subscripts): store
        for store in _stores_in(loop.body)
        if changing.isdisjoint(variables_in(operands_of(store)[1:]))
    }
    if not stores:
        return (loop,)
    dependences, groups = BodyDependences([loop], loop.body, around), defaultdict(list)
    for access in dependences.accesses:
        if not any(isinstance(outer, Loop) for outer in access.path):
            groups[access.buffer, access.subscripts].append(access)
    before: list[Statement] = []
    after: list[Statement] = []
    carries: dict[_Register, Carry] = {}
    for (buffer, at), store in stores.items():
        group = groups[buffer, at]
        always = any(len(access.path) == 1 for access in group)
        safe = _is_safe_before(store, loop, around) if always else is_in_bounds(store, around)
        if not (safe or not any(x.terms for x in at)) or not _is_alone(dependences, group, False):
            continue
        held, first, last = (variable(mlir_type(type_of(store.value))) for _ in range(3))
        carries[buffer, at, "value"] = Carry(held, use(first), use(held), last)
        write_back = replace(store, value=use(last))
        if safe:
            before.append(Load(first, buffer, at, store.origin))
            after.append(write_back)
        else:
            _load_if_there(before, first, store)
            flag, touched = (variable(mlir_type("i1")) for _ in range(2))
            carries[buffer, at, "touched"] = Carry(flag, FALSE, flag, touched)
            after.append(If((), touched, ((write_back,), ()), ((), ()), store.origin))
    if not carries:
        return (loop,)
    values = {register: carry.next for register, carry in carries.items()}
    body = _in_registers(loop.body, values)
    added = (replace(carry, next=values[register]) for register, carry in carries.items())
    return (*before, replace(loop, body=body, carries=(*loop.carries, *added)), *after)


def _stores_in(body: Body) -> Iterator[Store]:
    """Those under conditions too, but not those in loops."""
    for statement in body:
        if isinstance(statement, Store):
            yield statement
        elif isinstance(statement, If):
            yield from _stores_in((*statement.arms[0], *statement.arms[1]))


def _load_if_there(out: list[Statement], result: SSAValue, store: Store) -> None:
    """Loads the element that `store` writes, or gives zero if that is out of bounds."""
    inside: Operand = TRUE
    for n, (at, known) in enumerate(zip(store.subscripts, buffer_type(store.buffer.type).shape)):
        size = Linear(known or 0)
        if known is None:
            size = index_of(asked := variable(INDEX))
            out.append(Compute(asked, "size", (store.buffer, Linear(n)), store.origin))
        fits = compute(out, store.origin, "icmp_ult", at, size)
        inside = compute(out, store.origin, "and", inside, fits)
    load = Load(variable(result.type), store.buffer, store.subscripts, store.origin)
    yields = (use(load.result),), (use(Constant(type_of(store.value), 0)),)
    out.append(If((result,), inside, ((load,), ()), yields, store.origin))


def _in_registers(body: Body, values: dict[_Register, Operand]) -> Body:
    """The code without the accesses to elements that `values` has. It updates `values`."""
    out: list[Statement] = []
    for statement in body:
        if isinstance(statement, If):
            yes, no = dict(values), dict(values)
            arms = _in_registers(statement.arms[0], yes), _in_registers(statement.arms[1], no)
            changed = [register for register in values if yes[register] != no[register]]
            results = [variable(mlir_type(type_of(yes[register]))) for register in changed]
            values |= yes | dict(zip(changed, map(use, results)))
            given, other = (
                (*old, *(arm[register] for register in changed))
                for old, arm in zip(statement.yields, (yes, no))
            )
            results = [*statement.results, *results]
            statement = replace(statement, results=tuple(results), arms=arms, yields=(given, other))
        elif isinstance(statement, Load | Store):
            element = statement.buffer, statement.subscripts
            if (*element, "touched") in values:
                values[(*element, "touched")] = TRUE
            if (register := (*element, "value")) in values:
                if isinstance(statement, Store):
                    values[register] = statement.value
                    continue
                statement = alias(statement.result, values[register], statement.origin)
        out.append(statement)
    return tuple(out)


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
    return (*before, replace(loop, body=body, carries=tuple(carries))) if changes else (loop,)
