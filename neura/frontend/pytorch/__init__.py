"""A `torch.nn.Module` to MLIR text, through `torch.export` and torch-mlir.

The modules of this package import PyTorch, so this one loads them only when it is called.
"""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from neura.errors import NeuraError


def lower_module(module: Any, example_inputs: Sequence[Any]) -> str:
    """The module's inference as the function `main`, in linalg on memrefs.

    Its arguments have the shapes and types of `example_inputs`, which are tensors or NumPy arrays.
    Weights are constant globals, and the outputs are its results.
    """
    for package in ("torch", "torch_mlir.ir"):
        try:
            import_module(package)
        except (ImportError, OSError) as error:
            raise NeuraError(
                f"compiling a PyTorch module needs torch and torch-mlir: {error}",
                fix='run pip install ".[torch]" in Neura\'s checkout',
            ) from None
    from neura.frontend.pytorch.export import export_graph
    from neura.frontend.pytorch.lowering import lower_graph

    return lower_graph(*export_graph(module, example_inputs))
