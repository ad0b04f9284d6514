"""The modules of an architecture's circuit, each with the sizes that its area grows with.

These follow the Verilog. A technology gives each size a weight.
"""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from neura.arch.model import REGISTERS_PER_FILE, Architecture
from neura.arch.units import GRAPH_UNITS, MEMORY_UNITS
from neura.encoding.control_word import control_word
from neura.encoding.costs import cycles_to_banks, link_latency
from neura.encoding.descriptors import lanes_of
from neura.encoding.sizes import bits_for, buses_of

UNITS, SRAM = "units", "SRAM"
MEMORY = "memory"
"""Is left out of the figures if an array has no scratchpad, or the library no SRAM macro."""

PART_OF = {
    "unit": UNITS,
    "tile": "routing",
    "register_file": "registers",
    "constant_memory": "constants",
    "control_memory": "control memory",
    "address": "memory ports",
    "load_store": "memory ports",
    "scratchpad": "crossbar",
    "sram": SRAM,
    "host_side": "transfers",
    "data_port": "transfers",
    "sequencer": "control",
    "control_port": "control",
    "array": "control",
    "top": "control",
}
"""Each kind of module that is synthesized on its own, and the part that it counts to."""

PARTS = tuple(dict.fromkeys(PART_OF.values()))

IN_THE_TILE = MEMORY_UNITS | {"counter", "return", *GRAPH_UNITS}
"""The units that are no module of their own."""

Sizes = dict[str, float]


class Component(NamedTuple):
    """So many modules of one `kind`."""

    kind: str
    copies: int
    sizes: Sizes


def components(arch: Architecture) -> Iterator[Component]:
    """All but the units and the SRAM."""
    buses = buses_of(arch)
    engines = [n for n in range(len(arch.arrays)) if not arch.reaches_home(n)]
    for array, copies in Counter(arch.arrays).items():
        for each in _of_an_array(arch, array):
            yield each._replace(copies=each.copies * copies)
    for number in engines:
        yield from _of_a_memory(arch, number)
    if engines:
        yield Component("data_port", 1, {"one": 1, "bus": buses.data_width})
    yield Component("control_port", 1, {"one": 1, "bus": buses.control_width})
    yield Component("top", 1, {"arrays": len(arch.arrays)})


def _of_an_array(arch: Architecture, array: Architecture) -> Iterator[Component]:
    word = control_word(arch)
    sizes, slots, tiles = word.sizes, array.ctrl_mem_items, len(array.tiles)
    width = sizes.data_width
    kinds = Counter((x.units, x.registers, array.registers_at(x.at)) for x in array.tiles)
    for (units, own, in_reach), copies in kinds.items():
        files = in_reach // REGISTERS_PER_FILE
        memory = [array.latency(unit) for unit in units & MEMORY_UNITS]
        results = len({1, *map(array.latency, units - set(GRAPH_UNITS))})
        waiting = sum(max(latency - 2 - cycles_to_banks(array), 0) for latency in memory)
        routing: Sizes = {
            "one": 1,
            "routes": width * (word.links + files) * (word.links + files + results),
            "operands": width * sizes.operands * (word.links + files + 2),
            "kept": width * sizes.kept_values * (results + 2),
            "units": width * len(units - IN_THE_TILE),
            "counter": width * ("counter" in units),
            "words": width * (word.links + waiting),
            "stages": sizes.pipeline_stages,
            "word": word.bits,
        }
        yield Component("tile", copies, routing)
        file: Sizes = {"bits": width, "late": width * (1 in memory)}
        yield Component("register_file", copies * own // REGISTERS_PER_FILE, file)
        read = sizes.operands * width + bool(memory) * (sizes.operands + 1) * sizes.address_width
        entry, binding = sizes.entry_width, bits_for(sizes.launch_values + 1)
        stored: Sizes = {"bits": entry, "read": read, "bindings": binding}
        yield Component("constant_memory", copies * sizes.constants, stored)
        if memory:
            terms = sizes.operands * sizes.address_width
            yield Component(
                "address", copies, {"sums": terms, "products": terms * sizes.address_width}
            )
            held = (width + sizes.address_width) * cycles_to_banks(array)
            yield Component("load_store", copies, {"bits": width, "held": held})
    yield Component("control_memory", tiles, {"bits": word.bits * slots, "word": word.bits})
    chain = {"stages": sizes.pipeline_stages * (1 + bits_for(sizes.counter_depth + 1))}
    yield Component("sequencer", 1, {"one": 1, "levels": sizes.counter_depth, **chain})
    shared = sum(array.shared_in.values()) // REGISTERS_PER_FILE
    yield Component("register_file", shared, {"bits": width})
    wiring: Sizes = {
        "one": 1,
        "tiles": tiles,
        "words": tiles * width,
        "delays": width * sum(link.latency - 1 for link in array.links),
        "hops": width * len(array.links) * word.links * (array.hops_per_cycle - 1),
        "sharing": width * sum(array.shared_in.get(y, 0) for _, y in array.tile_at),
    }
    yield Component("array", 1, wiring)


def _of_a_memory(arch: Architecture, number: int) -> Iterator[Component]:
    sizes, bus, lanes = control_word(arch).sizes, buses_of(arch).data_width, lanes_of(arch, number)
    engine: Sizes = {
        "one": 1,
        "address": sizes.address_width,
        "bus": bus * (1 + link_latency(arch, number) / 4),
        "lanes": lanes * bus,
        "direct": lanes * sizes.address_width * arch.has_direct_transfers,
    }
    yield Component("host_side", 1, engine)
    if pad := arch.arrays[number].scratchpad:
        tiles, ports = bank_ports(arch, number)
        # Each half of a 64-bit port reaches only every other bank.
        crossings = ports * pad.banks * 32 / sizes.port_width
        crossbar = {"tile_ports": tiles, "ports": ports, "crossings": crossings}
        yield Component("scratchpad", 1, {**crossbar, "pairs": ports * ports})


def bank_ports(arch: Architecture, number: int) -> tuple[int, int]:
    """The words that an array's tiles can ask of its banks in a cycle, and that all can."""
    words = control_word(arch).sizes.port_width // 32
    tiles = sum(bool(tile.units & MEMORY_UNITS) for tile in arch.arrays[number].tiles)
    return words * tiles, words * (tiles + 1 + lanes_of(arch, number))


def units_in(arch: Architecture) -> Counter[tuple[str, int]]:
    """How many tiles have each unit that is a module, by its name and its latency."""
    found = Counter[tuple[str, int]]()
    for array, copies in Counter(arch.arrays).items():
        for units, tiles in Counter(tile.units for tile in array.tiles).items():
            for unit in sorted(units - IN_THE_TILE):
                found[unit, array.latency(unit)] += copies * tiles
    return found


def has_frem(arch: Architecture) -> bool:
    return control_word(arch).sizes.float_remainder and any("fdiv" in x.units for x in arch.arrays)


def sram_bits(arch: Architecture) -> int:
    return sum(8 * array.scratchpad.bytes for array in arch.arrays if array.scratchpad)


def around_units(arch: Architecture) -> Sizes:
    """What lengthens every path through a unit: the choice of its operands, and its routes."""
    word = control_word(arch)
    return {
        **_before_operands(arch),
        "constants": math.log2(word.sizes.constants),
        "places": math.log2(word.links + word.files + len(word.latencies)),
    }


def paths(arch: Architecture) -> dict[str, Sizes]:
    """For the other kinds of module that may set the clock, what their longest path grows with.

    An access asks for its bank, and a conflict stalls every tile. With a latency under 3, that
    follows the address in one cycle.
    """
    sizes = control_word(arch).sizes
    tiles = math.log2(max(len(array.tiles) for array in arch.arrays))
    slots = math.log2(max(array.ctrl_mem_items for array in arch.arrays))
    found: dict[str, Sizes] = {"control_memory": {"one": 1, "tiles": tiles, "slots": slots}}
    ports = [bank_ports(arch, n)[1] for n, array in enumerate(arch.arrays) if array.scratchpad]
    accessing = [array for array in arch.arrays if array.units & MEMORY_UNITS]
    if accessing:
        bits = math.log2(sizes.address_width * sizes.operands)
        found["address"] = {"one": 1, "bits": bits, **around_units(arch)}
    if ports and all(map(cycles_to_banks, accessing)):
        found["scratchpad"] = {"one": 1, "tiles": tiles, "ports": math.log2(max(ports))}
    elif ports:
        found["address"] |= {"stall": 1, "tiles": tiles, "ports": math.log2(max(ports))}
    return found


def _before_operands(arch: Architecture) -> Sizes:
    """What an operand may come through in its own cycle: a load of latency 1, hops, or a row."""
    loads = (array.latency(unit) for array in arch.arrays for unit in array.units & MEMORY_UNITS)
    return {
        "late": 1 in loads,
        "hops": max(array.hops_per_cycle for array in arch.arrays) - 1,
        "shared": any(array.shared_registers for array in arch.arrays),
    }
