"""OpenEdgeCGRA's instructions for a loop.

The machine has no compare. A select or a branch tests whether a word is negative, or zero.
"""

from dataclasses import dataclass, replace

from neura.analysis.memory import may_overlap
from neura.dataflow.graph import GraphValue, Node, scalar
from neura.isa.intervals import Interval, whole
from neura.isa.ops import INTEGER_PREDICATES
from neura.isa.types import TRUE, WORD, Constant
from neura.mapper import graph as mapper
from neura.targets.graph import Op, Operand, Previous, edges_of, needed
from neura.targets.launch import Word
from neura.targets.loop import ONE, ZERO
from neura.targets.openedge.encoding import COLUMNS, ROWS
from neura.targets.openedge.loop import OpenEdgeLoop
from neura.targets.selection import Selection, number

_ARITHMETIC = {"add": "SADD", "sub": "SSUB", "mul": "SMUL"}
_LOGIC = {"and": "LAND", "or": "LOR", "xor": "LXOR"}
_SHIFTS = {"shl": "SLT", "lshr": "SRT", "ashr": "SRA"}

OPCODES = frozenset(
    {*_ARITHMETIC, *_LOGIC, *_SHIFTS, "sel", *(f"icmp_{name}" for name in INTEGER_PREDICATES)}
)
"""The ops of the table that `OpenEdgeSelection` takes."""

_PAST_THE_FIRST_COLUMN = frozenset((x, y) for x in range(1, COLUMNS) for y in range(ROWS))


@dataclass(frozen=True, slots=True)
class _Condition:
    """An `i1`: whether a word is negative or else zero, or the opposite of that."""

    word: Operand
    by_sign: bool
    is_inverted: bool = False

    def __invert__(self) -> "_Condition":
        return replace(self, is_inverted=not self.is_inverted)

    @property
    def failing(self) -> Constant:
        """A word for which it would be false."""
        return number(-1) if self.by_sign == self.is_inverted else ZERO


class OpenEdgeSelection(Selection):
    """The loop's ops end with its `branch`. Each of `kept` holds a result in a register."""

    MOVE = "SADD"

    def __init__(self, loop: OpenEdgeLoop) -> None:
        super().__init__(loop, loop.more)
        self._conditions: dict[GraphValue, _Condition] = {}
        self.select_all()
        self.kept = [self.add(self.MOVE, self.word(result)) for result in loop.results]
        more = self._condition(loop.more)
        tests = ("BLT", "BGE") if more.by_sign else ("BEQ", "BNE")
        self.branch = self.add(tests[more.is_inverted], more.word)
        self.finish()
        accesses = {node: self.access(node) for node in loop.accesses.values()}
        self.ops = needed(self.ops, [self.branch, *self.kept, *accesses.values()])
        for op in self.kept:
            op.keeps = True
        # The run ends at a branch that falls through, with later iterations half done. So an
        # iteration does all its work before its own branch, and none that shows before the last.
        self.branch.after += [(op, 0, 0) for op in self.ops if op is not self.branch]
        for node, op in accesses.items():
            if node.stores or not loop.looks_ahead:
                op.after.append((self.branch, 1, 1))
        for op in self.kept:
            op.after.append((self.branch, 1, 1))
        self._order_narrow_stores(loop)

    def _order_narrow_stores(self, loop: OpenEdgeLoop) -> None:
        """No store may come between a narrow one and its load, since any two may share a word."""
        stores = list(map(self.access, loop.old_words))
        for n, load in enumerate(map(self.access, loop.old_words.values())):
            load.after += [wait for wait in stores[n].after if wait[0].opcode != "LWI"]
            load.after.append((stores[n - 1], int(n == 0), 1))
        # A load of the word's other bytes needs no order, but two columns must not race for it.
        written = {loop.narrow[store] for store in loop.old_words}
        for node, root in loop.narrow.items():
            if any(may_overlap(root, other) for other in written):
                self.access(node).barred = _PAST_THE_FIRST_COLUMN

    def for_mapper(self) -> mapper.Graph:
        nodes = (
            mapper.Node(
                op.opcode,
                None,
                op.barred,
                immediates=tuple(map(known, immediates(op))),
                keeps=op.keeps,
            )
            for op in self.ops
        )
        return mapper.Graph(tuple(nodes), tuple(edges_of(self.ops)))

    def word(self, value: GraphValue) -> Operand:
        if value in self._conditions and value not in self.words:
            return self._choose(self._conditions[value], ONE, ZERO)
        return super().word(value)

    def _select(self, node: Node) -> None:
        if relation := node.entry.integer_predicate:
            self._conditions[node] = self._compare(relation, *node.operands)
        elif scalar(node) == "i1" and (combined := self._combine(node.opcode, *node.operands)):
            self._conditions[node] = combined
        elif node.opcode == "sel":
            test, yes, no = node.operands
            self.words[node] = self._choose(self._condition(test), self.word(yes), self.word(no))
        elif node.opcode in _SHIFTS:
            self.words[node] = self._shift(node.opcode, *node.operands)
        else:
            self.words[node] = self._plain(node.opcode, *map(self.word, node.operands))

    def _plain(self, opcode: str, *operands: Operand) -> Operand:
        last = operands[-1]
        if opcode == "load":
            return self.add("LWI", ZERO, last)
        if opcode == "store":
            return self.add("SWI", *operands)
        if opcode in ("mov", "bitcast"):
            return last
        if opcode == "mul" and isinstance(last, Constant) and last.word.bit_count() == 1:
            # A multiply stalls the array.
            return self.op("SLT", operands[0], number(last.word.bit_length() - 1))
        return self.op((_ARITHMETIC | _LOGIC)[opcode], *operands)

    def _shift(self, opcode: str, value: GraphValue, count: GraphValue) -> Operand:
        """The machine takes a count modulo 32, where 32 or more should shift every bit out."""
        a, b = self.word(value), self.word(count)
        if Interval(0, 31).holds(self.ranges[count]):
            return self.op(_SHIFTS[opcode], a, b)
        is_small = _Condition(self.op("SRT", b, number(5)), by_sign=False)
        if opcode == "ashr":
            return self.op("SRA", a, self._choose(is_small, b, number(31)))
        return self._choose(is_small, self.op(_SHIFTS[opcode], a, b), ZERO)

    def _condition(self, value: GraphValue) -> _Condition:
        return self._conditions.get(value) or ~_Condition(self.word(value), by_sign=False)

    def _choose(self, condition: _Condition, yes: Operand, no: Operand) -> Operand:
        flag = condition.word
        if not isinstance(flag, Op | Previous):  # Only an output register has flags.
            flag = self.op(self.MOVE, flag)
        arms = (no, yes) if condition.is_inverted else (yes, no)
        return self.op("BSFA" if condition.by_sign else "BZFA", *arms, flag, flag=True)

    def _combine(self, opcode: str, *operands: GraphValue) -> _Condition | None:
        """Logic on conditions, where that takes no more than one op."""
        if opcode == "xor" and operands[1] == TRUE:
            return ~self._condition(operands[0])
        if opcode not in ("and", "or"):
            return None
        a, b = map(self._condition, operands)
        return self._both(a, b) if opcode == "and" else ~self._both(~a, ~b)

    def _both(self, a: _Condition, b: _Condition) -> _Condition:
        return replace(b, word=self._choose(a, b.word, b.failing))

    def _compare(self, relation: str, a: GraphValue, b: GraphValue) -> _Condition:
        if relation in ("eq", "ne"):
            equal = _Condition(self._difference(a, b), by_sign=False)
            return equal if relation == "eq" else ~equal
        is_signed, order = relation[0] == "s", relation[1:]
        less = self._less(*((a, b) if order in ("lt", "ge") else (b, a)), is_signed)
        return less if order in ("lt", "gt") else ~less

    def _difference(self, a: GraphValue, b: GraphValue) -> Operand:
        return self.word(a) if b == ZERO else self.op("SSUB", self.word(a), self.word(b))

    def _less(self, a: GraphValue, b: GraphValue, is_signed: bool) -> _Condition:
        """The sign of a - b, unless the signs of a and b differ, when it may have overflowed.

        The lesser is then the negative one if they are signed, and else the other.
        """
        left, right, difference = self.ranges[a], self.ranges[b], self._difference(a, b)
        is_exact = whole(WORD).holds(left.plus(right.negated()))
        if is_exact if is_signed else min(left.low, right.low) >= 0:
            return _Condition(difference, by_sign=True)
        x, y = self.word(a), self.word(b)
        if is_signed and right.low >= 0:
            return _Condition(self.op("LOR", x, difference), by_sign=True)
        signs = x if right.low >= 0 else y if left.low >= 0 else self.op("LXOR", x, y)
        differ = _Condition(signs, by_sign=True)
        return _Condition(self._choose(differ, x if is_signed else y, difference), by_sign=True)


def immediates(op: Op) -> list[Word]:
    """Those that take room: zero has a source of its own."""
    given = (x for x in op.operands if not isinstance(x, Op | Previous) and x != ZERO)
    return list(dict.fromkeys(given))


def known(word: Word) -> int | None:
    """An immediate as the mapper takes it."""
    return word.signed if isinstance(word, Constant) else None
