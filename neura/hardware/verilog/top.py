"""`neura_top`: the arrays, and the two AXI ports that they share."""

from collections.abc import Iterator, Mapping

from neura.arch.model import Architecture
from neura.encoding.costs import link_latency
from neura.encoding.registers import register_map
from neura.hardware.verilog import interfaces
from neura.hardware.verilog.text import Signal, instance, module, sized


def top_ports(arch: Architecture) -> list[Signal]:
    ports = [Signal("aclk"), Signal("aresetn"), *interfaces.axi_lite_slave(arch)]
    if interfaces.arrays_with_engines(arch):
        ports += interfaces.axi_master(arch)
    for array in interfaces.reachable_arrays(arch):
        ports += interfaces.outside_memory(arch, array)
    return ports


def top_module(arch: Architecture, modules: Mapping[int, str]) -> str:
    """`modules` names the module of each array."""
    bus = interfaces.control_bus(arch)
    array_bits = register_map(arch).array_bits
    controls = [Signal("bus_write"), Signal("bus_read"), Signal("bus_array", array_bits), *bus]
    controls += [Signal("bus_waits"), Signal("bus_answer", 64)]
    body = [
        "wire clk = aclk;",
        "wire reset = !aresetn;\n",
        *(signal.declaration() for signal in controls),
        instance(
            "neura_control_port",
            "control_port",
            ("clk", "reset", *interfaces.axi_lite_slave(arch), *controls),
        ),
        *_data_port(arch),
    ]
    for array, name in modules.items():
        body += ["", *_array(arch, array, name, sized(array, array_bits))]
    answers = (f"(array{array}_selected ? array{array}_answer : '0)" for array in modules)
    body += [
        "",
        "assign bus_waits = " + "\n    || ".join(f"array{n}_waits" for n in modules) + ";",
        "assign bus_answer = " + "\n    | ".join(answers) + ";",
    ]
    summary = (
        "The accelerator. The host controls it through the AXI4-Lite slave.\n"
        "The reset is synchronous, and one cycle of it is enough."
    )
    return module("neura_top", summary, top_ports(arch), body)


def _data_port(arch: Architecture) -> Iterator[str]:
    engines = len(interfaces.arrays_with_engines(arch))
    if not engines:
        return
    signals = [signal.times(engines) for signal in interfaces.engine_to_port(arch)]
    signals += interfaces.port_to_engines(arch)
    yield ""
    yield from (signal.declaration() for signal in signals)
    shared = (Signal("clk"), Signal("reset"), *signals, *interfaces.axi_master(arch))
    yield instance("neura_data_port", "data_port", shared, parameters={"ENGINES": engines})
    signals = [signal.times(engines) for signal in interfaces.engine_to_switch(arch)]
    signals += interfaces.switch_to_engines(arch)
    yield ""
    yield from (signal.declaration() for signal in signals)
    yield instance(
        "neura_switch", "direct_switch", ("clk", "reset", *signals), {}, {"ENGINES": engines}
    )


def _array(arch: Architecture, array: int, kind: str, number: str) -> Iterator[str]:
    name = f"array{array}"
    yield f"wire {name}_selected = bus_array == {number};"
    yield f"logic {name}_waits;"
    yield f"logic [63:0] {name}_answer;"
    shared = [Signal("clk"), Signal("reset"), *interfaces.control_bus(arch)]
    connected = {
        "bus_write": f"bus_write && {name}_selected",
        "bus_read": f"bus_read && {name}_selected",
        "bus_waits": f"{name}_waits",
        "bus_answer": f"{name}_answer",
    }
    for port, outside in zip(interfaces.memory_port(arch), interfaces.outside_memory(arch, array)):
        connected[port.name] = outside.name
    parameters = {}
    if not arch.reaches_home(array):
        engine = interfaces.arrays_with_engines(arch).index(array)
        shared += [*interfaces.port_to_engines(arch), *interfaces.switch_to_engines(arch)]
        own = [*interfaces.engine_to_port(arch), *interfaces.engine_to_switch(arch)]
        connected |= {port.name: port.part(engine) for port in own}
        parameters = {"NUMBER": array, "LINK_LATENCY": link_latency(arch, array)}
    yield instance(kind, name, shared, connected, parameters)
