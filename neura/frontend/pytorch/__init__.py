"""A `torch.nn.Module` or a `.pt2` file to linalg, through `torch.export` and torch-mlir.

The modules of this package import PyTorch, so this one loads them only when it is called.
"""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from neura.errors import Location
from neura.frontend.network import Lowered, require_extra


def lower_module(module: Any, example_inputs: Sequence[Any]) -> Lowered:
    """The module's inference, for inputs like `example_inputs`: tensors or NumPy arrays."""
    require_extra("torch", "a PyTorch module")
    from neura.frontend.network.lowering import lower_network
    from neura.frontend.pytorch.export import export_module
    from neura.frontend.pytorch.importing import import_program

    program = export_module(module, example_inputs)
    return lower_network(import_program(program, type(module).__name__))


def lower_pt2(path: str) -> Lowered:
    """The program that `torch.export.save` wrote."""
    require_extra("torch", "a .pt2 file", Location(path))
    from neura.frontend.network.lowering import lower_network
    from neura.frontend.pytorch.export import load_program
    from neura.frontend.pytorch.importing import import_program

    return lower_network(import_program(load_program(path), PurePath(path).stem, Location(path)))
