"""A kernel as the array holds it: the instructions of every tile."""

from dataclasses import dataclass

from neura.arch.model import Architecture, Coord
from neura.errors import Location
from neura.isa.ops import ENTRIES, unit_of
from neura.isa.types import BufferType, Constant, Type, lanes_of

MOVE = "data_mov"
"""Forwards a value. It runs beside the tile's op and takes no slot."""

MAX_TIME = 1 << 16
"""The latest cycle of an iteration in which an instruction may run."""


@dataclass(frozen=True, slots=True)
class Port:
    """The link from (as a source) or to (as a destination) another tile."""

    other: Coord


@dataclass(frozen=True, slots=True)
class Register:
    """One of a tile's own registers, or after those, one that its row shares."""

    number: int


@dataclass(frozen=True, slots=True)
class Argument:
    """A value passed at launch."""

    number: int


@dataclass(frozen=True, slots=True)
class Result:
    """A value passed out. It keeps the last word written to it."""

    number: int


Immediate = Constant | Argument
Destination = Port | Register | Result


@dataclass(frozen=True, slots=True)
class Source:
    """An operand. Iteration n reads `initial[n]` if there is one, and otherwise `place`."""

    place: Port | Register | Immediate
    initial: tuple[Immediate, ...] = ()


@dataclass(frozen=True, slots=True)
class Instruction:
    """An op or a move in a tile's control memory.

    It runs on `tile` in cycle `time` + n × II, for each iteration n.

    `types` are those of the sources, where a buffer's is "buffer"; `type` is the result's. If
    `guarded`, the last source is a predicate, and while it is false the op has no effect and gives
    zero. Each of the `subscripts` of an indexed access is a constant, then a factor for each index
    operand; if `flat`, there is one, which counts elements from the buffer's first. `level` is the
    counter that a `counter` reads. A move that `passes` takes what its link is being driven with in
    this cycle, and not what it has from the one before.
    """

    id: int
    tile: Coord
    time: int
    opcode: str
    sources: tuple[Source, ...]
    destinations: tuple[Destination, ...]
    types: tuple[str, ...] = ()
    type: str | None = None
    guarded: bool = False
    subscripts: tuple[tuple[int, ...], ...] = ()
    flat: bool = False
    level: int = 0
    location: Location | None = None
    passes: bool = False

    @property
    def stores(self) -> bool:
        return self.opcode != MOVE and ENTRIES[self.opcode].stores

    @property
    def accesses_memory(self) -> bool:
        return self.opcode != MOVE and ENTRIES[self.opcode].accesses

    @property
    def is_cast(self) -> bool:
        return self.opcode != MOVE and unit_of(self.opcode) == "type_conv"

    @property
    def buffer(self) -> int:
        """The number of the argument that an access or a `gep` goes through."""
        place = self.sources[1 if self.stores else 0].place
        assert isinstance(place, Argument)
        return place.number

    def latency(self, arch: Architecture) -> int:
        return 1 if self.opcode == MOVE else arch.latency(unit_of(self.opcode))


@dataclass(frozen=True, slots=True)
class Kernel:
    """A modulo-scheduled loop, as the instructions that an array runs.

    `counters` are (start, end, step), outermost first; without any, an `exit` ends the run.

    `results` gives the type of each, and the value that it has if nothing writes it. `limit` says
    what sets the II, and `advice` what would lower it.
    """

    name: str
    ii: int
    rec_mii: int
    res_mii: int
    parameters: tuple[Type, ...]
    counters: tuple[tuple[Immediate, Immediate, Immediate], ...]
    results: tuple[tuple[str, Immediate], ...]
    instructions: tuple[Instruction, ...]
    location: Location | None = None
    limit: str = ""
    advice: str = ""
    optimal: bool = False
    array: int = 0

    @property
    def ops(self) -> list[Instruction]:
        return [instruction for instruction in self.instructions if instruction.opcode != MOVE]

    def lanes(self, access: Instruction) -> int:
        """The elements that an access moves: one, or more for a packed load."""
        buffer = self.parameters[access.buffer]
        assert isinstance(buffer, BufferType)
        return lanes_of(buffer, access.type) if access.type else 1

    def length(self, arch: Architecture) -> int:
        """The cycles from the start of an iteration to the end of its last op."""
        return max((op.time + op.latency(arch) for op in self.ops), default=1)

    def configuration_cycles(self, arch: Architecture) -> int:
        slots = {
            (instruction.tile, instruction.time % self.ii) for instruction in self.instructions
        }
        return len(slots) * arch.costs.config_slot

    def launch_cycles(self, arch: Architecture) -> int:
        """The cost of starting a run and of collecting its results."""
        values = len(self.results) + sum(map(launch_values, self.parameters))
        return arch.costs.of_launch(values)


def launch_values(type: Type) -> int:
    """How many values a launch passes for one argument."""
    return 1 + (type.shape + type.strides).count(None) if isinstance(type, BufferType) else 1
