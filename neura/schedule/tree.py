"""A loop nest as an immutable tree, which is cheap to copy, change and throw away.

Variables are SSA values, each defined once. An operand of type `index` is always a sum.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from xdsl.ir import Attribute, Block, BlockArgument, Operation, SSAValue

from neura.analysis.linear import Floor, Linear, combine
from neura.analysis.loops import Level
from neura.dialects.scalars import mlir_type, scalar_type
from neura.isa.folding import fold
from neura.isa.ops import OPS
from neura.isa.types import Constant

Operand = SSAValue | Constant | Linear
Bindings = dict[SSAValue, Operand]


@dataclass(frozen=True, eq=False, slots=True)
class Compute:
    """An op of the table, or `size`, which takes a buffer and a dimension.

    One that `wraps` works on sums that may overflow, so it tells the analysis nothing.
    """

    result: SSAValue
    opcode: str
    operands: tuple[Operand, ...]
    origin: Operation
    wraps: bool = False

    @property
    def can_fault(self) -> bool:
        divisor = constant(self.operands[-1])
        return self.opcode != "size" and OPS[self.opcode].divides and not (divisor and divisor.word)


@dataclass(frozen=True, eq=False, slots=True)
class Load:
    result: SSAValue
    buffer: SSAValue
    subscripts: tuple[Linear, ...]
    origin: Operation


@dataclass(frozen=True, eq=False, slots=True)
class Store:
    value: Operand
    buffer: SSAValue
    subscripts: tuple[Linear, ...]
    origin: Operation


@dataclass(frozen=True, eq=False, slots=True)
class Carry:
    """`variable` is `initial`, then `next` of the iteration before. `result` is its last value."""

    variable: SSAValue
    initial: Operand
    next: Operand
    result: SSAValue


@dataclass(frozen=True, eq=False, slots=True)
class Loop:
    """`name` is `stage.loop`; the copies of a loop share it. A `flat` nest becomes one loop."""

    name: str
    index: SSAValue
    lower: tuple[Linear, ...]
    upper: tuple[Linear, ...]
    step: Linear
    carries: tuple[Carry, ...]
    body: "Body"
    origin: Operation
    flat: bool = False

    @property
    def level(self) -> Level:
        return Level(self.origin, self.index, self.lower, self.upper, self.step)

    @property
    def bounds(self) -> tuple[Linear, ...]:
        return (*self.lower, *self.upper, self.step)


@dataclass(frozen=True, eq=False, slots=True)
class If:
    results: tuple[SSAValue, ...]
    condition: Operand
    arms: tuple["Body", "Body"]
    yields: tuple[tuple[Operand, ...], tuple[Operand, ...]]
    origin: Operation


@dataclass(frozen=True, eq=False, slots=True)
class Allocate:
    """A new buffer. `sizes` are those that its type leaves open."""

    result: SSAValue
    sizes: tuple[Linear, ...]
    origin: Operation


@dataclass(frozen=True, eq=False, slots=True)
class Other:
    """Any other op, with what its free values stand for. It can be moved but not copied."""

    origin: Operation
    free: tuple[SSAValue, ...]
    operands: tuple[Operand, ...]


Statement = Compute | Load | Store | Loop | If | Allocate | Other
Body = tuple[Statement, ...]
StatementT = TypeVar("StatementT", bound=Statement)

INDEX = mlir_type("index")
_NOWHERE = Block()


def variable(type: Attribute) -> SSAValue:
    return BlockArgument(type, _NOWHERE, 0)


def use(value: SSAValue | Constant) -> Operand:
    if isinstance(value, Constant):
        return Linear(value.signed) if value.type == "index" else value
    return Linear(0, {value: 1}) if value.type.__class__ is INDEX.__class__ else value


def index_of(value: SSAValue) -> Linear:
    return Linear(0, {value: 1})


def constant(operand: Operand) -> Constant | None:
    if isinstance(operand, Linear):
        return None if operand.terms else Constant.of("index", operand.constant)
    return operand if isinstance(operand, Constant) else None


def type_of(operand: Operand) -> str:
    if isinstance(operand, Linear):
        return "index"
    return operand.type if isinstance(operand, Constant) else scalar_type(operand.type)


def variables_in(operands: Iterable[Operand]) -> Iterator[SSAValue]:
    for operand in operands:
        if isinstance(operand, Linear):
            yield from operand.values()
        elif not isinstance(operand, Constant):
            yield operand


def operands_of(each: Statement) -> Sequence[Operand]:
    """All that the statement itself uses, but for its bodies."""
    if isinstance(each, Compute | Other):
        return each.operands
    if isinstance(each, Load):
        return (each.buffer, *each.subscripts)
    if isinstance(each, Store):
        return (each.value, each.buffer, *each.subscripts)
    if isinstance(each, Loop):
        return (*each.bounds, *(x for carry in each.carries for x in (carry.initial, carry.next)))
    return (
        (each.condition, *each.yields[0], *each.yields[1]) if isinstance(each, If) else each.sizes
    )


def results_of(each: Statement) -> Sequence[SSAValue]:
    if isinstance(each, Compute | Load | Allocate):
        return (each.result,)
    if isinstance(each, Loop):
        return [carry.result for carry in each.carries]
    return (
        each.results
        if isinstance(each, If)
        else each.origin.results
        if isinstance(each, Other)
        else ()
    )


def bodies_of(each: Statement) -> Sequence[Body]:
    return (each.body,) if isinstance(each, Loop) else each.arms if isinstance(each, If) else ()


def walk(body: Iterable[Statement]) -> Iterator[Statement]:
    for each in body:
        yield each
        if isinstance(each, Loop | If):
            for inner in bodies_of(each):
                yield from walk(inner)


def loops_in(body: Iterable[Statement]) -> list[Loop]:
    return [each for each in walk(body) if isinstance(each, Loop)]


def used_in(body: Iterable[Statement]) -> set[SSAValue]:
    return {x for each in walk(body) for x in variables_in(operands_of(each))}


def defined_in(body: Iterable[Statement]) -> set[SSAValue]:
    found: set[SSAValue] = set()
    for each in walk(body):
        found.update(results_of(each))
        if isinstance(each, Loop):
            found.update([each.index, *(carry.variable for carry in each.carries)])
    return found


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


def rebound(each: StatementT, bindings: Bindings) -> StatementT:
    """The statement with its own operands bound. Its bodies and results stay as they are."""

    def sums(old: tuple[Linear, ...]) -> tuple[Linear, ...]:
        return tuple(bind_sum(x, bindings) for x in old)

    def bound(old: tuple[Operand, ...]) -> tuple[Operand, ...]:
        return tuple(bind(x, bindings) for x in old)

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
        fields = {"operands": bound(tuple(operands_of(each)))}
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
    type = type or ("i1" if "cmp" in opcode else type_of(operands[-1]))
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

    def sums(old: tuple[Linear, ...]) -> tuple[Linear, ...]:
        return tuple([bind_sum(x, bindings) for x in old])

    def bound(old: Iterable[Operand]) -> tuple[Operand, ...]:
        return tuple([bind(x, bindings) for x in old])

    def buffer(old: SSAValue) -> SSAValue:
        new = bindings.get(old, old)
        assert isinstance(new, SSAValue)
        return new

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
                out += copy(each.arms[not condition.word], bindings)
                bindings.update(zip(each.results, bound(each.yields[not condition.word])))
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


class Refusal(Exception):
    """A directive cannot be carried out. The arguments are the reason and a way out."""


def extremes(bounds: Sequence[Linear], pick: Callable[[int, int], int]) -> tuple[Linear, ...]:
    """Of bounds that differ by a constant, only the one that counts."""
    constants: dict[Linear, int] = {}
    for bound in bounds:
        terms = bound - bound.constant
        constants[terms] = pick(bound.constant, constants.get(terms, bound.constant))
    return tuple(terms + constant for terms, constant in constants.items())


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
