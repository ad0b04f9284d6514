"""The subscripts that a mapped kernel's accesses have, in a sample of its cycles."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

import numpy as np
from numpy.typing import NDArray

from neura.dataflow.graph import Carried, GraphValue, KernelGraph, Node, Outside
from neura.isa.types import Constant
from neura.mapper.graph import Mapping

Numbers = NDArray[np.int64]

SAMPLES = 96
_GUESSED_TRIPS = 61
_DEEPEST = 24

_FUNCTIONS: dict[str, Callable[[Numbers, Numbers], Numbers]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "and": np.bitwise_and,
    "icmp_eq": np.equal,
    "icmp_ne": np.not_equal,
    "shl": np.left_shift,
    "lshr": np.right_shift,
    "divu": lambda a, b: a // np.maximum(b, 1),
    "remu": lambda a, b: a % np.maximum(b, 1),
    "min": lambda a, _: a,
}


@dataclass(frozen=True)
class Trace:
    """The sampled subscripts of one access.

    If `flat`, its one row of `subscripts` counts elements, not dimensions.
    """

    buffer: Outside
    slot: int
    flat: bool
    subscripts: Numbers
    active: NDArray[np.bool_]


def traces(graph: KernelGraph, mapping: Mapping) -> list[Trace]:
    """What depends on the data is drawn at random, with a fixed seed."""
    sampler, found = _Sampler(graph), []
    for node, placement in zip(graph.nodes, mapping.placements):
        if node.accesses:
            stage, slot = divmod(placement.time, mapping.ii)
            buffer, *rest = node.operands[1:] if node.stores else node.operands
            assert isinstance(buffer, Outside)
            values = [sampler.value(x, stage) for x in rest]
            active = (values.pop() if node.guarded else np.ones(SAMPLES)) != 0
            rows = [
                sum((f * x for f, x in zip(factors, values)), np.full(SAMPLES, constant))
                for constant, *factors in (node.subscripts if node.entry.indexed else [(0, 1)])
            ]
            subscripts = np.array(rows, np.int64).reshape(len(rows), SAMPLES)
            found.append(
                Trace(buffer, slot, node.flat or not node.entry.indexed, subscripts, active)
            )
    return found


class _Sampler:
    """An evaluator of a kernel's integer values in a random sample of its iterations."""

    def __init__(self, graph: KernelGraph) -> None:
        self.graph, self.random = graph, Random(0)
        self.rounds = self._noise(1 << 20) + 64
        self.known: dict[tuple[GraphValue, int], Numbers] = {}

    def _noise(self, limit: int) -> Numbers:
        return np.array([self.random.randrange(limit) for _ in range(SAMPLES)], np.int64)

    def value(self, value: GraphValue, stage: int, budget: int = _DEEPEST) -> Numbers:
        """In the iteration that is `stage` behind the one that begins in each sampled round."""
        fixed = isinstance(value, Constant | Outside) or getattr(value, "invariant", False)
        if (key := (value, 0 if fixed else stage)) not in self.known:
            found = self._work_out(value, stage, budget - 1) if budget else None
            self.known[key] = self._noise(1 << 12) + 1 if found is None else found
        return self.known[key]

    def _work_out(self, value: GraphValue, stage: int, budget: int) -> Numbers | None:
        if isinstance(value, Constant):
            return np.full(SAMPLES, value.signed, np.int64)
        if isinstance(value, Carried) and isinstance(following := value.next, Node):
            if following.opcode == "add" and following.operands[0] is value:
                start, step = (
                    self.value(x, 0, budget) for x in (value.initial, following.operands[1])
                )
                return start + step * (self.rounds - stage)
        elif isinstance(value, Node):
            if value.opcode == "counter":
                return self._count(value.level, stage)
            if value.opcode == "gep":
                return self.value(value.operands[1], stage, budget)
            if value.opcode in _FUNCTIONS:
                left, right = (self.value(x, stage, budget) for x in value.operands[:2])
                return _FUNCTIONS[value.opcode](left, right).astype(np.int64)
        return None

    def _count(self, level: int, stage: int) -> Numbers:
        rest = self.rounds - stage
        for start, end, step in reversed(self.graph.counters[level:]):
            trips = _GUESSED_TRIPS
            if isinstance(start, Constant) and isinstance(end, Constant):
                stride = step.signed if isinstance(step, Constant) else 1
                trips = min(max(-((start.signed - end.signed) // max(stride, 1)), 1), 1 << 20)
            rest, trip = np.divmod(rest, trips)
        return self.value(start, 0) + self.value(step, 0) * trip
