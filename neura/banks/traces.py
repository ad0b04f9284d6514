"""The subscripts that a kernel's accesses have, in a sample of its iterations."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from xdsl.ir import SSAValue

from neura.analysis.linear import Atom, Floor, Linear, Linearizer
from neura.analysis.loops import level_of, loop_indexed_by
from neura.dataflow.graph import Carried, GraphValue, KernelGraph, Node, Outside
from neura.isa.types import Constant

Numbers = NDArray[np.int64]

SAMPLES = 64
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
    """The sampled subscripts of the access that is node `node` of its kernel.

    A sample is one round of the modulo schedule. An op in stage s then works on the iteration that
    is s behind the newest, so `active` goes by stage and sample, and `subscripts` by dimension too.
    If `flat`, there is one dimension, which counts elements.
    """

    node: int
    buffer: SSAValue
    flat: bool
    subscripts: Numbers
    active: NDArray[np.bool_]


def traces(graph: KernelGraph, stages: int) -> list[Trace]:
    """What depends on the data is drawn at random, with a fixed seed."""
    sampler, found = _Sampler(graph, stages), []
    for number, node in enumerate(graph.nodes):
        if node.accesses:
            buffer, *rest = node.operands[1:] if node.stores else node.operands
            assert isinstance(buffer, Outside)
            values = list(map(sampler.value, rest))
            active = (values.pop() if node.guarded else sampler.constant(1)) != 0
            rows = [
                sum((f * x for f, x in zip(factors, values) if f), sampler.constant(constant))
                for constant, *factors in (node.subscripts if node.entry.indexed else [(0, 1)])
            ]
            subscripts = np.array(rows, np.int64).reshape(len(rows), stages, SAMPLES)
            flat = node.flat or not node.entry.indexed
            found.append(Trace(number, buffer.value, flat, subscripts, active))
    return found


class _Sampler:
    """An evaluator of a kernel's integer values, for each stage in a random sample of rounds."""

    def __init__(self, graph: KernelGraph, stages: int) -> None:
        self.graph, self.shape = graph, (stages, SAMPLES)
        self.random, self.sums = np.random.RandomState(0), Linearizer()
        self.iterations = self._noise(1 << 20, fixed=True) + 256 - np.arange(stages)[:, None]
        self.known: dict[GraphValue | Atom, Numbers] = {}

    def constant(self, number: int) -> Numbers:
        return np.full(self.shape, number, np.int64)

    def _noise(self, limit: int, fixed: bool) -> Numbers:
        """A `fixed` value is the same in all stages, since it does not change within a launch."""
        drawn = self.random.randint(1, limit, SAMPLES if fixed else self.shape, np.int64)
        return np.broadcast_to(drawn, self.shape)

    def value(self, value: GraphValue, budget: int = _DEEPEST) -> Numbers:
        if value not in self.known:
            found = self._work_out(value, budget - 1) if budget else None
            fixed = isinstance(value, Outside) or getattr(value, "invariant", False)
            self.known[value] = self._noise(1 << 12, fixed) if found is None else found
        return self.known[value]

    def _work_out(self, value: GraphValue, budget: int) -> Numbers | None:
        if isinstance(value, Constant):
            return self.constant(value.signed)
        if isinstance(value, Outside):
            return self._sum(self.sums.of(value.value)) if value.type == "index" else None
        if isinstance(value, Carried):
            following = value.next
            steps = isinstance(following, Node) and following.opcode == "add"
            if steps and isinstance(following, Node) and following.operands[0] is value:
                start, step = (
                    self.value(x, budget) for x in (value.initial, following.operands[1])
                )
                return start + step * self.iterations
        elif value.opcode == "counter":
            return self._count(value.level)
        elif value.opcode == "gep":
            return self.value(value.operands[1], budget)
        elif value.opcode in _FUNCTIONS:
            left, right = (self.value(x, budget) for x in value.operands[:2])
            return _FUNCTIONS[value.opcode](left, right).astype(np.int64)
        return None

    def _sum(self, total: Linear) -> Numbers:
        """What the host passes. Launch values that are sums of one index keep their distance."""
        terms = (factor * self._atom(atom) for atom, factor in total.terms.items())
        return sum(terms, self.constant(total.constant))

    def _atom(self, atom: Atom) -> Numbers:
        if atom not in self.known:
            found = self._noise(1 << 12, fixed=True)
            if isinstance(atom, Floor):
                found = self._sum(atom.dividend) // atom.divisor
            elif isinstance(atom, SSAValue) and (loop := loop_indexed_by(atom)):
                level = level_of(loop, self.sums)
                found = self._sum(level.lower[0]) + self._sum(level.step) * found
            self.known[atom] = found
        return self.known[atom]

    def _count(self, level: int) -> Numbers:
        rest = self.iterations
        for bounds in reversed(self.graph.counters[level:]):
            rest, trip = np.divmod(rest, _trips(*bounds))
        start, _, step = self.graph.counters[level]
        return self.value(start) + self.value(step) * trip


def _trips(start: GraphValue, end: GraphValue, step: GraphValue) -> int:
    if not isinstance(start, Constant) or not isinstance(end, Constant):
        return _GUESSED_TRIPS
    stride = step.signed if isinstance(step, Constant) else 1
    return min(max(-((start.signed - end.signed) // max(stride, 1)), 1), 1 << 20)


def likely_iterations(graph: KernelGraph) -> int:
    """Of one launch."""
    iterations = 1 if graph.counters else _GUESSED_TRIPS
    for bounds in graph.counters:
        iterations *= _trips(*bounds)
    return iterations
