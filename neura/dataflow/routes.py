"""A mapping's routes as what each op and each move writes."""

from typing import NamedTuple

from neura.arch.model import Architecture, Coord
from neura.isa.kernel import Destination, Port, Register
from neura.mapper.graph import Mapping, Route

Place = Port | Register


class Writer(NamedTuple):
    """The op that makes the value of `node`, or a move that reads it from `source`.

    A move that `passes` sends it straight on, in the cycle in which it arrives.
    """

    node: int
    time: int
    tile: Coord
    source: Place | None = None
    passes: bool = False


Writes = dict[Writer, dict[Destination, None]]


def follow(
    route: Route, latency: int, mapping: Mapping, arch: Architecture, writes: Writes
) -> Place:
    """Adds the route's writes, and returns where its consumer reads the value."""
    start = mapping.placements[route.source]
    tile, k = start.tile, latency
    place: Place | None = None
    while k < len(route.path):
        step = route.path[k]
        writer = Writer(route.source, start.time + (k - 1 if place else 0), tile, place)
        if len(step) == 3:
            reader = step[0], step[1]
            written = Register(arch.register_number(tile, arch.register(reader, step[2])))
            if place != written:
                writes.setdefault(writer, {})[written] = None
            tile, place, k = reader, Register(step[2]), k + 1
            continue
        for there in zip(step[::2], step[1::2]):
            writes.setdefault(writer, {})[Port(there)] = None
            cycles = 1 if there == tile else arch.link_between[tile, there].latency
            tile, place = there, Port(tile)
            writer = Writer(route.source, start.time + k - 1, tile, place, passes=True)
        k += cycles
    assert place is not None
    return place
