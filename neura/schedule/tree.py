"""A loop nest as an immutable tree, which is cheap to copy, change and throw away.

Variables are SSA values, each defined once. An operand of type `index` is always a sum.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import UnknownLoc
from xdsl.ir import Attribute, Block, BlockArgument, Operation, SSAValue

from neura.analysis.independence import Iteration
from neura.analysis.linear import Linear
from neura.analysis.loops import Level
from neura.dialects.scalars import mlir_type, scalar_type
from neura.isa.ops import OPS
from neura.isa.types import Constant

Operand = SSAValue | Constant | Linear
Bindings = dict[SSAValue, Operand]


@dataclass(frozen=True, eq=False, slots=True)
class Compute:
    """An op of the instruction set, or `size`, which takes a buffer and a dimension.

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
    """A read of one element of a buffer."""

    result: SSAValue
    buffer: SSAValue
    subscripts: tuple[Linear, ...]
    origin: Operation
    iterations: tuple[Iteration, ...] = ()
    """Where it runs in each loop that is declared independent. These are not operands."""


@dataclass(frozen=True, eq=False, slots=True)
class Store:
    """A write of one element of a buffer."""

    value: Operand
    buffer: SSAValue
    subscripts: tuple[Linear, ...]
    origin: Operation
    iterations: tuple[Iteration, ...] = ()


@dataclass(frozen=True, eq=False, slots=True)
class Carry:
    """A loop-carried value, like one of the `iter_args` of an scf.for.

    `variable` is `initial`, then `next` of the iteration before. `result` is its last value.
    """

    variable: SSAValue
    initial: Operand
    next: Operand
    result: SSAValue


@dataclass(frozen=True, eq=False, slots=True)
class Loop:
    """A for loop, from the greatest of `lower` to below the least of `upper`.

    `name` is `stage.loop`; the copies of a loop share it. A `flat` nest becomes one loop.

    With `goes_on` it is a do-while loop: it has no bounds, and ends after the first iteration in
    which that is false. One that `idles` would change nothing if it ran on past that iteration.
    """

    name: str
    index: SSAValue
    lower: tuple[Linear, ...]
    upper: tuple[Linear, ...]
    step: Linear
    carries: tuple[Carry, ...]
    body: "Body"
    origin: Operation
    flat: bool = False
    goes_on: Operand | None = None
    idles: bool = False

    @property
    def is_while(self) -> bool:
        return self.goes_on is not None

    @property
    def level(self) -> Level:
        index = None if self.is_while else self.index
        return Level(self.origin, index, self.lower, self.upper, self.step)

    @property
    def bounds(self) -> tuple[Linear, ...]:
        return (*self.lower, *self.upper, self.step)


@dataclass(frozen=True, eq=False, slots=True)
class If:
    """A conditional, like scf.if. `arms` and `yields` have the then side first."""

    results: tuple[SSAValue, ...]
    condition: Operand
    arms: tuple["Body", "Body"]
    yields: tuple[tuple[Operand, ...], tuple[Operand, ...]]
    origin: Operation


@dataclass(frozen=True, eq=False, slots=True)
class Allocate:
    """A new buffer. `sizes` are those that its type leaves open.

    If it is `within` a loop, no iteration of that reads what another wrote.
    """

    result: SSAValue
    sizes: tuple[Linear, ...]
    origin: Operation
    within: str = ""


@dataclass(frozen=True, eq=False, slots=True)
class Other:
    """Any other op, with what its free values stand for. It can be moved but not copied."""

    origin: Operation
    free: tuple[SSAValue, ...]
    operands: tuple[Operand, ...]


Statement = Compute | Load | Store | Loop | If | Allocate | Other
Body = tuple[Statement, ...]

INDEX = mlir_type("index")
_NOWHERE, _NO_PLACE = Block(), UnknownLoc()


class _Variable(BlockArgument):
    """An SSA value that belongs to no IR. It hashes in C, where xDSL's values call Python."""

    __hash__, __eq__ = object.__hash__, object.__eq__


def variable(type: Attribute) -> SSAValue:
    return _Variable(type, _NOWHERE, 0, _NO_PLACE)


def use(value: SSAValue | Constant) -> Operand:
    """The value as an operand: one of type `index` becomes a sum."""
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
            if operand.terms:
                yield from operand.values()
        elif not isinstance(operand, Constant):
            yield operand


def operands_of(statement: Statement) -> Sequence[Operand]:
    """All that the statement itself uses, but for its bodies."""
    if isinstance(statement, (Compute, Other)):
        return statement.operands
    if isinstance(statement, Load):
        return (statement.buffer, *statement.subscripts)
    if isinstance(statement, Store):
        return (statement.value, statement.buffer, *statement.subscripts)
    if isinstance(statement, Loop):
        return (
            *statement.bounds,
            *(operand for carry in statement.carries for operand in (carry.initial, carry.next)),
            *(() if statement.goes_on is None else (statement.goes_on,)),
        )
    if isinstance(statement, If):
        return (statement.condition, *statement.yields[0], *statement.yields[1])
    return statement.sizes


def results_of(statement: Statement) -> Sequence[SSAValue]:
    if isinstance(statement, (Compute, Load, Allocate)):
        return (statement.result,)
    if isinstance(statement, Loop):
        return [carry.result for carry in statement.carries]
    if isinstance(statement, If):
        return statement.results
    return statement.origin.results if isinstance(statement, Other) else ()


def bodies_of(statement: Statement) -> Sequence[Body]:
    return (
        (statement.body,)
        if isinstance(statement, Loop)
        else statement.arms
        if isinstance(statement, If)
        else ()
    )


def walk(body: Iterable[Statement]) -> Iterator[Statement]:
    """Every statement at any depth, each before those inside it."""
    pending = [iter(body)]  # Nested generators would hand each statement up through every loop.
    while pending:
        for statement in pending[-1]:
            yield statement
            if type(statement) is Loop:
                pending.append(iter(statement.body))
                break
            if type(statement) is If:
                pending += map(iter, reversed(statement.arms))
                break
        else:
            pending.pop()


def loops_in(body: Iterable[Statement]) -> list[Loop]:
    return [statement for statement in walk(body) if isinstance(statement, Loop)]


def holds_loop(statement: Statement) -> bool:
    """Whether it is a loop or has one inside."""
    return any(isinstance(inner, Loop) for inner in walk([statement]))


def while_loop(
    name: str, carries: Iterable[Carry], body: Body, goes_on: Operand, origin: Operation
) -> Loop:
    return Loop(
        name, variable(INDEX), (), (), Linear(1), tuple(carries), body, origin, goes_on=goes_on
    )


def while_parts(loop: Loop) -> tuple[Body, Body, list[Operand], list[Operand]]:
    """A do-while loop as the two regions of an scf.while, and what each hands on to the carries.

    The second region is a last conditional on `goes_on`. Its results need no select: the loop ends
    with those of the one arm, and goes on with those of the other.
    """
    following, last = [carry.next for carry in loop.carries], loop.body[-1] if loop.body else None
    if not isinstance(last, If) or last.condition != loop.goes_on or last.arms[1]:
        return loop.body, (), following, following
    chosen = dict(zip(map(use, last.results), zip(*last.yields)))
    if not set(last.results).isdisjoint(variables_in(x for x in following if x not in chosen)):
        return loop.body, (), following, following
    pairs = [chosen.get(value, (value, value)) for value in following]
    return loop.body[:-1], last.arms[0], [pair[1] for pair in pairs], [pair[0] for pair in pairs]


def computed_in(body: Iterable[Statement]) -> dict[SSAValue, Compute]:
    """The op that makes each value."""
    return {
        statement.result: statement for statement in walk(body) if isinstance(statement, Compute)
    }


def used_in(body: Iterable[Statement]) -> set[SSAValue]:
    return {value for statement in walk(body) for value in variables_in(operands_of(statement))}


def defined_in(body: Iterable[Statement]) -> set[SSAValue]:
    found: set[SSAValue] = set()
    for statement in walk(body):
        found.update(results_of(statement))
        if isinstance(statement, Loop):
            found.update([statement.index, *(carry.variable for carry in statement.carries)])
    return found


class Refusal(Exception):
    """The error that a directive cannot be carried out. It holds the reason and a way out."""

    def __init__(self, reason: str, fix: str) -> None:
        super().__init__(reason, fix)


def extremes(bounds: Sequence[Linear], pick: Callable[[int, int], int]) -> tuple[Linear, ...]:
    """Of bounds that differ by a constant, only the one that counts."""
    constants: dict[Linear, int] = {}
    for bound in bounds:
        terms = bound - bound.constant
        constants[terms] = pick(bound.constant, constants.get(terms, bound.constant))
    return tuple(terms + constant for terms, constant in constants.items())
