"""The cycles that the driver spends on the buses, on an architecture that gives their widths.

Each figure counts what `neura_driver.c` does, and what the Verilog takes to answer.
"""

from neura.arch.model import LEAST_BUS_LATENCY, Architecture
from neura.arch.transfers import route
from neura.arch.units import MEMORY_UNITS
from neura.encoding.assembler import Configuration
from neura.encoding.launch_values import Base, LaunchValue, Stride
from neura.encoding.registers import TALLY_BITS
from neura.encoding.sizes import buses_of, sizes_of
from neura.isa.kernel import Argument, Kernel
from neura.isa.types import WIDTH

WRITE_CYCLES = 1

POSTED_CYCLES = 1
"""The host goes on from a write this long before the register has the value."""

READ_CYCLES = 3
"""The register is sampled in the second of them."""


def configuration_cycles(configuration: Configuration, arch: Architecture) -> int:
    return sum(_write_cycles(value.bit_length(), arch) for _, value in configuration.writes)


def launch_cycles(kernel: Kernel, configuration: Configuration, arch: Architecture) -> int:
    """From the array being idle and configured, to the write of START."""
    widths = [launch_value_width(value, kernel, arch) for value in configuration.launch_values]
    widths += [TALLY_BITS] * len(kernel.counters)
    widths.append(configuration.start.bit_length())
    writing = sum(_write_cycles(width, arch) for width in widths)
    return launch_overhead(configuration, arch) + writing


def launch_overhead(configuration: Configuration, arch: Architecture) -> int:
    """The host's own work: a multiply and an add for each term of a launch value."""
    terms = 0
    for value in configuration.launch_values:
        if isinstance(value, Base):
            terms += len(value.terms)
        elif isinstance(value, Stride):
            terms += 1
    return arch.costs.launch + 2 * terms * arch.costs.host_op


def launch_value_width(value: LaunchValue, kernel: Kernel, arch: Architecture) -> int:
    sizes = sizes_of(arch)
    if isinstance(value, Argument):
        return min(WIDTH[str(kernel.parameters[value.number])], sizes.data_width)
    return sizes.address_width if isinstance(value, Base | Stride) else sizes.data_width


def result_cycles(kernel: Kernel, configuration: Configuration, arch: Architecture) -> int:
    read = [type for (type, _), at in zip(kernel.results, configuration.results) if at is not None]
    return READ_CYCLES * sum(_parts(WIDTH[type], arch) for type in read)


def issue_cycles(dimensions: int) -> int:
    """Of one descriptor: two addresses, a count and two strides a dimension, and the command."""
    return WRITE_CYCLES * (3 + 3 * dimensions)


def polling_end(now: int, ready: int) -> int:
    """When a host that starts to poll `now` goes on, if the register changes in cycle `ready`."""
    in_vain = max(-(-(ready - now - 1) // READ_CYCLES), 0)
    return now + (in_vain + 1) * READ_CYCLES


def memory_latency(arch: Architecture) -> int:
    """What a transfer takes beyond its steps, at array (0, 0). All share one memory."""
    given = (array.scratchpad.latency for array in arch.arrays if array.scratchpad)
    return max(LEAST_BUS_LATENCY, *given, 0)


def link_latency(arch: Architecture, array: int) -> int:
    """What the links to the array add to a transfer."""
    return (len(route(arch, array)) - 1) * arch.system.latency if arch.system else 0


DIRECT_START_CYCLES = 2
"""From an engine getting the data port to the first read of a transfer between two locals."""


def direct_latency(arch: Architecture, source: int, target: int) -> int:
    """From the cycle in which a step is read to the first in which it can be written.

    The circuit's links all lead to the data port, so data for another array passes there.
    """
    return 2 + (link_latency(arch, source) + link_latency(arch, target) if source != target else 0)


def direct_steps_held(arch: Architecture) -> int:
    """The steps that may be read and not yet written: enough to cover the longest way."""
    farthest = max(link_latency(arch, array) for array in range(len(arch.arrays)))
    return 1 << (2 * farthest + 2).bit_length()


def cycles_to_banks(array: Architecture) -> int:
    """How long after its op starts an access reaches the memory. The rest is for the answer."""
    latencies = [array.latency(unit) for unit in sorted(MEMORY_UNITS & array.units)]
    return max(min(latencies, default=1) - 2, 0)


def _parts(width: int, arch: Architecture) -> int:
    return 2 if width > buses_of(arch).control_width else 1


def _write_cycles(width: int, arch: Architecture) -> int:
    return WRITE_CYCLES * _parts(width, arch)
