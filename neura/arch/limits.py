"""The keys that size the circuit, which hold for every array of a system."""

from neura.arch.model import LEAST_BUS_LATENCY, Architecture, Buses, Coord, Limits
from neura.arch.schema import ARRAY_LIMITS, TILE_LIMITS
from neura.arch.settings import Settings
from neura.errors import NeuraError

_FULL_ADDRESS_BITS = 32


def read_limits(spec: Settings) -> Limits:
    given = spec.section("tile_defaults").values | spec.section("per_cgra_defaults").values
    return Limits(**{key: given[key] for key in TILE_LIMITS | ARRAY_LIMITS if key in given})


def read_buses(spec: Settings) -> Buses | None:
    return Buses(**spec.section("buses").values) if "buses" in spec.values else None


def check_memory(array: Architecture, spec: Settings, at: Coord) -> None:
    """Refuses a memory that the array's addresses or its data bus cannot serve."""
    pad, bits = array.scratchpad, array.limits.address_width or _FULL_ADDRESS_BITS
    if bits < _FULL_ADDRESS_BITS and (pad is None or pad.bytes > 1 << bits):
        memory = f"a scratchpad of {pad.bytes} bytes" if pad else "no scratchpad"
        raise NeuraError(
            f"addresses of {bits} bits reach {1 << bits} bytes, and CGRA {at} has {memory}",
            spec.section("tile_defaults").places["address_width"],
            f"give every CGRA a scratchpad of at most {1 << bits} bytes, or widen the addresses",
        )
    if array.buses and pad and pad.latency < LEAST_BUS_LATENCY:
        raise NeuraError(
            f"a transfer over these buses takes at least {LEAST_BUS_LATENCY} cycles, "
            f"and CGRA {at} has a 'transfer_latency' of {pad.latency}",
            spec.places["buses"],
            f"raise 'transfer_latency' to {LEAST_BUS_LATENCY} or more, or remove 'buses'",
        )
