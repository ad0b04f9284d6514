"""Making new trees from old: binding, folding, copying and pruning."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from xdsl.ir import Operation, SSAValue

from neura.analysis.linear import Floor, Linear, combine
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
    """Replaces each loop, the inner first, by what `change` makes of it and the loops around."""
    out: list[Statement] = []
    for each in body:
        if isinstance(each, Loop):
            out += change(replace(each, body=map_loops(each.body, change, [*around, each])), around)
        elif isinstance(each, If):
            then, otherwise = (map_loops(arm, change, around) for arm in each.arms)
            out.append(replace(each, arms=(then, otherwise)))
        else:
            out.append(each)
    return tuple(out)


def bind_sum(linear: Linear, bindings: Bindings) -> Linear:
    total, changed = Linear(linear.constant), False
    for atom, factor in linear.terms.items():
        new: object = None
        if isinstance(atom, Floor):
            new = combine("floordiv", bind_sum(atom.dividend, bindings), Linear(atom.divisor))
        elif isinstance(atom, SSAValue):
            new = bindings.get(atom)
        changed |= new is not None
        part = new if isinstance(new, Linear) else Linear(0, {atom: 1})
        total += part if factor == 1 else part * factor
    return total if changed else linear


def bind(operand: Operand, bindings: Bindings) -> Operand:
    if isinstance(operand, Linear):
        return bind_sum(operand, bindings)
    return operand if isinstance(operand, Constant) else bindings.get(operand, operand)


def _bind_sums(sums: Iterable[Linear], bindings: Bindings) -> tuple[Linear, ...]:
    return tuple([bind_sum(x, bindings) for x in sums])


def _bind_all(operands: Iterable[Operand], bindings: Bindings) -> tuple[Operand, ...]:
    return tuple([bind(x, bindings) for x in operands])


def rebound(each: StatementT, bindings: Bindings) -> StatementT:
    """The statement with its own operands bound.

    Its bodies, its results and the buffer that it accesses stay as they are; `copy` changes those.
    """
    sums, bound = partial(_bind_sums, bindings=bindings), partial(_bind_all, bindings=bindings)
    fields: dict[str, Any]
    if isinstance(each, Store):
        fields = {"value": bind(each.value, bindings), "subscripts": sums(each.subscripts)}
    elif isinstance(each, Load):
        fields = {"subscripts": sums(each.subscripts)}
    elif isinstance(each, Loop):
        carries = (
            Carry(c.variable, bind(c.initial, bindings), bind(c.next, bindings), c.result)
            for c in each.carries
        )
        fields = {"lower": sums(each.lower), "upper": sums(each.upper), "carries": tuple(carries)}
        fields["step"] = bind_sum(each.step, bindings)
    elif isinstance(each, If):
        fields = {
            "condition": bind(each.condition, bindings),
            "yields": tuple(map(bound, each.yields)),
        }
    elif isinstance(each, Allocate):
        fields = {"sizes": sums(each.sizes)}
    else:
        fields = {"operands": bound(operands_of(each))}
    return replace(each, **fields)


def simplified(opcode: str, operands: Sequence[Operand], type: str, wraps: bool) -> Operand | None:
    """The op's result, if that needs no statement."""
    if opcode == "size":
        return None
    if opcode == "mov" and type_of(operands[0]) == type:
        return operands[0]
    sums = [each for each in operands if isinstance(each, Linear)]
    if len(sums) == len(operands) == 2 and not wraps and (found := combine(opcode, *sums)):
        return found
    folded = fold(OPS[opcode], [constant(x) or x for x in operands], type)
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
    for each in body:
        if isinstance(each, Compute):
            type, operands = scalar_type(each.result.type), bound(each.operands)
            bindings[each.result] = compute(
                out, each.origin, each.opcode, *operands, type=type, wraps=each.wraps
            )
        elif isinstance(each, Load):
            out.append(
                Load(fresh(each.result), buffer(each.buffer), sums(each.subscripts), each.origin)
            )
        elif isinstance(each, Store):
            value = bind(each.value, bindings)
            out.append(Store(value, buffer(each.buffer), sums(each.subscripts), each.origin))
        elif isinstance(each, Loop):
            lower, upper, step = sums(each.lower), sums(each.upper), bind_sum(each.step, bindings)
            firsts = bound(carry.initial for carry in each.carries)
            index, held = fresh(each.index), [fresh(carry.variable) for carry in each.carries]
            inner = copy(each.body, bindings)
            carries = tuple(
                Carry(new, first, bind(carry.next, bindings), fresh(carry.result))
                for new, first, carry in zip(held, firsts, each.carries)
            )
            out.append(
                Loop(each.name, index, lower, upper, step, carries, inner, each.origin, each.flat)
            )
        elif isinstance(each, If):
            condition = bind(each.condition, bindings)
            if isinstance(condition, Constant):
                taken = 0 if condition.word else 1
                out += copy(each.arms[taken], bindings)
                bindings.update(zip(each.results, bound(each.yields[taken])))
                continue
            then, given = copy(each.arms[0], bindings), bound(each.yields[0])
            arms, yields = (then, copy(each.arms[1], bindings)), (given, bound(each.yields[1]))
            out.append(If(tuple(map(fresh, each.results)), condition, arms, yields, each.origin))
        else:
            out.append(rebound(each, bindings))
    return tuple(out)


def prune(body: Body, live: set[SSAValue]) -> Body:
    """Drops the statements that nothing in `live` needs, and adds to it what the rest use."""
    kept: list[Statement] = []
    for each in reversed(body):
        needed = isinstance(each, Store | Other) or not live.isdisjoint(results_of(each))
        if isinstance(each, Loop | If):
            needed = needed or any(isinstance(x, Store | Other) for x in walk([each]))
        if not needed:
            continue
        live.update(variables_in(operands_of(each)))
        if isinstance(each, Loop):
            each = replace(each, body=prune(each.body, live))
        elif isinstance(each, If):
            each = replace(each, arms=(prune(each.arms[0], live), prune(each.arms[1], live)))
        kept.append(each)
    return tuple(reversed(kept))


def without(body: Body, unwanted: Callable[[Statement], bool]) -> Body:
    return map_bodies(body, lambda each: () if unwanted(each) else (each,))


def map_bodies(body: Body, change: Callable[[Statement], Iterable[Statement]]) -> Body:
    """Replaces each statement at any depth, the inner first."""
    out: list[Statement] = []
    for each in body:
        if isinstance(each, Loop):
            each = replace(each, body=map_bodies(each.body, change))
        elif isinstance(each, If):
            each = replace(
                each, arms=(map_bodies(each.arms[0], change), map_bodies(each.arms[1], change))
            )
        out += change(each)
    return tuple(out)
