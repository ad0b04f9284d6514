"""Loads and stores, with as much of the address as the memory unit can compute folded in."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from neura.analysis.affine_sum import AffineSum
from neura.arch.model import MAX_OPERANDS, Architecture
from neura.dataflow.builder import DraftBuilder, GraphBuilder
from neura.dataflow.graph import GraphValue, Node, is_immediate
from neura.dataflow.limits import obeyed
from neura.isa.intervals import Interval, hull, point, whole
from neura.isa.support import subscript_type
from neura.isa.types import TRUE, BufferType, Constant, index, signed, to_word

Sum = AffineSum[GraphValue]


def sum_of(constant: int, terms: Iterable[tuple[GraphValue, int]]) -> Sum:
    """The sum of these values times their factors, with those that are constants folded."""
    total: Sum = AffineSum(constant)
    for value, factor in terms:
        if isinstance(value, Constant):
            total += value.signed * factor
        else:
            total += AffineSum(0, {value: factor})
    return total


def access(
    b: GraphBuilder, buffer: GraphValue, subscripts: Sequence[Sum], stored: GraphValue | None
) -> Node:
    """A load, or a store of `stored`, under the builder's guard."""
    assert isinstance(buffer.type, BufferType)
    opcode, type = ("store", None) if stored else ("load", buffer.type.element)
    head: list[GraphValue] = [stored, buffer] if stored else [buffer]
    if isinstance(b, DraftBuilder):
        return _indexed(b, opcode, type, head, subscripts, flat=False)
    if not b.has(f"{opcode}_indexed"):
        if not b.has(opcode):
            raise b.missing(f"{opcode}_indexed")
        total = _flatten(b, buffer, subscripts)
        if b.intervals is not None:
            first = buffer.type.offset
            _require_fit(b, None if first is None else total + first)
        offset = _total(b, total)
        return b.node(opcode, type, [*head, _address(b, buffer, offset)], guard=True)
    room = _most_operands(b.arch) - _routed([*head, b.guard])
    room = min(room, room_for_indices(b.arch, stored is not None, b.guard != TRUE))
    sums = list(subscripts)
    if _routed(_indices(sums)) > room >= sum(bool(_routed(list(total.terms))) for total in sums):
        for position in sorted(range(len(sums)), key=lambda n: -len(sums[n].terms)):
            spare = room - _routed(_indices(sums[:position] + sums[position + 1 :]))
            if _routed(_indices(sums)) > room:
                sums[position] = _shorten(b, sums[position], max(spare, 1))
    flat = _routed(_indices(sums)) > room
    if flat:
        sums = [_shorten(b, _flatten(b, buffer, subscripts), room)]
    return _indexed(b, opcode, type, head, sums, flat)


def room_for_indices(arch: Architecture, stores: bool, guarded: bool) -> int:
    """How many routed indices a control word has operands for."""
    most = obeyed(arch).operands
    return MAX_OPERANDS if most is None else most - int(stores) - int(guarded)


def _indexed(
    b: GraphBuilder,
    opcode: str,
    type: str | None,
    head: list[GraphValue],
    sums: Sequence[Sum],
    flat: bool,
) -> Node:
    indices, summed = _indices(sums), subscript_type(b.index_type)
    node = b.node(f"{opcode}_indexed", type, [*head, *indices], guard=True)
    node.flat = flat
    node.subscripts = tuple(
        tuple(
            n and signed(summed, to_word(summed, n))
            for n in (total.constant, *(total.terms.get(index, 0) for index in indices))
        )
        for total in sums
    )
    return node


def _address(b: GraphBuilder, buffer: GraphValue, offset: GraphValue) -> GraphValue:
    if not is_immediate(offset):
        return b.node("gep", b.index_type, [buffer, offset])
    if b.index_type != "index":
        offset = b("sext", offset, type="index")
    return _from_host(b, "gep", buffer, offset)


def _from_host(b: GraphBuilder, opcode: str, buffer: GraphValue, operand: GraphValue) -> GraphValue:
    """A figure that the host works out from a buffer's descriptor, as an index of the array."""
    figure = b.invariant(opcode, "index", [buffer, operand])
    return figure if b.index_type == "index" else b.low_word(figure)


@lru_cache(maxsize=16)
def _most_operands(arch: Architecture) -> int:
    """One fewer than an op may have, if no memory tile has links for them all in one cycle."""
    links = Counter(link.target for link in arch.links)
    most = max(links[tile.at] for tile in arch.tiles if "mem_indexed" in tile.units)
    return most if most == MAX_OPERANDS - 1 else MAX_OPERANDS


def _routed(values: Sequence[GraphValue]) -> int:
    return sum(not is_immediate(value) for value in values)


def _indices(sums: Sequence[Sum]) -> list[GraphValue]:
    return list(dict.fromkeys(value for total in sums for value in total.terms))


def _total(b: GraphBuilder, total: Sum) -> GraphValue:
    result: GraphValue = Constant.of(b.index_type, total.constant)
    for value, factor in sorted(total.terms.items(), key=lambda term: not is_immediate(term[0])):
        result = (
            b("sub", result, value) if factor == -1 else b("add", result, b("mul", value, factor))
        )
    return result


def _require_fit(b: GraphBuilder, total: Sum | None) -> Interval:
    """For a sum that becomes one index of a short word. Gives its interval."""
    if total is None or b.intervals is None:
        raise b.unproved()
    found = point(total.constant)
    for value, factor in total.terms.items():
        found = found.plus(hull(point(factor * end) for end in b.intervals[value]))
    if not whole(b.index_type).holds(found):
        raise b.unproved()
    return found


def _shorten(b: GraphBuilder, total: Sum, room: int) -> Sum:
    """The same sum with at most `room` values that are not immediates."""
    constant, terms = total.constant, dict(total.terms)
    while len(routed := [value for value in terms if not is_immediate(value)]) > room:
        first, second = sorted(routed, key=lambda value: abs(terms[value]))[:2]
        p, q = terms.pop(first), terms.pop(second)
        common = p if q % p == 0 else 1
        both: Sum = AffineSum(0, {first: p // common, second: q // common})
        merged = _total(b, both)
        if b.intervals is not None:
            b.intervals[merged] = _require_fit(b, both)
        terms[merged] = terms.get(merged, 0) + common
    return AffineSum(constant, terms)


def _flatten(b: GraphBuilder, buffer: GraphValue, subscripts: Sequence[Sum]) -> Sum:
    """The distance in elements from the buffer's first."""
    assert isinstance(buffer.type, BufferType)
    total: Sum = AffineSum()
    for dimension, (subscript, stride) in enumerate(zip(subscripts, buffer.type.strides)):
        if stride is None:
            if b.intervals is not None:
                raise b.unproved()
            known = _from_host(b, "stride", buffer, index(dimension))
            total += sum_of(0, [(b("mul", _total(b, subscript), known), 1)])
        else:
            total += sum_of(subscript.constant, subscript.terms.items()) * stride
    return total
