"""The cycles of a stage, from the shape of its loops and the figures of its kernels."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from xdsl.dialects import memref
from xdsl.ir import Operation, SSAValue

from neura.analysis.linear import Atom, Floor, Linear, Linearizer
from neura.analysis.loops import Level, has_counter, tests_memory
from neura.analysis.memory import origin
from neura.analysis.values import constant_of, through_task
from neura.arch.model import Architecture
from neura.dialects.scalars import buffer_type, is_memref, opcodes_of, scalar_type
from neura.isa.ops import OPS
from neura.isa.types import Constant, is_float
from neura.schedule.limits import shared_limits
from neura.schedule.tree import (
    Body,
    Compute,
    Load,
    Loop,
    Operand,
    Store,
    computed_in,
    defined_in,
    loops_in,
    type_of,
    use,
)

LONG_TRIPS = 512
"""The guess for a loop whose length an argument sets."""
SHORT_TRIPS = 8
"""The guess for one whose length comes from the data."""

FEW_TRIPS, MANY_TRIPS = 4, 32
"""A schedule must be good at both of these, for an inner loop whose length comes from the data."""

_UNREAD_TRIPS = 64
"""For an outermost loop of unknown length, and for a while loop that counts."""
_SAMPLES = (12, 3)
"""How many trips are looked at, of a loop that changes those inside, and of one within it."""
_GOLDEN = (math.sqrt(5) - 1) / 2

Estimates = Mapping[SSAValue, Sequence[int]]
"""The likely value of a scalar argument, or the likely shape of a memref.

With no figure, the argument is not known but starts a loop, and so is taken to be zero.
"""


class AtMost(tuple[int]):
    """An estimate that nobody gave: the most that the arrays' shapes allow."""


@dataclass(frozen=True)
class Steps:
    """What a while loop that `interleave` made stands for: the nest, as it was, and the sizes."""

    nest: Loop
    around: Sequence[Loop]
    made: Mapping[SSAValue, Compute]
    rows: int
    width: int

    def count(self, likely: "LikelyValues") -> float:
        """The iterations of the while loop. Rows end at different times, which wastes a little."""
        own = replace(likely, made=self.made, indices={})

        def enter(loop: Loop) -> int:
            start, step, trips = own.span(loop.level, loop is (*self.around, self.nest)[0])
            own.indices[loop.index] = start + trips // 2 * step
            return trips

        def steps(loop: Loop) -> float:
            trips, inner = enter(loop), loops_in(loop.body)
            if not inner:
                return (
                    trips if loop.is_while else max((trips + (self.width - 1) / 2) / self.width, 1)
                )
            nested = {deeper for other in inner for deeper in loops_in(other.body)}
            return trips * sum(steps(other) for other in inner if other not in nested)

        for loop in self.around:
            enter(loop)
        alone = steps(self.nest)
        likely.is_unsure |= own.is_unsure
        row = alone / max(enter(self.nest), 1)
        return alone / self.rows + (row * math.sqrt(self.rows) if self.rows > 1 else 0) + 2


@dataclass(frozen=True, slots=True)
class Launch:
    """A run of a kernel over `levels`, or of `steps`. `passing` is the cycles of the launch."""

    levels: Sequence[Level]
    ii: float
    length: float
    passing: float
    config: float
    steps: Steps | None = None


@dataclass(frozen=True, slots=True)
class Repeat:
    """A loop on the host."""

    level: Level
    items: Sequence["Item"]


@dataclass(frozen=True, slots=True)
class Branch:
    """A conditional on the host."""

    condition: Operand
    arms: tuple[Sequence["Item"], Sequence["Item"]]

    def shares(self, likely: "LikelyValues") -> tuple[float, float]:
        """How often each arm runs. A test of data is even odds, unless it stands before a loop."""
        value = likely.value(self.condition)
        if value is None and not _holds_loop([self]):
            return 0.5, 0.5
        return (0, 1) if value == 0 else (1, 0)


Item = int | Launch | Repeat | Branch
"""An int is that many ops on the host."""

PARTS = ("steady", "fill", "launch", "config", "host")
_STEADY, _FILL, _LAUNCH, _CONFIG, _HOST = range(len(PARTS))


def _holds_loop(items: Sequence[Item]) -> bool:
    return any(
        any(map(_holds_loop, item.arms)) if isinstance(item, Branch) else not isinstance(item, int)
        for item in items
    )


def launches_in(items: Sequence[Item]) -> list[Launch]:
    found: list[Launch] = []
    for item in items:
        if isinstance(item, Repeat | Branch):
            found += launches_in(
                item.items if isinstance(item, Repeat) else [*item.arms[0], *item.arms[1]]
            )
        elif isinstance(item, Launch):
            found.append(item)
    return found


@dataclass
class LikelyValues:
    """The likely values of variables. `made` has the ops of a tree, which the IR does not know."""

    estimates: Estimates
    made: Mapping[SSAValue, Compute] = field(default_factory=dict)
    indices: dict[SSAValue, int] = field(default_factory=dict)
    asked: set[SSAValue] = field(default_factory=set)
    guessed: set[SSAValue] = field(default_factory=set)
    """The arguments that were needed, and have no estimate."""
    trips: dict[SSAValue, int] = field(default_factory=dict)
    """By index, the loops that are cut short."""
    data_trips: int | None = None
    """The trips to assume of inner loops whose length comes from the data."""
    is_unsure: bool = False
    """Whether there has been such a loop."""

    def value(self, operand: Operand | Atom, budget: int = 10) -> int | None:
        if isinstance(operand, Constant):
            return operand.signed
        if isinstance(operand, Linear):
            values = [self.value(atom, budget) for atom in operand.terms]
            if None in values:
                return None
            return operand.constant + sum(
                factor * (value or 0) for factor, value in zip(operand.terms.values(), values)
            )
        if isinstance(operand, Floor):
            dividend = self.value(operand.dividend, budget)
            return None if dividend is None else dividend // operand.divisor
        return self._variable(operand, budget) if isinstance(operand, SSAValue) and budget else None

    def _variable(self, variable: SSAValue, budget: int) -> int | None:
        variable = through_task(variable)
        if variable in self.indices:
            self.asked.add(variable)
            return self.indices[variable]
        op = variable.owner
        if variable in self.made:
            opcode, operands = self.made[variable].opcode, self.made[variable].operands
        elif constant := constant_of(variable):
            return constant.signed
        elif isinstance(op, Operation) and (isinstance(op, memref.DimOp) or opcodes_of(op)):
            opcode, operands = (opcodes_of(op) or ["size"])[0], tuple(map(use, op.operands))
        elif isinstance(op, Operation) and op.name == "neura.step":
            return self.value(op.operands[0], budget - 1)
        elif isinstance(op, Operation) and op.name == "affine.apply":
            return self.value(Linearizer().of(variable), budget - 1)
        else:
            is_argument = (
                not isinstance(op, Operation) and getattr(op.parent_op(), "name", "") == "func.func"
            )
            return self.argument(variable, 0) if is_argument else None
        if opcode == "size":
            buffer, dimension = operands[0], self.value(operands[1], budget - 1)
            assert isinstance(buffer, SSAValue) and is_memref(buffer)
            return self.argument(origin(buffer), dimension or 0)
        types, type = list(map(type_of, operands)), scalar_type(variable.type)
        if any(map(is_float, [*types, type])):
            return None
        values = [self.value(operand, budget - 1) for operand in operands]
        if None in values or (OPS[opcode].divides and not values[1]):
            return None
        words = [Constant.of(kind, value or 0).word for kind, value in zip(types, values)]
        return Constant(type, OPS[opcode].evaluate(types, type, words)).signed

    def argument(self, argument: SSAValue, position: int) -> int:
        if 0 <= position < len(figures := self.estimates.get(argument, ())):
            if isinstance(figures, AtMost):
                self.guessed.add(argument)
            return figures[position]
        self.guessed.add(argument)
        return 0 if argument in self.estimates else LONG_TRIPS

    def span(self, level: Level, is_outermost: bool = False) -> tuple[int, int, int]:
        """The first index, the step and the trips."""
        starts, ends = list(map(self.value, level.lower)), list(map(self.value, level.upper))
        step = max(self.value(level.step) or 1, 1)
        start = max((bound for bound in starts if bound is not None), default=0)
        if level.index in self.trips:
            return start, step, self.trips[level.index]
        if None in starts or None in ends or not ends:
            if (most := level.most_trips) is not None or self.data_trips is None:
                return start, step, SHORT_TRIPS if most is None else most
            is_long = is_outermost or (level.index is None and not tests_memory(level.scope))
            self.is_unsure |= not is_long
            trips = _UNREAD_TRIPS if is_long else self.data_trips
            if level.index is None and not has_counter(level.scope):
                trips = max(trips - FEW_TRIPS + 1, 1)  # It may do no more than make its test.
            return start, step, -(-trips // step)
        return start, step, max(-((start - min(end or 0 for end in ends)) // step), 0)


def with_starts(bodies: Iterable[Body], estimates: Estimates) -> Estimates:
    """Adds the arguments without an estimate that only start loops, or that a shape bounds."""
    bodies = list(bodies)
    sides = LikelyValues(estimates), LikelyValues(estimates)
    for body in bodies:
        made = computed_in(body)
        for loop in loops_in(body):
            for likely, bounds in zip(sides, (loop.lower, loop.upper)):
                likely.made = made
                for bound in bounds:
                    likely.value(bound)
    known = {**dict.fromkeys(sides[0].guessed - sides[1].guessed, ()), **estimates}
    limits: dict[SSAValue, int] = {}
    for body in bodies if sides[1].guessed else ():
        for argument, most in _shape_bounds(body, (), body, known):
            limits[argument] = min(most, limits.get(argument, LONG_TRIPS))
    return known | {x: AtMost([most]) for x, most in limits.items() if 1 < most < LONG_TRIPS}


def _shape_bounds(
    body: Body, around: tuple[Loop, ...], stage: Body, estimates: Estimates
) -> Iterator[tuple[SSAValue, int]]:
    """Scalar arguments, each with a value past which an access would leave its buffer."""
    for statement in body:
        if isinstance(statement, Loop):
            yield from _shape_bounds(statement.body, (*around, statement), stage, estimates)
        elif isinstance(statement, Load | Store) and around:
            changing, made = defined_in(around[:1]), computed_in(stage)
            shape = buffer_type(statement.buffer.type).shape
            for subscript, size in zip(statement.subscripts, shape):
                for most in (
                    shared_limits([(subscript, around)], changing, upper=True) if size else ()
                ):
                    (likely := LikelyValues(estimates, made)).value(most)
                    if (
                        size
                        and len(likely.guessed) == 1
                        and not is_memref(x := likely.guessed.pop())
                    ):
                        first, second = (
                            LikelyValues({**estimates, x: [n]}, made).value(most) for n in (1, 2)
                        )
                        if first is not None and second is not None and second > first:
                            yield x, 1 + (size - 1 - first) // (second - first)


def expected_cycles(
    items: Sequence[Item],
    arch: Architecture,
    estimates: Estimates,
    made: Mapping[SSAValue, Compute],
) -> list[float]:
    """As `cycles_of`. If the data sets trips, it is the geometric mean of few and of many."""
    few = cycles_of(items, arch, likely := LikelyValues(estimates, made, data_trips=FEW_TRIPS))
    if not likely.is_unsure or not sum(few):
        return few
    many = cycles_of(items, arch, LikelyValues(estimates, made, data_trips=MANY_TRIPS))
    scale = math.sqrt(sum(many) / sum(few))
    return [(little * scale + much / scale) / 2 for little, much in zip(few, many)]


def cycles_of(items: Sequence[Item], arch: Architecture, likely: LikelyValues) -> list[float]:
    """The cycles in each of PARTS."""
    totals = [0.0] * len(PARTS)

    depth = 0

    def add(items: Sequence[Item], times: float, loads: float | None, sampling: int) -> None:
        """`loads` is how often a kernel here is configured, once a loop around holds them all."""
        for item in items:
            if isinstance(item, int):
                totals[_HOST] += times * item * arch.costs.host_op
            elif isinstance(item, Launch):
                trips = item.steps.count(likely) if item.steps else 1.0
                for n, level in enumerate(() if item.steps else item.levels):
                    trips *= likely.span(level, not n and not depth)[2]
                totals[_STEADY] += times * trips * item.ii
                if trips:
                    totals[_FILL] += times * (item.length - item.ii)
                totals[_LAUNCH] += times * item.passing
                totals[_CONFIG] += min(times, times if loads is None else loads) * item.config
            elif isinstance(item, Branch):
                totals[_HOST] += times * arch.costs.host_op
                for arm, share in zip(item.arms, item.shares(likely)):
                    if share:
                        add(arm, times * share, loads, sampling)
            else:
                repeat(item, times, loads, sampling)

    def repeat(item: Repeat, times: float, loads: float | None, sampling: int) -> None:
        nonlocal depth
        start, step, trips = likely.span(item.level, not depth)
        depth += 1
        totals[_HOST] += times * trips * arch.costs.host_iteration
        if (
            loads is None
            and sum(launch.ii for launch in launches_in(item.items)) <= arch.ctrl_mem_items + 0.5
        ):
            loads = times
        index, before = item.level.index, list(totals)
        if index is not None:
            likely.indices[index] = start + trips // 2 * step
            likely.asked.discard(index)
        if trips:
            add(item.items, times * trips, loads, sampling)
        if index is not None and index in likely.asked and sampling and trips > 1:
            # The loops inside change with this one, so take them at a few of its trips.
            totals[:], count = before, min(trips, _SAMPLES[-sampling])
            for n in range(count):
                # Even spacing would meet the same remainder of an unroll factor every time.
                position = (n + (0.5 + n * _GOLDEN) % 1) * trips / count
                likely.indices[index] = start + int(position) * step
                add(item.items, times * trips / count, loads and loads / count, sampling - 1)
        depth -= 1

    add(items, 1, None, len(_SAMPLES))
    return totals
