"""Finds the shape of every value of an ONNX graph, and works out the values that are constant.

Exporters compute shapes with ops, so each needs the other, node by node.
"""

import math
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from neura.errors import Location, NeuraError
from neura.frontend.network.origin import Origin, first_line
from neura.frontend.onnx.loading import CONVERT, inputs_of, shape_of, unsupported_type

QUANTIZERS = ("QuantizeLinear", "DequantizeLinear")
_RANDOM = ("Random", "Bernoulli", "Multinomial")
_MOST_SETTINGS = 16
_MOST_GROWN = 4096
"""A constant that is larger than its operands, such as a broadcast, is stored only up to this."""


@dataclass
class Graph:
    """The nodes that are left to run, with the type of every value and the known ones' contents."""

    model: Any
    inputs: list[str]
    outputs: list[str]
    types: dict[str, Any] = field(default_factory=dict)
    known: dict[str, NDArray[Any]] = field(default_factory=dict)
    nodes: list[tuple[Any, Origin]] = field(default_factory=list)

    def learn(self, name: str, array: NDArray[Any]) -> None:
        element = helper.np_dtype_to_tensor_dtype(array.dtype)
        self.known[name], self.types[name] = (
            array,
            helper.make_tensor_type_proto(element, array.shape),
        )

    def is_setting(self, name: str) -> bool:
        """Whether it is a constant so small that it may be a shape, a list of axes or the like."""
        return name in self.known and self.known[name].size <= _MOST_SETTINGS

    def model_of(self, nodes: list[Any], inputs: list[str], outputs: list[Any]) -> Any:
        """A model in which settings are constants, and all else that the nodes read is an input."""
        graph = helper.make_graph(
            nodes,
            "main",
            [helper.make_value_info(x, self.types[x]) for x in inputs if not self.is_setting(x)],
            outputs,
            [numpy_helper.from_array(self.known[x], x) for x in inputs if self.is_setting(x)],
        )
        return helper.make_model(graph, opset_imports=self.model.opset_import)


def fold_graph(model: Any, where: Location) -> Graph:
    inputs = inputs_of(model)
    graph = Graph(model, [x.name for x in inputs], [x.name for x in model.graph.output])
    graph.types = {value.name: value.type for value in inputs}
    for tensor in model.graph.initializer:
        try:
            graph.learn(tensor.name, numpy_helper.to_array(tensor))
        except Exception as error:
            cause = f"the weight '{tensor.name}' is damaged: {first_line(error)}"
            raise NeuraError(cause, where, "export or copy the model again") from None
    for node in _needed(model.graph.node, graph.outputs):
        _add_node(graph, node, _origin(node, where))
    for name in graph.outputs:
        if name not in graph.types:
            raise NeuraError(
                f"nothing computes the output '{name}'", where, "export the model again"
            )
        if graph.types[name].tensor_type.elem_type == onnx.TensorProto.UINT8:
            raise NeuraError(f"the output '{name}' has the type uint8", where, CONVERT)
    return graph


def _needed(nodes: Any, outputs: list[str]) -> list[Any]:
    wanted, needed = set(outputs), []
    for node in reversed(nodes):
        if wanted.intersection(node.output):
            wanted.update(filter(None, node.input))
            needed.append(node)
    return needed[::-1]


def _origin(node: Any, where: Location) -> Origin:
    """PyTorch's exporter names a node like `/layer1/layer1.0/conv1/Conv`."""
    *scopes, last = (str(node.name) or str(node.output[0])).strip("/").split("/")
    if last != node.op_type or not scopes:
        scopes.append(last)
    kept = [a for a, b in zip(scopes, [*scopes[1:], ""]) if not b.startswith(f"{a}.")]
    return Origin(str(node.op_type), ".".join(kept), "", where)


def _add_node(graph: Graph, node: Any, origin: Origin) -> None:
    reads = list(dict.fromkeys(filter(None, node.input)))
    _check_node(graph, node, reads, origin)
    results = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
    alone = graph.model_of([node], reads, results)
    try:
        onnx.checker.check_node(node, _checking_context(graph.model))
        typed = onnx.shape_inference.infer_shapes(alone, check_type=True, strict_mode=True)
        graph.types |= {value.name: value.type for value in typed.graph.output}
        if _is_foldable(graph, node, reads):
            for value, array in zip(results, _evaluate(graph, alone)):
                graph.learn(value.name, np.asarray(array))
            return
    except Exception as error:
        raise origin.refusal(
            f"it is not valid: {first_line(error)}", "export the model again"
        ) from None
    for name in [*reads, *(value.name for value in results)]:
        if type := unsupported_type(graph.types[name]):
            raise origin.refusal(f"it computes in {type}", CONVERT)
        if shape_of(graph.types[name]) is None:
            raise origin.refusal("the shape of its result depends on the data")
    graph.nodes.append((node, origin))


def _checking_context(model: Any) -> Any:
    context = onnx.checker.C.CheckerContext()
    context.ir_version = model.ir_version
    context.opset_imports = {opset.domain: opset.version for opset in model.opset_import}
    return context


def _check_node(graph: Graph, node: Any, reads: list[str], origin: Origin) -> None:
    if node.domain not in ("", "ai.onnx"):
        fix = "export the model with standard operators, and quantise it in the QDQ format"
        raise origin.refusal(f"it belongs to '{node.domain}', not to ONNX itself", fix)
    if any(attribute.HasField("g") for attribute in node.attribute):
        raise origin.refusal("it is control flow", "export the model with fixed shapes and paths")
    if origin.operator.startswith(_RANDOM):
        raise origin.refusal("it draws random numbers", "give the numbers as an input")
    if origin.operator == "DynamicQuantizeLinear":
        raise origin.refusal("its scale depends on the data", "quantise the model statically")
    if missing := [name for name in reads if name not in graph.types]:
        cause = f"nothing before it computes its input '{missing[0]}'"
        raise origin.refusal(cause, "export the model again")


def _is_foldable(graph: Graph, node: Any, reads: list[str]) -> bool:
    if node.op_type in ("Shape", "Size", "Constant"):
        return True
    if node.op_type in QUANTIZERS or any(name not in graph.known for name in reads):
        return False
    made = sum(math.prod(shape_of(graph.types[name]) or ()) for name in node.output if name)
    return made <= max(_MOST_GROWN, sum(graph.known[name].size for name in reads))


def _evaluate(graph: Graph, model: Any) -> Any:
    """An input that is not known is one whose shape alone matters."""
    feeds = {
        value.name: graph.known.get(value.name, np.broadcast_to(0, shape_of(value.type) or ()))
        for value in model.graph.input
    }
    with warnings.catch_warnings(action="ignore"):
        return ReferenceEvaluator(model).run(None, feeds)
