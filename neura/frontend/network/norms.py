"""Folds a batch norm into the convolution before it."""

from typing import Any

import numpy as np

from neura.frontend.network.graph import Network
from neura.frontend.network.tensors import (
    Array,
    Builder,
    constant,
    is_none,
    is_plain,
    name_of,
    type_of,
)


def fold_norms(network: Network) -> None:
    """Moves constant factors and offsets of a convolution's channels into its weights and bias.

    Before:  (conv(x, w) - mean) * factor + shift
    After:   conv(x, w * factor, bias = shift - mean * factor)
    """
    for conv in [op for op in network.ops() if name_of(op) == "aten.convolution"]:
        weights, bias = (constant(network, conv.operands[n]) for n in (1, 2))
        is_transposed = constant(network, conv.operands[6])
        if (
            weights is None
            or weights.dtype not in (np.float32, np.float64)
            or is_transposed
            or not is_plain(conv.result)
        ):
            continue
        if bias is None and not is_none(conv.operands[2]):
            continue
        factor = np.ones(len(weights))
        bias = np.zeros(len(weights)) if bias is None else bias
        folded = False
        while (user := _only_user(conv)) and (step := _by_channel(network, user, conv.result)):
            factor, bias, folded = factor * step[0], bias * step[0] + step[1], True
            user.results[0].replace_all_uses_with(conv.result)
            user.erase()
        if folded:
            b, scaled = Builder(network, conv), (weights.T * factor).T
            conv.operands[1] = b.value(scaled.astype(weights.dtype))
            conv.operands[2] = b.value(bias.astype(weights.dtype))


def _only_user(op: Any) -> Any:
    users = [use.owner.operation for use in op.result.uses]
    return users[0] if len(users) == 1 and len(users[0].results) == 1 else None


def _by_channel(network: Network, op: Any, tensor: Any) -> tuple[Array, Array] | None:
    """The factor and the offset, if the op gives `tensor * factor + offset` for each channel."""
    if op.operands[0] != tensor or op.result.type != tensor.type:
        return None
    name, given = name_of(op), [constant(network, operand) for operand in op.operands[1:]]
    if name == "aten.batch_norm" and all(each is not None for each in given):
        factor, shift, mean, variance, is_training, _, epsilon, _ = given
        factor = factor / np.sqrt(variance.astype(float) + epsilon)
        step = None if is_training else (factor, shift - mean * factor)
    elif name in ("aten.mul.Tensor", "aten.add.Tensor", "aten.sub.Tensor"):
        step = _arithmetic(name, given, len(type_of(tensor).shape))
    else:
        return None
    return step if step and np.isfinite(step[0]).all() and np.isfinite(step[1]).all() else None


def _arithmetic(name: str, given: list[Any], rank: int) -> tuple[Array, Array] | None:
    if any(each is None for each in given):
        return None
    other = np.array(given[0], float, ndmin=rank)
    if other.size != other.shape[1]:
        return None
    if name == "aten.mul.Tensor":
        return other.ravel(), np.zeros(1)
    return np.ones(1), other.ravel() * (given[1] if name == "aten.add.Tensor" else -given[1])
