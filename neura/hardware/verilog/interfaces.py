"""The groups of signals that join the generated modules to each other and to the outside."""

from neura.arch.model import Architecture
from neura.arch.transfers import route
from neura.arch.units import MEMORY_UNITS
from neura.encoding.descriptors import direct_lanes, lanes_of
from neura.encoding.registers import REGISTER_BITS, register_map
from neura.encoding.sizes import buses_of, sizes_of
from neura.hardware.verilog.text import Signal

COMMAND_BITS = 1 + 3 + 4 + 32
"""A burst: whether it writes, its beats' size, its length and its address."""


def beat_bits(arch: Architecture) -> int:
    """Whether it ends its burst, its strobes and its data."""
    width = buses_of(arch).data_width
    return 1 + width // 8 + width


def count_bits(arch: Architecture) -> int:
    """Of the trips of a transfer's loop."""
    return min(sizes_of(arch).address_width + 1, 32)


def order_bits(arch: Architecture) -> int:
    """A direct transfer: its start, its pieces' size, its counts, and two ends.

    An end is an array, three strides and an address.
    """
    end = register_map(arch).array_bits + 4 * sizes_of(arch).address_width
    return 1 + 2 + 3 * count_bits(arch) + 2 * end


def step_bits(arch: Architecture) -> int:
    return 32 * direct_lanes(arch)


def reachable_arrays(arch: Architecture) -> list[int]:
    """The arrays that can be given data. The others can run nothing, and are left out."""
    return [array for array in range(len(arch.arrays)) if route(arch, array)]


def arrays_with_engines(arch: Architecture) -> list[int]:
    return [array for array in reachable_arrays(arch) if not arch.reaches_home(array)]


def memory_tiles(array: Architecture) -> list[int]:
    return [number for number, tile in enumerate(array.tiles) if tile.units & MEMORY_UNITS]


def host_ports(arch: Architecture, array: int) -> int:
    """The memory ports of the array's window and engine, which follow those of its tiles."""
    return 0 if arch.reaches_home(array) else 1 + lanes_of(arch, array)


def outside_ports(arch: Architecture, array: int) -> int:
    """The memory ports that an array without a scratchpad has at the top."""
    if arch.arrays[array].scratchpad:
        return 0
    return len(memory_tiles(arch.arrays[array])) + host_ports(arch, array)


def memory_port(arch: Architecture) -> list[Signal]:
    sizes = sizes_of(arch)
    return [
        Signal("memory_request", 1, "output"),
        Signal("memory_write", 1, "output"),
        Signal("memory_address", sizes.address_width, "output"),
        Signal("memory_strobe", sizes.port_width // 8, "output"),
        Signal("memory_write_data", sizes.port_width, "output"),
        Signal("memory_read_data", sizes.port_width),
    ]


def outside_memory(arch: Architecture, array: int) -> list[Signal]:
    """The array's memory ports as the top module names them."""
    ports = outside_ports(arch, array)
    return [signal.times(ports, f"array{array}_") for signal in memory_port(arch) if ports]


def control_bus(arch: Architecture) -> list[Signal]:
    """What every array sees of the control bus."""
    registers = register_map(arch)
    return [
        Signal("bus_region", registers.region_bits),
        Signal("bus_tile", registers.tile_bits),
        Signal("bus_index", registers.index_bits),
        Signal("bus_value", REGISTER_BITS),
    ]


def engine_to_port(arch: Architecture) -> list[Signal]:
    """The signals of which the data port has one for each engine, as an engine sees them."""
    return [
        Signal("wants_port", 1, "output"),
        Signal("gets_port"),
        Signal("has_port", 1, "output"),
        Signal("command_valid", 1, "output"),
        Signal("command", COMMAND_BITS, "output"),
        Signal("beat_valid", 1, "output"),
        Signal("beat", beat_bits(arch), "output"),
        Signal("response_valid"),
        Signal("response_ready", 1, "output"),
    ]


def port_to_engines(arch: Architecture) -> list[Signal]:
    """The signals that the data port gives to all engines alike."""
    shared = [Signal("port_failed"), Signal("command_ready"), Signal("beat_ready")]
    return [*shared, Signal("response", buses_of(arch).data_width)]


def engine_to_switch(arch: Architecture) -> list[Signal]:
    """What each array with an engine tells the switch of direct transfers."""
    return [
        Signal("own_order", order_bits(arch), "output"),
        Signal("reads_step", 1, "output"),
        Signal("sent_valid", 1, "output"),
        Signal("sent", step_bits(arch), "output"),
        Signal("own_written", 8, "output"),
    ]


def switch_to_engines(arch: Architecture) -> list[Signal]:
    flags = [Signal("may_read"), Signal("passing_valid"), Signal("written", 8)]
    return [Signal("order", order_bits(arch)), Signal("passing", step_bits(arch)), *flags]


def _channel(prefix: str, sent: bool, **payload: int) -> list[Signal]:
    """An AXI channel, which the top module sends or else receives."""
    signals = [*payload.items(), ("valid", 1)]
    return [
        *(Signal(prefix + name, bits, "output" if sent else "input") for name, bits in signals),
        Signal(prefix + "ready", 1, "input" if sent else "output"),
    ]


def axi_lite_slave(arch: Architecture) -> list[Signal]:
    address, width = register_map(arch).bits, buses_of(arch).control_width
    return [
        *_channel("s_axil_aw", False, addr=address),
        *_channel("s_axil_w", False, data=width, strb=width // 8),
        *_channel("s_axil_b", True, resp=2),
        *_channel("s_axil_ar", False, addr=address),
        *_channel("s_axil_r", True, data=width, resp=2),
    ]


def axi_master(arch: Architecture) -> list[Signal]:
    width = buses_of(arch).data_width
    burst = {"id": 1, "addr": 32, "len": 8, "size": 3, "burst": 2, "cache": 4, "prot": 3}
    return [
        *_channel("m_axi_aw", True, **burst),
        *_channel("m_axi_w", True, data=width, strb=width // 8, last=1),
        *_channel("m_axi_b", False, id=1, resp=2),
        *_channel("m_axi_ar", True, **burst),
        *_channel("m_axi_r", False, id=1, data=width, resp=2, last=1),
    ]
