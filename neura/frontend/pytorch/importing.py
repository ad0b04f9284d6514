"""An exported program to torch-mlir's `torch` dialect."""

from typing import Any

import ml_dtypes
import torch
from torch_mlir.extras.fx_importer import FxImporter

from neura.errors import Location
from neura.frontend.network.graph import MARK, Network, new_context, unlowerable
from neura.frontend.network.origin import first_line
from neura.frontend.pytorch.export import checked_operators
from neura.frontend.pytorch.folding import fold_constants


def import_program(program: Any, name: str, where: Location | None = None) -> Network:
    """`name` and `where` are for messages."""
    origins = checked_operators(program, name, where)
    weights = [(wish, _array(tensor)) for wish, tensor in fold_constants(program, origins)]
    # The importer takes locations from stack traces.
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)
    for number, node in enumerate(origins):
        node.meta["stack_trace"] = f'File "{MARK}", line {number},'
    importer = FxImporter(context=new_context())
    try:
        importer.import_stateless_graph(program.graph, func_name="main")
    except Exception as error:
        raise unlowerable(first_line(error), where) from None
    return Network(importer.module, weights, list(origins.values()), where)


def _array(tensor: Any) -> Any:
    if tensor.dtype == torch.bfloat16:  # PyTorch hands NumPy only the types that NumPy itself has.
        return tensor.view(torch.int16).numpy().view(ml_dtypes.bfloat16)
    return tensor.numpy()
