"""`neura_system`: the accelerator with a model on each memory port, as the testbench drives it."""

from neura.arch.model import Architecture
from neura.hardware.verilog import interfaces
from neura.hardware.verilog.text import Signal, instance, module
from neura.hardware.verilog.top import top_ports


def system_module(arch: Architecture) -> str:
    """It has the AXI4 master's ports even if the accelerator has none, so one testbench serves."""
    master = interfaces.axi_master(arch)
    ports = [Signal("aclk"), Signal("aresetn"), *interfaces.axi_lite_slave(arch), *master]
    body = []
    for array in interfaces.reachable_arrays(arch):
        if outside := interfaces.outside_memory(arch, array):
            body += [signal.declaration() for signal in outside]
            connected = {a.name: b.name for a, b in zip(interfaces.memory_port(arch), outside)}
            sizes = {"ARRAY": array, "PORTS": interfaces.outside_ports(arch, array)}
            name = f"array{array}_memory"
            body.append(instance("neura_memory_model", name, ("aclk", "aresetn"), connected, sizes))
    body.append(instance("neura_top", "top", top_ports(arch)))
    if not interfaces.arrays_with_engines(arch):
        body += [f"assign {port.name} = '0;" for port in master if port.direction == "output"]
    return module("neura_system", "The accelerator in its testbench.", ports, body)
