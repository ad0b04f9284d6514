"""A network's weights as a file beside its printed IR.

    memref.global "private" constant @fc : memref<512x10xf32> = dense_resource<fc> {weights}
    {-# external_resources: { neura: { weights: "net.mlir.npz" } } #-}

The file is a NumPy archive, with an array for each such global.
"""

import io
from collections.abc import Mapping
from pathlib import Path

from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    ModuleOp,
    TensorType,
)

from neura import files
from neura.dialects import memref
from neura.dialects.elements import element_size
from neura.dialects.marks import WEIGHTS
from neura.errors import Location, NeuraError
from neura.frontend.limits import MAX_WEIGHTS_BYTES

Weights = Mapping[str, bytes]
"""The contents of globals, by the names of their resources."""


def weights_of(module: ModuleOp) -> list[memref.GlobalOp]:
    """The globals whose contents stay out of the text."""
    return [op for op in module.ops if isinstance(op, memref.GlobalOp) and _is_apart(op)]


def _is_apart(op: memref.GlobalOp) -> bool:
    return WEIGHTS in op.attributes and isinstance(op.initial_value, DenseIntOrFPElementsAttr)


def without_weights(module: ModuleOp) -> ModuleOp:
    """The module, or a copy in which weights are only named."""
    module = module.clone() if weights_of(module) else module
    for op in weights_of(module):
        contents = TensorType(op.type.element_type, op.type.get_shape())
        op.properties["initial_value"] = DenseResourceAttr.from_params(op.sym_name.data, contents)
    return module


def archive(weights: list[memref.GlobalOp]) -> bytes:
    """The contents of the file for these globals."""
    import zipfile

    import numpy as np  # Other programs are read without it, and so sooner.

    arrays = {}
    for op in weights:
        element = op.type.element_type
        kind = "f" if element.name in ("f16", "f32", "f64") else "i"  # NumPy has no bf16.
        flat = np.frombuffer(memref.global_bytes(op) or b"", f"<{kind}{element_size(element)}")
        arrays[f"{op.sym_name.data}.npy"] = flat.reshape(op.type.get_shape())
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as members:
        for name, array in arrays.items():
            with members.open(name, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array)
    return stream.getvalue()


def read_weights(path: Path) -> Weights:
    """The arrays of the archive at `path`."""
    import numpy as np

    where = Location(str(path))
    if not path.is_file():
        fix = "keep the file that neura-opt wrote beside the IR, under its name"
        raise NeuraError("the file of the program's weights is missing", where, fix)
    stream = io.BytesIO(files.read_bytes(path, MAX_WEIGHTS_BYTES))
    try:
        with np.lib.npyio.NpzFile(stream) as arrays:
            return {name: arrays[name].tobytes() for name in arrays}
    except Exception as error:  # Damage can raise errors of zipfile, zlib, ast and NumPy.
        cause = f"the weights are not a NumPy archive: {error}"
        raise NeuraError(cause, where, "write the IR again with neura-opt -o") from None
