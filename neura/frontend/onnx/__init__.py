"""An ONNX file to linalg, through torch-mlir's importer.

The modules of this package import `onnx`, so this one loads them only when it is called.
"""

from collections.abc import Sequence

from neura.errors import Location
from neura.frontend.network import Lowered, require_extra


def lower_onnx(path: str, defines: Sequence[str] = ()) -> Lowered:
    """`defines` give sizes to the inputs' named dimensions, as `NAME=SIZE`."""
    require_extra("onnx", "an ONNX file", Location(path))
    from neura.frontend.network.lowering import lower_network
    from neura.frontend.onnx.folding import fold_graph
    from neura.frontend.onnx.importing import import_graph
    from neura.frontend.onnx.loading import fix_inputs, load_model

    model, where = load_model(path), Location(path)
    fix_inputs(model, defines, where)
    return lower_network(import_graph(fold_graph(model, where), where))
