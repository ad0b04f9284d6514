"""How a loop counts and addresses on OpenEdgeCGRA: each value that steps has an adder of its own.

A value that waits for longer than an II takes slots, so that is cheaper than sharing one counter.
"""

from collections.abc import Sequence

from xdsl.ir import Operation

from neura.analysis.memory import Root, root_of
from neura.dataflow.graph import Carried, GraphValue, KernelGraph, Node
from neura.isa.types import TRUE, WORD, byte_size
from neura.targets.launch import WORD_BYTES, BlockAddress
from neura.targets.loop import ONE, ZERO, Position, WordLoop
from neura.targets.words import WordBuilder, word_type


class OpenEdgeLoop(WordLoop):
    """A store waits for the exit test of the iteration before, so it needs no guard for `real`.

    So does a load, unless the loop `looks_ahead`. The first `spares` words of the block are where
    accesses go that must have no effect.
    """

    def __init__(
        self, scope: Operation, graph: KernelGraph, b: WordBuilder, looks_ahead: bool
    ) -> None:
        self.looks_ahead, self.spares = looks_ahead, 0
        self.narrow: dict[Node, Root] = {}
        """The accesses to elements that are narrower than a word, with the memory of each."""
        self.old_words: dict[Node, Node] = {}
        """For each narrow store, the load of the word whose other bytes it writes back."""
        super().__init__(scope, graph, b)

    def _count(self, trips: Sequence[GraphValue]) -> None:
        """Counts up to zero, since a sign needs no compare."""
        b, [count] = self.b, trips
        self.real = b("icmp_slt", self._counter(0, b("sub", 0, count), ONE), 0)
        self.more = b("icmp_slt", self._counter(0, b("sub", 1, count), ONE), 0)

    def _counter(self, level: int, start: GraphValue, step: GraphValue) -> GraphValue:
        return self._stepped(self.b("sub", start, step), step)

    def _stepped(self, before: GraphValue, step: GraphValue) -> GraphValue:
        """`before` plus one step in the first iteration, and a further one in each after."""
        carried = Carried(WORD, before, before)
        carried.next = self.b("add", carried, step)
        return carried.next

    def _byte_address(self, at: Position, moves: GraphValue) -> GraphValue:
        """In an iteration in which `moves` is false, the counter's share stays as it was."""
        b, size, stride = self.b, byte_size(at.element), at.strides[0] if at.strides else ZERO
        address = self._address(at.buffer, b("sub", at.first, stride))
        if stride != ZERO:
            address = self._stepped(address, b("sel", moves, b("mul", stride, size), 0))
        return b("add", address, b("mul", at.rest, size))

    def _or_spare(self, address: GraphValue, guard: GraphValue) -> GraphValue:
        """Each access has a spare word of its own, so that no two columns race for one."""
        if guard == TRUE:
            return address
        self.spares += 1
        return self.b("sel", guard, address, self._passed(BlockAddress(self.spares - 1)))

    def _load(self, at: Position, guard: GraphValue) -> tuple[Node, GraphValue]:
        b, real = self.b, self.real if self.looks_ahead else TRUE
        if guard == TRUE and at.rest == ZERO:
            # An iteration that is not real loads the last real one's element again.
            address = self._byte_address(at, real)
        else:
            address = self._or_spare(self._byte_address(at, TRUE), b("and", real, guard))
        if byte_size(at.element) == WORD_BYTES:
            load = b.node("load", word_type(at.element), [address])
            return load, load
        word_address, shift = self._within_word(address)
        load = b.node("load", WORD, [word_address])
        self.narrow[load] = root_of(at.buffer.value)
        return load, b("lshr", load, shift)

    def _store(self, at: Position, word: GraphValue, guard: GraphValue) -> Node:
        """The machine stores only whole words, so a narrow store is a read-modify-write."""
        b, size = self.b, byte_size(at.element)
        address = self._or_spare(self._byte_address(at, TRUE), guard)
        if size == WORD_BYTES:
            return b.node("store", None, [word, address])
        word_address, shift = self._within_word(address)
        old = b.node("load", WORD, [word_address])
        others = b("and", old, b("xor", b("shl", (1 << 8 * size) - 1, shift), -1))
        store = b.node("store", None, [b("or", others, b("shl", word, shift)), word_address])
        self.narrow[store], self.old_words[store] = root_of(at.buffer.value), old
        return store

    def _within_word(self, address: GraphValue) -> tuple[GraphValue, GraphValue]:
        """The address of the word that holds a byte, and the bits below that byte."""
        b = self.b
        return b("and", address, -WORD_BYTES), b("shl", b("and", address, WORD_BYTES - 1), 3)
