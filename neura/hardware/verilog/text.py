"""Modules, ports and instances as SystemVerilog text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

GENERATED = "// Written by neura-rtl from the architecture file."


@dataclass(frozen=True, slots=True)
class Signal:
    """A port or a wire. With `is_vector`, it has a range even if it has one bit."""

    name: str
    bits: int = 1
    direction: Literal["input", "output"] = "input"
    is_vector: bool = False

    @property
    def range(self) -> str:
        return f"[{self.bits - 1}:0] " if self.bits > 1 or self.is_vector else ""

    def times(self, count: int, prefix: str = "") -> "Signal":
        """`count` of them side by side."""
        return replace(self, name=prefix + self.name, bits=self.bits * count, is_vector=True)

    def part(self, first: int, count: int = 1) -> str:
        """Some of those that `times` puts side by side."""
        return f"{self.name}[{first * self.bits}+:{count * self.bits}]"

    def declaration(self) -> str:
        return f"logic {self.range}{self.name};"


def module(
    name: str,
    summary: str,
    ports: Sequence[Signal],
    body: Iterable[str],
    parameters: Sequence[str] = (),
) -> str:
    declared = ",\n".join(f"    {port.direction:6} logic {port.range}{port.name}" for port in ports)
    listed = ",\n".join(f"    parameter {parameter}" for parameter in parameters)
    head = f"#(\n{listed}\n) " if parameters else ""
    comment = "\n".join(f"// {line}".rstrip() for line in summary.splitlines())
    lines = (f"  {line}".rstrip() for part in body for line in part.split("\n"))
    return "\n".join([GENERATED, comment, f"module {name} {head}(", declared, ");", *lines]) + (
        "\nendmodule\n"
    )


def instance(
    kind: str,
    name: str,
    shared: Iterable[str | Signal],
    connected: Mapping[str, str] = {},
    parameters: Mapping[str, object] = {},
) -> str:
    """The ports in `shared` go to the signals of their own names."""
    names = [port.name if isinstance(port, Signal) else port for port in shared]
    rows = [", ".join(f".{port}" for port in names[n : n + 5]) for n in range(0, len(names), 5)]
    rows += [f".{port}({signal})" for port, signal in connected.items()]
    given = ",\n".join(f"    .{key}({value})" for key, value in parameters.items())
    head = f"{kind} #(\n{given}\n) {name}" if parameters else f"{kind} {name}"
    return f"{head} (\n" + ",\n".join(f"    {row}" for row in rows) + "\n);"


def tile_name(at: tuple[int, int]) -> str:
    return "tile_{}_{}".format(*at)


def sized(value: int, bits: int) -> str:
    return f"{bits}'d{value}"


def concatenation(parts: Sequence[str]) -> str:
    """The first part has the lowest bits."""
    return "{" + ", ".join(reversed(parts)) + "}"


def unused(name: str, signals: Sequence[str]) -> str:
    """Tells lint that nothing is meant to read the signals."""
    return f"wire unused_{name} = &{{1'b0, {', '.join(signals)}}};"
