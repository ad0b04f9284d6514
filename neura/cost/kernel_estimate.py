"""The kernels that a tree would become, worked out without making IR or mapping anything.

The search weighs hundreds of trees for each one that it keeps, and `dataflow.lower` needs IR. So
this follows the same rules on the tree itself, and makes only the graph's shape: units and edges.
`tests/schedule/test_forecast.py` holds the two together.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from xdsl.ir import SSAValue

from neura.analysis.linear import Atom, Floor, Linear
from neura.analysis.ordering import ordering_edges
from neura.analysis.packing import Element, element_at
from neura.arch.model import MAX_OPERANDS, Architecture
from neura.arch.transfers import WORD_BYTES
from neura.cost.lacking import expansion_of, held_as, is_too_wide
from neura.cost.prices import launch_on_buses
from neura.dataflow.accesses import room_for_indices
from neura.dataflow.builder import KEEP_ZERO
from neura.dataflow.fit import ROUTE_STRETCH
from neura.dataflow.fusing import Sketch, choose_fusions, most_shrinkage
from neura.dataflow.limits import obeyed
from neura.dataflow.mapping import least_ii_for
from neura.dataflow.patterns import Shape, Value, Word
from neura.dialects.scalars import type_of
from neura.isa.kernel import launch_values
from neura.isa.ops import ANY_TILE, OPS
from neura.isa.support import has_op, index_type, is_narrow
from neura.isa.types import WIDTH, Constant, byte_size, element_of, index
from neura.mapper.bounds import Bounds, lower_bounds
from neura.mapper.graph import Edge, Graph, MappingError, Node
from neura.schedule import tree
from neura.schedule.legality import BodyDependences, TreeAccess
from neura.schedule.predication import Unused
from neura.schedule.tree import (
    Body,
    Compute,
    If,
    Load,
    Loop,
    Operand,
    Statement,
    Store,
    use,
    variable,
    while_parts,
)

_Source = tuple[int, int] | SSAValue | None
"""A node and a distance; a carried variable; or an immediate."""

_HANDING_OPS = 3
"""What it costs the array to hand an op to the host, and to take its result."""
_SOLVER_WORK = 10
_INDICES = ("index", "index")


@dataclass(frozen=True)
class Pipeline:
    """Coalesced loops that run as one kernel: `body` for each point of `loops`.

    `carried` gives each carried variable's next value, and `around` are the loops left on the host.
    """

    loops: tuple[Loop, ...]
    body: Body
    carried: dict[SSAValue, Operand]
    around: Sequence[Loop]


@dataclass(frozen=True)
class KernelEstimate:
    """The dataflow graph that a kernel is expected to have, and what follows from it.

    `hosted` counts the ops that the array lacks, and `prepared` those done once on the host.
    `passing` is the cycles of a launch, and `depth` those of the longest path.
    `least_ii` is the mapper's bound, or what the number of pipeline stages allows if that is more.
    """

    graph: Graph
    bounds: Bounds
    least_ii: int
    depth: int
    passing: int
    prepared: int
    hosted: int
    words: int
    """The words of a scratchpad that an iteration accesses."""
    hottest: int
    """The most loads of one element in an iteration. One bank serves them all."""
    out_of_step: float
    """The share of pairs of accesses that move through the banks at different paces."""
    work: int
    """What the estimate took, in statements looked at."""

    def fan_outs(self) -> Counter[int]:
        return Counter(edge.source for edge in self.graph.edges if edge.kind == "data")


class Crowded(Exception):
    """A kernel would need more launch values than the array has."""


def estimate_kernel(pipeline: Pipeline, arch: Architecture) -> KernelEstimate | None:
    """None if the array cannot run it. Raises Crowded."""
    limits, slots = obeyed(arch), len(arch.tiles) * arch.ctrl_mem_items
    try:
        estimator = _KernelEstimator(pipeline, arch)
        if len(estimator.nodes) > slots * most_shrinkage(arch):
            return None
        if arch.support_counter and len(pipeline.loops) > (limits.counter_depth or math.inf):
            return None
        if len(estimator.launched) > (limits.launch_values or math.inf):
            raise Crowded
        found = estimator.finish()
        return None if arch.fused_ops and len(found.graph.nodes) > slots else found
    except MappingError:
        return None


class _KernelEstimator:
    """Counts the nodes and edges of one kernel, statement by statement."""

    def __init__(self, pipeline: Pipeline, arch: Architecture) -> None:
        self.pipeline, self.arch, self.carried = pipeline, arch, pipeline.carried
        self.nodes: list[Node] = []
        self.inputs: list[list[_Source]] = []
        self.depths: list[int] = []
        self.sources: dict[object, _Source] = {value: value for value in pipeline.carried}
        self.passed: set[object] = set()
        self.launched: set[object] = set()
        """The values that a launch writes to the tiles, where those are counted."""
        self.terms = 0
        """The launch arguments in the subscripts of those that are addresses."""
        self.moves: dict[SSAValue, tuple[int, int]] = {}
        self.accesses: dict[Statement, int] = {}
        self.shapes: dict[int, Shape] = {}
        self.elements: dict[int, Element] = {}
        """With `shapes`, what an array's fused ops are matched against."""
        self.zero_unless: dict[Operand, Operand] = {}
        self.prepared = self.hosted = 0
        self.memory = "mem_indexed" if "mem_indexed" in arch.units else "mem"
        self.indices = {loop.index: n for n, loop in enumerate(pipeline.loops)}
        self.real: _Source = None
        self.has_counters = arch.support_counter and not pipeline.loops[0].is_while
        if pipeline.loops[0].is_while:
            self._while(pipeline.loops[0])
            return
        if not arch.support_counter:
            self.count = self._node("add", [(0, 1)])
            more = self._node("cmp", [self.count])
            self._node("return", [more])
            self.real = (more[0], 1)
            self.count = self._node("cmp", [(0, 1)]) if len(pipeline.body) > 12 else (0, 1)
        self._body(pipeline.body, self.real)
        self._launch(carry.initial for carry in pipeline.loops[0].carries)

    def _while(self, loop: Loop) -> None:
        """Its guard is carried like a variable, under the name of the index that it lacks."""
        assert loop.goes_on is not None
        first, second, _, following = while_parts(loop)
        self.carried = dict(zip(self.carried, following))
        self.real = None if loop.idles else loop.index
        self._body(first, self.real)
        goes_on = self._value(loop.goes_on)
        goes_on = goes_on if loop.idles else self._op("logic", [goes_on, self.real])
        self.sources[real := variable(loop.index.type)] = goes_on
        self.carried[loop.index] = real
        self._node("return", [goes_on])
        self._body(second, goes_on)

    def _launch(self, operands: Iterable[Operand]) -> None:
        """Notes the immediates among the operands of an op of the array."""
        for operand in operands:
            fixed = isinstance(operand, Constant) or (
                isinstance(operand, Linear) and not operand.terms
            )
            if not fixed and self.sources.get(operand) is None:
                self.launched.add(operand)

    def _node(self, unit: str | None, inputs: Iterable[_Source]) -> tuple[int, int]:
        routed = [source for source in dict.fromkeys(inputs) if source is not None]
        self.nodes.append(Node("", unit))
        self.inputs.append(list(routed))
        edges = (source for source in routed if isinstance(source, tuple))
        ready = (self.depths[node] for node, distance in edges if not distance)
        self.depths.append(max(ready, default=0) + self.arch.latency(unit))
        return len(self.nodes) - 1, 0

    def _op(self, unit: str | None, inputs: Sequence[_Source]) -> _Source:
        if all(source is None for source in inputs):
            self.prepared += 1
            return None
        return self._node(unit if unit in self.arch.units else None, inputs)

    def _shaped(self, opcode: str, types: tuple[str, str], *operands: Value) -> _Source:
        """An op of the table. Each operand is a source, or else what is fixed at launch."""
        inputs = [x if isinstance(x, tuple | SSAValue) else None for x in operands]
        return self._noted(self._op(OPS[opcode].unit, inputs), opcode, types, operands)

    def _noted(
        self, source: _Source, opcode: str, types: tuple[str, str], operands: Iterable[Value]
    ) -> _Source:
        """Notes what a new node computes. `types` are its result's and its first operand's."""
        if self.arch.fused_ops and isinstance(source, tuple) and has_op(self.arch, opcode):
            values = tuple(x[0] if isinstance(x, tuple) and not x[1] else x for x in operands)
            type, taken = (held_as(type, self.arch) for type in types)
            self.shapes[source[0]] = Shape(opcode, type, taken, values)
        return source

    def _index(self, level: int) -> _Source:
        if self.arch.support_counter:
            return self._node("counter", [])
        inner = len(self.indices) - 1 - level
        rest = self._op("div", [self.count]) if inner else self.count
        return self._op("div", [rest]) if level else rest

    def _atom(self, atom: Atom) -> _Source:
        if atom not in self.sources:
            if isinstance(atom, Floor):
                self.sources[atom] = self._op("div", [self._value(atom.dividend)])
            elif isinstance(atom, SSAValue) and atom in self.indices:
                self.sources[atom] = self._index(self.indices[atom])
            else:
                self.passed.add(atom)
        return self.sources.get(atom)

    def _value(self, operand: Operand) -> _Source:
        if not isinstance(operand, Linear):
            return None if isinstance(operand, Constant) else self._atom(operand)
        if operand not in self.sources:
            terms = [(self._atom(atom), factor) for atom, factor in operand.terms.items()]
            parts = [
                source if abs(factor) == 1 else self._shaped("mul", _INDICES, source, index(factor))
                for source, factor in terms
                if source is not None
            ]
            total = parts[0] if parts else None
            for part in parts[1:]:
                total = self._shaped("add", _INDICES, total, part)
            if parts and (operand.constant or len(parts) < len(terms)):
                total = self._shaped("add", _INDICES, total, operand)  # All that is fixed, as one.
            self.sources[operand] = total
        return self.sources[operand]

    def _body(self, body: Body, guard: _Source) -> None:
        for statement in body:
            if isinstance(statement, Compute):
                self._compute(statement, guard)
            elif isinstance(statement, Load | Store):
                self._access(statement, guard)
            elif isinstance(statement, If):
                condition = self._value(statement.condition)
                for arm, other in zip(statement.arms, (False, True)):
                    if arm:
                        key = (statement.condition, guard, other)
                        if key not in self.sources:
                            taken = self._op("cmp", [condition]) if other else condition
                            self.sources[key] = (
                                self._op("logic", [taken, guard]) if guard else taken
                            )
                        self._body(arm, self.sources[key])
                for result, yes, no in zip(statement.results, *statement.yields):
                    self.sources[result] = self._value(yes)
                    if isinstance(no, Unused):
                        self.zero_unless[use(result)] = statement.condition
                    else:
                        choices = [condition, self._value(yes), self._value(no)]
                        self.sources[result] = self._op("sel", choices)

    def _compute(self, op: Compute, guard: _Source) -> None:
        if op.opcode == "size":
            return
        inputs = [self._value(operand) for operand in op.operands]
        guards = [self.zero_unless[x] for x in op.operands if x in self.zero_unless]
        if guards and op.opcode in KEEP_ZERO:
            self.zero_unless[use(op.result)] = guards[0]
        zero = tree.constant(op.operands[2]) if op.opcode == "sel" else None
        if zero and not zero.word and self.zero_unless.get(op.operands[1]) == op.operands[0]:
            self.sources[op.result] = inputs[1]
            return
        if op.can_fault:
            inputs.append(guard)
        unit = OPS[op.opcode].unit
        if unit == ANY_TILE or self._vanishes(op):
            if inputs[0] is not None:
                self.sources[op.result] = inputs[0]
            return
        lacks = not has_op(self.arch, op.opcode) and any(each is not None for each in inputs)
        if lacks and (steps := expansion_of(op, self.arch)):
            made = inputs[: len(op.operands)]
            for step in steps:
                made.append(self._op(step.unit, [made[n] for n in step.inputs]))
            source, lacks = made[-1], False
        else:
            source = self._op(unit, inputs)
            if self.arch.fused_ops:
                types = tree.type_of(use(op.result)), tree.type_of(op.operands[0])
                given = (
                    x or tree.constant(y) or frozenset([y]) for x, y in zip(inputs, op.operands)
                )
                self._noted(source, op.opcode, types, given)
        if source is not None:
            self._launch(op.operands)
            if is_too_wide(op, self.arch):
                self.hosted += 1
        if lacks:
            self.hosted += 1
            for _ in range(_HANDING_OPS):
                source = self._node(None, [source])
        if source is not None:
            self.sources[op.result] = source

    def _vanishes(self, cast: Compute) -> bool:
        """Whether it casts between a word and a wider integer, which the array holds as a word."""
        if not is_narrow(self.arch) or cast.opcode not in ("sext", "zext", "trunc"):
            return False
        types = map(tree.type_of, (cast.operands[0], tree.use(cast.result)))
        return min(WIDTH[type] for type in types) >= WIDTH[index_type(self.arch)]

    def _address(self, access: Load | Store) -> None:
        """Accesses whose subscripts have the same launch arguments share a base address."""
        terms = frozenset(
            (dimension, atom, factor)
            for dimension, subscript in enumerate(access.subscripts)
            for atom, factor in subscript.terms.items()
            if self.sources.get(atom) is None
        )
        if (access.buffer, terms) not in self.launched:
            self.launched.add((access.buffer, terms))
            self.terms += len({atom for _, atom, _ in terms})

    def _access(self, access: Load | Store, guard: _Source) -> None:
        self.passed.add(access.buffer)
        if is_too_wide(access, self.arch):
            self.hosted += 1
        atoms = (self._atom(atom) for subscript in access.subscripts for atom in subscript.terms)
        indices: list[_Source] = [index for index in dict.fromkeys(atoms) if index is not None]
        others = [self._value(access.value)] if isinstance(access, Store) else []
        if isinstance(access, Store) or guard is not self.real or self.pipeline.loops[0].is_while:
            others.append(guard)
        room = (
            1 if self.memory == "mem" else MAX_OPERANDS - sum(other is not None for other in others)
        )
        guarded = guard is not None and guard in others
        room = min(room, room_for_indices(self.arch, isinstance(access, Store), guarded))
        self._address(access)
        self._launch([access.value] if isinstance(access, Store) else [])
        while len(indices) > max(room, 1):
            key = tuple(indices[-2:])
            if key not in self.sources:
                product = self._shaped("mul", _INDICES, indices[-2], None)
                self.sources[key] = self._shaped("add", _INDICES, product, indices[-1])
            indices[-2:] = [self.sources[key]]
        address: list[_Source] = (
            [*indices] if self.memory != "mem" else [self._op("add", [*indices, None])]
        )
        node = self._node(self.memory, [*address, *others])
        self.accesses[access] = node[0]
        if isinstance(access, Load):
            self.sources[access.result] = node
            if self.arch.fused_ops and self.memory != "mem":
                self._note_element(node[0], access, tuple(others))

    def _note_element(self, node: int, load: Load, guard: Hashable) -> None:
        levels = {loop.index: loop.level for loop in (*self.pipeline.around, *self.pipeline.loops)}
        if element := element_at(load.buffer, load.subscripts, levels.get, guard):
            self.elements[node] = element

    def _fused(self, graph: Graph) -> Graph:
        """The graph with the array's fused ops. The depths and the accesses follow it."""

        def carried(value: Value) -> tuple[int, int] | None:
            return self._resolve(value) if isinstance(value, tuple | SSAValue) else None

        kept = [node for node, _ in filter(None, map(self._resolve, self.carried))]
        fused = choose_fusions(Sketch(graph, self.shapes, self.elements, kept, carried), self.arch)
        left = {item.first if isinstance(item, Word) else item for item in fused.nodes}
        self.accesses = {access: n for access, n in self.accesses.items() if n in left}
        self.depths = [self.arch.latency(node.unit) for node in fused.graph.nodes]
        for edge in fused.graph.edges:
            if edge.kind == "data" and not edge.distance:
                own = self.arch.latency(fused.graph.nodes[edge.target].unit)
                ready = self.depths[edge.source] + own
                self.depths[edge.target] = max(self.depths[edge.target], ready)
        return fused.graph

    def _resolve(self, source: _Source) -> tuple[int, int] | None:
        distance, most = 0, obeyed(self.arch).initial_values
        while isinstance(source, SSAValue) and distance <= len(self.carried):
            if distance == most:  # A move takes the value over from here.
                if source not in self.moves:
                    self.moves[source] = self._node(None, [source])
                return self.moves[source][0], distance
            source, distance = self._value(self.carried[source]), distance + 1
        return (source[0], source[1] + distance) if isinstance(source, tuple) else None

    def _hottest(self) -> int:
        loads = (access for access in self.accesses if isinstance(access, Load))
        return max(Counter((load.buffer, load.subscripts) for load in loads).values(), default=0)

    def _out_of_step(self) -> float:
        """An access's pace is the bytes that it moves on in an iteration, in the best layout."""
        inner, paces = self.pipeline.loops[-1], Counter[object]()
        for access in self.accesses:
            assert isinstance(access, Load | Store)
            terms = [term for subscript in access.subscripts for term in subscript.terms.items()]
            if any(self.sources.get(atom) and atom not in self.indices for atom, _ in terms):
                paces[access] += 1  # It depends on the data.
            else:
                factor = sum(abs(factor) for atom, factor in terms if atom is inner.index)
                paces[factor * byte_size(element_of(type_of(access.buffer)))] += 1
        count = paces.total()
        return (
            1 - sum(n * (n - 1) for n in paces.values()) / (count * (count - 1)) if count > 1 else 0
        )

    def finish(self) -> KernelEstimate:
        pipeline, arch = self.pipeline, self.arch
        outer = pipeline.loops[0]
        results = 0 if outer.idles else len(outer.carries)
        for carry in () if self.has_counters or outer.idles else outer.carries:
            self._node("sel", [self.real, self._value(carry.next), (len(self.nodes), 1)])
        edges = []
        for target, inputs in enumerate(self.inputs):  # It may grow while it is read.
            for source in filter(None, map(self._resolve, inputs)):
                edges.append(Edge(source[0], target, source[1]))
        dependences = BodyDependences(
            pipeline.loops, pipeline.body, pipeline.around, list(pipeline.carried)
        )
        if pipeline.loops[1:] and pipeline.carried:
            dependences.follow(pipeline.carried, None, dependences.accesses)
        for earlier, later, distance in ordering_edges(dependences, dependences.accesses):
            assert isinstance(earlier, TreeAccess) and isinstance(later, TreeAccess)
            nodes = self.accesses[earlier.path[-1]], self.accesses[later.path[-1]]
            edges.append(Edge(*nodes, min(distance, 1 << 20), "order", 1 if earlier.writes else 0))
        graph = Graph(tuple(self.nodes), tuple(edges))
        if arch.fused_ops:
            graph = self._fused(graph)
        values = sum(
            launch_values(type_of(value)) if isinstance(value, SSAValue) else 1
            for value in self.passed
        )
        values += len(pipeline.carried) + results
        if not self.has_counters:  # Its results are carried too, and so are an index and a test.
            values += results + 2
        values += sum(
            bool(bound.terms)
            for loop in pipeline.loops
            for bound in (*loop.lower[:1], *loop.upper[:1], loop.step)
        )
        passing = arch.costs.of_launch(values)
        if arch.buses:
            passing = launch_on_buses(
                arch, len(self.launched), self.terms, len(pipeline.loops), results
            )
        depth = max(self.depths, default=1)
        buffers = (
            type_of(access.buffer) for access in self.accesses if isinstance(access, Load | Store)
        )
        words = sum(-(-byte_size(element_of(buffer)) // WORD_BYTES) for buffer in buffers)
        bounds = lower_bounds(graph, arch)
        work = 5 * len(self.nodes) + len(edges) // 2 + _SOLVER_WORK * dependences.questions
        least_ii = max(bounds.mii, least_ii_for(ROUTE_STRETCH * depth - 1, arch))
        return KernelEstimate(
            graph,
            bounds,
            least_ii,
            depth,
            passing,
            self.prepared,
            self.hosted,
            words,
            self._hottest(),
            self._out_of_step(),
            work,
        )
