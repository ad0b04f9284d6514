"""Whether the array computes a formula sooner than the host computes the ops that it stands for."""

import math
from collections import Counter
from collections.abc import Sequence

from xdsl.ir import Operation

from neura.analysis.linear import Linearizer
from neura.analysis.loops import children, enclosing_loops, is_loop, level_of
from neura.analysis.values import constant_of
from neura.arch.model import Architecture
from neura.dataflow.fit import ROUTE_STRETCH
from neura.dataflow.limits import is_limited
from neura.isa.support import has_op, is_narrow, too_wide, unit_for
from neura.numerics.terms import Term, terms_in

_UNKNOWN_TRIPS = 512
_STRETCH, _LIMITED_STRETCH = 1.1, 1.3
"""The II that a formula maps at, over its bound: on an ideal array, and under hardware limits."""
_SLOTS_PER_OP = 1.5
"""An op's own slot, and its share of those that only forward."""


def can_run(formula: Term, array: Architecture) -> bool:
    """Whether the array has the formula's units and width, and room for its tables."""
    terms = terms_in([formula])
    if array.scratchpad and 2 * _table_bytes(terms) > array.scratchpad.bytes:
        return False
    types = (term.type for term in terms if term.type != "index")
    return not too_wide(array, types) and all(
        "mem_indexed" in array.units or "mem" in array.units
        if term.table
        else has_op(array, term.opcode)
        for term in terms
    )


def pays(formulas: Sequence[Term], loop: Operation, array: Architecture) -> bool:
    """For formulas of one argument, in an innermost loop.

    The host would run their ops in a loop of its own, which loads the argument and stores each
    result. The array must win that back, and the formulas' fill, configuration and tables.
    """
    terms, costs = terms_in(formulas), array.costs
    units = _units(terms, array)
    on_host = costs.host_iteration + costs.host_op * (1 + 2 * len(formulas))
    handed_over = 1 + len(formulas)  # Kernels would store the argument and load the results.
    on_array = (_LIMITED_STRETCH if is_limited(array) else _STRETCH) * max(
        (units.total() - handed_over) / len(array.tiles),
        *(n / sum(unit in tile.units for tile in array.tiles) for unit, n in units.items()),
    )
    loops, sums = [*enclosing_loops(loop), loop], Linearizer()
    known = (level_of(each, sums).most_trips for each in loops)
    trips = [_UNKNOWN_TRIPS if count is None else count for count in known]
    outer = len(loops) - 1
    while outer and sum(any(map(is_loop, op.walk())) for op in children(loops[outer - 1])) == 1:
        outer -= 1
    launches, iterations = math.prod(trips[:outer]), math.prod(trips[outer:])

    configuration = _SLOTS_PER_OP * units.total() * costs.config_slot
    if (
        _SLOTS_PER_OP * (_ops_in(loops[0]) + units.total())
        > len(array.tiles) * array.ctrl_mem_items
    ):
        # The nest's kernels push each other out of the control memory.
        launches, iterations = math.prod(trips[:-1]), trips[-1]
        configuration *= launches
    transfer = _table_bytes(terms) / array.scratchpad.bandwidth if array.scratchpad else 0
    fill = ROUTE_STRETCH * _depth(terms, array) - 2 * costs.launch
    return launches * (iterations * (on_host - on_array) - fill) > configuration + transfer


def _table_bytes(terms: Sequence[Term]) -> int:
    return sum(table.bytes for table in {term.table for term in terms} if table)


def _ops_in(nest: Operation) -> int:
    return sum(not (op.results and constant_of(op.results[0])) for op in nest.walk())


def _unit(term: Term, array: Architecture) -> str:
    if term.table:
        return "mem_indexed" if "mem_indexed" in array.units else "mem"
    return unit_for(array, term.opcode) or ""


def _units(terms: Sequence[Term], array: Architecture) -> Counter[str]:
    """The ops for each unit. A product that only a sum uses is fused with it, where it can be."""
    free = ("mov", "sext") if is_narrow(array) else ("mov",)  # Casts to `index`.
    units = Counter(_unit(term, array) for term in terms if term.opcode not in free)
    if "fmul_fadd" in array.units:
        uses = Counter(operand for term in terms for operand in term.operands)
        products = {term for term in terms if term.opcode == "fmul" and uses[term] == 1}
        sums = (term for term in terms if term.opcode == "fadd")
        units["fmul"] -= sum(not products.isdisjoint(term.operands) for term in sums)
    return +units


def _depth(terms: Sequence[Term], array: Architecture) -> int:
    ready: dict[object, int] = {}
    for term in terms:
        start = max(ready.get(operand, 0) for operand in term.operands)
        ready[term] = start + array.latency(_unit(term, array))
    return max(ready.values())
