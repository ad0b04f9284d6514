"""Keeps a network's long sums of half floats in `float32`, as the frameworks do.

torch-mlir does so only for products of matrices and for convolutions. In `bfloat16`, a sum of ones
would stop growing at 256.
"""

import re

import numpy as np

from neura.frontend.network.graph import Network
from neura.frontend.network.tensors import Builder, is_half, is_plain, name_of, type_of

_TYPE_LAST = re.compile(
    r"aten\.(sum|mean|prod|cumsum|cumprod|log_softmax|linalg_vector_norm)(\.\w+)?"
)
"""The last operand of these may name the type to compute in."""
_OTHERS = re.compile(
    r"aten\._?((adaptive_)?avg_pool\dd|var|std|logsumexp|(instance|group|rms)_norm)(\.\w+)?"
)


def widen_sums(network: Network) -> None:
    """Later steps fuse the casts into the ops beside them.

    Before:  mean(x)
    After:   mean(x.float()).half()
    """
    for op in network.ops():
        name = name_of(op)
        names_type = _TYPE_LAST.fullmatch(name)
        is_sum = names_type or _OTHERS.fullmatch(name)
        if not (is_sum and is_plain(op.operands[0]) and is_half(op.result)):
            continue
        b, (shape, dtype) = Builder(network, op), type_of(op.result)
        operands = [b.cast(x, np.float32) if is_plain(x) else x for x in op.operands]
        if names_type:
            operands[-1] = None
        wide = b.aten(name.removeprefix("aten."), operands, shape, np.float32)
        op.result.replace_all_uses_with(b.cast(wide, dtype))
        op.erase()
