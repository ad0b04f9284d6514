"""The interval that each integer of a kernel's graph is proved to lie in, in every iteration."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from neura.analysis.ranges import Ranges
from neura.dataflow.graph import Carried, GraphValue, Node, Outside, scalar
from neura.isa.intervals import Interval, counting, hull, point, result_interval, whole, wrapped
from neura.isa.kernel import MAX_TIME
from neura.isa.types import Constant, is_float

_ROUNDS = 8
_ENDLESS = 1 << 64


@dataclass(frozen=True)
class Loop:
    """What range analysis knows of a loop: an iteration's live values, and what bounds the trips.

    `levels` are (start, end, step), outermost first; a while loop has none. Without counters,
    `index` is the carried value that counts, and up to `early` iterations follow the last real one.
    """

    nodes: Sequence[Node]
    carried: Sequence[Carried]
    levels: Sequence[tuple[GraphValue, GraphValue, GraphValue]]
    index: Carried | None
    early: int = MAX_TIME + 1


class _Drift(NamedTuple):
    """How a value can change from one iteration to the next.

    A value is in `fresh`, or else it is a carried value plus something in `step`.
    """

    fresh: Interval | None
    step: Interval


class GraphRanges:
    """An interval analysis of a kernel's graph. Index it with a value.

    `assumed` has intervals that immediates are checked to lie in before the launch.

    A carried value starts as any of its type. Each round narrows it, so each round's answer holds.
    """

    def __init__(self, loop: Loop, assumed: Mapping[GraphValue, Interval]) -> None:
        self._loop, self._assumed = loop, assumed
        self._outside = Ranges()
        self._known: dict[GraphValue, Interval] = {}
        integers = [value for value in loop.carried if not is_float(value.type)]
        for _ in range(_ROUNDS):
            for node in loop.nodes:
                if node.type is not None:
                    self._known[node] = self._of_node(node)
            narrowed = {value: self._of_carried(value).within(self[value]) for value in integers}
            if all(self[value] == interval for value, interval in narrowed.items()):
                break
            self._known.update(narrowed.items())

    def __getitem__(self, value: GraphValue) -> Interval:
        if isinstance(value, Constant):
            return point(value.signed)
        if isinstance(value, Outside):
            found = self._outside.of(value.value)
        else:
            found = self._known.get(value) or whole(scalar(value))
        return found.within(self._assumed[value]) if value in self._assumed else found

    def _of_node(self, node: Node) -> Interval:
        type = scalar(node)
        if node.opcode == "counter":
            return counting(*(self[bound] for bound in self._loop.levels[node.level]))
        if node.opcode == "step":
            return self[node.operands[0]].within(Interval(1, whole(type).high))
        if not node.computes:
            return whole(type)
        operands = node.inputs
        types = list(map(scalar, operands))
        found = result_interval(node.opcode, [self[x] for x in operands], types, type)
        return hull((found, point(0))) if node.guarded else found

    def _of_carried(self, value: Carried) -> Interval:
        """Of every value that it takes, with the one after the last iteration."""
        first = self[value.initial]
        if value is self._loop.index:
            [(_, end, step)] = self._loop.levels
            last = max(first.high, self[end].high) + (self._loop.early + 1) * self[step].high
            return wrapped(Interval(first.low, last), value.type)
        found = hull((first, self[value.next]))
        if drift := self._drift(value):
            starts = hull((first, drift.fresh or first))
            change, count = hull((drift.step, point(0))), self._most_iterations()
            reach = starts.plus(Interval(change.low * count, change.high * count))
            found = found.within(wrapped(reach, value.type))
        return found

    def _most_iterations(self) -> int:
        trips = [
            max(self[end].high - self[start].low, 0) // max(self[step].low, 1) + 1
            for start, end, step in self._loop.levels
        ]
        # Without counters, some iterations begin after the last real one.
        early = self._loop.early if self._loop.index else 0
        return math.prod(trips) + early if trips else _ENDLESS

    def _drift(self, carried: Carried) -> _Drift | None:
        """How the next value follows from this one, if it does so by sums and choices."""
        drifts: dict[GraphValue, _Drift] = {carried: _Drift(None, point(0))}
        for node in self._loop.nodes:
            if node.opcode in ("sel", "min", "max", "minu", "maxu"):
                arms = node.operands[-2:]
                if moved := [drifts[arm] for arm in arms if arm in drifts]:
                    fresh = [drifts[arm].fresh if arm in drifts else self[arm] for arm in arms]
                    drifts[node] = _Drift(
                        hull(filter(None, fresh)) if any(fresh) else None,
                        hull(drift.step for drift in moved),
                    )
            elif node.opcode in ("add", "sub"):
                base, addend = node.operands
                if node.opcode == "add" and base not in drifts:
                    base, addend = addend, base
                if drift := drifts.get(base):
                    change = self[addend] if node.opcode == "add" else self[addend].negated()
                    drifts[node] = _Drift(
                        drift.fresh and drift.fresh.plus(change), drift.step.plus(change)
                    )
        return drifts.get(carried.next)
