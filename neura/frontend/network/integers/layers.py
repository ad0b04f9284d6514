"""For each kind of layer, the scaled form of its result from those of its operands.

A rule gives None for a case that it does not cover, and the layer then stays in floats.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from neura.frontend.network.graph import Network, is_used
from neura.frontend.network.integers.fixed_point import settled
from neura.frontend.network.integers.products import (
    Bytes,
    Window,
    convolution,
    matrix_product,
    summed,
)
from neura.frontend.network.integers.scaled import Scaled, Term, compact
from neura.frontend.network.layouts import Rearrangement, rearrangement
from neura.frontend.network.tensors import (
    Array,
    Builder,
    Value,
    constant,
    is_none,
    is_plain,
    name_of,
    type_of,
)

_IMPLIED_BOUNDS: dict[str, list[Any]] = {"aten.relu": [0], "aten.relu6": [0, 6]}


class Layer:
    """An op whose first result is a plain tensor, with what is known of its operands."""

    def __init__(self, network: Network, op: Any, forms: Mapping[Value, Scaled]) -> None:
        self.op, self.b, self.shape = op, Builder(network, op), type_of(op.results[0]).shape
        self.scaled = [forms.get(operand) for operand in op.operands]
        self.known = [constant(network, operand) for operand in op.operands]

    def is_fixed(self, start: int) -> bool:
        """Whether each operand from `start` on is a constant, or None."""
        pairs = list(zip(self.op.operands, self.known))[start:]
        return all(known is not None or is_none(operand) for operand, known in pairs)

    def unclamped(self, position: int) -> Scaled | None:
        """The operand in a form that can be scaled and added to."""
        if (real := self.scaled[position]) is None:
            known = self.known[position]
            is_finite = known is not None and np.isfinite(known).all()
            return Scaled((), compact(np.array(known, float))) if is_finite else None
        return settled(self.b, real) if real.is_clamped else real


def scaled_result(network: Network, op: Any, forms: Mapping[Value, Scaled]) -> Scaled | None:
    if not op.results or not is_plain(op.results[0]) or any(map(is_used, op.results[1:])):
        return None
    layer, name = Layer(network, op, forms), name_of(op)
    if not any(real and real.terms for real in layer.scaled):
        return None
    if change := rearrangement(network, op):
        return _rearranged(layer, change)
    rule = _RULES.get(name)
    # Arithmetic on a quantiser's integers themselves wraps round.
    is_real = type_of(op.results[0]).dtype.kind == "f"
    return rule(layer) if rule and (is_real or rule is _max_pool) else None


def _rearranged(layer: Layer, change: Rearrangement) -> Scaled | None:
    real, before = layer.scaled[0], type_of(layer.op.operands[0]).shape
    if real and any(type_of(term.integers).shape != before for term in real.terms):
        real = _whole(layer, real, before)
    if real is None:
        return None

    def figures(array: Array) -> Array:
        return compact(change.of_array(np.broadcast_to(array, before))) if array.ndim else array

    return real.mapped(lambda integers: change.of_tensor(layer.b, integers), figures)


def _whole(layer: Layer, real: Scaled, shape: tuple[int, ...], room: int = 1) -> Scaled | None:
    """As one term of `shape`, with one scale and one offset."""
    [term, *others] = real.terms
    is_uniform = not compact(term.scale).ndim and not compact(real.offset).ndim
    if not others and is_uniform and not real.is_clamped and term.bound.max() * room < 1 << 31:
        real = real.mapped(lambda integers: integers, lambda array: np.array(array.max()))
    else:
        real = settled(layer.b, real, room)
    return real if type_of(real.terms[0].integers).shape == shape else None


def _add(layer: Layer) -> Scaled | None:
    first, second, times = layer.unclamped(0), layer.unclamped(1), layer.known[2]
    if first is None or second is None or times is None:
        return None
    second = second.affine(-times if ".sub." in name_of(layer.op) else times)
    return _as_wide_as(layer, Scaled(first.terms + second.terms, first.offset + second.offset))


def _multiply(layer: Layer) -> Scaled | None:
    divides = ".div." in name_of(layer.op)
    for position in (0,) if divides else (0, 1):
        other = layer.scaled[1 - position]
        factor = layer.known[1 - position] if other is None or other.terms else other.offset
        if factor is None or not np.isfinite(factor).all() or not np.all(factor):
            continue
        if real := layer.unclamped(position):
            factor = compact(np.array(factor, float))
            return _as_wide_as(layer, real.affine(1 / factor if divides else factor))
    return None


def _as_wide_as(layer: Layer, real: Scaled) -> Scaled | None:
    """None if a constant broadcasts the integers."""
    shapes = (type_of(term.integers).shape for term in real.terms)
    return real if np.broadcast_shapes(*shapes) == layer.shape else None


def _clamp(layer: Layer) -> Scaled | None:
    name, real = name_of(layer.op), layer.scaled[0]
    given = _IMPLIED_BOUNDS.get(name, layer.known[1:])
    low, high = [None, *given] if name == "aten.clamp_max" else [*given, None][:2]
    if real is None or not layer.is_fixed(1) or any(np.size(bound) != 1 for bound in given):
        return None
    return real.clamped(
        -math.inf if low is None else np.asarray(low).item(),
        math.inf if high is None else np.asarray(high).item(),
    )


def _convolution(layer: Layer) -> Scaled | None:
    x, w = map(Bytes.of, layer.scaled[:2])
    strides, padding, dilations, is_transposed, _, groups = layer.known[3:]
    if x is None or w is None or not layer.is_fixed(3) or is_transposed:
        return None
    bias = Scaled(()) if is_none(layer.op.operands[2]) else layer.unclamped(2)
    if bias is None or bias.terms:
        return None
    count = len(layer.shape) - 2
    window = Window(_each(strides, count), _each(padding, count), _each(dilations, count), groups)
    sums = convolution(layer.b, x, w, window, layer.shape)
    return sums and sums.affine(1, compact(bias.offset.reshape(-1, *[1] * count)))


def _matrix_product(layer: Layer) -> Scaled | None:
    x, y = map(Bytes.of, layer.scaled)
    return matrix_product(layer.b, x, y, layer.shape) if x and y else None


def _pad(layer: Layer) -> Scaled | None:
    """Only with zeros, for which some byte stands."""
    x, (ends, *mode, value) = Bytes.of(layer.scaled[0]), layer.known[1:]
    if x is None or x.zero.ndim or x.scale.ndim or not layer.is_fixed(1):
        return None
    if value or mode not in ([], ["constant"]):
        return None
    wider = layer.b.aten("constant_pad_nd", [x.integers, ends, int(x.zero)], layer.shape, np.int8)
    return Scaled.of(wider).affine(x.scale, -x.zero * x.scale)


def _max_pool(layer: Layer) -> Scaled | None:
    """A positive scale keeps the order, so the largest integer stands for the largest number."""
    real, operands = layer.scaled[0], list(layer.op.operands)
    if real is None or (real := _whole(layer, real, type_of(operands[0]).shape)) is None:
        return None
    [term] = real.terms
    if term.scale < 0:
        return None
    dtype = type_of(term.integers).dtype
    pooled = layer.b.aten("max_pool2d", [term.integers, *operands[1:]], layer.shape, dtype)
    return replace(real, terms=(replace(term, integers=pooled),))


def _mean(layer: Layer) -> Scaled | None:
    rank = len(type_of(layer.op.operands[0]).shape)
    if not layer.is_fixed(1):
        return None
    return _averaged(layer, [axis % rank for axis in layer.known[1] or range(rank)], layer.known[2])


def _averaged(layer: Layer, axes: list[int], keep: bool) -> Scaled | None:
    real, before = layer.scaled[0], type_of(layer.op.operands[0]).shape
    count = math.prod(before[axis] for axis in axes)
    if real is None or not count or (real := _whole(layer, real, before, count)) is None:
        return None
    [term] = real.terms
    sums = summed(layer.b, term.integers, axes, keep)
    return replace(real, terms=(Term(sums, term.scale / count, term.bound * count),))


def _adaptive_average_pool(layer: Layer) -> Scaled | None:
    before = type_of(layer.op.operands[0]).shape
    if len(before) != 4 or any(size % pooled for size, pooled in zip(before[2:], layer.shape[2:])):
        return None
    sizes = [size // pooled for size, pooled in zip(before[2:], layer.shape[2:])]
    return _windows_averaged(layer, sizes, Window(sizes, [0, 0], [1, 1], before[1]), True)


def _average_pool(layer: Layer) -> Scaled | None:
    sizes, strides, padding, rounds_up, counts_padding, divisor = layer.known[1:]
    if len(layer.shape) != 4 or not layer.is_fixed(1) or rounds_up or divisor:
        return None
    strides, dilations = strides[:2], strides[2:]  # torch-mlir's way to give ONNX's dilations.
    if any(dilation != 1 for dilation in dilations) or len(padding) > 2:
        return None
    window = Window(_each(strides or sizes, 2), _each(padding, 2), [1, 1], layer.shape[1])
    return _windows_averaged(layer, _each(sizes, 2), window, counts_padding)


def _windows_averaged(
    layer: Layer, sizes: list[int], window: Window, counts_padding: bool
) -> Scaled | None:
    """A convolution of each channel with ones, unless the window is the whole image."""
    image = type_of(layer.op.operands[0]).shape[2:]
    if tuple(sizes) == image and not any(window.padding):
        return _averaged(layer, [2, 3], keep=True)
    if (x := Bytes.of(layer.scaled[0])) is None:
        return None
    ones = layer.b.value(np.ones((window.groups, 1, *sizes), np.int8))
    sums = convolution(layer.b, x, Bytes(ones, np.ones(()), np.zeros(())), window, layer.shape)
    counts = []
    for axis, size in enumerate(sizes):
        starts = np.arange(layer.shape[2 + axis]) * window.strides[axis] - window.padding[axis]
        inside = np.minimum(starts + size, image[axis]) - np.maximum(starts, 0)
        counts.append(np.where(counts_padding, size, inside))
    return sums and sums.affine(compact(1 / np.outer(counts[0], counts[1])))


def _each(figures: list[int], count: int) -> list[int]:
    """One figure may stand for all dimensions."""
    return figures * count if len(figures) == 1 else figures


_RULES: dict[str, Callable[[Layer], Scaled | None]] = {
    f"aten.{name}": rule
    for rule, names in {
        _add: "add.Tensor add.Scalar sub.Tensor sub.Scalar",
        _multiply: "mul.Tensor mul.Scalar div.Tensor div.Scalar",
        _clamp: "relu relu6 hardtanh clamp clamp.Tensor clamp_min clamp_min.Tensor clamp_max",
        _convolution: "convolution",
        _matrix_product: "mm bmm matmul",
        _pad: "pad constant_pad_nd",
        _max_pool: "max_pool2d max_pool2d_with_indices",
        _mean: "mean.dim",
        _average_pool: "avg_pool2d",
        _adaptive_average_pool: "adaptive_avg_pool2d _adaptive_avg_pool2d",
    }.items()
    for name in names.split()
}
