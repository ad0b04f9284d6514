"""Loads and stores, with as much of the address as the memory unit can compute folded in."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from neura.arch.model import MAX_OPERANDS, Architecture
from neura.dataflow.builder import Builder
from neura.dataflow.graph import Node, Value, is_immediate
from neura.isa.types import BufferType, Constant, index

Sum = tuple[int, dict[Value, int]]
"""A constant, and a factor for each value."""


def access(b: Builder, buffer: Value, subscripts: Sequence[Sum], stored: Value | None) -> Node:
    """A load, or a store of `stored`, under the builder's guard."""
    assert isinstance(buffer.type, BufferType)
    opcode, type = ("store", None) if stored else ("load", buffer.type.element)
    head = [stored, buffer] if stored else [buffer]
    if not b.has(f"{opcode}_indexed"):
        if not b.has(opcode):
            raise b.missing(f"{opcode}_indexed")
        offset = _total(b, _flatten(b, buffer, subscripts))
        address = (b.invariant if is_immediate(offset) else b.node)(
            "gep", "index", [buffer, offset]
        )
        return b.node(opcode, type, [*head, address], guard=True)
    room = _most_operands(b.arch) - _routed([*head, b.guard])
    sums = list(subscripts)
    if _routed(_indices(sums)) > room >= sum(bool(_routed(list(terms))) for _, terms in sums):
        for position in sorted(range(len(sums)), key=lambda n: -len(sums[n][1])):
            spare = room - _routed(_indices(sums[:position] + sums[position + 1 :]))
            if _routed(_indices(sums)) > room:
                sums[position] = _shorten(b, sums[position], max(spare, 1))
    flat = _routed(_indices(sums)) > room
    if flat:
        sums = [_shorten(b, _flatten(b, buffer, subscripts), room)]
    indices = _indices(sums)
    node = b.node(f"{opcode}_indexed", type, [*head, *indices], guard=True)
    node.flat = flat
    node.subscripts = tuple(
        tuple(index(n).signed for n in (constant, *(terms.get(each, 0) for each in indices)))
        for constant, terms in sums
    )
    return node


@lru_cache(maxsize=16)
def _most_operands(arch: Architecture) -> int:
    """One fewer than an op may have, if no memory tile has links for them all in one cycle."""
    links = Counter(link.target for link in arch.links)
    most = max(links[tile.at] for tile in arch.tiles if "mem_indexed" in tile.units)
    return MAX_OPERANDS - (most == MAX_OPERANDS - 1)


def _routed(values: Sequence[Value]) -> int:
    return sum(not is_immediate(value) for value in values)


def _indices(sums: Sequence[Sum]) -> list[Value]:
    return list(dict.fromkeys(value for _, terms in sums for value in terms))


def _total(b: Builder, total: Sum) -> Value:
    result: Value = index(total[0])
    for value, factor in sorted(total[1].items(), key=lambda term: not is_immediate(term[0])):
        result = (
            b("sub", result, value) if factor == -1 else b("add", result, b("mul", value, factor))
        )
    return result


def _shorten(b: Builder, total: Sum, room: int) -> Sum:
    """The same sum with at most `room` values that are not immediates."""
    constant, terms = total[0], dict(total[1])
    while len(routed := [value for value in terms if not is_immediate(value)]) > room:
        x, y = sorted(routed, key=lambda value: abs(terms[value]))[:2]
        p, q = terms.pop(x), terms.pop(y)
        common = p if q % p == 0 else 1
        merged = _total(b, (0, {x: p // common, y: q // common}))
        terms[merged] = terms.get(merged, 0) + common
    return constant, terms


def _flatten(b: Builder, buffer: Value, subscripts: Sequence[Sum]) -> Sum:
    """The distance in elements from the buffer's first."""
    assert isinstance(buffer.type, BufferType)
    constant, terms = 0, dict[Value, int]()
    for dimension, (subscript, stride) in enumerate(zip(subscripts, buffer.type.strides)):
        if stride is None:
            known = b.invariant("stride", "index", [buffer, index(dimension)])
            subscript, stride = (0, {b("mul", _total(b, subscript), known): 1}), 1
        constant += subscript[0] * stride
        for value, factor in subscript[1].items():
            if isinstance(value, Constant):
                constant += value.signed * factor * stride
            else:
                terms[value] = terms.get(value, 0) + factor * stride
    return constant, {value: factor for value, factor in terms.items() if factor}
