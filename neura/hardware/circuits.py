"""The circuit of each function unit. A unit that is not listed has none.

Every circuit is a module with the parameters `WIDTH` and `LATENCY`, and the same ports. A unit for
floats has 32 or 64 bits, and any other also 8 or 16.

- `start` begins an op. `opcode` is one of the unit's own `neura_pkg::OP_` constants.
- `a`, `b` and `c` are the operands, zero above their type's width. `width` is the first one's, and
  `result_width` is that of a cast's result. `unit_width` gives both.
- `result` is the op's, after `LATENCY - 1` edges of `clk` with `advance` high. It is zero where no
  op began. There is no reset: what the registers hold at first is gone after as many edges.
"""

from dataclasses import dataclass

from neura.arch.units import FLOAT_WIDTH


@dataclass(frozen=True, slots=True)
class Circuit:
    """A unit's module.

    `parameters` are those beside `WIDTH` and `LATENCY` that make it this unit, as Verilog text.
    `sources` are all the files that it needs but the package, relative to the folder `rtl`.
    """

    module: str
    parameters: tuple[tuple[str, str], ...]
    sources: tuple[str, ...]


def _circuit(name: str, *parts: str, **parameters: str) -> Circuit:
    files = (f"units/neura_{part}.sv" for part in dict.fromkeys((*parts, f"unit_{name}")))
    return Circuit(f"neura_unit_{name}", tuple(parameters.items()), ("neura_delay.sv", *files))


_FLOAT = ("leading_zeros", "float_unpack", "float_round")
_SCALING = (*_FLOAT, "float_normalize", "float_fit", "float_finish")

CIRCUITS: dict[str, Circuit] = {
    "add": _circuit("add"),
    "mul": _circuit("mul"),
    "div": _circuit("div", "long_division"),
    "logic": _circuit("logic"),
    "shift": _circuit("shift"),
    "cmp": _circuit("cmp"),
    "sel": _circuit("sel"),
    "type_conv": _circuit("type_conv", *_FLOAT, "float_fit", "half_cast"),
    "fadd": _circuit("fadd", *_FLOAT, "float_add"),
    "fmul": _circuit("fmul", *_SCALING, "float_multiply"),
    "fdiv": _circuit("fdiv", *_SCALING, "long_division", "float_remainder"),
    "fmul_fadd": _circuit("fmul_fadd", *_SCALING, "float_multiply", "float_add"),
    "fadd_fadd": _circuit("fadd_fadd", *_FLOAT, "float_add"),
    "sqrt": _circuit("sqrt", *_FLOAT, "float_normalize"),
    "floor": _circuit("whole", MODE='"floor"', OPCODE="neura_pkg::OP_FLOOR"),
    "ceil": _circuit("whole", MODE='"ceil"', OPCODE="neura_pkg::OP_CEIL"),
    "trunc": _circuit("whole", MODE='"trunc"', OPCODE="neura_pkg::OP_FTRUNC"),
    "round": _circuit("whole", MODE='"round"', OPCODE="neura_pkg::OP_ROUND"),
    "roundeven": _circuit("whole", MODE='"roundeven"', OPCODE="neura_pkg::OP_ROUNDEVEN"),
    "copysign": _circuit("copysign"),
    "ctlz": _circuit("ctlz", "leading_zeros"),
    "cttz": _circuit("cttz", "leading_zeros"),
    "ctpop": _circuit("ctpop"),
    "fma": _circuit("fma", *_SCALING),
}


def circuit_of(unit: str, width: int) -> Circuit:
    """The casts of an array that is too narrow for floats need far less."""
    return _circuit("resize") if unit == "type_conv" and width < FLOAT_WIDTH else CIRCUITS[unit]
