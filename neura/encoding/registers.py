"""The register map of the control bus, for the Verilog, the driver and the manual.

Every register has 64 bits. On a 32-bit bus its upper half is 4 bytes on: a write there is held
until the next write of a lower half, and counts as zero for the one after.
"""

import zlib
from dataclasses import astuple, dataclass
from enum import IntEnum, IntFlag
from functools import lru_cache

from neura.arch.fused import spell
from neura.arch.model import Architecture
from neura.encoding.control_word import control_word
from neura.encoding.sizes import bits_for, buses_of, sizes_of

FORMAT_VERSION = 1
"""Of the control word, the register map and the bitstream together."""

REGISTER_BITS = 64
REGISTER_BYTES = REGISTER_BITS // 8

TALLY_BITS = 48
"""Of a counter's trips, and of the counts of cycles and bytes: more than any run may have."""

DIMENSIONS = 3
"""The nested loops of one transfer descriptor."""

QUEUE_DEPTH = 8
"""The descriptors that an engine holds, the one in progress included."""


class AddressRegion(IntEnum):
    """The parts of an array's addresses."""

    CONTROL = 0
    LAUNCH_VALUE = 1
    TRIPS = 2
    WORD = 3
    CONSTANT = 4
    BINDING = 5
    KEPT = 6


class Control(IntEnum):
    """The registers of the control region. The first of a dimension's stands for all three."""

    IDENTITY = 0
    BUSY = 1
    CLEAR = 2
    START = 3
    LAUNCHES = 4
    BUSY_CYCLES = 5
    STALL_CYCLES = 6
    ABILITIES = 7
    HOME_ADDRESS = 8
    LOCAL_ADDRESS = 9
    COUNT = 10
    HOME_STRIDE = 13
    LOCAL_STRIDE = 16
    TRANSFER = 19
    TRANSFERS_DONE = 20
    TRANSFER_CYCLES = 21
    BYTES_IN = 22
    BYTES_OUT = 23
    MEMORY_ADDRESS = 24
    MEMORY_BYTE = 25
    MEMORY_HALF = 26
    MEMORY_WORD = 27
    DIRECT_BYTES = 28


class Ability(IntFlag):
    """The bits of ABILITIES: what some circuits of one identity lack. The first read 0 there."""

    DIRECT_TRANSFERS = 1
    HALF_CASTS = 2


@dataclass(frozen=True, slots=True)
class RegisterMap:
    """The layout of the control bus's addresses.

    An address is, from its top: the array, the region, the tile, the index, and 3 zero bits.

    In the region of the control words, the index is the slot and then `part_bits` that choose 64
    bits of the word.
    """

    array_bits: int
    tile_bits: int
    index_bits: int
    slot_bits: int
    part_bits: int
    level_bits: int
    length_bits: int
    region_bits: int = bits_for(len(AddressRegion))

    @property
    def bits(self) -> int:
        register = self.array_bits + self.region_bits + self.tile_bits + self.index_bits
        return register + bits_for(REGISTER_BYTES)

    def address(self, array: int, region: AddressRegion, index: int, tile: int = 0) -> int:
        register = (array << self.region_bits | region) << self.tile_bits | tile
        return (register << self.index_bits | index) * REGISTER_BYTES

    def locate(self, address: int) -> tuple[int, AddressRegion, int, int]:
        """The inverse of `address`."""
        rest, index = divmod(address // REGISTER_BYTES, 1 << self.index_bits)
        rest, tile = divmod(rest, 1 << self.tile_bits)
        array, region = divmod(rest, 1 << self.region_bits)
        return array, AddressRegion(region), index, tile

    def start(self, first_slot: int, ii: int, levels: int, length: int) -> int:
        """What is written to START."""
        word = (length - 1) << self.level_bits | levels
        return (word << self.slot_bits | ii - 1) << self.slot_bits | first_slot


@lru_cache(maxsize=16)
def register_map(arch: Architecture) -> RegisterMap:
    sizes, word = sizes_of(arch), control_word(arch)
    slots = max(array.ctrl_mem_items for array in arch.arrays)
    slot_bits, part_bits = bits_for(slots), bits_for(-(-word.bits // REGISTER_BITS))
    indices = (sizes.constants, sizes.launch_values + 1, sizes.kept_values + 1, max(Control) + 1)
    return RegisterMap(
        array_bits=bits_for(len(arch.arrays)),
        tile_bits=bits_for(max(len(array.tiles) for array in arch.arrays)),
        index_bits=max(slot_bits + part_bits, *map(bits_for, indices)),
        slot_bits=slot_bits,
        part_bits=part_bits,
        level_bits=bits_for(sizes.counter_depth + 1),
        length_bits=bits_for(sizes.pipeline_stages * slots + word.latencies[-1]),
    )


def identity(arch: Architecture) -> int:
    """What IDENTITY reads: a checksum of all in the architecture that shapes the circuit."""
    buses = tuple(filter(None, astuple(buses_of(arch))))  # An ability that is off adds nothing.
    facts: list[object] = [FORMAT_VERSION, astuple(sizes_of(arch)), buses]
    if system := arch.system:
        facts.append((system.columns, system.topology, system.bandwidth, system.latency))
    for array in arch.arrays:
        facts += [array.ctrl_mem_items, array.latencies]
        facts += [(tile.at, sorted(tile.units), tile.registers) for tile in array.tiles]
        facts += [(link.source, link.target, link.latency) for link in array.links]
        facts += [(op.name, spell(op.expression)) for op in array.fused_ops]
        facts += [("shared", *pair) for pair in array.shared_in.items()]
        facts += [("hops", array.hops_per_cycle)] if array.hops_per_cycle > 1 else []
        if pad := array.scratchpad:
            facts.append((pad.bytes, pad.banks, pad.latency, pad.bandwidth))
    return zlib.crc32(repr(facts).encode())
