"""From a nest's ops to its graph: predicates, carried values, loop control and memory order."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from xdsl.dialects import memref, scf
from xdsl.ir import Operation, SSAValue

from neura.analysis.dependence import Dependences
from neura.analysis.kernels import Nest
from neura.analysis.linear import Linearizer
from neura.analysis.loops import Level, counted, level_of, loop_indexed_by
from neura.analysis.memory import accesses_in
from neura.analysis.ordering import ordering_edges
from neura.analysis.packing import Element, element_at
from neura.analysis.values import constant_of, integer_of, through_kernel
from neura.arch.model import Architecture
from neura.dataflow.accesses import Sum, access, sum_of
from neura.dataflow.builder import DraftBuilder, GraphBuilder, is_zero, is_zero_unless
from neura.dataflow.fused_graph import fuse
from neura.dataflow.fusing import most_shrinkage
from neura.dataflow.graph import (
    Carried,
    GraphValue,
    KernelGraph,
    Node,
    Outside,
    Unsupported,
    is_immediate,
    reachable,
    resolve,
    scalar,
)
from neura.dataflow.limits import obeyed
from neura.dataflow.narrow import Narrowing
from neura.dataflow.ranges import Loop
from neura.dataflow.short_indices import digits
from neura.dialects.marks import IDLES
from neura.dialects.scalars import constant_made_by, is_memref, opcodes_of, scalar_type, type_of
from neura.dialects.writer import body_ops, yielded
from neura.isa.intervals import Interval, whole
from neura.isa.ops import OPS
from neura.isa.support import has_op, index_type, is_narrow, is_short
from neura.isa.types import TRUE, Constant, index

_UNSIGNED = {"floordiv": "divu", "mod": "remu"}
_HOPELESS, _ALWAYS_LOWERED = 1.5, 256
"""A large graph that overfills the array so many times is refused before its accesses are ordered.

Any other is left for the mapper, which can say better what limits it.
"""
_MANY_LOADS = 6
"""From here on, one op that holds the index back is cheaper than a route to guard each load."""


def lower(nest: Nest, arch: Architecture, wanted: Sequence[bool] | None = None) -> KernelGraph:
    """The graph that gives the nest's `wanted` results, by default all. Raises Unsupported."""
    return _Lowering(nest, arch).graph(wanted)


class _Lowering:
    """The lowering of one nest to its graph.

    Conditionals become predicates and selects (if-conversion), since the array has no branches.
    """

    def __init__(self, nest: Nest, arch: Architecture) -> None:
        self.nest, self.arch = nest, arch
        self.b = (DraftBuilder if is_narrow(arch) else GraphBuilder)(arch, nest.scope)
        self.values: dict[SSAValue, GraphValue | Unsupported] = {}
        self.sums = Linearizer(exact=True)
        self.accesses: dict[Operation, Node] = {}
        self.counters: list[tuple[GraphValue, GraphValue, GraphValue]] = []
        self.sums_of: dict[GraphValue, Sum] = {}
        """The indices that several counters make, as sums of those."""
        self.effects: list[GraphValue] = []
        self.own_count: tuple[Carried, tuple[GraphValue, GraphValue, GraphValue]] | None = None
        """Without counters, the loop's index and its bounds."""
        self.repeats: tuple[GraphValue, GraphValue] | None = None
        """The guard of every real iteration, and an index that never passes the last of them."""

    def graph(self, wanted: Sequence[bool] | None) -> KernelGraph:
        if len(self.nest.levels) > (depth := obeyed(self.arch).counter_depth or math.inf):
            reason = f"it has {len(self.nest.levels)} levels, and the array has {depth} counters"
            raise Unsupported(self.nest.scope, reason, "raise counter_depth")
        if isinstance(self.nest.scope, scf.WhileOp):
            makers = self._while(self.nest.scope)
        elif self.arch.support_counter:
            makers = self._with_counters()
        else:
            makers = self._without_counters()
        self.b.origin = self.nest.scope
        results = [make() for make, keep in zip(makers, wanted or [True] * len(makers)) if keep]
        if wanted and any("buffer" in (carry.type, scalar(carry.next)) for carry in results):
            raise Unsupported(self.nest.scope, "one of its results is a memref")
        results = [carry for carry in results if carry.type != "buffer"]
        graph = KernelGraph(self.counters, [], results, outputs=list(results))
        if is_narrow(self.arch):
            graph = self._narrowed(graph)
        roots = self._roots(graph)
        self._give_carried_values_ops(roots, graph.results)
        self._shorten_distances(roots)
        live = reachable(roots)
        for node in self.b.nodes:
            if node in live:
                (graph.invariants if node.invariant else graph.nodes).append(node)
        self._check_size(len(graph.nodes) // most_shrinkage(self.arch))
        accesses = {op: node for op, node in self.accesses.items() if node in live}
        self._order(accesses)
        if self.arch.fused_ops:
            fuse(graph, self._elements(accesses), self.arch)
            self._check_size(len(graph.nodes))
        return graph

    def _elements(self, accesses: dict[Operation, Node]) -> dict[Node, Element]:
        sums, bounds = Linearizer(), dict(self.nest.levels)

        def level(index: SSAValue) -> Level | None:
            if index in bounds:
                return counted(self.nest.scope, index, bounds[index], sums)
            loop = loop_indexed_by(index)
            return level_of(loop, sums) if loop else None

        found = {}
        for op, node in accesses.items():
            if isinstance(op, memref.LoadOp):
                subscripts, guard = (
                    list(map(sums.of, op.indices)),
                    node.operands[len(node.inputs) :],
                )
                if element := element_at(op.memref, subscripts, level, tuple(guard)):
                    found[node] = element
        return found

    def _check_size(self, count: int) -> None:
        tiles, items = len(self.arch.tiles), self.arch.ctrl_mem_items
        if tiles and count > max(_HOPELESS * tiles * items, _ALWAYS_LOWERED):
            ii = -(-count // tiles)
            reason = f"it needs II {ii}, past the control memory: {count} ops share {tiles} tiles"
            fix = f"raise ctrl_mem_items from {items} to at least {ii}"
            raise Unsupported(self.nest.scope, reason, fix)

    def _roots(self, graph: KernelGraph) -> list[GraphValue]:
        bounds = (bound for level in graph.counters for bound in level)
        return [graph.condition, *self.effects, *graph.results, *bounds]

    def _narrowed(self, draft: KernelGraph) -> KernelGraph:
        """Replaces the draft's builder, effects and accesses too."""
        count, levels = None, draft.counters
        if self.own_count:
            count, levels = self.own_count[0], [self.own_count[1]]
        live = reachable([*self._roots(draft), *(bound for level in levels for bound in level)])
        nodes = [node for node in self.b.nodes if node in live]
        loop = Loop(nodes, [value for value in live if isinstance(value, Carried)], levels, count)
        if is_short(self.arch) and (stages := obeyed(self.arch).pipeline_stages):
            # The exit of the last real iteration starts within the stages, and then takes its time.
            loop = replace(loop, early=stages + self.arch.latency("return"))
        self.b = GraphBuilder(self.arch, self.nest.scope)
        narrow = Narrowing(self.b, loop, draft.results)
        graph = KernelGraph([], [], [], epilogue=narrow.epilogue, condition=narrow.condition())
        graph.checked_size = min((check.high + 1 for check in narrow.checks.values()), default=None)
        for start, end, step in draft.counters:
            graph.counters.append(
                (narrow.on_host(start), narrow.on_host(end), narrow.on_host(step))
            )
        for words, output in map(narrow.result, draft.results):
            graph.results += words
            graph.outputs.append(output)
        self.effects = list(map(narrow.low, self.effects))
        narrow.require(self._roots(graph))
        rebuilt = {op: narrow.low(node) for op, node in self.accesses.items() if node in live}
        self.accesses = {op: node for op, node in rebuilt.items() if isinstance(node, Node)}
        return graph

    def _value(self, value: SSAValue | int) -> GraphValue:
        if isinstance(value, int):
            return index(value)
        found = self.values.get(value)
        if isinstance(found, Unsupported):
            raise found
        return found or constant_of(value) or Outside(through_kernel(value), type_of(value))

    def _carry(self, value: SSAValue, initial: SSAValue) -> Carried:
        if is_memref(value):
            if value.uses:
                raise Unsupported(self.nest.scope, "it carries a memref between iterations")
            return Carried("buffer", TRUE, TRUE)
        first = self._value(initial)
        self.values[value] = carried = Carried(scalar_type(value.type), first, first)
        return carried

    def _body(self) -> list[Carried]:
        carried = [self._carry(value, initial) for value, initial, _ in self.nest.carried]
        self._ops(self.nest.ops)
        for carry, (_, _, following) in zip(carried, self.nest.carried):
            carry.next = self._value(following)
        return carried

    def _with_counters(self) -> list[Callable[[], Carried]]:
        spare = (obeyed(self.arch).counter_depth or 0) - len(self.nest.levels)
        for value, bounds in self.nest.levels:
            start, end, step = map(self._value, bounds)
            if len(trips := self._digits(start, end, step)) - 1 in range(spare + 1):
                self.values[value] = self._in_digits(start, step, trips)
                spare -= len(trips) - 1
            else:
                self.values[value] = self._counter(start, end, step)

        def as_it_is(carry: Carried) -> Callable[[], Carried]:
            return lambda: carry

        return list(map(as_it_is, self._body()))

    def _counter(self, start: GraphValue, end: GraphValue, step: GraphValue) -> Node:
        counter = self.b.node("counter", "index", [])
        counter.level = len(self.counters)
        self.counters.append((start, end, step))
        return counter

    def _digits(self, *bounds: GraphValue) -> list[int]:
        """For a fixed loop whose index is too large for a short word: the counters to give it."""
        known = [bound.signed for bound in bounds if isinstance(bound, Constant)]
        if not is_short(self.arch) or len(known) < len(bounds) or known[2] <= 0:
            return []
        word, (start, end, step) = index_type(self.arch), known
        if start >= end or whole(word).holds(Interval(start, end - 1)):
            return []
        return digits(-((start - end) // step), word) or []

    def _in_digits(self, start: GraphValue, step: GraphValue, trips: list[int]) -> GraphValue:
        """The index of a loop, from counters that run through its iterations in their order."""
        assert isinstance(start, Constant) and isinstance(step, Constant)
        value: GraphValue = start
        terms = []
        for level, count in enumerate(trips):
            counter = self._counter(index(0), index(count), index(1))
            terms.append((counter, factor := step.signed * math.prod(trips[level + 1 :])))
            value = self.b("add", value, self.b("mul", counter, factor))
        self.sums_of[value] = sum_of(start.signed, terms)
        return value

    def _without_counters(self) -> list[Callable[[], Carried]]:
        b, [(value, bounds)] = self.b, self.nest.levels
        start, end, step = map(self._value, bounds)
        if not isinstance(step, Constant) or step.signed <= 0:
            step = b.invariant("step", "index", [step])
        self.values[value] = count = Carried("index", start, start)
        self.own_count = count, (start, end, step)
        count.next = b("add", count, step)
        # Each iteration decides whether the next is real, which keeps the test off every path.
        more = b("icmp_slt", count.next, end)
        self.effects.append(b.node("exit", None, [more]))
        b.guard = real = Carried("i1", b("icmp_slt", start, end), more)
        trips = counted(self.nest.scope, value, bounds, self.sums).trips
        loads = sum(isinstance(op, memref.LoadOp) for op in self.nest.ops)
        if trips and loads >= _MANY_LOADS and has_op(self.arch, "min"):
            # Iterations begun too early repeat the last index, where loads cannot fault.
            held = b("min", count, b("add", start, b("mul", step, trips - 1)))
            self.values[value], self.repeats = held, (real, held)
        return [self._latch(real, carry.next, carry.initial) for carry in self._body()]

    def _while(self, loop: scf.WhileOp) -> list[Callable[[], Carried]]:
        b, before, after = self.b, loop.before_region.block, loop.after_region.block
        carried = [
            self._carry(value, initial) for value, initial in zip(before.args, loop.arguments)
        ]
        real = Carried("i1", TRUE, TRUE)
        # A loop that idles needs no guard on the iterations that are begun too early.
        b.guard = begun = TRUE if IDLES in loop.attributes else real
        self._ops(body_ops(before))
        b.origin = loop
        condition, *passed = map(self._value, yielded(before))
        if any(is_memref(value) and value.uses for value in after.args):
            raise Unsupported(loop, "it passes a memref on")
        b.guard = real.next = b("and", begun, condition)
        self.effects.append(b.node("exit", None, [real.next]))
        self.values.update(zip(after.args, passed))
        self._ops(body_ops(after))
        for carry, following in zip(carried, yielded(after)):
            carry.next = self._value(following)
        return [self._latch(begun, value, Constant(scalar(value), 0)) for value in passed]

    def _latch(
        self, real: GraphValue, value: GraphValue, initial: GraphValue
    ) -> Callable[[], Carried]:
        """Keeps the value of the last real iteration, through those begun too early."""

        def make() -> Carried:
            kept = Carried(scalar(value), initial, initial)
            kept.next = self.b("sel", real, value, kept)
            return kept

        return make

    def _ops(self, ops: Iterable[Operation]) -> None:
        for op in ops:
            self.b.origin = op
            if opcodes := opcodes_of(op):
                self._compute(op, opcodes)
            elif isinstance(op, scf.IfOp):
                self._if(op)
            elif isinstance(op, memref.LoadOp | memref.StoreOp):
                self._access(op)
            elif constant_made_by(op) is None:
                making = any(map(is_memref, op.results))
                raise Unsupported(
                    op, "the array cannot make a memref" if making else "no unit runs it"
                )

    def _compute(self, op: Operation, opcodes: Sequence[str]) -> None:
        for opcode, result in zip(opcodes, op.results):
            if opcode in _UNSIGNED and all(map(self._is_natural, op.operands)):
                opcode = _UNSIGNED[opcode]
            try:
                operands = list(map(self._value, op.operands))
                type = scalar_type(result.type)
                self.values[result] = (
                    operands[0] if opcode == "mov" else self.b(opcode, *operands, type=type)
                )
            except Unsupported as failure:
                # It matters only if the value is needed: a subscript may fold it away.
                self.values[result] = failure

    def _is_natural(self, value: SSAValue, budget: int = 8) -> bool:
        """Whether the value is surely not negative."""
        linear = self.sums.of(value)
        least = linear.constant
        for atom, factor in linear.terms.items():
            assert isinstance(atom, SSAValue)
            start = next((integer_of(b[0]) for x, b in self.nest.levels if x is atom), None)
            op = atom.owner
            if budget and isinstance(op, Operation) and (opcodes_of(op) or ("",))[0] in _UNSIGNED:
                start = 0 if all(self._is_natural(x, budget - 1) for x in op.operands) else None
            if start is None or factor < 0:
                return False
            least += factor * start
        return 0 <= least < 1 << 32

    def _if(self, op: scf.IfOp) -> None:
        b, outer, condition = self.b, self.b.guard, self._value(op.cond)
        if any(map(is_memref, op.results)):
            raise Unsupported(op, "it chooses between memrefs")
        arms = []
        for region in op.regions:
            if region.blocks:
                b.origin = op
                if ops := body_ops(region.block):
                    taken = condition if region is op.true_region else b.negate(condition)
                    b.guard = b("and", outer, taken)
                    self._ops(ops)
                arms.append(list(map(self._value, yielded(region.block))))
        b.origin, b.guard = op, outer
        for result, yes, no in zip(op.results, *arms):
            guard = (
                b("and", outer, condition) if isinstance(yes, Node) and yes.guarded else condition
            )
            is_needless = is_zero(no) and is_zero_unless(yes, guard)
            self.values[result] = yes if is_needless else b("sel", condition, yes, no)

    def _access(self, op: memref.LoadOp | memref.StoreOp) -> None:
        stored = self._value(op.value) if isinstance(op, memref.StoreOp) else None
        subscripts, guard = list(map(self._sum, op.indices)), self.b.guard
        indices = (value for subscript in subscripts for value in subscript.terms)
        if (
            self.repeats
            and guard is self.repeats[0]
            and not stored
            and all(map(self._repeats, indices))
        ):
            self.b.guard = TRUE
        node = access(self.b, self._value(op.memref), subscripts, stored)
        self.b.guard = guard
        self.accesses[op] = node
        if stored:
            self.effects.append(node)
        else:
            self.values[op.results[0]] = node

    def _repeats(self, value: GraphValue, budget: int = 6) -> bool:
        """Whether an iteration begun too early gives the value that the last real one gave."""
        if is_immediate(value) or (self.repeats and value is self.repeats[1]):
            return True
        if not budget or not isinstance(value, Node) or value.guarded or value.opcode not in OPS:
            return False
        return all(self._repeats(operand, budget - 1) for operand in value.operands)

    def _sum(self, subscript: SSAValue) -> Sum:
        linear = self.sums.of(subscript)
        total = sum_of(linear.constant, [])
        for atom, factor in linear.terms.items():
            assert isinstance(atom, SSAValue)
            value = self._value(atom)
            total += (self.sums_of.get(value) or sum_of(0, [(value, 1)])) * factor
        return total

    def _give_carried_values_ops(self, roots: list[GraphValue], results: list[Carried]) -> None:
        """Adds a move wherever a carried value or a result would have no op to come from."""
        settled: set[Carried] = set()
        for value in reachable(roots):
            path: dict[Carried, None] = {}
            while isinstance(value, Carried) and value not in settled:
                path[value] = None
                cycle = value.next in path
                indirect = value in results and isinstance(value.next, Carried)
                if cycle or indirect or is_immediate(value.next):
                    value.next = self.b.node("mov", value.type, [value.next])
                value = value.next
            settled.update(path)

    def _shorten_distances(self, roots: list[GraphValue]) -> None:
        """Adds a move wherever an operand would come from too many iterations before."""
        if (most := obeyed(self.arch).initial_values) is None:
            return
        carried = [value for value in reachable(roots) if isinstance(value, Carried)]
        moves: dict[GraphValue, Node] = {}
        for value in sorted(carried, key=lambda value: len(resolve(value)[1])):
            if len(resolve(value)[1]) > most:
                if value.next not in moves:
                    moves[value.next] = self.b.node("mov", value.type, [value.next])
                value.next = moves[value.next]

    def _order(self, nodes: dict[Operation, Node]) -> None:
        sums, nest = Linearizer(), self.nest
        levels = [counted(nest.scope, value, bounds, sums) for value, bounds in nest.levels]
        dependences = Dependences(levels or [level_of(nest.scope, sums)], sums)
        accesses, goes_on = accesses_in(nodes, sums), None
        carried = [(value, following) for value, _, following in nest.carried]
        if isinstance(nest.scope, scf.WhileOp):
            before, after = nest.scope.before_region.block, nest.scope.after_region.block
            carried = list(zip(before.args, yielded(after)))
            goes_on = dependences.term(yielded(before)[0])
        scalars = {x: dependences.term(following) for x, following in carried if not is_memref(x)}
        dependences.follow(scalars, goes_on, accesses)
        for a, b, distance in ordering_edges(dependences, accesses):
            nodes[b.op].after.append((nodes[a.op], min(distance, _FAR)))


_FAR = 1 << 20
"""No schedule spans this many iterations."""
