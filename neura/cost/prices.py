"""What the host pays to drive an array, forecast from counts before any kernel is encoded."""

import math

from neura.arch.model import Architecture
from neura.arch.transfers import WORD_BYTES, transfer_cycles
from neura.arch.units import MEMORY_UNITS
from neura.dataflow.fit import WAIT_CYCLES
from neura.encoding import costs
from neura.encoding.control_word import control_word
from neura.mapper.graph import Graph

_ENTRIES_PER_ACCESS = 2.5
"""A base address, and a stride or two."""
_ENTRIES_PER_MEMORY_TILE = 6
"""Accesses on one tile share their entries, so a tile seldom needs more."""


def launch_on_buses(arch: Architecture, values: int, terms: int, levels: int, results: int) -> int:
    """Of a launch that writes `values`, which have so many `terms`, and of the wait for it."""
    writes = values + levels + 1 if arch.support_counter else values + 1
    host = arch.costs.launch + 2 * terms * arch.costs.host_op
    return host + writes * costs.WRITE_CYCLES + WAIT_CYCLES + results * costs.READ_CYCLES


def configuration(graph: Graph, ii: float, slots: float, arch: Architecture) -> float:
    """Of a kernel that computes or forwards in so many `slots`."""
    if not arch.buses:
        return slots * arch.costs.config_slot
    parts = -(-control_word(arch).bits // arch.buses.control_width)
    accesses = sum(node.unit in MEMORY_UNITS for node in graph.nodes)
    tiles = sum(bool(tile.units & MEMORY_UNITS) for tile in arch.tiles)
    entries = min(_ENTRIES_PER_ACCESS * accesses, _ENTRIES_PER_MEMORY_TILE * tiles)
    return (ii + slots + (parts - 1) * len(graph.nodes) + entries) * costs.WRITE_CYCLES


def host_access(arch: Architecture, array: int, size: int) -> float:
    """What the host waits for an element of `size` bytes in the array's memory."""
    if not arch.buses:
        return transfer_cycles(arch, array, size)
    return math.ceil(size / WORD_BYTES) * (2 * costs.WRITE_CYCLES + costs.READ_CYCLES)
