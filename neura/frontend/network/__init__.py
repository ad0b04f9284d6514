"""What the readers of PyTorch and ONNX share: from torch-mlir's `torch` dialect to linalg.

The modules of this package import torch-mlir, which is optional. This one does not.
"""

from dataclasses import dataclass
from importlib import import_module

from neura.errors import Location, NeuraError
from neura.frontend.weights import Weights


@dataclass(frozen=True)
class Lowered:
    """A network's inference as the function `main`, in linalg on memrefs.

    Its constant globals name their contents, which are in `weights`.
    """

    text: str
    weights: Weights


def require_extra(extra: str, what: str, where: Location | None = None) -> None:
    """Refuses `what` unless the package `extra` and torch-mlir are installed."""
    for package in (extra, "torch_mlir.ir"):
        try:
            import_module(package)
        except (ImportError, OSError) as error:
            raise NeuraError(
                f"compiling {what} needs {extra} and torch-mlir: {error}",
                where,
                f'run pip install ".[{extra}]" in Neura\'s checkout',
            ) from None
