"""Making new trees from old: binding, folding, copying and pruning."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any, TypeVar

from xdsl.ir import Operation, SSAValue

from neura.analysis.independence import Iteration
from neura.analysis.linear import Floor, Linear, Opaque, combine
from neura.dialects.scalars import mlir_type, scalar_type
from neura.isa.folding import fold
from neura.isa.ops import ENTRIES, OPS
from neura.isa.types import Constant
from neura.schedule.tree import (
    Allocate,
    Bindings,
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
    constant,
    holds_loop,
    operands_of,
    results_of,
    type_of,
    use,
    variable,
    variables_in,
    walk,
)

StatementT = TypeVar("StatementT", bound=Statement)


Change = Callable[[Loop, Sequence[Loop]], Iterable[Statement]]


def map_loops(body: Body, change: Change, around: Sequence[Loop] = ()) -> Body:
    """Replaces each loop, the inner first, by what `change` makes of it and the loops around.

    What does not change stays the same object.
    """
    out: list[Statement] = []
    for statement in body:
        if isinstance(statement, Loop):
            inner = map_loops(statement.body, change, [*around, statement])
            loop = statement if inner is statement.body else replace(statement, body=inner)
            out += change(loop, around)
        elif isinstance(statement, If) and holds_loop(statement):
            then, otherwise = (map_loops(arm, change, around) for arm in statement.arms)
            is_same = (then, otherwise) == statement.arms
            out.append(statement if is_same else replace(statement, arms=(then, otherwise)))
        else:
            out.append(statement)
    return body if tuple(out) == body else tuple(out)


def bind_sum(linear: Linear, bindings: Bindings) -> Linear:
    if bindings.keys().isdisjoint(linear.terms) and Floor not in map(type, linear.terms):
        return linear
    total = Linear(linear.constant)
    for atom, factor in linear.terms.items():
        new: object = None
        if isinstance(atom, Floor):
            new = combine("floordiv", bind_sum(atom.dividend, bindings), Linear(atom.divisor))
        elif not isinstance(atom, Opaque):
            new = bindings.get(atom)
        total = total.plus(new if isinstance(new, Linear) else Linear(0, {atom: 1}), factor)
    return total


def bind(operand: Operand, bindings: Bindings) -> Operand:
    """The operand with each variable replaced by what `bindings` has for it."""
    if isinstance(operand, Linear):
        return bind_sum(operand, bindings)
    return operand if isinstance(operand, Constant) else bindings.get(operand, operand)


def _bind_sums(sums: Iterable[Linear], bindings: Bindings) -> tuple[Linear, ...]:
    return tuple([bind_sum(linear, bindings) for linear in sums])


def _bind_all(operands: Iterable[Operand], bindings: Bindings) -> tuple[Operand, ...]:
    return tuple([bind(operand, bindings) for operand in operands])


def _bind_iterations(access: Load | Store, bindings: Bindings) -> tuple[Iteration, ...]:
    return tuple([at.mapped(partial(bind_sum, bindings=bindings)) for at in access.iterations])


def rebound(statement: StatementT, bindings: Bindings) -> StatementT:
    """The statement with its own operands bound.

    Its bodies, its results and the buffer that it accesses stay as they are; `copy` changes those.
    """
    sums, bound = partial(_bind_sums, bindings=bindings), partial(_bind_all, bindings=bindings)
    fields: dict[str, Any]
    if isinstance(statement, Store):
        fields = {
            "value": bind(statement.value, bindings),
            "subscripts": sums(statement.subscripts),
            "iterations": _bind_iterations(statement, bindings),
        }
    elif isinstance(statement, Load):
        fields = {
            "subscripts": sums(statement.subscripts),
            "iterations": _bind_iterations(statement, bindings),
        }
    elif isinstance(statement, Loop):
        carries = (
            Carry(
                carry.variable,
                bind(carry.initial, bindings),
                bind(carry.next, bindings),
                carry.result,
            )
            for carry in statement.carries
        )
        fields = {
            "lower": sums(statement.lower),
            "upper": sums(statement.upper),
            "carries": tuple(carries),
        }
        fields["step"] = bind_sum(statement.step, bindings)
        fields["goes_on"] = statement.goes_on and bind(statement.goes_on, bindings)
    elif isinstance(statement, If):
        fields = {
            "condition": bind(statement.condition, bindings),
            "yields": tuple(map(bound, statement.yields)),
        }
    elif isinstance(statement, Allocate):
        fields = {"sizes": sums(statement.sizes)}
    else:
        fields = {"operands": bound(operands_of(statement))}
    return replace(statement, **fields)


def simplified(opcode: str, operands: Sequence[Operand], type: str, wraps: bool) -> Operand | None:
    """The op's result, if that needs no statement."""
    if opcode == "size":
        return None
    if opcode == "mov" and type_of(operands[0]) == type:
        return operands[0]
    sums = [operand for operand in operands if isinstance(operand, Linear)]
    if len(sums) == len(operands) == 2 and not wraps and (found := combine(opcode, *sums)):
        return found
    folded = fold(OPS[opcode], [constant(operand) or operand for operand in operands], type)
    return use(folded) if isinstance(folded, Constant) else folded


def compute(
    out: list[Statement],
    origin: Operation,
    opcode: str,
    *operands: Operand,
    type: str = "",
    wraps: bool = False,
) -> Operand:
    """Adds an op to `out` unless it folds away, and returns its result."""
    type = type or ("i1" if ENTRIES[opcode].compares else type_of(operands[-1]))
    if (found := simplified(opcode, operands, type, wraps)) is None:
        out.append(Compute(result := variable(mlir_type(type)), opcode, operands, origin, wraps))
        return use(result)
    return found


def alias(result: SSAValue, value: Operand, origin: Operation) -> Compute:
    """Gives a value a second name, which the next copy of the code drops."""
    return Compute(result, "mov", (value,), origin)


def copy(body: Iterable[Statement], bindings: Bindings) -> Body:
    """The code with new variables, which are added to `bindings`, and with constants folded."""

    def fresh(old: SSAValue) -> SSAValue:
        bindings[old] = use(new := variable(old.type))
        return new

    def buffer(old: SSAValue) -> SSAValue:
        new = bindings.get(old, old)
        assert isinstance(new, SSAValue)
        return new

    sums, bound = partial(_bind_sums, bindings=bindings), partial(_bind_all, bindings=bindings)
    out: list[Statement] = []
    for statement in body:
        if isinstance(statement, Compute):
            type, operands = scalar_type(statement.result.type), bound(statement.operands)
            bindings[statement.result] = compute(
                out, statement.origin, statement.opcode, *operands, type=type, wraps=statement.wraps
            )
        elif isinstance(statement, Load):
            out.append(
                Load(
                    fresh(statement.result),
                    buffer(statement.buffer),
                    sums(statement.subscripts),
                    statement.origin,
                    _bind_iterations(statement, bindings),
                )
            )
        elif isinstance(statement, Store):
            value = bind(statement.value, bindings)
            out.append(
                Store(
                    value,
                    buffer(statement.buffer),
                    sums(statement.subscripts),
                    statement.origin,
                    _bind_iterations(statement, bindings),
                )
            )
        elif isinstance(statement, Loop):
            lower, upper, step = (
                sums(statement.lower),
                sums(statement.upper),
                bind_sum(statement.step, bindings),
            )
            firsts = bound(carry.initial for carry in statement.carries)
            index, held = (
                fresh(statement.index),
                [fresh(carry.variable) for carry in statement.carries],
            )
            inner = copy(statement.body, bindings)
            carries = tuple(
                Carry(new, first, bind(carry.next, bindings), fresh(carry.result))
                for new, first, carry in zip(held, firsts, statement.carries)
            )
            out.append(
                Loop(
                    statement.name,
                    index,
                    lower,
                    upper,
                    step,
                    carries,
                    inner,
                    statement.origin,
                    statement.flat,
                    statement.goes_on and bind(statement.goes_on, bindings),
                    statement.idles,
                )
            )
        elif isinstance(statement, If):
            condition = bind(statement.condition, bindings)
            if isinstance(condition, Constant):
                taken = 0 if condition.word else 1
                out += copy(statement.arms[taken], bindings)
                bindings.update(zip(statement.results, bound(statement.yields[taken])))
                continue
            then, given = copy(statement.arms[0], bindings), bound(statement.yields[0])
            arms, yields = (
                (then, copy(statement.arms[1], bindings)),
                (given, bound(statement.yields[1])),
            )
            out.append(
                If(tuple(map(fresh, statement.results)), condition, arms, yields, statement.origin)
            )
        else:
            out.append(rebound(statement, bindings))
    return tuple(out)


def has_effect(statement: Statement) -> bool:
    """Whether it matters even if its results do not. A while loop might never end."""
    if not isinstance(statement, (Loop, If)):
        return isinstance(statement, (Store, Other))
    return any(
        isinstance(inner, Store | Other) or (isinstance(inner, Loop) and inner.is_while)
        for inner in walk([statement])
    )


def prune(body: Body, live: set[SSAValue]) -> Body:
    """Drops the statements that nothing in `live` needs, and adds to it what the rest use."""
    kept: list[Statement] = []
    for statement in reversed(body):
        if live.isdisjoint(results_of(statement)) and not has_effect(statement):
            continue
        if isinstance(statement, If) and not live.issuperset(statement.results):
            wanted = [result in live for result in statement.results]
            given, other = (tuple(compress(values, wanted)) for values in statement.yields)
            results = tuple(compress(statement.results, wanted))
            statement = replace(statement, results=results, yields=(given, other))
        live.update(variables_in(operands_of(statement)))
        if isinstance(statement, Loop):
            statement = replace(statement, body=prune(statement.body, live))
        elif isinstance(statement, If):
            statement = replace(
                statement, arms=(prune(statement.arms[0], live), prune(statement.arms[1], live))
            )
        kept.append(statement)
    return tuple(reversed(kept))


def without_iterations(body: Body) -> Body:
    """Forgets what the accesses declare, for a change that alters a while loop's iterations."""
    return map_bodies(
        body, lambda x: (replace(x, iterations=()) if isinstance(x, Load | Store) else x,)
    )


def without(body: Body, unwanted: Callable[[Statement], bool]) -> Body:
    return map_bodies(body, lambda statement: () if unwanted(statement) else (statement,))


def map_bodies(body: Body, change: Callable[[Statement], Iterable[Statement]]) -> Body:
    """Replaces each statement at any depth, the inner first."""
    out: list[Statement] = []
    for statement in body:
        if isinstance(statement, Loop):
            statement = replace(statement, body=map_bodies(statement.body, change))
        elif isinstance(statement, If):
            statement = replace(
                statement,
                arms=(map_bodies(statement.arms[0], change), map_bodies(statement.arms[1], change)),
            )
        out += change(statement)
    return tuple(out)
