"""What the mapper is given and what it returns: plain values, free of any IR."""

from dataclasses import dataclass
from typing import Literal

from neura.arch.model import Architecture, Coord
from neura.errors import NeuraError


class MappingError(NeuraError):
    """The graph does not map on the array. The cause says why."""


@dataclass(frozen=True, slots=True)
class Node:
    """An op. It takes one slot of a tile that has `unit`, or of any tile if that is None.

    The search keeps it off the tiles that are `barred`. Its `immediates` matter only where an
    instruction has little room for them. If it `keeps` its value, that takes a register of its own.
    """

    op: str
    unit: str | None
    barred: frozenset[Coord] = frozenset()
    immediates: tuple[int | None, ...] = ()
    keeps: bool = False

    def reserved_registers(self, arch: Architecture) -> int:
        """How many of its tile's registers it takes for the whole run."""
        return len(self.immediates) - len(arch.restrictions.encoded(self.immediates)) + self.keeps


@dataclass(frozen=True, slots=True)
class Edge:
    """A dependence between two nodes.

    Iteration n + `distance` of node `target` depends on iteration n of node `source`.

    A data edge needs a route, which must not end in a register if it is `over_link`. An order edge
    only says that the target starts at least `delay` cycles after the source.
    """

    source: int
    target: int
    distance: int = 0
    kind: Literal["data", "order"] = "data"
    delay: int = 1
    over_link: bool = False


@dataclass(frozen=True, slots=True)
class Graph:
    """One iteration of a loop. Edges name nodes by their position.

    If the loop `is_long`, little work is spent on the length of its schedule.
    """

    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]
    is_long: bool = False


CERTAIN = 64


@dataclass(frozen=True, slots=True)
class Conflicts:
    """How likely each two of some `nodes` are to stall the array if they share a slot.

    That depends on how many stages later than the second the first starts, from -`reach` to
    `reach`; the two ends stand for all that is further. `chances` goes by the first, the second
    and those stages, from 0 to CERTAIN.
    """

    nodes: tuple[int, ...]
    reach: int
    chances: bytes


@dataclass(frozen=True, slots=True)
class Placement:
    """Where and when a node starts in iteration 0."""

    tile: Coord
    time: int


Step = tuple[int, ...]
"""Where a value is in one cycle: (x, y), or (x, y, r) when it waits in register r.

Several hops in one cycle are the x and y of each tile that they lead to, in a row.
"""


@dataclass(frozen=True, slots=True)
class Route:
    """The path of one value to one consumer.

    `path` has a step for each cycle from the source's time to the target's time + distance × II.
    It starts with the source's tile, once for each cycle of the op's latency. After that, a hop
    is the tile it leads to, once for each cycle of the link's latency, and a wait is a register
    of the tile that the value is at. A wait in a shared register names the tile that reads it.
    Where forwarding takes the slot, a hop to the same tile is a read of its own output register.
    """

    source: int
    target: int
    distance: int
    path: tuple[Step, ...]


@dataclass(frozen=True, slots=True)
class Mapping:
    """A modulo schedule: a placement for each node and a route for each data edge, in order.

    The earliest node starts at time 0.
    """

    ii: int
    placements: tuple[Placement, ...]
    routes: tuple[Route, ...]
