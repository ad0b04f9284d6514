"""Unrolling, and unroll-and-jam."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby

from xdsl.ir import SSAValue

from neura.analysis.dependence import EARLIER, SAME
from neura.analysis.linear import Linear
from neura.analysis.solver import Range
from neura.dialects.scalars import mlir_type
from neura.isa.types import FALSE
from neura.schedule.editing import alias, bind, compute, copy, without_iterations
from neura.schedule.legality import BodyDependences
from neura.schedule.tree import (
    Allocate,
    Bindings,
    Body,
    Carry,
    If,
    Loop,
    Operand,
    Other,
    Refusal,
    Statement,
    defined_in,
    index_of,
    type_of,
    use,
    used_in,
    variable,
    variables_in,
    walk,
)

MAX_STATEMENTS = 20_000
"""How large unrolling may make one loop."""

Copies = Callable[[Loop, list[Linear], list[Operand]], tuple[Body, list[Operand]]]
"""From a loop, the indices of its copies and what is carried in: the code, and what comes out."""


def unroll(loop: Loop, factor: int | None) -> Body:
    """Loop unrolling: repeats the body `factor` times, or without a factor, for every trip.

    Before:  for i in 0..7 { S(i) }
    After:   for i in 0..6 step 3 { S(i); S(i + 1); S(i + 2) }  S(6)
    """
    return (_unroll_while(loop, factor),) if loop.is_while else unroll_with(loop, factor, _in_turn)


def _unroll_while(loop: Loop, factor: int | None) -> Loop:
    """Each further copy runs if the one before says to go on."""
    if factor is None:
        raise Refusal("its trip count is not a constant", "give a factor")
    check_copies(loop, factor)
    assert loop.goes_on is not None
    ends = [loop.goes_on, *(carry.next for carry in loop.carries)]
    out, given = list(loop.body), tuple(ends)
    for _ in range(factor - 1):
        bindings: Bindings = dict(zip((carry.variable for carry in loop.carries), given[1:]))
        arms = copy(loop.body, bindings), ()
        yields = tuple(bind(end, bindings) for end in ends), (FALSE, *given[1:])
        results = tuple(variable(mlir_type(type_of(end))) for end in ends)
        out.append(If(results, given[0], arms, yields, loop.origin))
        given = tuple(map(use, results))
    carries = tuple(replace(carry, next=value) for carry, value in zip(loop.carries, given[1:]))
    return replace(loop, body=without_iterations(tuple(out)), carries=carries, goes_on=given[0])


def _in_turn(
    loop: Loop, indices: list[Linear], values: list[Operand]
) -> tuple[Body, list[Operand]]:
    """The copies of plain unrolling: one whole body after another."""
    out: list[Statement] = []
    for index in indices:
        bindings: Bindings = dict(zip((carry.variable for carry in loop.carries), values))
        bindings[loop.index] = index
        out += copy(loop.body, bindings)
        values = [bind(carry.next, bindings) for carry in loop.carries]
    return tuple(out), values


def unroll_with(loop: Loop, factor: int | None, copies: Copies) -> Body:
    """Unrolls by `factor`, with `copies` to make the new body.

    Iterations left over go to a loop named `_rest`, or stand alone if there is just one.
    """
    trips = loop.level.trips
    if factor is None and trips is None:
        raise Refusal("its trip count is not a constant", "give a factor")
    factor = min(limit for limit in (factor, trips) if limit is not None)
    if trips == 0 or (factor == 1 and trips != 1):
        return (loop,)
    check_copies(loop, factor)
    out: list[Statement] = []
    start, stride = _extreme(out, loop, "max", loop.lower), loop.step * factor
    if trips is None:
        span = _extreme(out, loop, "min", loop.upper) - start
        count = _sum(compute(out, loop.origin, "ceildiv", span, loop.step))
        whole = compute(
            out,
            loop.origin,
            "floordiv",
            _extreme(out, loop, "max", [count, Linear()]),
            Linear(factor),
        )
        middle = start + _sum(compute(out, loop.origin, "mul", whole, stride))
        # The bound that says the most to the dependence analysis: every copy is in range.
        ends = tuple(end - loop.step * (factor - 1) for end in loop.upper)
    else:
        middle = start + stride * (trips // factor)
        ends = (middle,)
    values = [carry.initial for carry in loop.carries]
    if trips is not None and trips < 2 * factor:
        body, values = copies(loop, [start + loop.step * n for n in range(factor)], values)
        out += body
    else:
        index = variable(loop.index.type)
        held = [variable(carry.variable.type) for carry in loop.carries]
        indices = [index_of(index) + loop.step * n for n in range(factor)]
        body, following = copies(loop, indices, list(map(use, held)))
        carries = tuple(
            Carry(carried, initial, next_value, variable(carried.type))
            for carried, initial, next_value in zip(held, values, following)
        )
        out.append(
            Loop(loop.name, index, loop.lower, ends, stride, carries, body, loop.origin, loop.flat)
        )
        values = [use(carry.result) for carry in carries]
    if trips is None or trips % factor > 1:
        carries = tuple(replace(carry, initial=value) for carry, value in zip(loop.carries, values))
        return (*out, replace(loop, name=f"{loop.name}_rest", lower=(middle,), carries=carries))
    body, values = _in_turn(loop, [middle] * (trips % factor), values)
    return (
        *out,
        *body,
        *(alias(carry.result, value, loop.origin) for carry, value in zip(loop.carries, values)),
    )


def check_copies(loop: Loop, factor: int) -> None:
    statements = list(walk(loop.body))
    if stuck := next(
        (statement for statement in statements if isinstance(statement, Other | Allocate)), None
    ):
        raise Refusal(
            f"it holds '{stuck.origin.name}', which cannot be copied", "choose a loop inside"
        )
    if len(statements) * factor > MAX_STATEMENTS or factor > MAX_STATEMENTS:
        raise Refusal(f"the loop would pass {MAX_STATEMENTS:,} ops", "give a smaller factor")


def _sum(operand: Operand) -> Linear:
    assert isinstance(operand, Linear)
    return operand


def _extreme(out: list[Statement], loop: Loop, opcode: str, sums: Sequence[Linear]) -> Linear:
    total = sums[0]
    for other in sums[1:]:
        total = _sum(compute(out, loop.origin, opcode, total, other))
    return total


def unroll_and_jam(loop: Loop, factor: int | None, around: Sequence[Loop] | None) -> Body:
    """Unrolls an outer loop, and fuses the copies of the loops inside it.

    This interleaves recurrences that are independent. Only the code after the last of those loops
    may use what the outer loop carries. With `around` None, the dependences are not checked.

    Before:  for i { A(i); for j { B(i, j) } }
    After:   for i step 2 { A(i); A(i + 1); for j { B(i, j); B(i + 1, j) } }
    """
    changing = defined_in([loop])

    def is_shared(statement: Statement) -> bool:
        if not isinstance(statement, Loop) or statement.is_while:
            return False
        return all(
            value in shared_indices or value not in changing
            for value in variables_in(statement.bounds)
        )

    shared_indices: set[SSAValue] = set()
    shared: set[Loop] = set()
    pending = list(loop.body)
    while pending:
        if isinstance(statement := pending.pop(), Loop) and is_shared(statement):
            shared_indices.add(statement.index)
            shared.add(statement)
            pending += statement.body
    if not shared_indices:
        if any(isinstance(statement, Loop) for statement in walk(loop.body)):
            raise Refusal("the bounds of the loops inside change with it", "use unroll_masked")
        return unroll(loop, factor)
    cut = _end_of_shared(loop, shared)
    if not carries_past(loop, shared):
        raise Refusal("it carries a value from one iteration to the next", "use rfactor or unroll")
    if around is not None and factor != 1:
        check_jam(loop, factor, around, shared)

    def jam(body: Body, copies: list[Bindings]) -> Body:
        out: list[Statement] = []
        for shared, group in groupby(body, is_shared):
            run = list(group)
            if shared:
                out += [
                    merge(statement, copies) for statement in run if isinstance(statement, Loop)
                ]
            else:
                out += [statement for bindings in copies for statement in copy(run, bindings)]
        return tuple(out)

    def merge(inner: Loop, copies: list[Bindings]) -> Loop:
        [head] = copy([replace(inner, body=(), carries=())], copies[0])
        assert isinstance(head, Loop)
        held = []
        for bindings in copies:
            bindings[inner.index] = index_of(head.index)
            for carry in inner.carries:
                held.append(
                    (carry, bindings, bind(carry.initial, bindings), variable(carry.variable.type))
                )
                bindings[carry.variable] = use(held[-1][3])
        body, carries = jam(inner.body, copies), []
        for carry, bindings, first, new in held:
            carries.append(Carry(new, first, bind(carry.next, bindings), variable(new.type)))
            bindings[carry.result] = use(carries[-1].result)
        return replace(head, body=body, carries=tuple(carries))

    def jammed(_: Loop, indices: list[Linear], values: list[Operand]) -> tuple[Body, list[Operand]]:
        copies: list[Bindings] = [{loop.index: index} for index in indices]
        out = list(jam(loop.body[:cut], copies))
        for bindings in copies:
            bindings.update(zip((carry.variable for carry in loop.carries), values))
            out += copy(loop.body[cut:], bindings)
            values = [bind(carry.next, bindings) for carry in loop.carries]
        return tuple(out), values

    return unroll_with(loop, factor, jammed)


def _end_of_shared(loop: Loop, shared: set[Loop]) -> int:
    return max(n for n, statement in enumerate(loop.body) if statement in shared) + 1


def carries_past(loop: Loop, shared: set[Loop]) -> bool:
    """Whether what the loop carries is used only after the last of the shared loops."""
    used = used_in(loop.body[: _end_of_shared(loop, shared)])
    return used.isdisjoint(carry.variable for carry in loop.carries)


def check_jam(loop: Loop, factor: int | None, around: Sequence[Loop], shared: set[Loop]) -> None:
    """Refuses unless so many copies of the loop's body may run the `shared` loops together."""
    # Without one start and a constant step, distances count the index and not the trips.
    counts_trips = len(loop.lower) == 1 and (loop.step.value or 0) > 0
    apart = (1, factor - 1 if factor and counts_trips else math.inf)
    _check_jam([loop], loop.body, around, shared.__contains__, apart, defined_in([loop]))


def _check_jam(
    loops: list[Loop],
    body: Body,
    around: Sequence[Loop],
    is_shared: Callable[[Statement], bool],
    apart: Range,
    changing: set[SSAValue],
) -> None:
    """A later copy must not overtake an earlier one that it depends on.

    `apart` is the range of distances between copies. A later copy overtakes by reaching an earlier
    iteration of a shared loop, or an earlier turn: a shared loop, or the statements between two.
    """
    inside = defined_in(body) | {loop.index for loop in loops}
    dependences = BodyDependences(
        loops, body, around, [value for value in changing if value not in inside]
    )
    turn, turns = 0, {}
    for previous, statement in zip((None, *body), body):
        if is_shared(statement) or (previous is not None and is_shared(previous)):
            turn += 1
        turns[statement] = turn
    same = [SAME] * (len(loops) - 1)
    dependences.drop_repeats(turns)
    for a, b, _ in dependences.pairs():
        if same:
            dependences.forbid(a, b, [apart, *same[1:], EARLIER])
        if turns[a.path[0]] > turns[b.path[0]]:
            dependences.forbid(a, b, [apart, *same])
    for statement in body:
        if isinstance(statement, Loop) and is_shared(statement):
            _check_jam([*loops, statement], statement.body, around, is_shared, apart, changing)
