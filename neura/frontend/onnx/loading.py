"""Reads an ONNX file with its weights, and fixes the shapes of its inputs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
from onnx import external_data_helper, inliner

from neura import files
from neura.errors import Location, NeuraError, UsageError
from neura.frontend.limits import MAX_WEIGHTS_BYTES
from neura.frontend.network.origin import first_line
from neura.overwrites import note_inputs

_TYPES = (
    *("FLOAT16", "BFLOAT16", "FLOAT", "DOUBLE"),
    *("BOOL", "UINT8", "INT8", "INT16", "INT32", "INT64"),
)
CONVERT = "use float16, bfloat16, float32, float64, bool or a signed integer type"


def load_model(path: str) -> Any:
    """The model, with its own functions inlined."""
    where, data = Location(path), files.read_bytes(path, MAX_WEIGHTS_BYTES)
    try:
        model = onnx.load_model_from_string(data)
        if not (model.graph.output and model.opset_import):
            raise ValueError("it has no graph with outputs")
        model = inliner.inline_local_functions(model) if model.functions else model
    except Exception as error:  # Protobuf's errors share no narrower class with ONNX's.
        cause = f"this is not a whole ONNX model: {first_line(error)}"
        raise NeuraError(cause, where, "export or copy the model again") from None
    folder = Path(path).parent
    constants = (attribute.t for node in model.graph.node for attribute in node.attribute)
    for tensor in filter(
        external_data_helper.uses_external_data, [*model.graph.initializer, *constants]
    ):
        name = next((entry.value for entry in tensor.external_data if entry.key == "location"), "")
        try:
            external_data_helper.load_external_data_for_tensor(tensor, str(folder))
        except Exception as error:
            cause = f"cannot read the weight '{tensor.name}' from '{name}': {first_line(error)}"
            raise NeuraError(cause, where, "put that file, whole, in the model's folder") from None
        tensor.data_location = onnx.TensorProto.DEFAULT
        note_inputs(folder / name)
    return model


def inputs_of(model: Any) -> list[Any]:
    """Old models list their weights as inputs too."""
    weights = {tensor.name for tensor in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in weights]


def unsupported_type(type: Any) -> str | None:
    """The name of the type, unless it is a tensor of elements that Neura has."""
    if not type.HasField("tensor_type"):
        return str(type.WhichOneof("value") or "unknown").removesuffix("_type")
    number = type.tensor_type.elem_type
    is_known = number in onnx.TensorProto.DataType.values()
    name = onnx.TensorProto.DataType.Name(number) if is_known else "unknown"
    return None if name in _TYPES else name.lower()


def fix_inputs(model: Any, defines: Sequence[str], where: Location) -> None:
    """Gives each named dimension of an input its size from `defines`."""
    sizes = {name: size for name, _, size in (define.rpartition("=") for define in defines)}
    inputs = inputs_of(model)
    names = {dim.dim_param for x in inputs for dim in x.type.tensor_type.shape.dim} - {""}
    for define in defines:
        name, _, size = define.rpartition("=")
        if name not in names or not size.isdecimal() or not 0 < int(size) < 1 << 31:
            fix = f"write NAME=SIZE, with a name from: {', '.join(sorted(names))}"
            cause = f"-D {define} gives no size to a dimension of an input"
            raise UsageError(cause, where, fix if names else "leave it out")
    for value in inputs:
        what, tensor = f"the input '{value.name}'", value.type.tensor_type
        if type := unsupported_type(value.type):
            raise NeuraError(f"{what} has the type {type}", where, CONVERT)
        for dim in tensor.shape.dim:
            if dim.dim_param in sizes:
                dim.dim_value = int(sizes[dim.dim_param])
            elif dim.dim_param:
                fix = f"give it a size, as with -D {dim.dim_param}=1"
                raise NeuraError(f"{what} has the dynamic dimension '{dim.dim_param}'", where, fix)
        if shape_of(value.type) is None:
            raise NeuraError(f"{what} has a dynamic shape", where, "export it with fixed shapes")


def shape_of(type: Any) -> tuple[int, ...] | None:
    """None unless every size is a number."""
    dims = type.tensor_type.shape.dim
    is_fixed = all(dim.HasField("dim_value") and dim.dim_value >= 0 for dim in dims)
    is_fixed &= type.tensor_type.HasField("shape")
    return tuple(dim.dim_value for dim in dims) if is_fixed else None
