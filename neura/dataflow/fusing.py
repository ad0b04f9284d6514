"""Chooses where a kernel uses the array's fused ops. The lowering and its estimate both ask."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from neura.analysis.packing import Element
from neura.arch.fused import Expression, FusedOp, Lane, Part, walk
from neura.arch.model import Architecture
from neura.dataflow.patterns import Matcher, Shape, Value, Word
from neura.isa.fused import accepts, opcode_of, without_addend
from neura.isa.ops import OPS
from neura.isa.types import Constant
from neura.mapper.bounds import lower_bounds
from neura.mapper.components import components
from neura.mapper.graph import Edge, Graph, MappingError, Node


@dataclass(frozen=True)
class Sketch:
    """A kernel as the mapper sees it, with what its nodes compute.

    `shapes` has the ops of the table, `elements` the indexed loads, and `results` the nodes whose
    values leave the kernel. `carried` gives the node and the distance of a value that is carried.
    """

    graph: Graph
    shapes: Mapping[int, Shape]
    elements: Mapping[int, Element]
    results: Collection[int]
    carried: Callable[[Value], tuple[int, int] | None]


class Fusion(NamedTuple):
    """A fused op that takes a node's place."""

    op: FusedOp
    operands: tuple[Value, ...]


@dataclass(frozen=True)
class Fused:
    """The kernel with its `fusions`. `nodes` has what each node of `graph` stands for."""

    graph: Graph
    nodes: list[int | Word]
    fusions: dict[int, Fusion]


def most_shrinkage(arch: Architecture) -> int:
    """How many times too large a kernel may be before fusing, and still be worth a try."""
    return 3 if arch.fused_ops else 1


def choose_fusions(sketch: Sketch, arch: Architecture) -> Fused:
    """As many as leave the bound on II the lowest.

    A fused op can raise it, by being scarce or by being slower than the part on a recurrence.
    """
    fuser = _Fuser(sketch, arch)
    needed = fuser.fused(0, False)
    try:
        least = lower_bounds(needed.graph, arch).mii
    except MappingError:
        return needed
    best = least, len(needed.nodes), needed
    tried = [needed.fusions]
    for on_recurrences in (True, False):
        if (found := fuser.fused(least, on_recurrences)).fusions not in tried:
            tried.append(found.fusions)
            rank = lower_bounds(found.graph, arch).mii, len(found.nodes)
            best = (*rank, found) if rank < best[:2] else best
    return best[2]


def _size(expression: Expression) -> int:
    return sum(isinstance(node, Part | Lane) for node in walk(expression))


class _Fuser:
    """Covers a graph from its last node to its first, with the largest fused op that matches."""

    def __init__(self, sketch: Sketch, arch: Architecture) -> None:
        self.sketch, self.arch, graph = sketch, arch, sketch.graph
        self.arriving: dict[int, list[Edge]] = defaultdict(list)
        successors: list[list[int]] = [[] for _ in graph.nodes]
        ordered, self.kept = set[int](), set(sketch.results)
        for edge in graph.edges:
            self.arriving[edge.target].append(edge)
            successors[edge.source].append(edge.target)
            if edge.kind == "order":
                ordered |= {edge.source, edge.target}
            elif edge.distance:
                self.kept.add(edge.source)
        self.kept |= ordered | {n for n, users in enumerate(successors) if not users}
        self.group = {n: k for k, part in enumerate(components(successors)) for n in part}
        private = {n for n, users in enumerate(successors) if len(users) == 1} - self.kept
        elements = {n: element for n, element in sketch.elements.items() if n not in ordered}
        self.matcher = Matcher(sketch.shapes, elements, private)
        forms = [(op, op.expression) for op in arch.fused_ops]
        forms += [(op, rest) for op in arch.fused_ops if (rest := without_addend(op))]
        self.forms = sorted(((_size(form), op, form) for op, form in forms), key=lambda x: -x[0])
        self.tiles = Counter(unit for tile in arch.tiles for unit in tile.units)
        self._matches: dict[int, list[Fusion]] = {}

    def _source(self, value: Value) -> tuple[int, int] | None:
        return (value, 0) if isinstance(value, int) else self.sketch.carried(value)

    def _lacks_unit(self, node: int) -> bool:
        return OPS[self.sketch.shapes[node].opcode].unit not in self.arch.units

    def _match(self, node: int) -> Iterator[Fusion]:
        type = self.sketch.shapes[node].type
        for size, op, form in self.forms:
            is_useful = isinstance(form, Part) and (size > 1 or self._lacks_unit(node))
            is_useful = is_useful and accepts(op, [type] * op.arity, type)
            if is_useful and (bound := self.matcher.match(form, node)) is not None:
                zero = Constant(type, 0)
                yield Fusion(op, tuple(bound.get(n, zero) for n in range(op.arity)))

    def _recurs(self, node: int, fusion: Fusion) -> bool:
        sources = (self._source(x) for x in fusion.operands if not isinstance(x, Word))
        return any(self.group[source] == self.group[node] for source, _ in filter(None, sources))

    def fused(self, most: int, on_recurrences: bool) -> Fused:
        """Gives a unit at `most` so many ops on each tile, besides those that have no other."""
        live, fusions, used = set(self.kept), dict[int, Fusion](), Counter[str]()
        arriving: dict[int | Word, list[Edge]] = {}
        for node in reversed(range(len(self.sketch.graph.nodes))):
            if node not in live:
                continue
            if node in self.sketch.shapes and node not in self._matches:
                self._matches[node] = list(self._match(node))
            for fusion in self._matches.get(node, ()):
                has_room = used[fusion.op.name] < most * self.tiles[fusion.op.name]
                is_wanted = has_room and (on_recurrences or not self._recurs(node, fusion))
                if is_wanted or self._lacks_unit(node):
                    fusions[node] = fusion
                    used[fusion.op.name] += 1
                    break
            arriving[node] = self.arriving[node]
            if node in fusions:
                words = [x for x in fusions[node].operands if isinstance(x, Word)]
                sources = (self._source(x) for x in fusions[node].operands if x not in words)
                found = dict.fromkeys(filter(None, sources))
                arriving[node] = [Edge(source, node, distance) for source, distance in found]
                for word in words:
                    arriving[word] = self.arriving[word.first]
                    live.update(edge.source for edge in arriving[word])
            live.update(edge.source for edge in arriving[node])
        return self._rebuilt(arriving, fusions)

    def _rebuilt(self, arriving: dict[int | Word, list[Edge]], fusions: dict[int, Fusion]) -> Fused:
        """A word is loaded where its first lane was."""
        old = self.sketch.graph.nodes
        order = sorted(arriving, key=lambda x: x.first if isinstance(x, Word) else x)
        number = {item: n for n, item in enumerate(order)}
        nodes, edges = list[Node](), list[Edge]()
        for n, item in enumerate(order):
            edges += (replace(e, source=number[e.source], target=n) for e in arriving[item])
            if isinstance(item, Word) or item not in fusions:
                nodes.append(old[item.first if isinstance(item, Word) else item])
                continue
            op, operands = fusions[item]
            nodes.append(Node(opcode_of(op), op.name))
            edges += (Edge(number[x], n) for x in dict.fromkeys(operands) if isinstance(x, Word))
        return Fused(Graph(tuple(nodes), tuple(edges)), order, fusions)
