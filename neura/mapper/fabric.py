"""An array, or a corner of one, in the engine's terms."""

from array import array
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import accumulate

from neura.arch.model import REGISTERS_PER_FILE, Architecture, corners_of
from neura.mapper.engine.state import FAR, Ints, State, measure
from neura.mapper.native import run

MOST_FILES = 16
"""The register files of one tile that the mapper will use."""


def ints(values: Iterable[int]) -> Ints:
    return array("q", values)


def filled(count: int, value: int = 0) -> Ints:
    return array("q", [value]) * count


def starts(sizes: Iterable[int]) -> Ints:
    """Where each run begins, and the last one ends, when runs of these sizes lie end to end."""
    return ints(accumulate(sizes, initial=0))


def blank_state() -> State:
    s = State()
    vars(s).update({name: 0 for name, kind in State.__annotations__.items() if kind is int})
    return s


class Fabric:
    """Numbers the tiles, links and register files of an array."""

    def __init__(self, arch: Architecture) -> None:
        self.arch = arch
        number = {tile.at: k for k, tile in enumerate(arch.tiles)}
        # A tile's level links come first, so that its first and last ways to a goal differ most.
        self.links = [
            (number[link.source], number[link.target], link.latency)
            for link in sorted(
                arch.links, key=lambda k: (number[k.source], k.source[1] != k.target[1], k.target)
            )
            if link.source != link.target
        ]
        self.files = [min(tile.registers // REGISTERS_PER_FILE, MOST_FILES) for tile in arch.tiles]
        self.successors: list[list[int]] = [[] for _ in arch.tiles]
        self.predecessors: list[list[int]] = [[] for _ in arch.tiles]
        for source, target, _ in self.links:
            self.successors[source].append(target)
            self.predecessors[target].append(source)

    def storage(self, ii: int) -> int:
        """How many values can be on their way at once. A file takes in one a cycle."""
        in_registers = sum(self.files) * min(ii, REGISTERS_PER_FILE)
        return in_registers + sum(latency for _, _, latency in self.links)

    def state(self) -> State:
        """A new state that describes this array."""
        s = State()
        vars(s).update(vars(self._template))
        return s

    @cached_property
    def _template(self) -> State:
        s = blank_state()
        s.tiles = len(self.files)
        s.first_link = starts(map(len, self.successors))
        s.link_target = ints(target for _, target, _ in self.links)
        s.link_latency = ints(latency for _, _, latency in self.links)
        s.first_file = starts(self.files)
        s.bare = int(0 in self.files)
        s.write_ports = len(self.links)
        s.read_ports = s.write_ports + sum(self.files)
        s.registers = s.read_ports + sum(self.files)
        s.distance, s.trail, s.seen = filled(s.tiles**2, FAR), filled(s.tiles), filled(s.tiles)
        run(measure, s, work=4 * s.tiles**2)
        s.work = 0
        return s


@lru_cache(maxsize=4)
def corners(arch: Architecture) -> tuple[Fabric, ...]:
    """The array's corners, and last the whole array."""
    return tuple(map(Fabric, (*corners_of(arch), arch)))
