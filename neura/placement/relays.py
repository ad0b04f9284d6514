"""Relays: arrays that pass a tile on to others, so that it crosses the links near the host once.

When all arrays need the same tile, a few leaders fetch it from the host's memory. Each of the
others copies it from a leader, and runs one tile behind.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from neura.arch.model import Architecture, Coord
from neura.arch.transfers import route


def choose_leaders(
    arch: Architecture, arrays: Sequence[int], own: int, shared: int
) -> tuple[dict[int, int], int]:
    """The leader of each array that has one, and the load of the busiest link.

    Each array takes `own` bytes from the host's memory, and the same `shared` bytes. In turn, each
    gets those by the route whose busiest link has least to carry so far.
    """
    load: Counter[tuple[Coord, Coord]] = Counter()
    for array in arrays:
        load.update(dict.fromkeys(pairwise(route(arch, array)), own))
    leaders: dict[int, int] = {}
    sources: list[int | None] = [None]
    for array in arrays:
        ways = {source: route(arch, array, source or 0) for source in sources}
        busiest = {
            source: max((load[link] for link in pairwise(way)), default=0)
            for source, way in ways.items()
            if way
        }
        source = min(busiest, key=busiest.__getitem__)
        load.update(dict.fromkeys(pairwise(ways[source]), shared))
        if source is None:
            sources.append(array)
        else:
            leaders[array] = source
    return leaders, max(load.values(), default=0)
