"""A loop in a machine's own instructions, and the graph that the mapper sees of it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from neura.arch.model import Architecture, Coord
from neura.dataflow.routes import Place, Writer, Writes, follow
from neura.mapper import graph as mapper
from neura.targets.launch import Word


@dataclass(eq=False)
class Op:
    """An instruction that takes a tile's slot. `opcode` is the machine's name for it.

    If a later iteration reads its value, `initial` is what iteration -1 would have made.

    `after` has the ops that it must follow, each with a distance in iterations and a delay in
    cycles. With `flag`, the last operand must come over a link. The rest is as for a mapper's node.
    """

    opcode: str
    operands: list["Operand"]
    initial: Word | None = None
    after: list[tuple["Op", int, int]] = field(default_factory=list)
    flag: bool = False
    keeps: bool = False
    unit: str | None = None
    barred: frozenset[Coord] = frozenset()


@dataclass(eq=False)
class Previous:
    """What `op` made in the iteration before. That is filled in once the op exists."""

    op: Op | None = None


Operand = Op | Previous | Word


def source_of(operand: Operand) -> tuple[Op, int] | None:
    """The op that makes the operand, and how many iterations before; None for an immediate."""
    if isinstance(operand, Previous):
        assert operand.op is not None
        return operand.op, 1
    return (operand, 0) if isinstance(operand, Op) else None


def needed(ops: Sequence[Op], roots: Iterable[Op]) -> list[Op]:
    """Those of the ops that the `roots` get values from, and the roots."""
    seen, stack = set[Op](), list(roots)
    while stack:
        if (op := stack.pop()) not in seen:
            seen.add(op)
            stack += (source[0] for source in map(source_of, op.operands) if source)
    return [op for op in ops if op in seen]


def edges_of(ops: Sequence[Op]) -> Iterator[mapper.Edge]:
    """Equal operands of one op share an edge."""
    number = {op: n for n, op in enumerate(ops)}
    for n, op in enumerate(ops):
        flag = source_of(op.operands[-1]) if op.flag else None
        for source in dict.fromkeys(filter(None, map(source_of, op.operands))):
            yield mapper.Edge(number[source[0]], n, source[1], over_link=source == flag)
        for earlier, distance, delay in op.after:
            yield mapper.Edge(number[earlier], n, distance, "order", delay)


class Schedule:
    """Mapped ops, with the moves that their routes need.

    `writes` has what each op and move writes. `early` has the part of that which takes initial
    values to their readers, and so also runs in iteration -1.
    """

    def __init__(self, ops: Sequence[Op], mapping: mapper.Mapping, arch: Architecture) -> None:
        self.ops, self.ii, self.placements = ops, mapping.ii, mapping.placements
        placed = enumerate(mapping.placements)
        self.writes: Writes = {Writer(n, at.time, at.tile): {} for n, at in placed}
        self.early: Writes = {}
        self._arrivals: dict[tuple[Op, Op, int], Place] = {}
        for route in mapping.routes:
            source, target = ops[route.source], ops[route.target]
            latency = arch.latency(source.unit)
            end = follow(route, latency, mapping, arch, self.writes)
            self._arrivals[target, source, route.distance] = end
            if route.distance:
                follow(route, latency, mapping, arch, self.early)

    def read(self, op: Op, operand: Operand) -> Place | Word:
        """Where the op finds an operand."""
        if not isinstance(operand, Op | Previous):
            return operand
        source = source_of(operand)
        assert source is not None
        return self._arrivals[op, *source]
