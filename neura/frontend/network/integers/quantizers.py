"""The ops that quantise and dequantise, in PyTorch's spelling and in ONNX's."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from neura.frontend.network.graph import Network
from neura.frontend.network.integers.fixed_point import fits, to_integers
from neura.frontend.network.integers.scaled import Scaled, compact
from neura.frontend.network.tensors import (
    Array,
    Builder,
    Value,
    constant,
    is_half,
    is_none,
    is_plain,
    name_of,
    type_of,
)

KEPT_ONNX_PREFIX = "kept."
"""In place of `onnx.`, it hides a quantiser from torch-mlir, which would lower it to floats."""

_QUANTIZES = {
    "quantized_decomposed.quantize_per_tensor": True,
    "quantized_decomposed.quantize_per_channel": True,
    "quantized_decomposed.dequantize_per_tensor": False,
    "quantized_decomposed.dequantize_per_channel": False,
    f"{KEPT_ONNX_PREFIX}QuantizeLinear": True,
    f"{KEPT_ONNX_PREFIX}DequantizeLinear": False,
}
_STATIC = "quantise it statically, to 8 bits, by tensor or by channel"


@dataclass(frozen=True, eq=False)
class Quantizer:
    """An op between real numbers and integers from `low` to `high`: `real = (n - zero) * scale`."""

    quantizes: bool
    scale: Array
    zero: Array
    low: int
    high: int
    dtype: np.dtype[Any]


def quantizer_of(network: Network, op: Any) -> Quantizer | None:
    """None for any other op."""
    name = ".".join(name_of(op).split(".")[:2])  # Without the overload.
    if (quantizes := _QUANTIZES.get(name)) is None:
        return None
    if not is_plain(op.operands[0]) or not is_plain(op.result):
        raise network.refusal(op.location, "its types are not 8-bit integers and floats", _STATIC)
    if any(map(is_half, (*op.operands, op.result))):
        raise network.refusal(op.location, "it works on half floats", "quantise the float32 model")
    shape, dtype = type_of(op.result if quantizes else op.operands[0])
    given = [constant(network, operand) for operand in op.operands[1:] if not is_none(operand)]
    if any(each is None for each in given):
        raise network.refusal(op.location, "its scale depends on the data", _STATIC)
    if name.startswith(KEPT_ONNX_PREFIX):
        axis = op.attributes["torch.onnx.axis"].value if "torch.onnx.axis" in op.attributes else 1
        scale, zero, low, high = *[*given, 0][:2], np.iinfo(dtype).min, np.iinfo(dtype).max
    elif name.endswith("channel"):
        scale, zero, axis, low, high = (
            given if not is_none(op.operands[2]) else [given[0], 0, *given[1:]]
        )[:5]
    else:
        axis, (scale, zero, low, high) = 0, given[:4]

    def along_axis(figures: Any) -> Array:
        if np.size(figures) == 1:
            return np.array(figures, float).reshape(())
        if not -len(shape) <= axis < len(shape) or np.shape(figures) != (shape[axis],):
            raise network.refusal(op.location, "it has a scale for each block", _STATIC)
        return compact(np.array(figures, float).reshape(-1, *[1] * len(shape[axis:][1:])))

    scale = along_axis(np.asarray(scale, np.float32))
    if not np.isfinite(scale).all() or (quantizes and not (scale > 0).all()):
        raise network.refusal(
            op.location, "its scale is not a positive number", "calibrate it again"
        )
    return Quantizer(
        quantizes,
        scale,
        along_axis(zero),
        int(np.asarray(low).item()),
        int(np.asarray(high).item()),
        dtype,
    )


def held(b: Builder, tensor: Value) -> Scaled:
    """A tensor of integers as a scaled one. Unsigned bytes are held as signed ones, 128 lower."""
    dtype, known = type_of(tensor).dtype, constant(b.network, tensor)
    if not (lowering := _lowering(dtype)):
        return Scaled.of(tensor)
    if known is not None:
        signed = b.value(np.asarray(known.astype(np.int32) - lowering, np.int8))
    else:
        signed = b.cast(b.add(b.cast(tensor, np.int32), -lowering), np.int8)
    return Scaled.of(signed).affine(1, lowering)


def quantized(b: Builder, how: Quantizer, tensor: Value, real: Scaled | None) -> Scaled:
    """The result of quantising `tensor`. In integers, if it has the scaled form `real`."""
    lowering = _lowering(how.dtype)
    dtype = np.dtype(np.int8) if lowering else how.dtype
    zero, low, high = how.zero - lowering, how.low - lowering, how.high - lowering
    if real is not None and real.is_clamped and (how.scale.ndim or zero.ndim):
        real = None  # Each channel would need a clamp of its own.
    steps = real and real.affine(1 / how.scale, zero).clamped(low, high)
    if (known := constant(b.network, tensor)) is not None:
        rounded = np.rint(known / how.scale.astype(known.dtype)) + zero
        integers = b.value(np.asarray(np.clip(rounded, low, high)).astype(dtype))
    elif steps and fits(steps):
        integers = to_integers(b, steps, dtype)
    else:
        scaled = b.elementwise("mul.Tensor", tensor, 1 / how.scale)
        rounded = b.aten("round", [scaled], *type_of(scaled))
        integers = b.cast(b.clamp(b.add(rounded, zero), low, high), dtype)
    return Scaled.of(integers).affine(1, lowering)


def _lowering(dtype: np.dtype[Any]) -> int:
    return 128 if dtype == np.uint8 else 0
