"""A cost model as the search uses it on a system: with bank stalls, and one host for all arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

from neura.arch.model import Architecture
from neura.cost.kernel_estimate import KernelEstimate
from neura.cost.model import CostModel
from neura.cost.timing import PARTS


@dataclass(frozen=True)
class OnSystem:
    """`model`, for a stage that is shared among so many `arrays`, each with so many `banks`.

    Its totals are the cycles of the stage times the arrays, without any transfer.
    """

    model: CostModel
    banks: int | None
    arrays: int

    def kernel(self, estimate: KernelEstimate, arch: Architecture) -> tuple[float, float, float]:
        ii, length, config = self.model.kernel(estimate, arch)
        stalls = self.model.stalls(estimate, ii, self.banks) if self.banks else 0
        return ii + stalls, length + stalls, config

    def stalls(self, estimate: KernelEstimate, ii: float, banks: int) -> float:
        return 0

    def total(self, parts: Sequence[float]) -> float:
        """The host launches for one array after another, so it may be what sets the pace."""
        by_host = sum(parts[PARTS.index(name)] for name in ("launch", "config", "host"))
        return max(self.model.total(parts), self.arrays * by_host)
