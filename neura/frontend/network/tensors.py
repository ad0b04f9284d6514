"""Reading and writing ops of the `torch` dialect, in NumPy's terms."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike, NDArray
from torch_mlir import ir

from neura.frontend.network.graph import Network

Array = NDArray[Any]
Value = Any
"""An SSA value of MLIR's."""

_DTYPES: dict[str, tuple[Any, int]] = {
    "ui8": ("uint8", 0),
    "si8": ("int8", 1),
    "si16": ("int16", 2),
    "si32": ("int32", 3),
    "si64": ("int64", 4),
    "f16": ("float16", 5),
    "bf16": (ml_dtypes.bfloat16, 15),
    "f32": ("float32", 6),
    "f64": ("float64", 7),
}
"""For each element type, NumPy's name and PyTorch's number."""
_ELEMENTS = {np.dtype(name): element for element, (name, _) in _DTYPES.items()}
_TENSOR = re.compile(rf"!torch\.vtensor<\[([0-9,]*)\],({'|'.join(_DTYPES)})>")


class TensorType(NamedTuple):
    """The shape and the element type of a tensor."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def to_mlir(self) -> Any:
        sizes = ",".join(map(str, self.shape))
        return ir.Type.parse(f"!torch.vtensor<[{sizes}],{_ELEMENTS[self.dtype]}>")


def is_plain(value: Value) -> bool:
    """Whether it is a tensor of a fixed shape, of a type that NumPy computes with."""
    return bool(_TENSOR.fullmatch(str(value.type)))


def is_half(value: Value) -> bool:
    """Whether it is a plain tensor of `float16` or `bfloat16`."""
    return is_plain(value) and type_of(value).dtype.name.endswith("float16")


def type_of(value: Value) -> TensorType:
    """Of a plain tensor."""
    match = _TENSOR.fullmatch(str(value.type))
    assert match is not None
    shape = tuple(int(size) for size in match[1].split(",") if size)
    return TensorType(shape, np.dtype(_DTYPES[match[2]][0]))


def name_of(op: Any) -> str:
    """Such as `aten.relu` or `onnx.Relu`."""
    name: str = op.attributes["name"].value if op.name == "torch.operator" else op.name
    return name.removeprefix("torch.")


def constant(network: Network, value: Value) -> Any:
    """A number, a string, a list or an array; None for PyTorch's None, and for what varies."""
    if isinstance(value, ir.BlockArgument):
        position = value.arg_number - network.inputs
        return network.weights[position][1] if position >= 0 and is_plain(value) else None
    op = value.owner.operation
    match name_of(op):
        case "constant.int" | "constant.float" | "constant.bool" | "constant.str":
            return op.attributes["value"].value
        case "prim.ListConstruct":
            items = [constant(network, item) for item in op.operands]
            return None if any(item is None for item in items) else items
        case "aten.clone":
            return constant(network, op.operands[0])
        case "vtensor.literal" if is_plain(value):
            if isinstance(data := op.attributes["value"], ir.DenseElementsAttr):
                shape, dtype = type_of(value)
                if data.is_splat:
                    return np.full(shape, data.get_splat_value().value).astype(dtype)
                # MLIR does not hand NumPy its bfloat16.
                return None if is_half(value) else np.array(data).reshape(shape)
    return None


def is_none(value: Value) -> bool:
    return str(value.type) == "!torch.none"


class Builder:
    """Writes ops before `op`. Where they take a value, a Python constant or an array will do."""

    def __init__(self, network: Network, op: Any, location: Any = None) -> None:
        self.network, self._point = network, ir.InsertionPoint(op)
        self._location = location or op.location

    def aten(
        self, name: str, operands: Sequence[Any], shape: Sequence[int], dtype: DTypeLike
    ) -> Value:
        type = TensorType(tuple(shape), np.dtype(dtype)).to_mlir()
        return self._create(f"aten.{name}", type, [self.value(each) for each in operands])

    def elementwise(self, name: str, tensor: Value, other: Any, *more: Any) -> Value:
        """`other` is a tensor of the same element type, or else a number or an array."""
        shape, dtype = type_of(tensor)
        if not isinstance(other, ir.Value):
            other = self.value(np.asarray(other).astype(dtype))
        shape = np.broadcast_shapes(shape, type_of(other).shape)
        return self.aten(name, [tensor, other, *more], shape, dtype)

    def add(self, tensor: Value, other: Any) -> Value:
        is_zero = not isinstance(other, ir.Value) and np.size(other) == 1 and not np.any(other)
        return tensor if is_zero else self.elementwise("add.Tensor", tensor, other, 1)

    def clamp(self, tensor: Value, low: float, high: float) -> Value:
        """An infinite bound costs nothing."""
        for name, bound in (("maximum", low), ("minimum", high)):
            tensor = self.elementwise(name, tensor, bound) if np.isfinite(bound) else tensor
        return tensor

    def cast(self, tensor: Value, dtype: DTypeLike) -> Value:
        shape, before = type_of(tensor)
        if before == dtype:
            return tensor
        number = _DTYPES[_ELEMENTS[np.dtype(dtype)]][1]
        return self.aten("to.dtype", [tensor, number, False, False, None], shape, dtype)

    def value(self, given: Any) -> Value:
        match given:
            case ir.Value():
                return given
            case np.ndarray():
                return self._tensor(given)
            case None:
                return self._create("constant.none", ir.Type.parse("!torch.none"))
            case bool():
                flag = ir.BoolAttr.get(given)
                return self._create("constant.bool", ir.Type.parse("!torch.bool"), value=flag)
            case int():
                number = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), given)
                return self._create("constant.int", ir.Type.parse("!torch.int"), value=number)
        items = [self.value(int(item)) for item in given]
        return self._create("prim.ListConstruct", ir.Type.parse("!torch.list<int>"), items)

    def _tensor(self, array: Array) -> Value:
        """A literal if it has one element, so that it can be an op's immediate; else a weight."""
        type = TensorType(array.shape, array.dtype).to_mlir()
        if array.size == 1:
            element = ir.Type.parse(_ELEMENTS[array.dtype])
            kind = ir.IntegerAttr if array.dtype.kind in "iu" else ir.FloatAttr
            splat = ir.DenseElementsAttr.get_splat(
                ir.RankedTensorType.get(array.shape, element), kind.get(element, array.item())
            )
            return self._create("vtensor.literal", type, value=splat)
        origin = self.network.origin(self._location)
        return self.network.add_weight(origin.buffer_name if origin else "", array, type)

    def _create(
        self, name: str, type: Any, operands: Sequence[Value] = (), **attributes: Any
    ) -> Value:
        return ir.Operation.create(
            f"torch.{name}", [type], operands, attributes, loc=self._location, ip=self._point
        ).result
