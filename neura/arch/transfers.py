"""What it costs to move data between an array's own memory and the host's, or another array's."""

from functools import lru_cache

from neura.arch.model import Architecture, Coord
from neura.arch.topology import base_links

WORD_BYTES = 4
"""Banks interleave by words of this size."""


@lru_cache(maxsize=256)
def _routes(topology: str, rows: int, columns: int, start: Coord) -> dict[Coord, tuple[Coord, ...]]:
    neighbours: dict[Coord, list[Coord]] = {}
    for source, target in sorted(base_links(topology, rows, columns)):
        neighbours.setdefault(source, []).append(target)
    routes: dict[Coord, tuple[Coord, ...]] = {start: (start,)}
    reached: list[Coord] = [start]
    for at in reached:
        for other in neighbours.get(at, ()):
            if other not in routes and at in neighbours.get(other, ()):
                routes[other] = (*routes[at], other)
                reached.append(other)
    return routes


def position(arch: Architecture, array: int) -> Coord:
    row, column = divmod(array, arch.system.columns if arch.system else 1)
    return column, row


def route(arch: Architecture, array: int, start: int = 0) -> tuple[Coord, ...]:
    """A shortest way from array `start` to the array, both included; empty if there is none."""
    if (system := arch.system) is None:
        return ((0, 0),)
    routes = _routes(system.topology, system.rows, system.columns, position(arch, start))
    return routes.get(position(arch, array), ())


def link_cycles(arch: Architecture, size: float) -> float:
    """How long `size` bytes occupy each link between arrays that they cross."""
    return -(-size // arch.system.bandwidth) if arch.system else 0


def transfer_cycles(arch: Architecture, array: int, size: float, other: int | None = None) -> float:
    """How long `size` bytes occupy the array's engine, from start to arrival.

    The far end is the memory of array `other`, which may be the same array, or else the host's.
    """
    hops = len(route(arch, array, other or 0)) - 1
    ends = (array,) if other is None else (array, other)
    pads = [pad for end in ends if (pad := arch.arrays[end].scratchpad)]
    # Without a scratchpad, an engine is as wide as a link.
    moving = link_cycles(arch, size) if hops or (other == array and not pads) else 0
    for pad in pads:
        in_banks = 2 * size if other == array else size
        moving = max(moving, -(-size // pad.bandwidth), -(-in_banks // (pad.banks * WORD_BYTES)))
    latency = max((pad.latency for pad in pads), default=0)
    return latency + (hops * arch.system.latency if arch.system else 0) + moving
