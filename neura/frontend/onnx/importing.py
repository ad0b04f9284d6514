"""An ONNX graph of fixed shapes to torch-mlir's `torch` dialect."""

from onnx import helper
from torch_mlir import ir
from torch_mlir.extras.onnx_importer import ModelInfo, NodeImporter

from neura.errors import Location
from neura.frontend.network.graph import MARK, Network, new_context, unlowerable, walk
from neura.frontend.network.integers.quantizers import KEPT_ONNX_PREFIX
from neura.frontend.network.origin import first_line
from neura.frontend.network.tensors import name_of
from neura.frontend.onnx.folding import QUANTIZERS, Graph


def import_graph(graph: Graph, where: Location) -> Network:
    nodes = [node for node, _ in graph.nodes]
    for number, node in enumerate(nodes):
        node.name = f"{MARK}:{number}"  # The importer takes locations from names.
    read = dict.fromkeys([*(name for node in nodes for name in node.input), *graph.outputs])
    constants = [name for name in read if name in graph.known]
    results = [helper.make_value_info(name, graph.types[name]) for name in graph.outputs]
    model = graph.model_of(nodes, [*graph.inputs, *constants], results)
    made = (name for node in nodes for name in node.output if name)
    model.graph.value_info.extend(helper.make_value_info(x, graph.types[x]) for x in made)
    try:
        info = ModelInfo(model)
        module = info.create_module(new_context())
        NodeImporter.define_function(info.main_graph, module.operation).import_all()
    except Exception as error:
        raise unlowerable(first_line(error), where) from None
    weights = [(name, graph.known[name]) for name in constants if not graph.is_setting(name)]
    network = Network(module, weights, [origin for _, origin in graph.nodes], where)
    with network.context, ir.Location.unknown():
        _convert(network)
    return network


def _convert(network: Network) -> None:
    """From ONNX's operators to ATen's."""
    for op in walk(network.module):
        mark, _, number = str(op.location).removeprefix('loc("').removesuffix('")').partition(":")
        op.location = (
            ir.Location.file(MARK, int(number), 0) if mark == MARK else ir.Location.unknown()
        )
        if (operator := name_of(op).removeprefix("onnx.")) in QUANTIZERS:
            op.attributes["name"] = ir.StringAttr.get(KEPT_ONNX_PREFIX + operator)
    network.run("func.func(convert-torch-onnx-to-torch)", "inline", "canonicalize")
    # The versions and the producer, which no later step needs.
    for name in [name for name in network.function.attributes if name.startswith("torch.onnx")]:
        del network.function.attributes[name]
