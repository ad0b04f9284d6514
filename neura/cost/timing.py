"""The cycles of a stage, from the shape of its loops and the figures of its kernels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from xdsl.dialects import memref
from xdsl.ir import Operation, SSAValue

from neura.analysis.linear import Atom, Floor, Linear, Linearizer
from neura.analysis.loops import Level
from neura.analysis.memory import origin
from neura.analysis.values import constant_of, through_task
from neura.arch.model import Architecture
from neura.dialects.scalars import is_memref, opcodes_of, scalar_type
from neura.isa.ops import OPS
from neura.isa.types import Constant, is_float
from neura.schedule.tree import Body, Compute, Operand, computed_in, loops_in, type_of, use

LONG_TRIPS = 512
"""The guess for a loop whose length an argument sets."""
SHORT_TRIPS = 8
"""The guess for one whose length comes from the data."""

_SAMPLES = 4
_SAMPLED_LEVELS = 2

Estimates = Mapping[SSAValue, Sequence[int]]
"""The likely value of a scalar argument, or the likely shape of a memref.

With no figure, the argument is not known but starts a loop, and so is taken to be zero.
"""


@dataclass(frozen=True, slots=True)
class Launch:
    """A run of a kernel over `levels`. `passing` is the cycles of the launch itself."""

    levels: Sequence[Level]
    ii: float
    length: float
    passing: float
    config: float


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


Item = int | Launch | Repeat | Branch
"""An int is that many ops on the host."""

PARTS = ("steady", "fill", "launch", "config", "host")
_STEADY, _FILL, _LAUNCH, _CONFIG, _HOST = range(len(PARTS))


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
            return figures[position]
        self.guessed.add(argument)
        return 0 if argument in self.estimates else LONG_TRIPS

    def span(self, level: Level) -> tuple[int, int, int]:
        """The first index, the step and the trips."""
        starts, ends = list(map(self.value, level.lower)), list(map(self.value, level.upper))
        step = max(self.value(level.step) or 1, 1)
        start = max((bound for bound in starts if bound is not None), default=0)
        if level.index in self.trips:
            return start, step, self.trips[level.index]
        if None in starts or None in ends or not ends:
            most = level.most_trips
            return start, step, SHORT_TRIPS if most is None else most
        return start, step, max(-((start - min(end or 0 for end in ends)) // step), 0)


def with_starts(bodies: Iterable[Body], estimates: Estimates) -> Estimates:
    """Adds the arguments without an estimate that only start loops."""
    sides = LikelyValues(estimates), LikelyValues(estimates)
    for body in bodies:
        made = computed_in(body)
        for loop in loops_in(body):
            for likely, bounds in zip(sides, (loop.lower, loop.upper)):
                likely.made = made
                for bound in bounds:
                    likely.value(bound)
    return {**dict.fromkeys(sides[0].guessed - sides[1].guessed, ()), **estimates}


def cycles_of(items: Sequence[Item], arch: Architecture, likely: LikelyValues) -> list[float]:
    """The cycles in each of PARTS."""
    totals = [0.0] * len(PARTS)

    def add(items: Sequence[Item], times: float, loads: float | None, sampling: int) -> None:
        """`loads` is how often a kernel here is configured, once a loop around holds them all."""
        for item in items:
            if isinstance(item, int):
                totals[_HOST] += times * item * arch.costs.host_op
            elif isinstance(item, Launch):
                trips = 1.0
                for level in item.levels:
                    trips *= likely.span(level)[2]
                totals[_STEADY] += times * trips * item.ii
                if trips:
                    totals[_FILL] += times * (item.length - item.ii)
                totals[_LAUNCH] += times * item.passing
                totals[_CONFIG] += min(times, times if loads is None else loads) * item.config
            elif isinstance(item, Branch):
                totals[_HOST] += times * arch.costs.host_op
                then, otherwise = item.arms
                add(
                    otherwise if likely.value(item.condition) == 0 else then, times, loads, sampling
                )
            else:
                repeat(item, times, loads, sampling)

    def repeat(item: Repeat, times: float, loads: float | None, sampling: int) -> None:
        start, step, trips = likely.span(item.level)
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
            totals[:], count = before, min(trips, _SAMPLES)
            for n in range(count):
                likely.indices[index] = start + (2 * n + 1) * trips // (2 * count) * step
                add(item.items, times * trips / count, loads and loads / count, sampling - 1)

    add(items, 1, None, _SAMPLED_LEVELS)
    return totals
