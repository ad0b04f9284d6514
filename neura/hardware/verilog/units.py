"""`neura_units`: the function units that a tile can have, and which opcodes go to which."""

import textwrap

from neura.arch.model import Architecture
from neura.arch.units import UNITS
from neura.encoding.control_word import TILE_OPCODES, control_word
from neura.hardware.circuits import CIRCUITS, circuit_of
from neura.hardware.verilog.fused import fused_module, module_name
from neura.hardware.verilog.text import Signal, instance, module, unused
from neura.isa.fused import fused_opcodes
from neura.isa.ops import FUSED, OPS, unit_of

TILE_UNITS = ("mem", "mem_indexed", "counter", "return")
"""The units that are part of the tile itself."""

_INPUTS = ("clk", "advance", "opcode", "width", "result_width", "a", "b", "c")


def units_of(arch: Architecture) -> list[str]:
    """The units that some tile of some array has, and that run an op."""
    running = {op.unit for op in OPS.values()}
    listed = {unit for array in arch.arrays for unit in array.units}
    return [unit for unit in UNITS if unit in listed and unit in running]


def units_without_circuits(arch: Architecture) -> list[str]:
    return [unit for unit in units_of(arch) if unit not in CIRCUITS]


def unit_kinds(arch: Architecture) -> list[str]:
    """The units that a tile's UNITS has a bit for."""
    fused = (op.name for op in fused_opcodes(arch).values())
    return [*TILE_UNITS, *(unit for unit in units_of(arch) if unit in CIRCUITS), *fused]


def label(unit: str) -> str:
    """A unit in the Verilog's names. A fused op's own name could be any other thing's."""
    return unit if unit in UNITS else FUSED + unit


def fused_modules(arch: Architecture) -> dict[str, str]:
    """The circuit of each fused op, by the name of its module."""
    word = control_word(arch)
    width, opcode_bits = word.sizes.data_width, word.field("opcode").bits
    return {
        module_name(op): fused_module(op, width, latency_of(arch, op.name), opcode_bits)
        for op in fused_opcodes(arch).values()
    }


def latency_of(arch: Architecture, unit: str | None) -> int:
    return max(array.latency(unit) for array in arch.arrays)


def units_module(arch: Architecture) -> str:
    word, kinds = control_word(arch), unit_kinds(arch)
    width, results = word.sizes.data_width, len(word.latencies)
    body: list[str] = []
    for unit in kinds[len(TILE_UNITS) :]:
        body += _unit(arch, unit)
    for position, latency in enumerate(word.latencies):
        units = [
            label(unit) for unit in kinds[len(TILE_UNITS) :] if latency_of(arch, unit) == latency
        ]
        own = [name for name in TILE_OPCODES[1:] if latency_of(arch, unit_of(name)) == latency]
        ops = [*(f"is_{unit}" for unit in units), *map(_is, own)]
        body += [
            f"// The ops of latency {latency}.",
            _joined(f"assign result_of_opcode[{position}] =", " || ", ops or ["1'b0"]),
            _joined(
                f"assign results[{position * width}+:{width}] =",
                " | ",
                [f"{unit}_result" for unit in units] or ["'0"],
            ),
        ]
    body.append(unused("by_some_tiles", [*_INPUTS, "start", "UNITS"]))
    ports = [
        *map(Signal, ("clk", "advance", "start")),
        Signal("opcode", word.field("opcode").bits),
        Signal("width", 7),
        Signal("result_width", 7),
        *(Signal(operand, width) for operand in "abc"),
        Signal("result_of_opcode", results, "output", is_vector=True),
        Signal("results", results * width, "output"),
    ]
    summary = (
        "A tile's function units: those that UNITS has a bit for.\n\n"
        "A unit's result is zero unless its op ends, so OR joins those of one latency.\n"
        "`result_of_opcode` has a bit for the result that the starting op will give."
    )
    parameter = "logic [neura_pkg::UNIT_KINDS-1:0] UNITS = '1"
    return module("neura_units", summary, ports, body, [parameter])


def _is(opcode: str) -> str:
    return f"opcode == neura_pkg::OP_{opcode.upper()}"


def _joined(head: str, operator: str, terms: list[str]) -> str:
    unbroken = operator.join(term.replace(" ", "\0") for term in terms)
    return textwrap.fill(f"{head} {unbroken};", 96, subsequent_indent="    ").replace("\0", " ")


def _circuit(arch: Architecture, unit: str) -> tuple[str, dict[str, str]]:
    """The unit's module, and its parameters."""
    if fused := fused_opcodes(arch).get(FUSED + unit):
        return module_name(fused), {}
    sizes = control_word(arch).sizes
    circuit = circuit_of(unit, sizes.data_width)
    parameters = {"WIDTH": str(sizes.data_width), "LATENCY": f"neura_pkg::LATENCY_{unit.upper()}"}
    parameters |= dict(circuit.parameters)
    if unit == "fdiv":
        parameters["REMAINDER"] = f"1'b{int(sizes.float_remainder)}"
    return circuit.module, parameters


def _unit(arch: Architecture, unit: str) -> list[str]:
    word, (kind, parameters) = control_word(arch), _circuit(arch, unit)
    opcodes = [_is(name) for name in word.opcodes[len(TILE_OPCODES) :] if unit_of(name) == unit]
    unit, name, sizes = label(unit), label(unit).upper(), word.sizes
    ports = {"start": f"start && is_{unit}", "result": f"{unit}_result"}
    placed = instance(kind, "unit", _INPUTS, ports, parameters)
    return [
        _joined(f"wire is_{unit} =", " || ", opcodes),
        Signal(f"{unit}_result", sizes.data_width).declaration(),
        f"if ((UNITS & neura_pkg::UNIT_{name}) != '0) begin : with_{unit}",
        textwrap.indent(placed, "  "),
        f"end else begin : without_{unit}",
        f"  assign {unit}_result = '0;",
        "end",
        "",
    ]
