"""Ops that only rearrange a tensor's elements, and their folding into weights."""

from dataclasses import dataclass
from typing import Any

from neura.frontend.network.graph import Network
from neura.frontend.network.tensors import (
    Array,
    Builder,
    Value,
    constant,
    is_plain,
    name_of,
    type_of,
)

_RESHAPES = {
    *("aten.view", "aten._unsafe_view", "aten.reshape", "aten.flatten.using_ints"),
    *("aten.unflatten.int", "aten.squeeze", "aten.squeeze.dim", "aten.unsqueeze"),
    *("aten.clone", "aten.contiguous", "prims.collapse", "prims.squeeze"),
}


@dataclass(frozen=True)
class Rearrangement:
    """A permutation of the dimensions, if `order` is given, or else a change of shape."""

    shape: tuple[int, ...]
    order: tuple[int, ...] | None = None

    def of_array(self, array: Array) -> Array:
        return array.reshape(self.shape) if self.order is None else array.transpose(self.order)

    def of_tensor(self, b: Builder, tensor: Value) -> Value:
        if (known := constant(b.network, tensor)) is not None:
            return b.value(self.of_array(known))
        name, how = ("view", self.shape) if self.order is None else ("permute", self.order)
        return b.aten(name, [tensor, how], self.shape, type_of(tensor).dtype)


def rearrangement(network: Network, op: Any) -> Rearrangement | None:
    """What the op does to its first operand, if that is all that it does."""
    if (
        len(op.results) != 1
        or not op.operands
        or not all(map(is_plain, (op.operands[0], op.result)))
    ):
        return None
    name, shape = name_of(op), type_of(op.result).shape
    given = [constant(network, operand) for operand in op.operands[1:]]
    order = list(range(len(shape)))
    if name in _RESHAPES or (name == "aten.expand" and shape == type_of(op.operands[0]).shape):
        return Rearrangement(shape)
    if name == "aten.t":
        return Rearrangement(shape, tuple(reversed(order)))
    if name == "aten.permute" and given[0] is not None:
        return Rearrangement(shape, tuple(order[n] for n in given[0]))
    if name == "aten.transpose.int" and None not in given:
        first, second = given
        order[first], order[second] = order[second], order[first]
        return Rearrangement(shape, tuple(order))
    return None


def fold_layouts(network: Network) -> None:
    """Stores each weight as its layer reads it: the matrix of ONNX's `Gemm` transposed, for one."""
    for op in network.ops():
        change = rearrangement(network, op)
        if change and constant(network, op.operands[0]) is not None:
            op.result.replace_all_uses_with(change.of_tensor(Builder(network, op), op.operands[0]))
            op.erase()
