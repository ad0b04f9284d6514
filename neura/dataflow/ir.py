"""A kernel's graph and its mapping as IR, and back."""

from collections.abc import Callable, Sequence

from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    AffineMapAttr,
    IndexType,
    IntegerAttr,
    StringAttr,
    UnitAttr,
    i32,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap

from neura.analysis.kernels import counter_id
from neura.analysis.linear import Linear, expression
from neura.analysis.loops import Bounds
from neura.analysis.values import constant_of
from neura.arch.model import Architecture
from neura.dataflow.graph import (
    Carried,
    GraphValue,
    KernelGraph,
    Node,
    Outside,
    is_immediate,
    resolve,
    scalar,
)
from neura.dataflow.limits import is_limited
from neura.dialects import neura
from neura.dialects.dataflow import BY_OPCODE, DataflowOp, DeclaredOp
from neura.dialects.location import error_at
from neura.dialects.mapped import MappableOp
from neura.dialects.scalars import constant_made_by, mlir_type, opcodes_of, scalar_type, type_of
from neura.dialects.writer import Writer, body_ops, yielded
from neura.isa.fused import opcode_of
from neura.isa.ops import OPS, runs_on_array
from neura.isa.types import TRUE, Constant, index
from neura.mapper.graph import Mapping, Placement, Route, Step

AGAIN = "compile again from IR that has not been lowered to dataflow"
_MAP_FIRST = "run map-to-accelerator first"


def counter_attributes(level: int, levels: int, first_id: int = 0) -> dict[str, Attribute]:
    kind = "leaf" if level == levels - 1 else "root" if level == 0 else "relay"
    return {"counter_id": IntegerAttr(first_id + level, i32), "counter_type": StringAttr(kind)}


class Scope:
    """The SSA values of a graph's values in one block. `index` and i64 differ only in name."""

    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self.values: dict[GraphValue, SSAValue] = {}
        self._renamed: dict[SSAValue, SSAValue] = {}

    def get(self, value: GraphValue, type: str | None = None) -> SSAValue:
        if value not in self.values:
            assert isinstance(value, Constant | Outside)
            known = value.value if isinstance(value, Outside) else self.writer.constant(value)
            self.values[value] = known
        found = self.values[value]
        if type in ("index", "i64") and found.type in (IndexType(), i64) and type_of(found) != type:
            if found not in self._renamed:
                self._renamed[found] = self.writer.cast(found, mlir_type(type))
            return self._renamed[found]
        return found

    def add(self, node: Node) -> DataflowOp:
        self.writer.origin = node.origin
        result = mlir_type(node.type) if node.type else None
        operands = list(map(self.get, node.operands, _operand_types(node)))
        op = self.writer.add(
            DeclaredOp.for_op(node.fused, operands)
            if node.fused
            else BY_OPCODE[node.opcode].of(operands, result, node.guarded)
        )
        if op.results:
            self.values[node] = op.results[0]
        return op


def _operand_types(node: Node) -> list[str | None]:
    if node.fused:
        return [node.type] * len(node.operands)
    if node.opcode not in OPS:
        element = [getattr(node.operands[1].type, "element", None)] if node.stores else []
        return element + ["index"] * (len(node.operands) - len(element))
    shape = OPS[node.opcode].shape
    common = node.type if shape[-1] in "sux" else str(node.operands[0].type)
    types = [common if letter in "sux" else None for letter in shape[:-2]]
    return [*types, None] if node.guarded else types


def write_kernel(
    graph: KernelGraph,
    writer: Writer,
    name: str,
    fallback: Callable[[Writer], Sequence[SSAValue]],
) -> Sequence[SSAValue]:
    """Adds the host's share of the graph and the kernel, and gives the loop's results.

    `fallback` writes the loop for the host to run if the graph's condition is false.
    """
    origin, host = writer.origin, Scope(writer)
    for node in graph.invariants:
        host.add(node)
    writer.origin = origin

    def launch(inner: Writer) -> list[SSAValue]:
        host.writer = inner
        host.values.update(zip(graph.results, _write_launch(graph, host, name).results))
        for node in graph.epilogue:
            host.add(node)
        return [host.get(output, scalar(output)) for output in graph.outputs]

    if graph.condition == TRUE:
        return launch(writer)
    return writer.branch(host.get(graph.condition), launch, fallback)


def _write_launch(graph: KernelGraph, host: Scope, name: str) -> neura.KernelOp:
    writer, origin = host.writer, host.writer.origin
    passed, carried = graph.arguments()
    inputs = [host.get(value) for value in passed]
    inits = [host.get(carry.initial, carry.type) for carry in carried]
    body = Scope(writer.inside(value.type for value in inputs + inits))
    body.values.update(zip([*passed, *carried], body.writer.block.args))
    counters = []
    for level in range(len(graph.counters)):
        counters.append(_write_counter(graph, level, body))
    ids = {node: n for n, node in enumerate(graph.nodes)}
    ordered = {earlier for node in graph.nodes for earlier, _ in node.after}
    for node in graph.nodes:
        if node.opcode == "counter":
            taken = counters[node.level] in body.values.values()
            body.values[node] = (
                _write_counter(graph, node.level, body) if taken else counters[node.level]
            )
            continue
        op = body.add(node)
        if node.entry.indexed:
            op.attributes["offset" if node.flat else "subscripts"] = _map_of(node)
        if node in ordered:
            op.access_id = ids[node]
        if node.after:
            op.after = [(ids[earlier], distance) for earlier, distance in node.after]
    body.writer.origin = origin
    following = [body.get(carry.next, carry.type) for carry in carried]
    results = following[: len(graph.results)]
    body.writer.add(neura.YieldOp(following, results))
    attributes = {"kernel_name": StringAttr(name), "dataflow": UnitAttr()}
    types = [value.type for value in results]
    return writer.add(neura.KernelOp(inputs, inits, types, Region(body.writer.block), attributes))


def _write_counter(graph: KernelGraph, level: int, body: Scope) -> SSAValue:
    start, end, step = graph.counters[level]
    bounds: Bounds
    if isinstance(start, Constant) and isinstance(end, Constant) and isinstance(step, Constant):
        bounds = (start.signed, end.signed, step.signed)
    else:
        bounds = (body.get(start, "index"), body.get(end, "index"), body.get(step, "index"))
    type = next((scalar(node) for node in graph.nodes if node.opcode == "counter"), "index")
    attributes = counter_attributes(level, len(graph.counters))
    return body.writer.add(neura.CounterOp(bounds, attributes, mlir_type(type))).index


def _map_of(node: Node) -> Attribute:
    results = []
    for constant, *factors in node.subscripts:
        terms = [AffineDimExpr(n) * factor for n, factor in enumerate(factors) if factor]
        results.append(
            sum(terms[1:], terms[0]) + constant if terms else AffineExpr.constant(constant)
        )
    return AffineMapAttr(AffineMap(len(node.indices), 0, tuple(results)))


def _firsts(kernel: neura.KernelOp, arch: Architecture) -> list[GraphValue]:
    """The first value of each carried one. Where launch values are scarce, equal ones share."""
    arguments, operands = kernel.body.block.args, list(kernel.operands)
    firsts: list[GraphValue] = []
    for position in range(len(kernel.inputs), len(operands)):
        if is_limited(arch):
            argument = arguments[operands.index(operands[position])]
            firsts.append(constant_of(operands[position]) or Outside(argument, type_of(argument)))
        else:
            firsts.append(Outside(arguments[position], type_of(arguments[position])))
    return firsts


def read_kernel(kernel: neura.KernelOp, arch: Architecture) -> KernelGraph:
    """The graph of a kernel in dataflow form. Its outside values are the block's arguments."""
    block: Block = kernel.body.block
    values: dict[SSAValue, GraphValue] = {arg: Outside(arg, type_of(arg)) for arg in block.args}
    carried = []
    for arg, first in zip(block.args[len(kernel.inputs) :], _firsts(kernel, arch)):
        carried.append(Carried(scalar_type(arg.type), first, first))
        values[arg] = carried[-1]
    graph = KernelGraph([], [], carried[: len(kernel.results)])
    for op in body_ops(block):
        if constant := constant_made_by(op):
            values[op.results[0]] = constant
        elif isinstance(op, arith.IndexCastOp) and opcodes_of(op) == ("mov",):
            values[op.result] = values[op.input]
        elif node := _read_node(op, graph, values):
            if node.fused and node.fused not in arch.fused_ops:
                cause = f"the array has no fused op '{node.fused.name}' with this expression"
                raise error_at(op, cause, f"pass the architecture that it was made for, or {AGAIN}")
            graph.nodes.append(node)
            values.update((result, node) for result in op.results)
    for carry, following in zip(carried, yielded(block)):
        carry.next = values[following]
    _check_carried(kernel, graph, carried)
    _read_order(graph)
    return graph


def _read_node(
    op: Operation, graph: KernelGraph, values: dict[SSAValue, GraphValue]
) -> Node | None:
    if isinstance(op, neura.CounterOp):
        start, end, step = (index(x) if isinstance(x, int) else values[x] for x in op.bounds)
        level = counter_id(op)
        if level == len(graph.counters):
            graph.counters.append((start, end, step))
        fixed = all(map(is_immediate, (start, end, step)))
        if level is None or graph.counters[level : level + 1] != [(start, end, step)] or not fixed:
            raise error_at(op, "the counter does not continue or repeat the kernel's chain", AGAIN)
        counter = Node("counter", scalar_type(op.index.type), [], op, level=level)
        return counter if op.index.uses else None
    if not isinstance(op, DataflowOp) or not runs_on_array(op.opcode):
        raise error_at(op, f"'{op.name}' is not an op of the array", AGAIN)
    type = scalar_type(op.results[0].type) if op.results else None
    node = Node(op.opcode, type, [values[x] for x in op.operands], op, op.guard is not None)
    if isinstance(op, DeclaredOp):
        node.fused = op.declaration
        node.opcode = opcode_of(node.fused)
    if op.entry.indexed:
        node.flat = "offset" in op.attributes
        node.subscripts = _read_subscripts(
            op, op.attributes["offset" if node.flat else "subscripts"]
        )
    return node


def _read_subscripts(op: Operation, attribute: Attribute) -> tuple[tuple[int, ...], ...]:
    assert isinstance(attribute, AffineMapAttr)
    map_ = attribute.data
    atoms = Block(arg_types=[IndexType()] * (map_.num_dims + map_.num_symbols)).args
    sums = [
        expression(x, [Linear(0, {a: 1}) for a in atoms], map_.num_dims, wrap=True)
        for x in map_.results
    ]
    if any(atom not in atoms for subscript in sums for atom in subscript.terms):
        raise error_at(op, "a memory unit computes only sums of multiples", AGAIN)
    rows = (
        (subscript.constant, *(subscript.terms.get(atom, 0) for atom in atoms))
        for subscript in sums
    )
    return tuple(tuple(index(n).signed for n in row) for row in rows)


def _check_carried(kernel: neura.KernelOp, graph: KernelGraph, carried: list[Carried]) -> None:
    for carry in carried:
        value: GraphValue = carry
        for _ in carried:
            value = value.next if isinstance(value, Carried) else value
        if not isinstance(value, Node) or (carry in graph.results and resolve(carry)[1][1:]):
            raise error_at(kernel, "a carried value or a result comes from no op", AGAIN)
    given = yielded(kernel.body.block)
    if tuple(given[len(carried) :]) != tuple(given[: len(graph.results)]):
        raise error_at(kernel, "the results are not the first of the carried values", AGAIN)
    if not graph.counters and all(node.opcode != "exit" for node in graph.nodes):
        raise error_at(kernel, "with no counter and no exit, nothing ends the kernel", AGAIN)


def _ops_of(graph: KernelGraph) -> list[MappableOp]:
    """The op of each node, in a graph that was read from dataflow form."""
    ops = [node.origin for node in graph.nodes if isinstance(node.origin, MappableOp)]
    assert len(ops) == len(graph.nodes)
    return ops


def _read_order(graph: KernelGraph) -> None:
    ops = _ops_of(graph)
    named: dict[int, Node] = {}
    for node, op in zip(graph.nodes, ops):
        if op.access_id is not None and named.setdefault(op.access_id, node) is not node:
            raise error_at(op, f"another op has the id {op.access_id}", AGAIN)
    for node, op in zip(graph.nodes, ops):
        for earlier, distance in op.after:
            if earlier not in named:
                raise error_at(op, f"it cannot follow op {earlier} by {distance}", AGAIN)
            node.after.append((named[earlier], distance))


def write_mapping(kernel: neura.KernelOp, graph: KernelGraph, mapping: Mapping) -> None:
    """A route stands on its consumer."""
    kernel.ii = mapping.ii
    paths: list[list[Sequence[Step]]] = [[] for _ in graph.nodes]
    for route in mapping.routes:
        paths[route.target].append(route.path)
    for op, placement, arriving in zip(_ops_of(graph), mapping.placements, paths):
        op.tile, op.time = placement.tile, placement.time
        if arriving:
            op.routes = arriving


def read_mapping(kernel: neura.KernelOp, graph: KernelGraph) -> Mapping:
    if (ii := kernel.ii) is None:
        raise error_at(kernel, "the kernel has no 'ii'", _MAP_FIRST)
    placements, paths = [], []
    for op in _ops_of(graph):
        if op.tile is None or op.time is None:
            raise error_at(op, f"'{op.name}' has no 'tile' and 'time'", _MAP_FIRST)
        placements.append(Placement(op.tile, op.time))
        paths += op.routes
    edges = [edge for edge in graph.for_mapper().edges if edge.kind == "data"]
    if len(edges) != len(paths):
        raise error_at(kernel, f"the kernel has {len(paths)} routes for {len(edges)} edges", AGAIN)
    routes = (Route(e.source, e.target, e.distance, path) for e, path in zip(edges, paths))
    return Mapping(ii, tuple(placements), tuple(routes))
