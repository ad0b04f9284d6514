"""The walk that replaces a network's quantisers, and the float layers between them."""

from typing import Any

import numpy as np

from neura.frontend.network.graph import Network, is_used
from neura.frontend.network.integers.fixed_point import to_numbers
from neura.frontend.network.integers.layers import scaled_result
from neura.frontend.network.integers.quantizers import held, quantized, quantizer_of
from neura.frontend.network.integers.scaled import Scaled
from neura.frontend.network.tensors import Builder, Value, constant, type_of


def compute_in_integers(network: Network) -> None:
    """Leaves no quantiser. A network that has none stays as it is.

    Before:  quantize(relu(conv(dequantize(x), dequantize(w)) + bias))
    After:   clamp(((conv(x, w) * factor >> n) + offset) >> fraction)
    """
    forms: dict[Value, Scaled] = {}
    replaced = []
    for op in network.ops():
        if (real := _form_of(network, op, forms)) is not None:
            forms[op.results[0]] = real
            replaced.append(op)
    # Users go first, so only what a float layer or the caller needs is computed in floats.
    for op in reversed(replaced):
        if is_used(result := op.results[0]):
            b = Builder(network, op)
            result.replace_all_uses_with(to_numbers(b, forms[result], *type_of(result)))
        op.erase()


def _form_of(network: Network, op: Any, forms: dict[Value, Scaled]) -> Scaled | None:
    if (how := quantizer_of(network, op)) is None:
        return scaled_result(network, op, forms)
    source = op.operands[0]
    if how.quantizes:
        # The requantisation is part of the layer that it follows.
        b = Builder(network, op, source.location if source in forms else None)
        real = forms.get(source)
        return quantized(b, how, source, real if real and real.terms else None)
    known = constant(network, source)
    if known is not None and (known.dtype.itemsize > 1 or known.ndim < 2):
        return Scaled((), np.asarray((known - how.zero) * how.scale))  # Such as a bias.
    integers = forms.get(source) or held(Builder(network, op), source)
    return integers.affine(how.scale, -how.zero * how.scale)
