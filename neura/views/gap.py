"""The gap between a kernel's cycles in a run and its bound, by cause."""

from dataclasses import dataclass

from neura.arch.model import Architecture
from neura.isa.kernel import Kernel
from neura.sim.usage import KernelUse

_SMALL = 0.1
"""A gap within this share of the kernel's cycles is not worth a name."""


@dataclass(frozen=True, slots=True)
class Gap:
    """The cycles that a kernel's ops would need if every tile started one in every cycle.

    `parts` has the kernel's other cycles, by their cause in the user's words.
    """

    bound: int
    parts: dict[str, int]

    @property
    def limited_by(self) -> str:
        gap = sum(self.parts.values())
        if gap <= _SMALL * (self.bound + gap):
            return "nothing"
        return max(self.parts, key=self.parts.__getitem__)


def gap_of(kernel: Kernel, use: KernelUse, arch: Architecture) -> Gap:
    """`arch` is the kernel's array."""
    bound = -(-use.iterations * len(kernel.ops) // len(arch.tiles))
    # A launch's last iteration may end before a whole II has passed.
    steady = min(use.iterations * kernel.ii, use.running_cycles)
    at_least_ii = min(use.iterations * max(kernel.rec_mii, kernel.res_mii), steady)
    at_least_ii = max(at_least_ii, bound)  # An edited bundle may state any RecMII and ResMII.
    first_configuration = use.config_cycles // max(use.configurations, 1)
    parts = {
        _why_tiles_idle(kernel, arch): at_least_ii - bound,
        "routing": steady - at_least_ii,
        "launches and pipeline fill": use.launch_cycles + use.running_cycles - steady,
        "first configuration": first_configuration,
        "reconfiguration": use.config_cycles - first_configuration,
        "bank stalls": use.stall_cycles,
    }
    return Gap(bound, {cause: cycles for cause, cycles in parts.items() if cycles})


def _why_tiles_idle(kernel: Kernel, arch: Architecture) -> str:
    """What would leave slots empty even at the least II."""
    if kernel.rec_mii >= max(kernel.res_mii, 2):
        return "a recurrence"
    if kernel.res_mii > -(-len(kernel.ops) // len(arch.tiles)):
        return "a scarce unit"
    return "too few ops"
