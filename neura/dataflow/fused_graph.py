"""Puts the array's fused ops into a kernel's graph."""

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

from neura.analysis.packing import Element
from neura.arch.model import Architecture
from neura.dataflow.fusing import Sketch, choose_fusions
from neura.dataflow.graph import Carried, GraphValue, KernelGraph, Node, resolve, scalar
from neura.dataflow.patterns import Shape, Value, Word
from neura.isa.fused import opcode_of


def fuse(graph: KernelGraph, elements: Mapping[Node, Element], arch: Architecture) -> None:
    """Changes the graph in place. `elements` says where its loads lie in their words."""
    numbers: dict[GraphValue, int] = {node: n for n, node in enumerate(graph.nodes)}

    def shape(node: Node) -> Shape:
        operands = tuple(numbers.get(x, x) for x in node.operands)
        return Shape(node.opcode, scalar(node), scalar(node.operands[0]), operands)

    def carried(value: Value) -> tuple[int, int] | None:
        if not isinstance(value, Carried):
            return None
        source, initial = resolve(value)
        return numbers[source], len(initial)

    sketch = Sketch(
        graph.for_mapper(),
        {n: shape(node) for n, node in enumerate(graph.nodes) if node.computes},
        {numbers[load]: x for load, x in elements.items() if load.entry.indexed and not load.flat},
        [numbers[result.next] for result in graph.results],
        carried,
    )
    fused = choose_fusions(sketch, arch)
    made: dict[Value, Node] = {
        item: replace(graph.nodes[item.first], type=item.type, after=[])
        if isinstance(item, Word)
        else graph.nodes[item]
        for item in fused.nodes
    }
    for number, (op, operands) in fused.fusions.items():
        node = graph.nodes[number]
        node.opcode, node.fused = opcode_of(op), op
        node.operands = [made.get(x) or cast(GraphValue, x) for x in operands]
    graph.nodes = list(made.values())
