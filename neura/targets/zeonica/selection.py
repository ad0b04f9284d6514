"""Zeonica's instructions for a loop.

Tiles wait only for tokens, so a schedule's times keep no order between two tiles. Accesses that
need an order stand on one tile, which a private memory needs anyway.
"""

from collections.abc import Sequence

from neura.arch.model import Architecture
from neura.dataflow.graph import GraphValue, Node
from neura.isa.ops import INTEGER_PREDICATES
from neura.isa.types import FALSE, Constant
from neura.mapper import graph as mapper
from neura.mapper.components import components
from neura.targets.graph import Op, Operand, edges_of, needed
from neura.targets.launch import Word
from neura.targets.loop import ONE, ZERO
from neura.targets.selection import Selection, number
from neura.targets.zeonica.loop import ZeonicaLoop

_SAME = ("add", "sub", "mul", "div", "and", "or", "xor", "shl", "fadd", "fsub", "fmul")
_DIRECT = {name: name.upper() for name in _SAME} | {"lshr": "LRS"}

OPCODES = frozenset({*_DIRECT, "sel", *(f"icmp_{name}" for name in INTEGER_PREDICATES)})
"""The ops of the table that `ZeonicaSelection` takes."""

FENCE = "fence"
"""The unit of a store that passes on its third operand once it is done, which is a cycle later."""


class ZeonicaSelection(Selection):
    """The block has the results, and then the launch's other `block` words.

    `together` has the sets of accesses that must each stand on one tile.
    """

    MOVE = "MOV"

    def __init__(self, loop: ZeonicaLoop) -> None:
        super().__init__(loop, loop.last)
        self.block: list[Word] = [ZERO] * len(loop.results)
        self._block_address = max((span.stop for span in loop.fixed.values()), default=0)
        self._first: Operand | None = None
        self.select_all()
        last = self.word(loop.last)
        results = [
            self._store(self.word(value), number(self._block_address + n), last)
            for n, value in enumerate(loop.results)
        ]
        self.finish()
        accesses = [*map(self.access, loop.accesses.values()), *results]
        self.together = _ordered_sets(accesses)
        # A while loop's test may need what a store has written, so it must come after the stores.
        if loop.graph.counters:
            done = self._past_the_stores(self.op("GRANT_PREDICATE", ONE, last), accesses)
        else:
            done = self.op("GRANT_PREDICATE", self._past_the_stores(ONE, accesses), last)
        self.ops = needed(self.ops, [self.add("RETURN_VALUE", done), *accesses])

    def _past_the_stores(self, token: Operand, accesses: Sequence[Op]) -> Operand:
        """The return stops every tile at once, so its token first passes each tile's last store.

        It takes them in the program's order, since a later one may need what an earlier one stored.
        """
        stores = ([op for op in members if op.opcode == "STORE"] for members in self.together)
        for *earlier, last in sorted(filter(None, stores), key=lambda x: accesses.index(x[-1])):
            last.after += [(store, 0, 1) for store in earlier]
            last.operands.append(token)
            last.unit, token = FENCE, last
        return token

    def for_mapper(self, arch: Architecture) -> mapper.Graph:
        """Each set of accesses takes the tile that has the fewest so far, from the middle out."""
        middle_first = sorted(
            arch.tile_at,
            key=lambda at: abs(2 * at[0] + 1 - arch.columns) + abs(2 * at[1] + 1 - arch.rows),
        )
        load = dict.fromkeys(middle_first, 0)
        for members in sorted(self.together, key=len, reverse=True):
            if len(members) > 1:
                tile = min(load, key=load.__getitem__)
                load[tile] += len(members)
                for op in members:
                    op.barred = frozenset(arch.tile_at) - {tile}
        nodes = (mapper.Node(op.opcode, op.unit, op.barred) for op in self.ops)
        return mapper.Graph(tuple(nodes), tuple(edges_of(self.ops)))

    def word(self, value: GraphValue) -> Operand:
        return self._loaded(super().word(value))

    def previous(self, initial: Word, value: GraphValue) -> Operand:
        """Only a constant can stand for iteration -1, so a launch's value takes a select."""
        if isinstance(initial, Constant):
            return super().previous(initial, value)
        self._first = self._first or super().previous(ONE, FALSE)
        return self.op("SEL", self._first, self._loaded(initial), super().previous(ZERO, value))

    def _can_start_with(self, op: Op, initial: Word) -> bool:
        """From a shared memory a load answers later than its group, so both would be sent."""
        return op.opcode != "LOAD" and super()._can_start_with(op, initial)

    def _loaded(self, operand: Operand) -> Operand:
        """What a launch passes is read from the block."""
        if not isinstance(operand, Word) or isinstance(operand, Constant):
            return operand
        if operand not in self.block:
            self.block.append(operand)
        return self.op("LOAD", number(self._block_address + self.block.index(operand)))

    def _store(self, value: Operand, address: Operand, guard: Operand) -> Op:
        return self.add("STORE", value, self.op("GRANT_PREDICATE", address, guard))

    def _select(self, node: Node) -> None:
        operands = list(map(self.word, node.operands))
        if relation := node.entry.integer_predicate:
            self.words[node] = self._compare(relation, *operands)
        elif node.opcode == "sel":
            self.words[node] = self._choose(*operands)
        elif node.opcode == "load":
            self.words[node] = self.add("LOAD", *operands)
        elif node.opcode == "store":
            self.words[node] = self._store(*operands)
        elif node.opcode in ("mov", "bitcast"):
            self.words[node] = operands[0]
        else:
            self.words[node] = self.op(_DIRECT[node.opcode], *operands)

    def _choose(self, condition: Operand, yes: Operand, no: Operand) -> Operand:
        if isinstance(condition, Op) and condition.opcode == "NOT":
            return self._choose(condition.operands[0], no, yes)
        return condition if (yes, no) == (ONE, ZERO) else self.op("SEL", condition, yes, no)

    def _compare(self, relation: str, a: Operand, b: Operand) -> Op:
        """The machine's ICMP_SLT and ICMP_SGT compare unsigned, so neither is used."""
        if relation == "eq":
            return self.op("ICMP_EQ", a, b)
        if relation == "ne":
            return self.op("NOT", self.op("ICMP_EQ", a, b))
        if relation in ("sle", "sgt", "ugt", "ule"):
            a, b = b, a
        test = self.op("ICMP_SGE" if relation[0] == "s" else "ICMP_ULT", a, b)
        return test if relation in ("sge", "sle", "ult", "ugt") else self.op("NOT", test)


def _ordered_sets(accesses: Sequence[Op]) -> list[list[Op]]:
    """The accesses, in sets that their order joins, and each set in the program's order."""
    position = {op: n for n, op in enumerate(accesses)}
    neighbours: list[list[int]] = [[] for _ in accesses]
    for op in accesses:
        for earlier, _, _ in op.after:
            if not _is_ordered_by_data(earlier, op):
                neighbours[position[op]].append(position[earlier])
                neighbours[position[earlier]].append(position[op])
    return [[accesses[n] for n in part] for part in sorted(map(sorted, components(neighbours)))]


def _is_ordered_by_data(load: Op, store: Op) -> bool:
    """Whether the store needs the load's value, and the load no store's, as in `a[i] += x`.

    The load can then read another tile's copy of the buffer.
    """
    if load.opcode != "LOAD" or load.after:
        return False
    seen, stack = set[Op](), [store]
    while stack:
        if (op := stack.pop()) not in seen:
            seen.add(op)
            stack += (operand for operand in op.operands if isinstance(operand, Op))
    return load in seen
