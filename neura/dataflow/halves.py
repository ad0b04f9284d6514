"""Ops on integers of two words, as ops on their low and high words."""

from typing import NamedTuple

from neura.dataflow.expansions import OpMaker
from neura.dataflow.graph import GraphValue, scalar
from neura.isa.types import WIDTH, Constant

_PICKED_IF = {"min": "slt", "max": "sgt", "minu": "ult", "maxu": "ugt"}


class Halves(NamedTuple):
    """An integer as two words."""

    low: GraphValue
    high: GraphValue


def compare(m: OpMaker, predicate: str, a: Halves, b: Halves) -> GraphValue:
    if predicate in ("eq", "ne"):
        lows, highs = (m(f"icmp_{predicate}", x, y) for x, y in zip(a, b))
        return m("and" if predicate == "eq" else "or", lows, highs)
    lows, highs = m(f"icmp_u{predicate[1:]}", a.low, b.low), m(f"icmp_{predicate}", a.high, b.high)
    return m("sel", m("icmp_eq", a.high, b.high), lows, highs)


def choose(m: OpMaker, condition: GraphValue, a: Halves, b: Halves) -> Halves:
    return Halves(m("sel", condition, a.low, b.low), m("sel", condition, a.high, b.high))


def binary(m: OpMaker, opcode: str, a: Halves, b: Halves) -> Halves | None:
    """None for an op that has no short form, such as a division."""
    if opcode in ("and", "or", "xor"):
        return Halves(m(opcode, a.low, b.low), m(opcode, a.high, b.high))
    if opcode in ("add", "sub"):
        low, high = m(opcode, a.low, b.low), m(opcode, a.high, b.high)
        carry = m("icmp_ult", low, a.low) if opcode == "add" else m("icmp_ult", a.low, b.low)
        return Halves(low, m(opcode, high, m("sel", carry, 1, 0, type=scalar(low))))
    if opcode == "mul":
        crossed = m("add", m("mul", a.low, b.high), m("mul", a.high, b.low))
        return Halves(m("mul", a.low, b.low), m("add", m("mulhu", a.low, b.low), crossed))
    if opcode in _PICKED_IF:
        return choose(m, compare(m, _PICKED_IF[opcode], a, b), a, b)
    constant_count = isinstance(b.low, Constant) and isinstance(b.high, Constant)
    if opcode in ("shl", "lshr", "ashr") and constant_count:
        return _shift(m, opcode, a, b)
    return None


def _shift(m: OpMaker, opcode: str, a: Halves, by: Halves) -> Halves:
    assert isinstance(by.low, Constant) and isinstance(by.high, Constant)
    bits = WIDTH[by.low.type]
    count = 2 * bits if by.high.word else min(by.low.word, 2 * bits)
    zero = Constant(by.low.type, 0)
    if count == 0:
        return a
    if opcode == "shl" and count >= bits:
        return Halves(zero, m("shl", a.low, count - bits))
    if opcode == "shl":
        high = m("or", m("shl", a.high, count), m("lshr", a.low, bits - count))
        return Halves(m("shl", a.low, count), high)
    if count >= bits:
        fill = m("ashr", a.high, bits - 1) if opcode == "ashr" else zero
        return Halves(m(opcode, a.high, count - bits), fill)
    low = m("or", m("lshr", a.low, count), m("shl", a.high, bits - count))
    return Halves(low, m(opcode, a.high, count))
