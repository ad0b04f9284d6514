"""Instruction selection: from a loop on words to a machine's ops. This is the part for any one."""

from abc import ABC, abstractmethod

from neura.dataflow.graph import Carried, GraphValue, Node, is_immediate
from neura.isa.types import WORD, Constant
from neura.targets.graph import Op, Operand, Previous
from neura.targets.launch import Word
from neura.targets.loop import WordLoop


def number(value: int) -> Constant:
    return Constant.of(WORD, value)


class Selection(ABC):
    """The machine's `ops` for a loop, in an order in which each follows its operands."""

    MOVE: str
    """The opcode that gives its one operand."""

    def __init__(self, loop: WordLoop, *roots: GraphValue) -> None:
        """`roots` are the values that are needed besides the loop's accesses and results."""
        self.loop = loop
        self.nodes, self.ranges = loop.live(*roots)
        self.ops: list[Op] = []
        self.words: dict[GraphValue, Operand] = {}
        self._shared: dict[tuple[object, ...], Op] = {}
        self._carried: list[tuple[Previous, Word, GraphValue]] = []

    @abstractmethod
    def _select(self, node: Node) -> None:
        """Makes the ops for a node, and enters its value in `words` if it has one."""

    def select_all(self) -> None:
        for node in self.nodes:
            if not node.invariant and node not in self.loop.addresses:
                self._select(node)

    def add(self, opcode: str, *operands: Operand, flag: bool = False) -> Op:
        """A new op."""
        self.ops.append(Op(opcode, list(operands), flag=flag))
        return self.ops[-1]

    def op(self, opcode: str, *operands: Operand, flag: bool = False) -> Op:
        """An op without effects, which is shared with any that is equal."""
        if (key := (opcode, *operands)) not in self._shared:
            self._shared[key] = self.add(opcode, *operands, flag=flag)
        return self._shared[key]

    def immediate(self, value: GraphValue) -> Word:
        if isinstance(value, Constant):
            return Constant(WORD, value.word)
        return self.loop.addresses.get(value) or self.loop.arguments.argument(value)

    def word(self, value: GraphValue) -> Operand:
        if is_immediate(value) or value in self.loop.addresses:
            return self.immediate(value)
        if isinstance(value, Carried) and value not in self.words:
            self.words[value] = self.previous(self.immediate(value.initial), value.next)
        return self.words[value]

    def previous(self, initial: Word, value: GraphValue) -> Operand:
        """The value in the iteration before, and `initial` in the first."""
        self._carried.append((Previous(), initial, value))
        return self._carried[-1][0]

    def finish(self) -> None:
        """Gives each carried value an op to come from, and each access its order."""
        for previous, initial, value in self._carried:  # It may grow meanwhile.
            made = self.word(value)
            if not isinstance(made, Op) or not self._can_start_with(made, initial):
                made = self.add(self.MOVE, made)
            previous.op, made.initial = made, initial
        for node in self.loop.accesses.values():
            self.access(node).after += [(self.access(x), distance, 1) for x, distance in node.after]

    def _can_start_with(self, op: Op, initial: Word) -> bool:
        """Whether that can stand for the op's value in iteration -1."""
        return op.initial in (None, initial)

    def access(self, node: Node) -> Op:
        """The op of a load or a store."""
        op = self.words[node]
        assert isinstance(op, Op)
        return op
