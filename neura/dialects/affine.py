"""The affine dialect, with MLIR's syntax and meaning.

Unlike MLIR, it takes any `index` value as a dimension or a symbol.
"""

from xdsl.ir import Dialect

from neura.dialects.affine_control import ForOp, IfOp, ParallelOp, YieldOp
from neura.dialects.affine_shorthand import DelinearizeIndexOp, LinearizeIndexOp, PrefetchOp
from neura.dialects.affine_values import ApplyOp, LoadOp, MaxOp, MinOp, StoreOp

__all__ = [
    "Affine",
    "ApplyOp",
    "DelinearizeIndexOp",
    "ForOp",
    "IfOp",
    "LinearizeIndexOp",
    "LoadOp",
    "MaxOp",
    "MinOp",
    "ParallelOp",
    "PrefetchOp",
    "StoreOp",
    "YieldOp",
]

Affine = Dialect(
    "affine",
    [
        ApplyOp,
        DelinearizeIndexOp,
        ForOp,
        IfOp,
        LinearizeIndexOp,
        LoadOp,
        MaxOp,
        MinOp,
        ParallelOp,
        PrefetchOp,
        StoreOp,
        YieldOp,
    ],
)
