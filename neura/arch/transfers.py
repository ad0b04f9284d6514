"""What it costs to move data between the host's memory and an array's own."""

from functools import lru_cache

from neura.arch.model import Architecture, Coord
from neura.arch.topology import base_links

WORD_BYTES = 4
"""Banks interleave by words of this size."""


@lru_cache(maxsize=16)
def _routes(topology: str, rows: int, columns: int) -> dict[Coord, tuple[Coord, ...]]:
    neighbours: dict[Coord, list[Coord]] = {}
    for source, target in sorted(base_links(topology, rows, columns)):
        neighbours.setdefault(source, []).append(target)
    routes: dict[Coord, tuple[Coord, ...]] = {(0, 0): ((0, 0),)}
    reached: list[Coord] = [(0, 0)]
    for at in reached:
        for other in neighbours.get(at, ()):
            if other not in routes and at in neighbours.get(other, ()):
                routes[other] = (*routes[at], other)
                reached.append(other)
    return routes


def position(arch: Architecture, array: int) -> Coord:
    row, column = divmod(array, arch.system.columns if arch.system else 1)
    return column, row


def route(arch: Architecture, array: int) -> tuple[Coord, ...]:
    """A shortest way from (0, 0) to the array, both included; empty if there is none."""
    if arch.system is None:
        return ((0, 0),)
    routes = _routes(arch.system.topology, arch.system.rows, arch.system.columns)
    return routes.get(position(arch, array), ())


def link_cycles(arch: Architecture, size: float) -> float:
    """How long `size` bytes occupy each link between arrays that they cross."""
    return -(-size // arch.system.bandwidth) if arch.system else 0


def transfer_cycles(arch: Architecture, array: int, size: float) -> float:
    """How long `size` bytes occupy the array's engine, from start to arrival."""
    hops, pad = len(route(arch, array)) - 1, arch.arrays[array].scratchpad
    moving = link_cycles(arch, size) if hops else 0
    if pad:
        moving = max(moving, -(-size // min(pad.bandwidth, pad.banks * WORD_BYTES)))
    return (pad.latency if pad else 0) + (hops * arch.system.latency if arch.system else 0) + moving
