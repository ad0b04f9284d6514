"""How a loop counts and addresses on Zeonica, which has no host: a whole nest is one loop."""

from collections.abc import Sequence

from xdsl.ir import Operation

from neura.analysis.memory import may_overlap, root_of
from neura.dataflow.graph import Carried, GraphValue, KernelGraph, Node, Outside, Unsupported
from neura.isa.types import TRUE, WORD, BufferType, byte_size
from neura.targets.loop import ZERO, Position, WordLoop
from neura.targets.words import WordBuilder, word_type


class ZeonicaLoop(WordLoop):
    """Each counter's trips are numbered from 0. `last` holds in the last real iteration alone.

    A buffer whose size is known has `fixed` addresses, so that no launch need pass one.
    """

    def __init__(self, scope: Operation, graph: KernelGraph, b: WordBuilder) -> None:
        self.scope, self._trip_numbers = scope, list[GraphValue]()
        self.fixed = self._fix_addresses([node for node in graph.nodes if node.accesses])
        super().__init__(scope, graph, b)
        if not graph.counters:
            self.last = b("and", self.real, b.negate(self.more))

    def _fix_addresses(self, accesses: Sequence[Node]) -> dict[GraphValue, range]:
        buffers: dict[Outside, Node] = {}
        for node in accesses:
            buffer = self.outside(node.operands[int(node.stores)])
            assert isinstance(buffer, Outside)
            buffers.setdefault(buffer, node)
        fixed: dict[GraphValue, range] = {}
        end = 0
        for buffer, node in buffers.items():
            root = root_of(buffer.value)
            views = [_type(other) for other in buffers if may_overlap(root, root_of(other.value))]
            if len({byte_size(view.element) for view in views}) > 1:
                reason = "it uses one memory as elements of two sizes"
                raise Unsupported(node.origin, f"{reason}, and Zeonica has only words")
            if len(views) == 1 and (size := _span(views[0])) is not None:
                fixed[buffer], end = range(end, end + size), end + size
        return fixed

    def _count(self, trips: Sequence[GraphValue]) -> None:
        """An odometer. The outermost number does not wrap, so it shows when the run is over."""
        b = self.b
        numbers = [Carried(WORD, ZERO, ZERO) for _ in trips]
        advances: GraphValue = TRUE
        for number, count in reversed(list(zip(numbers, trips))):
            following = b("add", number, b("sel", advances, 1, 0, type=WORD))
            advances = b("and", advances, b("icmp_eq", number, b("sub", count, 1)))
            number.next = following if number is numbers[0] else b("sel", advances, 0, following)
        self.real, self.last = b("icmp_ult", numbers[0], trips[0]), advances
        self.more = b.negate(advances)
        self._trip_numbers = list(numbers)

    def _counter(self, level: int, start: GraphValue, step: GraphValue) -> GraphValue:
        return self.b("add", self.b("mul", self._trip_numbers[level], step), start)

    def _word_address(self, at: Position, in_range: bool = False) -> GraphValue:
        """If `in_range`, an iteration that is not real gives the address that a real one gave."""
        b, offset, numbers = self.b, at.rest, list(self._trip_numbers)
        if in_range and numbers:
            numbers[0] = b("sel", self.real, numbers[0], 0)
        for number, stride in zip(numbers, at.strides):
            offset = b("add", offset, b("mul", number, stride))
        if at.buffer in self.fixed:
            return b("add", offset, b("add", at.first, self.fixed[at.buffer].start))
        return b("add", offset, self._address(at.buffer, at.first))

    def _load(self, at: Position, guard: GraphValue) -> tuple[Node, GraphValue]:
        """A false predicate would spread to all that the value meets, so word 0 is read instead."""
        b = self.b
        if guard == TRUE and at.rest == ZERO:
            address = self._word_address(at, in_range=True)
        else:
            address = b("sel", b("and", self.real, guard), self._word_address(at), 0)
        load = b.node("load", "f32" if word_type(at.element) == "f32" else WORD, [address])
        return load, load

    def _store(self, at: Position, word: GraphValue, guard: GraphValue) -> Node:
        """Its third operand is its guard."""
        b = self.b
        return b.node("store", None, [word, self._word_address(at), b("and", self.real, guard)])


def _type(buffer: Outside) -> BufferType:
    assert isinstance(buffer.type, BufferType)
    return buffer.type


def _span(type: BufferType) -> int | None:
    """The elements from the start of the allocation to the buffer's last, if they are known."""
    if type.offset is None:
        return None
    span = type.offset + 1
    for size, stride in zip(type.shape, type.strides):
        if size is None or stride is None:
            return None
        span += max(size - 1, 0) * max(stride, 0)
    return span
