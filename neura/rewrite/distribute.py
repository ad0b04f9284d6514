"""Distributes an innermost loop over several loops, which hand values on through buffers.

As in Kennedy and Allen's loop distribution, each strongly connected component of the dependence
graph stays in one loop, and the loops follow a topological order of the components. So every
dependence still runs forwards.
"""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from graphlib import TopologicalSorter

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import IndexType, MemRefType, i16, i32, i64
from xdsl.ir import Attribute, Operation, SSAValue

from neura.analysis.dependence import Dependences
from neura.analysis.independence import hand_on
from neura.analysis.linear import Linearizer
from neura.analysis.loops import body_of, level_of
from neura.analysis.memory import accesses_in, holds_assertion
from neura.analysis.ordering import precedences
from neura.analysis.ranges import Ranges
from neura.analysis.values import free_values
from neura.dialects.scalars import constant_made_by, is_memref, mlir_type, opcodes_of, scalar_type
from neura.dialects.writer import Values, Writer, body_ops, mapped, replace, yielded
from neura.isa.intervals import whole
from neura.isa.types import WIDTH
from neura.mapper.components import components

CHUNK = 1024
"""The iterations that the loops take turns at, which bounds the buffers between them."""

Part = Operation | int
"""An op of the loop's body, or the position of a value that the loop carries."""


def can_distribute(loop: scf.ForOp) -> bool:
    makes_memref = any(is_memref(result) for op in loop.walk() for result in op.results)
    return not makes_memref and not holds_assertion(loop)


@cache
def _buffer_type(element: Attribute) -> MemRefType:
    return MemRefType(element, [CHUNK])


class Distribution:
    """The dependence graph of a loop's body, cut into the parts that can become loops.

    `components` are the sets of parts that must stay in one loop, in an order that is legal.

    A wider integer that is proved to fit the type `word` is handed on as one.
    """

    def __init__(self, loop: scf.ForOp, word: str = "index") -> None:
        self.loop, self.body, self._word = loop, body_of(loop), word
        self.recomputed = self._cheap_ops()
        parts: list[Part] = [*range(len(loop.results))]
        parts += [op for op in body_ops(self.body) if op not in self.recomputed]
        self._position = {op: n for n, op in enumerate(body_ops(self.body))}
        self._uses = {part: self._values_used_by(part) for part in parts}
        self._users: dict[SSAValue, list[Part]] = defaultdict(list)
        for part, values in self._uses.items():
            for value in values:
                self._users[value].append(part)
        self.needs: dict[Part, dict[Part, None]] = {
            part: dict.fromkeys(x for x in map(self._maker, values) if x is not None)
            for part, values in self._uses.items()
        }
        self._add_memory_order()
        number = {part: n for n, part in enumerate(parts)}
        found = components([[number[x] for x in self.needs[part]] for part in parts])
        self.components = [
            tuple(parts[n] for n in sorted(component)) for component in sorted(found, key=max)
        ]
        self._buffers: dict[SSAValue, SSAValue] = {}

    def _cheap_ops(self) -> dict[Operation, None]:
        """Constants, and arithmetic on the loop's index: each loop that needs them repeats them."""
        found: dict[Operation, None] = {}
        for op in body_ops(self.body):
            opcodes = opcodes_of(op) or ("",)
            linear = opcodes[0] in ("add", "sub", "mul") and op.results[0].type == IndexType()
            inside = (x for x in op.operands if self._is_local(x) and x is not self.body.args[0])
            if constant_made_by(op) or (linear and all(x.owner in found for x in inside)):
                found[op] = None
        return found

    def _is_local(self, value: SSAValue) -> bool:
        return value.owner is self.body or value.owner.parent is self.body

    def _maker(self, value: SSAValue) -> Part | None:
        if value in self.body.args[1:]:
            return self.body.args.index(value) - 1
        owner = value.owner
        if not isinstance(owner, Operation) or owner.parent is not self.body:
            return None
        return None if owner in self.recomputed else owner

    def _values_used_by(self, part: Part) -> Sequence[SSAValue]:
        return [yielded(self.body)[part]] if isinstance(part, int) else free_values([part])

    def _add_memory_order(self) -> None:
        sums = Linearizer()
        dependences = Dependences([level_of(self.loop, sums)], sums)
        for a, b in precedences(dependences, accesses_in(body_ops(self.body), sums)):
            earlier, later = (self.body.find_ancestor_op_in_block(x.op) for x in (a, b))
            assert earlier is not None and later is not None
            self.needs[later][earlier] = None

    def ordered(self, kind: dict[tuple[Part, ...], bool]) -> list[tuple[Part, ...]]:
        """The components in a legal order that keeps those of one kind together."""
        home = {part: n for n, component in enumerate(self.components) for part in component}
        sorter = TopologicalSorter(
            {
                n: [home[x] for part in component for x in self.needs[part] if home[x] != n]
                for n, component in enumerate(self.components)
            }
        )
        sorter.prepare()
        order, last = [], True
        ready: dict[bool, list[int]] = {True: [], False: []}
        while sorter.is_active():
            for n in sorter.get_ready():
                heapq.heappush(ready[kind[self.components[n]]], n)
            last = last if ready[last] else not last
            order.append(self.components[n := heapq.heappop(ready[last])])
            sorter.done(n)
        return order

    def handed_over(self, group: Sequence[Part]) -> set[SSAValue]:
        """The values that would pass through buffers, to or from a loop of `group`."""
        members = set(group)
        return {
            value
            for value, users in self._users.items()
            if (maker := self._maker(value)) is not None
            and any((user in members) != (maker in members) for user in users)
        }

    def trial(self, group: Sequence[Part]) -> tuple[scf.ForOp, list[Operation]]:
        """The loop that `group` would get, before the original, and the ops to erase after use."""
        w, last = Writer.before(self.loop), self.loop.prev_op
        self._buffers = {}
        loop = self._write(group, w, w, self.loop.lb, self.loop.ub, list(self.loop.iter_args))
        made, op = [], self.loop.prev_op
        while op is not None and op is not last:
            made.append(op)
            op = op.prev_op
        return loop, made

    def apply(self, groups: Sequence[Sequence[Part]], outermost: Operation) -> None:
        """Replaces the loop. The buffers are allocated before `outermost`."""
        loop, w = self.loop, Writer.before(self.loop)
        trips = level_of(loop, Linearizer()).trips
        allocator = Writer.before(outermost)
        self._buffers = {}

        def chunk(inner: Writer, done: SSAValue, carried: Sequence[SSAValue]) -> list[SSAValue]:
            values, start, count = list(carried), loop.lb, total
            if inner is not w:
                start = inner.op("add", start, inner.op("mul", done, loop.step))
                count = inner.op("min", inner.op("sub", total, done), CHUNK)
            for group in groups:
                results = self._write(group, inner, allocator, start, count, values).results
                for position, result in zip((x for x in group if isinstance(x, int)), results):
                    values[position] = result
            return values

        if trips is None:
            step = w.step(loop.step)
            total = w.op("ceildiv", w.op("sub", loop.ub, loop.lb), step)
        else:
            total = w.index(trips)
        if trips is not None and trips <= CHUNK:
            replace(loop, chunk(w, total, loop.iter_args))
        else:
            replace(loop, w.loop((0, total, CHUNK), loop.iter_args, chunk).results)

    def _buffer(self, value: SSAValue, allocator: Writer) -> SSAValue:
        if value not in self._buffers:
            type = _buffer_type(self.handed_as(value))
            op = memref.AllocaOp.build(operands=[[], []], result_types=[type])
            self._buffers[value] = allocator.add(op).memref
        return self._buffers[value]

    def handed_as(self, value: SSAValue) -> Attribute:
        """The element of the buffer that it would pass through."""
        usual = value.type in (IndexType(), i64, i32, i16)
        wide = usual and WIDTH[scalar_type(value.type)] > WIDTH[self._word]
        fits = wide and whole(self._word).holds(Ranges().of(value))
        return mlir_type(self._word) if fits else value.type

    def _write(
        self,
        group: Sequence[Part],
        w: Writer,
        allocator: Writer,
        start: SSAValue,
        count: SSAValue,
        inits: Sequence[SSAValue],
    ) -> scf.ForOp:
        members, carried = set(group), [part for part in group if isinstance(part, int)]
        used = [x for part in group for x in self._uses[part]]
        incoming = [
            x for x in used if (maker := self._maker(x)) is not None and maker not in members
        ]
        ops = {op for op in group if not isinstance(op, int)}
        for value in used:  # It grows while it is read.
            if isinstance(op := value.owner, Operation) and op in self.recomputed and op not in ops:
                ops.add(op)
                used += op.operands
        made: list[SSAValue] = [self.body.args[k + 1] for k in carried]
        made += [x for op in group if not isinstance(op, int) for x in op.results]
        handed = [value for value in made if not members.issuperset(self._users[value])]
        buffers = {value: self._buffer(value, allocator) for value in (*incoming, *handed)}

        def body(inner: Writer, trip: SSAValue, arguments: Sequence[SSAValue]) -> list[SSAValue]:
            values: Values = dict(zip((self.body.args[k + 1] for k in carried), arguments))
            values[self.body.args[0]] = inner.op(
                "add", start, inner.op("mul", trip, self.loop.step)
            )
            hand_on(self.loop, values[self.body.args[0]].owner)
            for value in dict.fromkeys(incoming):
                values[value] = inner.resize(inner.load(buffers[value], [trip]), value.type)
            inner.copy(sorted(ops, key=self._position.__getitem__), values)
            for value in handed:
                inner.store(
                    inner.resize(values[value], self.handed_as(value)), buffers[value], [trip]
                )
            return mapped(values, (yielded(self.body)[k] for k in carried))

        return w.loop((0, count, 1), [inits[k] for k in carried], body)
