"""Compares, minima and maxima of `f32` values, from integer ops on their bits.

Apart from the sign, a float's bits count up as its magnitude does. NaNs come after infinity.
"""

from neura.dataflow.builder import GraphBuilder
from neura.dataflow.graph import GraphValue
from neura.isa.types import FALSE, TRUE, WORD

EXTREMES = {"fmin": "slt", "fmax": "sgt", "fminnum": "slt", "fmaxnum": "sgt"}
"""The relation in which the chosen operand stands to the other."""

_SIGN, _MAGNITUDE, _INFINITY = 0x8000_0000, 0x7FFF_FFFF, 0x7F80_0000


def compare(b: GraphBuilder, predicate: str, x: GraphValue, y: GraphValue) -> GraphValue:
    """For a predicate of `arith.cmpf`. Both zeros count as 0."""
    if predicate in ("true", "false"):
        return TRUE if predicate == "true" else FALSE
    unordered = b("or", _is_nan(b, x), _is_nan(b, y))
    if predicate in ("ord", "uno"):
        return unordered if predicate == "uno" else b.negate(unordered)

    def ordinal(value: GraphValue) -> GraphValue:
        bits = b("bitcast", value, type=WORD)
        return b("sel", b("icmp_slt", bits, 0), b("sub", _SIGN, bits), bits)

    relation = predicate[1:] if predicate[1:] in ("eq", "ne") else f"s{predicate[1:]}"
    holds = b(f"icmp_{relation}", ordinal(x), ordinal(y))
    return b("or", unordered, holds) if predicate[0] == "u" else b("sel", unordered, FALSE, holds)


def extreme(b: GraphBuilder, opcode: str, x: GraphValue, y: GraphValue) -> GraphValue:
    """Here -0 is less than 0. `fmin` and `fmax` choose a NaN, and the others the other operand."""

    def ordinal(value: GraphValue) -> GraphValue:
        bits = b("bitcast", value, type=WORD)
        return b("sel", b("icmp_slt", bits, 0), b("xor", bits, _MAGNITUDE), bits)

    chosen = b("sel", b(f"icmp_{EXTREMES[opcode]}", ordinal(x), ordinal(y)), x, y)
    for one, other in ((x, y), (y, x)):
        chosen = b("sel", _is_nan(b, one), other if opcode.endswith("num") else one, chosen)
    return chosen


def _is_nan(b: GraphBuilder, value: GraphValue) -> GraphValue:
    return b("icmp_sgt", b("and", b("bitcast", value, type=WORD), _MAGNITUDE), _INFINITY)
