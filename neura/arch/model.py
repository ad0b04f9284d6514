"""An array of tiles and the system around it, with every default and override resolved."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

from neura.arch.fused import FusedOp

Coord = tuple[int, int]
"""(x, y): x is the column and grows east, y is the row and grows north."""

REGISTERS_PER_FILE = 8
"""Register r is in file r // 8. A file has one read port and one write port."""

RegisterAt = tuple[Coord | int, int]
"""A register as the array has it: its tile, or the row that shares it, and its number there."""

MAX_OPERANDS = 4
"""How many of an op's operands may come from links and registers."""

LEAST_BUS_LATENCY = 6
"""The cycles that a transfer over the data bus takes beyond its beats, at the least."""


@dataclass(frozen=True, slots=True)
class Tile:
    """A processing element. It starts one op a cycle on one of its units.

    `registers` is a whole number of files or, where forwarding takes the slot, part of one.
    """

    at: Coord
    units: frozenset[str]
    registers: int


@dataclass(frozen=True, slots=True)
class Link:
    """A one-way connection between two tiles, which takes one value a cycle.

    One driven in cycle t is at `target` in cycle t + latency.
    """

    source: Coord
    target: Coord
    latency: int = 1


@dataclass(frozen=True, slots=True)
class SharedRegisters:
    """A whole number of files, each of which any tile of the row can read and write.

    A tile numbers these registers after its own.
    """

    row: int
    registers: int


@dataclass(frozen=True, slots=True)
class Costs:
    """Cycles spent outside the array."""

    host_op: int = 1
    host_iteration: int = 1
    launch: int = 4
    launch_value: int = 1
    config_slot: int = 1

    def of_launch(self, values: int) -> int:
        """The cycles of a launch that passes and collects so many values."""
        return self.launch + values * self.launch_value


@dataclass(frozen=True, slots=True)
class Scratchpad:
    """The only memory that its array's tiles reach. `bandwidth` is in bytes a cycle."""

    bytes: int = 16384
    banks: int = 16
    latency: int = 8
    bandwidth: int = 16


@dataclass(frozen=True, slots=True)
class Limits:
    """The sizes of the circuit that a kernel must fit. None sets no limit."""

    data_width: int | None = None
    """The bits of a link, a register and a unit."""
    constants: int | None = None
    """The entries of a tile's constant memory."""
    operands: int | None = None
    """The operands of an op. An access's buffer and its immediate indices do not count."""
    initial_values: int | None = None
    """The greatest distance of a carried operand."""
    kept_values: int | None = None
    """The registers of a tile that keep an op's last value: a counter's, or a kernel's result."""
    address_width: int | None = None
    """The bits of addresses, strides and offsets."""
    float_remainder: bool | None = None
    """Whether the `fdiv` unit has `frem`."""
    counter_depth: int | None = None
    """The levels of the counter chain."""
    pipeline_stages: int | None = None
    """Every op has time // II below this."""
    launch_values: int | None = None
    """The distinct values that a launch writes to the tiles."""


@dataclass(frozen=True, slots=True)
class Restrictions:
    """What a machine that others built may lack. A target sets these; no architecture file can."""

    machine: str | None = None
    """Its name, for messages."""
    forwarding_takes_slot: bool = False
    """Whether a tile has an output register in place of a crossbar.

    The tile and its neighbours can read what it made in the cycle before. To pass a value on, or
    to keep it there, takes the tile's slot. Its registers have no limit on reads.
    """
    immediate_bits: int | None = None
    """With this, an instruction has room for one signed constant of so many bits."""
    instructions: int | None = None
    """With this, the ops of an iteration are spelt out in a program of at most so many cycles."""

    def encoded(self, immediates: Sequence[int | None]) -> Sequence[int | None]:
        """Those of an op's immediates that its instruction holds. None is a launch's value.

        Each of the others takes a register of the op's tile for the whole run.
        """
        if self.immediate_bits is None:
            return immediates
        most = 1 << self.immediate_bits - 1
        return [n for n in immediates if n is not None and -most <= n < most][:1]


@dataclass(frozen=True, slots=True)
class Buses:
    """The widths, in bits, of the bus that controls the arrays and of the one that moves data."""

    control_width: int = 32
    data_width: int = 128
    direct_transfers: bool = False
    """Whether the engines can move data from one local buffer to another."""


@dataclass(frozen=True, slots=True)
class System:
    """A grid of arrays. Array n is at (n % columns, n // columns); `others` are those after 0.

    A link between arrays moves `bandwidth` bytes a cycle, and adds `latency` cycles.
    """

    rows: int
    columns: int
    topology: str
    others: tuple["Architecture", ...]
    bandwidth: int = 16
    latency: int = 4


@dataclass(frozen=True)
class Architecture:
    """One array. Removed tiles and their links are absent; both are sorted by position.

    If there are several, this is the one at (0, 0), and `system` has the rest. All have the same
    `limits` and `buses`.

    With `support_counter` some tile has a `counter` unit; without it none has. `fused_ops` are
    those of the file's that some tile has the unit of, sorted by name.
    """

    rows: int
    columns: int
    ctrl_mem_items: int
    support_counter: bool
    tiles: tuple[Tile, ...]
    links: tuple[Link, ...]
    latencies: tuple[tuple[str, int], ...] = ()
    costs: Costs = Costs()
    scratchpad: Scratchpad | None = None
    system: System | None = None
    limits: Limits = Limits()
    buses: Buses | None = None
    fused_ops: tuple[FusedOp, ...] = ()
    hops_per_cycle: int = 1
    """How many links of latency 1 a value can cross in one cycle."""
    shared_registers: tuple[SharedRegisters, ...] = ()
    """Sorted by row. Each such row has a tile."""
    restrictions: Restrictions = Restrictions()

    def __hash__(self) -> int:
        return self._hash

    def __getstate__(self) -> dict[str, object]:
        """Leaves out what is cached: a hash holds in one process only."""
        return {limit.name: getattr(self, limit.name) for limit in fields(self)}

    @cached_property
    def _hash(self) -> int:
        array = self.ctrl_mem_items, self.tiles, self.links, self.latencies
        return hash((*array, self.costs, self.limits, self.buses))

    @cached_property
    def arrays(self) -> tuple["Architecture", ...]:
        """Each array by itself."""
        return (replace(self, system=None), *self.system.others) if self.system else (self,)

    @property
    def is_lone(self) -> bool:
        """Whether there is one array with all data in reach, so that nothing is ever moved."""
        return self.system is None and self.scratchpad is None

    def reaches_home(self, array: int) -> bool:
        """Whether the array's tiles access the host's memory, where buffers start and end."""
        return array == 0 and self.scratchpad is None

    @property
    def has_direct_transfers(self) -> bool:
        """Whether data can move between two local buffers without passing the host's memory."""
        return self.buses is None or self.buses.direct_transfers

    @cached_property
    def tile_at(self) -> dict[Coord, Tile]:
        return {tile.at: tile for tile in self.tiles}

    @cached_property
    def link_between(self) -> dict[tuple[Coord, Coord], Link]:
        return {(link.source, link.target): link for link in self.links}

    @cached_property
    def units(self) -> frozenset[str]:
        """The units that at least one tile has."""
        return frozenset(unit for tile in self.tiles for unit in tile.units)

    @cached_property
    def shared_in(self) -> dict[int, int]:
        """For each row that has any, the number of its shared registers."""
        return {shared.row: shared.registers for shared in self.shared_registers}

    def registers_at(self, at: Coord) -> int:
        """How many registers the tile can name: its own, and then those of its row."""
        return self.tile_at[at].registers + self.shared_in.get(at[1], 0)

    def register(self, at: Coord, number: int) -> RegisterAt:
        """The register that the tile means by that number."""
        own = self.tile_at[at].registers
        return (at, number) if number < own else (at[1], number - own)

    def register_number(self, at: Coord, register: RegisterAt) -> int:
        """The inverse of `register`."""
        owner, number = register
        return number if owner == at else number + self.tile_at[at].registers

    def latency(self, unit: str | None) -> int:
        """An op started in cycle t drives its links and registers in cycle t + latency - 1."""
        return self._latencies.get(unit, 1)

    @cached_property
    def _latencies(self) -> dict[str | None, int]:
        return dict(reversed(self.latencies))


def corners_of(arch: Architecture) -> list[Architecture]:
    """The south-west squares of side 4, 8, 16 and so on that are smaller than the array."""
    found, side = [], 4
    while side < max(arch.rows, arch.columns):
        tiles = tuple(tile for tile in arch.tiles if max(tile.at) < side)
        rows = {tile.at[1] for tile in tiles}
        corner = replace(
            arch,
            rows=min(side, arch.rows),
            columns=min(side, arch.columns),
            tiles=tiles,
            shared_registers=tuple(x for x in arch.shared_registers if x.row in rows),
            links=tuple(link for link in arch.links if max(*link.source, *link.target) < side),
        )
        found.append(corner)
        side *= 2
    return found
