"""A hierarchy of modules whose logic is cells of a library."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

Net = int
"""Nets 0 and 1 are those constants."""

CLOCKS = ("clk", "aclk")


@dataclass(slots=True)
class Gate:
    """An instance of a cell. A flip-flop is `named` after its register in the Verilog."""

    cell: str
    pins: dict[str, Net]
    named: str = ""


@dataclass(slots=True)
class Instance:
    """An instance of another module."""

    name: str
    module: "Module"
    ports: dict[str, list[Net]]


@dataclass(eq=False)
class Module:
    """The Verilog module `source`, mapped with some parameters. `key` tells it from others."""

    source: str
    key: str
    inputs: dict[str, list[Net]]
    outputs: dict[str, list[Net]]
    gates: list[Gate]
    instances: list[Instance] = field(default_factory=list)
    loads: dict[Net, float] = field(default_factory=dict)
    """What each net drives within the module and below it, once `buffering` has run."""

    @property
    def name(self) -> str:
        return f"{self.source}_{self.key[:8]}"

    @cached_property
    def net_count(self) -> int:
        """Ask only once all buffers are in."""
        return 1 + max(self.nets())

    def nets(self) -> Iterator[Net]:
        yield 1
        for ports in (self.inputs, self.outputs, *(each.ports for each in self.instances)):
            for nets in ports.values():
                yield from nets
        for gate in self.gates:
            yield from gate.pins.values()

    def walk(self, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], "Module"]]:
        """Itself and every instance below it, each with the names that lead there."""
        yield path, self
        for instance in self.instances:
            yield from instance.module.walk((*path, instance.name))

    def kinds(self) -> list["Module"]:
        """Each module of the hierarchy once, and before those that use it."""
        return list(dict.fromkeys(reversed([module for _, module in self.walk()])))


def netlist_text(top: Module) -> str:
    """As structural Verilog. Gate n of a module is `gn`, and its instance n is `un`."""
    return "".join(line + "\n" for module in top.kinds() for line in _lines(module))


def _lines(module: Module) -> Iterator[str]:
    ports, names, copies = module.inputs | module.outputs, {0: "1'b0", 1: "1'b1"}, []
    yield f"module {module.name} ({', '.join(ports)});"
    for port, nets in ports.items():
        direction = "input" if port in module.inputs else "output"
        yield f"  {direction} {f'[{len(nets) - 1}:0] ' if nets[1:] else ''}{port};"
        for bit, net in enumerate(nets):
            name = f"{port}[{bit}]" if nets[1:] else port
            if names.setdefault(net, name) != name and net > 1:
                copies.append(f"  assign {name} = {names[net]};")
    for net in sorted(set(module.nets()) - names.keys()):
        names[net] = f"n{net}"
        yield f"  wire n{net};"
    for n, gate in enumerate(module.gates):
        pins = ", ".join(f".{pin}({names[net]})" for pin, net in gate.pins.items())
        yield f"  {gate.cell} g{n} ({pins});"
    for n, instance in enumerate(module.instances):
        joined = {
            port: ", ".join(names[x] for x in nets[::-1]) for port, nets in instance.ports.items()
        }
        wires = (
            f".{port}({{{nets}}})" if "," in nets else f".{port}({nets})"
            for port, nets in joined.items()
            if nets
        )
        yield f"  {instance.module.name} u{n} ({', '.join(wires)});"
    yield from copies
    yield "endmodule"
