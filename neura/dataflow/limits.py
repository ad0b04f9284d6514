"""The hardware limits that the compiler obeys, and whether a kernel keeps to them."""

from dataclasses import asdict, replace
from functools import lru_cache

from neura.arch.model import Architecture, Limits
from neura.arch.schema import ARRAY_LIMITS, TILE_LIMITS, Number
from neura.encoding.allocation import Allocation, allocate
from neura.encoding.sizes import PastLimit, sizes_of
from neura.isa.kernel import Kernel
from neura.isa.support import is_short

_BOUNDLESS = 1 << 30


@lru_cache(maxsize=16)
def obeyed(arch: Architecture) -> Limits:
    """Those that the file gives. With buses, all: the simulator then counts a real circuit's.

    With short words too, since the proofs that values fit them rest on the pipeline's depth.
    """
    return Limits(**asdict(sizes_of(arch))) if arch.buses or is_short(arch) else arch.limits


def is_limited(arch: Architecture) -> bool:
    return obeyed(arch) != Limits()


@lru_cache(maxsize=16)
def _circuit(arch: Architecture, lifted: tuple[str, ...]) -> Architecture:
    """The array with the largest size for each limit that is `lifted` or need not be obeyed."""
    sizes = asdict(obeyed(arch))
    for key, kind in (TILE_LIMITS | ARRAY_LIMITS).items():
        if isinstance(kind, Number) and (key in lifted or sizes[key] is None):
            sizes[key] = kind.high if key.endswith("width") or key == "operands" else _BOUNDLESS
    return replace(arch, limits=Limits(**sizes))


def past_limit(kernel: Kernel, arch: Architecture) -> PastLimit | None:
    try:
        if is_limited(arch):
            allocate(kernel, _circuit(arch, ()))
    except PastLimit as past:
        return past
    return None


def needs_of(kernel: Kernel, arch: Architecture) -> Allocation:
    """What the kernel takes, wherever its ops stand. Raises PastLimit if no mapping could fit."""
    return allocate(kernel, _circuit(arch, ("constants", "kept_values", "pipeline_stages")))
