"""A kernel as a plain loop on words, with no counter, no subscript and no guarded result.

Each target says how it counts iterations and how it addresses memory.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import Operation

from neura.analysis.values import constant_of
from neura.dataflow.graph import (
    Carried,
    GraphValue,
    KernelGraph,
    Node,
    Outside,
    is_immediate,
    reachable,
    scalar,
)
from neura.dataflow.ranges import GraphRanges, Loop
from neura.dialects import neura
from neura.isa.types import TRUE, WORD, BufferType, Constant, index
from neura.targets.launch import Arguments, ElementAddress, Word
from neura.targets.words import WordBuilder, word_type

ZERO, ONE = Constant(WORD, 0), Constant(WORD, 1)


@dataclass(frozen=True)
class Position:
    """An access's element: `first`, plus a stride for each trip of each counter, plus `rest`.

    It counts from the start of the allocation. Only `rest` is not known at launch.
    """

    buffer: Outside
    first: GraphValue
    strides: Sequence[GraphValue]
    rest: GraphValue

    @property
    def element(self) -> str:
        assert isinstance(self.buffer.type, BufferType)
        return self.buffer.type.element


class WordLoop(ABC):
    """The loop of a `graph`, rebuilt from the nodes of `b`. Its `scope` is its kernel or its loop.

    It runs at least once, so the host launches it only if `runs`. An iteration is `real` unless it
    was begun after the last one, and `more` says whether a real one has another after it.
    """

    real: GraphValue
    more: GraphValue

    def __init__(self, scope: Operation, graph: KernelGraph, b: WordBuilder) -> None:
        self.scope, self.graph, self.b = scope, graph, b
        self.arguments = Arguments()
        self.addresses: dict[GraphValue, Word] = {}
        """The nodes that stand for an address that the launch passes."""
        self.accesses: dict[Node, Node] = {}
        """The load or store that each of the graph's has become."""
        self._values: dict[GraphValue, GraphValue] = {}
        self._carried: list[tuple[Carried, Carried]] = []
        self.runs: GraphValue = TRUE
        self.trips = [self._trips(*map(self.outside, bounds)) for bounds in graph.counters]
        if graph.counters:
            self._count([b.low_word(trips) for trips in self.trips])
            self._rebuild_nodes()
        else:
            self._rebuild_while()
        self.results = [self._value(result.next) for result in graph.results]
        for old, new in self._carried:  # It grows meanwhile, if one carried value feeds another.
            new.next = self._value(old.next)
        b.origin = scope

    @abstractmethod
    def _count(self, trips: Sequence[GraphValue]) -> None:
        """Sets `real` and `more`, for counters that make so many trips."""

    @abstractmethod
    def _counter(self, level: int, start: GraphValue, step: GraphValue) -> GraphValue:
        """The value of a counter."""

    @abstractmethod
    def _load(self, at: Position, guard: GraphValue) -> tuple[Node, GraphValue]:
        """The load, and a word that has the element in its low bits.

        Unless the iteration is real and `guard` holds, it must not fault, and may give anything.
        """

    @abstractmethod
    def _store(self, at: Position, word: GraphValue, guard: GraphValue) -> Node:
        """The store. It must have no effect unless the iteration is real and `guard` holds."""

    def live(self, *roots: GraphValue) -> tuple[list[Node], GraphRanges]:
        """The nodes that the accesses, the results and the `roots` need, and their ranges."""
        live = reachable([*self.accesses.values(), *self.results, *roots])
        nodes = [node for node in self.b.nodes if node in live]
        carried = [value for value in live if isinstance(value, Carried)]
        return nodes, GraphRanges(Loop(nodes, carried, (), None), {})

    def outside(self, immediate: GraphValue) -> GraphValue:
        """An immediate of the graph, as the host has it."""
        if not isinstance(immediate, Outside) or not isinstance(self.scope, neura.KernelOp):
            return immediate
        value = self.scope.operands[self.scope.body.block.args.index(immediate.value)]
        return constant_of(value) or Outside(value, immediate.type)

    def _passed(self, address: Word) -> GraphValue:
        """A node that gives the address, which the host's arithmetic must not see."""
        known = (node for node, word in self.addresses.items() if word == address)
        node = next(known, None) or self.b.node("gep", WORD, [])
        self.addresses[node] = address
        return node

    def _address(self, buffer: Outside, position: GraphValue) -> GraphValue:
        given = self.arguments
        return self._passed(ElementAddress(given.argument(buffer), given.immediate(position)))

    def _trips(self, start: GraphValue, end: GraphValue, step: GraphValue) -> GraphValue:
        b = self.b
        self.runs = b("and", self.runs, b("icmp_slt", start, end))
        if isinstance(step, Constant) and step.signed > 0:
            return b("divu", b("add", b("sub", end, start), step.signed - 1), step)
        step = b.invariant("step", "index", [step])  # It faults unless the step is positive.
        return b.invariant("ceildivu", "index", [b("sub", end, start), step])

    def _rebuild_while(self) -> None:
        """The graph guards its own early iterations. Here that is left to each target."""
        [exit] = (node for node in self.graph.nodes if node.opcode == "exit")
        goes_on = exit.operands[0]
        for value in reachable([*self.graph.nodes, *self.graph.results]):
            if isinstance(value, Carried) and (value.initial, value.next) == (TRUE, goes_on):
                self._values[value] = TRUE
        self.real = real = Carried("i1", TRUE, TRUE)
        self._rebuild_nodes()
        self.more = self._value(goes_on)
        real.next = self.b("and", real, self.more)

    def _rebuild_nodes(self) -> None:
        for node in self.graph.nodes:
            self.b.origin = node.origin
            if node.accesses:
                self._access(node)
            elif node.computes:
                self._values[node] = self._compute(node)
        for old, new in self.accesses.items():
            new.after = [(self.accesses[earlier], distance) for earlier, distance in old.after]

    def _value(self, old: GraphValue) -> GraphValue:
        if is_immediate(old):
            return self.b.widened(self.outside(old))
        if old in self._values:
            return self._values[old]
        if isinstance(old, Carried):
            first = self._value(old.initial)
            self._carried.append((old, Carried(word_type(old.type), first, first)))
            self._values[old] = self._carried[-1][1]
        else:
            assert isinstance(old, Node) and old.opcode == "counter"
            self._values[old] = self._counter(old.level, *self._start_and_step(old))
        return self._values[old]

    def _start_and_step(self, counter: Node) -> tuple[GraphValue, GraphValue]:
        start, _, step = map(self.outside, self.graph.counters[counter.level])
        return self.b.low_word(start), self.b.low_word(step)

    def _guard(self, node: Node) -> GraphValue:
        return self._value(node.operands[-1]) if node.guarded else TRUE

    def _zero_unless(self, guard: GraphValue, value: GraphValue) -> GraphValue:
        """What a guarded op gives."""
        return self.b("sel", guard, value, Constant(scalar(value), 0))

    def _compute(self, node: Node) -> GraphValue:
        b, operands, guard = self.b, list(map(self._value, node.inputs)), self._guard(node)
        if node.entry.divides and not (isinstance(operands[1], Constant) and operands[1].word):
            operands[1] = b("sel", b("and", self.real, guard), operands[1], 1)
        value = b.compute(node.opcode, operands, list(map(scalar, node.inputs)), scalar(node))
        return self._zero_unless(guard, value)

    def _access(self, node: Node) -> None:
        b, at, guard = self.b, self._position(node), self._guard(node)
        if node.stores:
            word = b.in_memory(self._value(node.operands[0]), at.element)
            self.accesses[node] = self._store(at, word, guard)
        else:
            self.accesses[node], word = self._load(at, guard)
            self._values[node] = self._zero_unless(guard, b.cut(word, at.element))

    def _position(self, node: Node) -> Position:
        b, buffer = self.b, self.outside(node.operands[int(node.stores)])
        assert isinstance(buffer, Outside) and isinstance(buffer.type, BufferType)

        def figure(known: int | None, opcode: str, *operands: GraphValue) -> GraphValue:
            if known is not None:
                return Constant.of(WORD, known)
            return b.low_word(b.invariant(opcode, "index", [buffer, *operands]))

        layout = (1,) if node.flat else buffer.type.strides
        steps = [figure(known, "stride", index(n)) for n, known in enumerate(layout)]

        def weight(column: int) -> GraphValue:
            """Of the subscripts' constants, for column 0, or else of one of their indices."""
            total: GraphValue = ZERO
            for step, subscript in zip(steps, node.subscripts):
                total = b("add", total, b("mul", step, subscript[column]))
            return total

        first = b("add", figure(buffer.type.offset, "offset"), weight(0))
        strides: list[GraphValue] = [ZERO] * len(self.graph.counters)
        rest: GraphValue = ZERO
        for column, value in enumerate(node.indices, 1):
            factor = weight(column)
            if isinstance(value, Node) and value.opcode == "counter":
                start, step = self._start_and_step(value)
                first = b("add", first, b("mul", start, factor))
                strides[value.level] = b("add", strides[value.level], b("mul", step, factor))
            elif is_immediate(term := b("mul", self._value(value), factor)):
                first = b("add", first, term)
            else:
                rest = b("add", rest, term)
        return Position(buffer, first, strides, rest)
