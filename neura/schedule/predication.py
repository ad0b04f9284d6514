"""If-conversion on the tree: straight-line code in which only what can fault or store is guarded.

A guarded op is a conditional around that op alone. It costs the array one more operand, and no op.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_, or_, xor

from xdsl.ir import Operation, SSAValue

from neura.analysis.linear import Linear
from neura.dialects.scalars import scalar_type
from neura.isa.types import FALSE, TRUE, Constant
from neura.schedule.editing import alias, compute
from neura.schedule.ranges import is_in_bounds, range_of
from neura.schedule.tree import (
    Body,
    Compute,
    If,
    Load,
    Loop,
    Operand,
    Statement,
    Store,
    computed_in,
    holds_loop,
    results_of,
    use,
    variable,
)

_LOGIC = {"and": and_, "or": or_, "xor": xor}
_MOST_INPUTS = 8


@dataclass(frozen=True, slots=True)
class Unused(Constant):
    """The result of an op whose guard is false. It is written as zero, but any value would do."""


def at_least_zero(
    out: list[Statement], origin: Operation, total: Linear, around: Sequence[Loop]
) -> Operand:
    """The test of a sum. Tests of sums that differ by a constant share their arithmetic."""
    low, high = range_of(total, around)
    if low >= 0 or high < 0:
        return TRUE if low >= 0 else FALSE
    terms = total - total.constant
    if all(factor < 0 for factor in terms.terms.values()):
        return compute(out, origin, "icmp_sle", terms * -1, Linear(total.constant))
    return compute(out, origin, "icmp_sge", terms, Linear(-total.constant))


def both(out: list[Statement], origin: Operation, *conditions: Operand) -> Operand:
    result: Operand = TRUE
    for condition in conditions:
        result = compute(out, origin, "and", result, condition)
    return result


def negated(out: list[Statement], origin: Operation, condition: Operand) -> Operand:
    return compute(out, origin, "xor", condition, TRUE)


def select(
    out: list[Statement], origin: Operation, condition: Operand, yes: Operand, no: Operand
) -> Operand:
    if isinstance(no, Unused):
        return yes
    if no == FALSE:
        return compute(out, origin, "and", condition, yes)
    if yes == TRUE:
        return compute(out, origin, "or", condition, no)
    return compute(out, origin, "sel", condition, yes, no)


def guarded_access(statement: Statement) -> Load | Store | None:
    """The access, if the statement is one under a guard."""
    if not isinstance(statement, If) or len(statement.arms[0]) != 1 or statement.arms[1]:
        return None
    [access], (given, otherwise) = statement.arms[0], statement.yields
    if isinstance(access, Load) and given == (use(access.result),):
        return access if isinstance(otherwise[0], Unused) else None
    return access if isinstance(access, Store) and not given else None


def predicate(
    out: list[Statement], body: Iterable[Statement], guard: Operand, around: Sequence[Loop]
) -> None:
    """Adds code that does what `body` does if the guard holds, and otherwise nothing that matters.

    Before:  x = a[i];  if x > 0 { b[i] = x + 1 }
    After:   x = a[i] if guard;  b[i] = x + 1 if guard and x > 0

    A load needs no guard if the loops `around` keep it in bounds.
    """
    for statement in body:
        origin = statement.origin
        if isinstance(statement, If) and not holds_loop(statement):
            condition = statement.condition
            predicate(out, statement.arms[0], both(out, origin, guard, condition), around)
            if statement.arms[1]:
                otherwise = both(out, origin, guard, negated(out, origin, condition))
                predicate(out, statement.arms[1], otherwise, around)
            for result, *choices in zip(statement.results, *statement.yields):
                out.append(alias(result, select(out, origin, condition, *choices), origin))
        elif guard == TRUE or _is_harmless(statement, around):
            out.append(statement)
        else:
            out.append(_under(statement, guard))


def widen_guards(body: Body) -> Body:
    """Gives the loads of one element one guard, if that holds exactly when any of theirs does.

    Before:  x = a[i] if p and q;  y = a[i] if p and not (q and x > 0)
    After:   x = a[i] if p;  y = a[i] if p

    `forward` then drops the second, which no longer waits for the first. Predicates are compared by
    their truth tables, as the bits of an integer.
    """
    made, loads = computed_in(body), defaultdict(list)
    for statement in body:
        if isinstance(statement, If) and isinstance(load := guarded_access(statement), Load):
            loads[load.buffer, load.subscripts].append(statement)
    changes: dict[Statement, Statement] = {}
    for group in (group for group in loads.values() if len(group) > 1):
        tables = _TruthTables(made)
        tables.of(group[0].condition)
        known = dict(tables.known)  # These are made before the first load.
        either = reduce(or_, (tables.of(load.condition) for load in group))
        wider = [guard for guard, table in known.items() if table == either]
        if wider and tables.inputs <= _MOST_INPUTS:
            changes.update((load, replace(load, condition=wider[0])) for load in group)
    return tuple(changes.get(statement, statement) for statement in body)


class _TruthTables:
    """The truth tables of predicates, over those that are not logic. They hold for few `inputs`."""

    def __init__(self, made: Mapping[SSAValue, Compute]) -> None:
        self.made, self.inputs = made, 0
        self.known: dict[Operand, int] = {FALSE: 0, TRUE: (1 << (1 << _MOST_INPUTS)) - 1}

    def of(self, predicate: Operand) -> int:
        if predicate not in self.known:
            op = self.made.get(predicate) if isinstance(predicate, SSAValue) else None
            if op and op.opcode in _LOGIC and self.inputs <= _MOST_INPUTS:
                self.known[predicate] = _LOGIC[op.opcode](*map(self.of, op.operands))
            else:
                rows = (row for row in range(1 << _MOST_INPUTS) if row >> self.inputs & 1)
                self.known[predicate] = sum(1 << row for row in rows)
                self.inputs += 1
        return self.known[predicate]


def _is_harmless(statement: Statement, around: Sequence[Loop]) -> bool:
    if isinstance(statement, Load):
        return is_in_bounds(statement, around)
    return isinstance(statement, Compute) and not statement.can_fault


def _under(statement: Statement, guard: Operand) -> If:
    """The conditional takes over the statement's results."""
    results = tuple(results_of(statement))
    own = [variable(result.type) for result in results]
    if isinstance(statement, Compute | Load):
        statement = replace(statement, result=own[0])
    elif isinstance(statement, If):
        statement = replace(statement, results=tuple(own))
    elif isinstance(statement, Loop):
        carries = (replace(carry, result=new) for carry, new in zip(statement.carries, own))
        statement = replace(statement, carries=tuple(carries))
    unused = tuple(use(Unused(scalar_type(result.type), 0)) for result in results)
    return If(results, guard, ((statement,), ()), (tuple(map(use, own)), unused), statement.origin)
