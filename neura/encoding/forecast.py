"""Roughly how long a transfer takes, before its addresses are known."""

import math
import sys
from collections import Counter
from collections.abc import Sequence

from neura.arch.model import Architecture
from neura.arch.transfers import WORD_BYTES
from neura.encoding import costs
from neura.encoding.descriptors import (
    Descriptor,
    Dimension,
    describe,
    direct_lanes,
    direct_steps,
    lanes_of,
)
from neura.isa.types import BufferType, byte_size

_FAR = 1 << 20
"""Stands for a stride that is known only at run time."""


def likely_descriptors(
    home: BufferType, local_strides: Sequence[int | None], counts: Sequence[int]
) -> list[Descriptor]:
    """For a box of `counts` elements that starts at a word, at home and in its local copy."""
    size = byte_size(home.element)
    box = [
        Dimension(count, size * (_FAR if there is None else abs(there)), size * (here or 0))
        for count, there, here in zip(counts, home.strides, local_strides)
    ]
    return list(describe(0, 0, size, box, sys.maxsize))


def port_cycles(descriptor: Descriptor, arch: Architecture, array: int) -> float:
    """How long the descriptor holds the data port, if no kernel takes the banks that it needs."""
    (trips, home_stride, local_stride), *outer = descriptor.dimensions
    lanes = lanes_of(arch, array) if home_stride == descriptor.piece else 1
    aligned = all(loop.home_stride % (lanes * descriptor.piece) == 0 for loop in outer)
    beats = math.ceil(trips / lanes) if aligned else (trips + lanes - 1) / lanes
    if pad := arch.arrays[array].scratchpad:
        words = (lane * local_stride // WORD_BYTES for lane in range(min(lanes, trips)))
        beats *= max(Counter(word % pad.banks for word in words).values())
    latency = costs.memory_latency(arch) + costs.link_latency(arch, array)
    return latency + beats * math.prod(loop.trips for loop in outer)


def direct_port_cycles(descriptor: Descriptor, arch: Architecture, array: int, other: int) -> int:
    """The like between two locals, if the pieces of each step are in different banks."""
    steps = direct_steps(descriptor, direct_lanes(arch))
    if array == other:  # Reads and writes take turns.
        return costs.DIRECT_START_CYCLES + 2 * steps + steps % 2
    return costs.DIRECT_START_CYCLES + costs.direct_latency(arch, other, array) + steps
