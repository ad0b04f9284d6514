"""Rebuilds a kernel's graph from ops on the words of a narrow array.

A wide integer becomes its low word. Sums, products and logic need no more to give theirs. Any other
op needs a proof that its operands fit a word, or else takes their high words too. A
type of more than two words then needs a proof that two are enough.
"""

from collections.abc import Callable, Sequence

from neura.dataflow import halves
from neura.dataflow.accesses import access, sum_of
from neura.dataflow.builder import GraphBuilder
from neura.dataflow.graph import (
    Carried,
    GraphValue,
    Node,
    Unsupported,
    is_immediate,
    reachable,
    scalar,
)
from neura.dataflow.halves import Halves
from neura.dataflow.proofs import WordSize, index_intervals, launch_checks, on_pairs, on_words
from neura.dataflow.ranges import GraphRanges, Loop
from neura.dataflow.short_indices import bias
from neura.isa.intervals import hull, point, whole
from neura.isa.ops import ENTRIES
from neura.isa.types import TRUE, WIDTH, WORD, Constant, is_float


class Narrowing:
    """The rebuilding of one kernel's graph from ops on words.

    Makes `b`'s nodes from those of `loop`, which a `DraftBuilder` made.

    `checks` has the intervals that launch values must lie in for the new nodes to be right.
    """

    def __init__(self, b: GraphBuilder, loop: Loop, results: Sequence[Carried]) -> None:
        self.b, self._scope, self._word = b, b.origin, WordSize(b.index_type)
        self.checks = launch_checks(loop, results, self._word)
        self._ranges = GraphRanges(loop, self.checks)
        self._hosted: dict[GraphValue, GraphValue] = {}
        self._lows: dict[GraphValue, GraphValue] = {}
        self._highs: dict[GraphValue, GraphValue] = {}
        self._failures: dict[GraphValue, Unsupported] = {}
        self.epilogue: list[Node] = []
        """The host's ops that widen the results."""
        for node in loop.nodes:
            if node.invariant:
                b.origin = node.origin
                operands = list(map(self.on_host, node.operands))
                self._hosted[node] = b.invariant(node.opcode, scalar(node), operands)
        b.origin = self._scope
        carried = [(self._carry(old), old) for old in loop.carried]
        for node in loop.nodes:
            if not node.invariant:
                self._rebuild(node)
        b.origin, b.guard = self._scope, TRUE
        for words, old in carried:
            for new, word_of in zip(words, (self.low, self._high)):
                new.next = word_of(old.next)

    def on_host(self, immediate: GraphValue) -> GraphValue:
        """An immediate at its full width."""
        return self._hosted.get(immediate, immediate)

    def low(self, value: GraphValue) -> GraphValue:
        """The value itself, if it is no wider than a word."""
        if value in self._lows:
            return self._lows[value]
        if is_float(scalar(value)) or not self._word.is_wide(value):
            return self.on_host(value)
        return self.b.low_word(self.on_host(value))

    def condition(self) -> GraphValue:
        """Whether the launch values pass their checks."""
        passed: GraphValue = TRUE
        for value, (low, high) in self.checks.items():
            above = self.b("sub", self.on_host(value), low)
            passed = self.b("and", passed, self.b("icmp_ule", above, high - low))
        return passed

    def result(self, old: Carried) -> tuple[list[Carried], GraphValue]:
        """The words that the kernel gives for a result, and the result as the host makes it."""
        low = self.low(old)
        assert isinstance(low, Carried)
        if low.type == old.type:
            return [low], low
        if self._word.signed.holds(self._ranges[old]):
            return [low], self._after("sext", old.type, low)
        if self._word.unsigned.holds(self._ranges[old]):
            return [low], self._after("zext", old.type, low)
        high, pair, extend = self._highs[old], WordSize(f"i{2 * self._word.bits}"), "zext"
        assert isinstance(high, Carried)
        if WIDTH[old.type] > pair.bits and not pair.unsigned.holds(self._ranges[old]):
            if not pair.signed.holds(self._ranges[old]):
                raise self.b.unproved()
            extend = "sext"
        below, above = self._after("zext", old.type, low), self._after(extend, old.type, high)
        shifted = self._after("shl", old.type, above, Constant.of(old.type, self._word.bits))
        return [low, high], self._after("or", old.type, below, shifted)

    def require(self, roots: Sequence[GraphValue]) -> None:
        """Raises Unsupported for the first value that the roots need and no ops can give."""
        live = reachable(roots)
        for value, failure in self._failures.items():
            if value in live:
                raise failure

    def _after(self, opcode: str, type: str, *operands: GraphValue) -> Node:
        self.epilogue.append(Node(opcode, type, list(operands), self._scope, invariant=True))
        return self.epilogue[-1]

    def _carry(self, old: Carried) -> list[Carried]:
        first = self.low(old.initial)
        words = [Carried(self._word.type if self._narrows(old) else old.type, first, first)]
        if self._narrows(old) and not self._word.holds(self._ranges[old]):
            first = self._high(old.initial)
            self._highs[old] = high = Carried(self._word.type, first, first)
            words.append(high)
        self._lows[old] = words[0]
        return words

    def _narrows(self, value: GraphValue) -> bool:
        return self._word.is_wide(value) and not is_float(scalar(value))

    def _rebuild(self, node: Node) -> None:
        self.b.origin = node.origin
        self.b.guard = self.low(node.operands[-1]) if node.guarded else TRUE
        type = self._word.type if self._narrows(node) else node.type
        self._lows[node] = self._attempt(type, node.operands, lambda: self._make_low(node, type))
        if self._narrows(node) and not self._word.holds(self._ranges[node]):
            self._highs[node] = self._attempt(
                self._word.type, node.operands, lambda: self._split(node).high
            )

    def _attempt(
        self, type: str | None, operands: list[GraphValue], make: Callable[[], GraphValue]
    ) -> GraphValue:
        """A failure matters only if its value is needed, so a node stands in for it until then."""
        try:
            return make()
        except Unsupported as failure:
            stand_in = Node("mov", type, list(map(self.low, operands)), self.b.origin)
            self._failures[stand_in] = failure
            return stand_in

    def _make_low(self, node: Node, type: str | None) -> GraphValue:
        b, operands = self.b, list(map(self.low, node.inputs))
        if node.accesses:
            return self._access(node, operands)
        if not node.computes:
            made = b.node(node.opcode, type, operands)
            made.level = node.level
            return made
        if not node.touches(self._narrows):
            return b(node.opcode, *operands, type=type)
        opcode = on_words(node, self._ranges, self._word)
        if opcode is None:
            return self._split_low(node)
        if opcode in ("mov", "sext", "zext", "trunc") and scalar(operands[0]) == type:
            return operands[0]
        return b(opcode, *operands, type=type)

    def _access(self, node: Node, operands: list[GraphValue]) -> Node:
        stored = operands[0] if node.stores else None
        buffer, *indices = operands[1:] if node.stores else operands
        biases, sums = [0] * len(indices), []
        if self._word.is_short:
            indices, biases = self._biased(node, indices)
        for constant, *factors in node.subscripts:
            if self._is_far_out(constant, factors, node.indices):
                raise self.b.unproved()
            constant += sum(factor * taken for factor, taken in zip(factors, biases))
            sums.append(sum_of(constant, zip(indices, factors)))
        return access(self.b, buffer, sums, stored)

    def _biased(self, node: Node, words: list[GraphValue]) -> tuple[list[GraphValue], list[int]]:
        """An access's indices as signed words, and what was taken from each to make it one."""
        indices, biases, self.b.intervals = [], [], {}
        for word, interval in zip(words, index_intervals(node, self._ranges)):
            if (taken := bias(interval, self._word.type)) is None:
                raise self.b.unproved()
            indices.append(self.b("sub", word, taken))
            biases.append(taken)
            shifted = interval.plus(point(-taken))
            self.b.intervals[indices[-1]] = hull(
                (shifted, self.b.intervals.get(indices[-1], shifted))
            )
        return indices, biases

    def _is_far_out(
        self, constant: int, factors: Sequence[int], indices: Sequence[GraphValue]
    ) -> bool:
        """Whether a subscript never fits its type, so that wrapping could only hide its fault."""
        total = point(constant)
        for index, factor in zip(indices, factors):
            total = total.plus(hull(point(factor * end) for end in self._ranges[index]))
        return total.high < whole(WORD).low or total.low > whole(WORD).high

    def _split_low(self, node: Node) -> GraphValue:
        if predicate := ENTRIES[self._on_pairs(node)].integer_predicate:
            left, right = map(self._halves, node.inputs)
            return halves.compare(self.b, predicate, left, right)
        return self._split(node).low

    def _on_pairs(self, node: Node) -> str:
        if not node.computes or (opcode := on_pairs(node, self._ranges, self._word)) is None:
            raise self.b.unproved()
        return opcode

    def _split(self, node: Node) -> Halves:
        found = None
        if node.opcode == "sel":
            condition, yes, no = node.operands
            found = halves.choose(self.b, self.low(condition), self._halves(yes), self._halves(no))
        elif (
            node.opcode in ("sext", "zext", "trunc") and WIDTH[scalar(node)] >= 2 * self._word.bits
        ):
            found = self._halves(node.operands[0])
        elif node.computes and len(node.inputs) == 2 and all(map(self._narrows, node.inputs)):
            found = halves.binary(self.b, self._on_pairs(node), *map(self._halves, node.inputs))
        if found is None:
            raise self.b.unproved()
        return found

    def _halves(self, value: GraphValue) -> Halves:
        if WIDTH[scalar(value)] < 2 * self._word.bits:
            raise self.b.unproved()
        return Halves(self.low(value), self._high(value))

    def _high(self, value: GraphValue) -> GraphValue:
        if value in self._highs:
            return self._highs[value]
        if self._word.unsigned.holds(self._ranges[value]):
            return Constant(self._word.type, 0)
        if is_immediate(value):
            return self.b.low_word(self.b("ashr", self.on_host(value), self._word.bits))
        return self._attempt(
            self._word.type, [value], lambda: self.b("ashr", self.low(value), self._word.bits - 1)
        )
