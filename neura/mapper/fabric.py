"""An array, or a corner of one, in the engine's terms."""

from array import array
from collections import Counter
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import accumulate, chain, permutations

from neura.arch.model import REGISTERS_PER_FILE, Architecture, Link, corners_of
from neura.mapper.engine.state import FAR, Ints, State, measure
from neura.mapper.native import run

MOST_FILES = 16
"""The register files of one tile, or of one row, that the mapper will use."""

_Way = tuple[int, int, int]
"""From one tile to another, in so many cycles."""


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
        self.forwards = arch.restrictions.forwarding_takes_slot
        links = [link for link in arch.links if link.source != link.target]
        if self.forwards:
            links += (Link(tile.at, tile.at) for tile in arch.tiles)
        # A tile's level links come first, so that its first and last ways to a goal differ most.
        self.links = [
            (number[link.source], number[link.target], link.latency)
            for link in sorted(
                links, key=lambda k: (number[k.source], k.source[1] != k.target[1], k.target)
            )
        ]
        counts = [tile.registers for tile in arch.tiles]
        self.file_size = min([REGISTERS_PER_FILE, *filter(None, counts if self.forwards else ())])
        self.files = [min(count // self.file_size, MOST_FILES) for count in counts]
        rows = range(1 + max((tile.at[1] for tile in arch.tiles), default=0))
        self.rows = [[number[at] for at in number if at[1] == row] for row in rows]
        self.shared = [
            min(arch.shared_in.get(row, 0) // REGISTERS_PER_FILE, MOST_FILES) for row in rows
        ]
        """For each row, its shared files."""
        self.files_in_reach = [own + self.shared[x.at[1]] for own, x in zip(self.files, arch.tiles)]
        self.successors: list[list[int]] = [[] for _ in arch.tiles]
        self.predecessors: list[list[int]] = [[] for _ in arch.tiles]
        for source, target, _ in self.links:
            self.successors[source].append(target)
            self.predecessors[target].append(source)

    @cached_property
    def through_files(self) -> list[_Way]:
        """From each tile to each other that shares a file with it."""
        rows = (tiles for tiles, files in zip(self.rows, self.shared) if files)
        return [(a, b, 1) for tiles in rows for a, b in permutations(tiles, 2)]

    def _leaps(self) -> list[_Way]:
        """From each tile to each that a value can reach in one cycle, over quick links."""
        quick: list[set[int]] = [set() for _ in self.files]
        for source, target, latency in self.links:
            if latency == 1:
                quick[source].add(target)
        reached = quick
        for _ in range(self.arch.hops_per_cycle - 1):
            reached = [tiles.union(*(quick[tile] for tile in tiles)) for tiles in reached]
        return [(source, target, 1) for source, tiles in enumerate(reached) for target in tiles]

    def storage(self, ii: int) -> int:
        """How many values can be on their way at once. A file takes in one a cycle."""
        in_registers = (sum(self.files) + sum(self.shared)) * min(ii, self.file_size)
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
        s.first_shared = ints(accumulate(self.shared, initial=sum(self.files)))
        s.row = ints(tile.at[1] for tile in self.arch.tiles)
        s.first_peer, s.peers = starts(map(len, self.rows)), ints(chain(*self.rows))
        s.files, s.bare = s.first_shared[-1], int(0 in self.files_in_reach)
        s.write_ports = len(self.links)
        s.read_ports = s.write_ports + s.files
        s.forwards, s.file_size = int(self.forwards), self.file_size
        s.units = s.read_ports + s.files
        s.registers = s.units + s.tiles * s.forwards
        s.hops = self.arch.hops_per_cycle
        s.by_links = s.distance = s.travel = _quickest(s.tiles, self.links)
        if self.through_files:
            s.distance = s.travel = _quickest(s.tiles, self.links + self.through_files)
        if s.hops > 1:
            s.travel = _quickest(s.tiles, self.links + self.through_files + self._leaps())
        return s


def _quickest(tiles: int, ways: list[_Way]) -> Ints:
    """The cycles from each tile to each other, over these ways."""
    s, ways, counts = blank_state(), sorted(ways), Counter(source for source, _, _ in ways)
    s.tiles, s.first_link = tiles, starts(counts[tile] for tile in range(tiles))
    s.link_target = ints(target for _, target, _ in ways)
    s.link_latency = ints(latency for _, _, latency in ways)
    s.distance, s.trail, s.seen = filled(tiles**2, FAR), filled(tiles), filled(tiles)
    run(measure, s, work=4 * tiles**2)
    return s.distance


@lru_cache(maxsize=4)
def corners(arch: Architecture) -> tuple[Fabric, ...]:
    """The array's corners, and last the whole array."""
    return tuple(map(Fabric, (*corners_of(arch), arch)))
