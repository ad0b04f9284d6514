"""The circuit of a fused op that the architecture file declares. It has the ports of any unit.

The expression becomes a list of signed wires, each no wider than its values. The latency's
registers cut that list into stages of about equal delay.
"""

from dataclasses import dataclass

from neura.arch.fused import (
    OPERANDS,
    Expression,
    FusedOp,
    Lane,
    Literal,
    Operand,
    Part,
    bits_of,
    spell,
)
from neura.hardware.verilog.text import Signal, instance, module, unused
from neura.isa.fused import opcode_of

_SIGNS = {"add": "+", "sub": "-", "mul": "*", "and": "&", "or": "|", "xor": "^"}
_DELAYS = {"mul": 6, "add": 2, "shift": 2, "cmp": 3, "logic": 1}
"""Of each unit's parts, roughly and against each other."""
_SLICE = 8
"""A product with a wider factor takes two steps: one product for each slice, and their sum."""


@dataclass(frozen=True, eq=False)
class _Wire:
    """`text` makes it from `inputs`, which it names as {0}, {1} and so on."""

    name: str
    bits: int
    text: str
    inputs: tuple["_Wire", ...]
    start: int
    end: int


def module_name(op: FusedOp) -> str:
    return f"neura_unit_{opcode_of(op)}"


def fused_module(op: FusedOp, width: int, latency: int, opcode_bits: int) -> str:
    netlist = _Netlist(width)
    result = netlist.zeroed(netlist.of(op.expression))
    stages = {wire: wire.start * latency // (result.end + 1) for wire in netlist.wires}
    body: list[str] = []
    declared: set[str] = set()

    def in_stage(wire: _Wire, stage: int) -> str:
        if stage == stages[wire]:
            return wire.name
        earlier, name = in_stage(wire, stage - 1), f"{wire.name}_stage{stage}"
        if name not in declared:
            declared.add(name)
            body.append(f"logic signed [{wire.bits - 1}:0] {name};")
            body.append(f"always_ff @(posedge clk) if (advance) {name} <= {earlier};")
        return name

    for wire in netlist.wires:
        text = wire.text.format(*(in_stage(given, stages[wire]) for given in wire.inputs))
        body.append(f"wire signed [{wire.bits - 1}:0] {wire.name} = {text};")
    rest = {"WIDTH": width, "CYCLES": latency - 1 - stages[result]}
    connected = {"in": result.name, "out": "result"}
    body.append(instance("neura_delay", "to_result", ("clk", "advance"), connected, rest))
    body.append(unused("inputs", ["opcode", "result_width", *OPERANDS]))
    ports = [
        *map(Signal, ("clk", "advance", "start")),
        Signal("opcode", opcode_bits),
        Signal("width", 7),
        Signal("result_width", 7),
        *(Signal(operand, width) for operand in OPERANDS),
        Signal("result", width, "output"),
    ]
    summary = f"The fused op `{op.name}`, of latency {latency}:\n{spell(op.expression)}"
    return module(module_name(op), summary, ports, body)


class _Netlist:
    """The wires of one expression, each after its inputs.

    Bits above the type's width are left as they fall, until an op that reads them comes.
    """

    def __init__(self, width: int) -> None:
        self.width = width
        self.wires: list[_Wire] = []
        self._made: dict[Expression, _Wire] = {}
        self._mask = self._wire("mask", width, f"start ? ~(~{width}'d0 << width) : '0")

    def _wire(self, name: str, bits: int, text: str, *inputs: _Wire, delay: int = 0) -> _Wire:
        start = max((given.end for given in inputs), default=0)
        name = f"{name}_{len(self.wires)}"
        self.wires.append(_Wire(name, bits, text, inputs, start, start + delay))
        return self.wires[-1]

    def zeroed(self, value: _Wire) -> _Wire:
        return self._wire("zeroed", self.width, f"{self.width}'({{0}}) & {{1}}", value, self._mask)

    def _signed(self, value: _Wire) -> _Wire:
        text = "({0} & ~({1} >> 1)) != '0 ? {0} | ~{1} : {0}"
        return self._wire("signed", self.width, text, self.zeroed(value), self._mask)

    def of(self, node: Expression) -> _Wire:
        if node not in self._made:
            self._made[node] = self._make(node, bits_of(node, self.width))
        return self._made[node]

    def _make(self, node: Expression, bits: int) -> _Wire:
        match node:
            case Operand(number):
                return self._wire("operand", bits, f"start ? {OPERANDS[number]} : '0")
            case Literal(value):
                return self._wire("literal", bits, f"{bits}'d{value % (1 << bits)}")
            case Lane(operand, size, position, _):
                field = f"{OPERANDS[operand]}[{size * position}+:{size}]"
                return self._wire("lane", bits, f"start ? {bits}'({field}) : '0")
        operands = list(map(self.of, node.operands))
        if node.opcode == "mul" and min(factor.bits for factor in operands) > _SLICE + 1:
            return self._long_product(bits, *operands)
        if node.opcode in _SIGNS:
            text = f"{bits}'({{0}}) {_SIGNS[node.opcode]} {bits}'({{1}})"
            return self._wire(node.opcode, bits, text, *operands, delay=_DELAYS[node.unit])
        return self._by_width(node, operands)

    def _long_product(self, bits: int, left: _Wire, right: _Wire) -> _Wire:
        """A slice's product needs only the bits that land within the result."""
        left = self._wire("factor", bits, f"{bits}'({{0}})", left)
        lows, partial = range(0, right.bits, _SLICE), []
        for low in lows:
            rest, size = bits - low, min(_SLICE, right.bits - low)
            piece = f"{{1}}[{low}+:{size}]"
            piece = f"$signed({piece})" if low == lows[-1] and right.bits < bits else piece
            text = f"{{0}}[0+:{rest}] * $unsigned({rest}'({piece}))"
            partial.append(self._wire("partial", rest, text, left, right, delay=_DELAYS["mul"]))
        placed = (f"{{{{{{{n}}}, {low}'d0}}}}" if low else "{0}" for n, low in enumerate(lows))
        return self._wire("mul", bits, " + ".join(placed), *partial, delay=_DELAYS["add"])

    def _by_width(self, node: Part, operands: list[_Wire]) -> _Wire:
        """An op whose low bits depend on where its type ends."""
        is_signed = node.opcode in ("abs", "ashr", "min", "max")
        given = [
            self._signed(operand)
            if is_signed and not (node.unit == "shift" and position)
            else self.zeroed(operand)
            for position, operand in enumerate(operands)
        ]
        text = {
            "abs": "{0} < 0 ? -{0} : {0}",
            "shl": "{0} << {1}",
            "lshr": "{0} >> {1}",
            "ashr": "{0} >>> {1}",
            "min": "{0} < {1} ? {0} : {1}",
            "max": "{0} < {1} ? {1} : {0}",
            "minu": "$unsigned({0}) < $unsigned({1}) ? {0} : {1}",
            "maxu": "$unsigned({0}) < $unsigned({1}) ? {1} : {0}",
        }[node.opcode]
        return self._wire(node.opcode, self.width, text, *given, delay=_DELAYS[node.unit])
