"""The price of an op: the cycles that it must gain to be worth the time to compile it.

That time goes with the size of the kernels. In a program of many stages, most have too few cycles
to repay a kernel that fills the control memory.
"""

import math
from collections.abc import Sequence

from neura.arch.model import Architecture

_FEW_STAGES = 6
"""In a program with no more, ops are free."""
_RATE = 0.15
_SMALL_KERNEL = 32
"""One with fewer ops is no quicker to compile."""


def price_of_an_op(costs: Sequence[float], arch: Architecture) -> float:
    """For stages that take `costs` cycles as written, and at best would keep every tile busy.

    It grows with the root of their mean, so a longer program is still searched more closely.
    """
    if (count := len(costs)) <= _FEW_STAGES:
        return 0
    return _RATE * math.sqrt(sum(costs) / count / len(arch.tiles)) * (1 - _FEW_STAGES / count)


def charge_for(ops: int, price: float) -> float:
    """Of one kernel."""
    return price * max(ops, _SMALL_KERNEL)
