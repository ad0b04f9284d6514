"""Promising unroll factors for a nest, from counting its ops alone. The search starts here."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import SSAValue

from neura.arch.model import Architecture
from neura.arch.units import MEMORY_UNITS
from neura.schedule.tree import (
    Compute,
    Loop,
    Store,
    operands_of,
    results_of,
    variables_in,
    walk,
)

Factors = tuple[int, ...]

LONG = 128
"""From so many trips on, what a loop's last iterations waste hardly counts."""

_LARGEST_BODY = 420
_LAUNCH = 22
"""About the cycles of launching a kernel, and of filling it."""
_THROUGH_MEMORY = 3
"""The II of a load, an op and a store of one element."""
_PARTIAL = 400
"""How many partial choices stay in the running from one loop to the next."""


@dataclass(frozen=True)
class Axis:
    """A loop of a chain, with its likely `trips`, which may be `exact`, and the factors to try.

    It can be unrolled around the loops inside by up to `largest_jam`; past that it needs those
    gone. It is `masked` or else leaves a rest. Its bounds depend on the axes that it `follows`.
    """

    trips: int
    factors: Sequence[int]
    largest_jam: int
    exact: bool
    masked: bool
    follows: tuple[int, ...]

    def rounds(self, factor: int, widening: int) -> float:
        """Its trips once unrolled, if jamming an outer loop has made it so much longer."""
        if self.trips >= LONG and not self.exact:
            return self.trips // factor
        if self.exact and not widening:
            return -(-self.trips // factor) if self.masked else self.trips // factor
        if self.exact:
            return -(-(self.trips + widening) // factor)
        spare = (factor - 1) / 2
        return (self.trips + widening / 2 + (spare if self.masked else -spare)) / factor


def capacity(arch: Architecture, share: int = 1) -> int:
    """The most ops worth putting in a kernel that has 1/`share` of the control memory."""
    return min(len(arch.tiles) * max(arch.ctrl_mem_items // share, 1), _LARGEST_BODY)


def seeds(
    chain: Sequence[Loop], axes: Sequence[Axis], arch: Architecture, room: int
) -> list[tuple[float, Factors]]:
    """The best first, with their costs. `chain` runs from the outermost loop to an innermost one.

    An op is copied once for each unrolled loop whose index it depends on, so the ops are grouped by
    a mask of those loops. A count of copies then gives the II for any factors, with no tree made.
    """
    leaf, last = chain[-1], len(chain) - 1
    masks: dict[SSAValue, int] = {loop.index: 1 << n for n, loop in enumerate(chain)}
    everything = (1 << len(chain)) - 1
    masks |= {carry.variable: everything for loop in chain for carry in loop.carries}
    groups: Counter[tuple[int, bool]] = Counter()
    serial, updates = bool(leaf.carries), set[int]()
    on_host = max((k + 1 for axis in axes for k in axis.follows), default=0)
    for statement in walk(leaf.body):
        mask, operands = 0, operands_of(statement)
        for value in variables_in(operands[1:] if isinstance(statement, Store) else operands):
            mask |= masks.get(value, 0)
        masks.update((result, mask) for result in results_of(statement))
        serial |= isinstance(statement, Store) and not mask >> last
        if isinstance(statement, Store) and mask >> on_host != everything >> on_host:
            updates.add(mask)
        groups[mask, not isinstance(statement, Compute)] += 1
    # Only a float recurrence grows with its loop's factor.
    serial &= any(
        isinstance(op, Compute) and op.opcode in ("fadd", "fsub") for op in walk(leaf.body)
    )
    tiles = len(arch.tiles)
    memory_tiles = max(sum(bool(tile.units & MEMORY_UNITS) for tile in arch.tiles), 1)
    control, ops_per_index = (0, 1) if arch.support_counter else (4, 2)

    trips = [axis.trips for axis in axes]
    is_ragged = any(not axis.exact and axis.trips < LONG for axis in axes)

    def cost(factors: Factors) -> float:
        whole = sum(
            1 << n
            for n, (factor, axis) in enumerate(zip(factors, axes))
            if factor == axis.trips and axis.exact and not axis.follows
        )
        ops, memory, hoisted = control + (len(chain) - whole.bit_count()) * ops_per_index, 0, 0
        for (mask, accesses), count in groups.items():
            copies = count * math.prod(factor for n, factor in enumerate(factors) if mask >> n & 1)
            if mask & ~whole or whole == everything:
                ops += copies
                memory += copies if accesses else 0
            else:
                hoisted += copies
        tests = [factor for factor, axis in zip(factors, axes) if axis.masked and factor > 1]
        ops += sum(tests) + (math.prod(tests) if len(tests) > 1 and not on_host else 0)
        if ops > room or whole == everything:
            return math.inf
        ii = max(-(-ops // tiles), -(-memory // memory_tiles))
        if serial and not whole >> last:
            ii = max(ii, factors[last] + 1)
        for mask in updates if is_ragged else ():
            # Rows of unknown length may be so short that the next iteration updates the same.
            chained = math.prod(factor for n, factor in enumerate(factors) if n >= on_host and not mask >> n & 1)
            ii = max(ii, _THROUGH_MEMORY + chained - 1)
        each = [
            axis.rounds(factor, sum(factors[k] - 1 for k in axis.follows))
            for axis, factor in zip(axes, factors)
        ]
        covered = (min(count * factor, total) for count, factor, total in zip(each, factors, trips))
        left = math.prod(trips) - math.prod(covered)
        launches = math.prod(each[:on_host]) * (2 if left else 1) if on_host else 0
        slowest = (_THROUGH_MEMORY if serial or is_ragged else 1) / math.prod(tests)
        rest = 40 + left * max(slowest, groups.total() / tiles) if left else 0
        return ii * math.prod(each) + 1.3 * ops + 2 * hoisted + rest + _LAUNCH * launches

    scored: list[tuple[float, Factors]] = []
    choices: list[Factors] = [(1,) * len(chain)]
    for n in reversed(range(len(chain))):
        grown = [
            (*choice[:n], factor, *choice[n + 1 :])
            for choice in choices
            for factor in axes[n].factors
            if factor <= max(axes[n].largest_jam, 1) or list(choice[n + 1 :]) == trips[n + 1 :]
        ]
        scored = sorted((score, choice) for choice in grown if (score := cost(choice)) < math.inf)
        choices = [choice for _, choice in scored[:_PARTIAL]] or choices
    return scored or [(math.inf, choice) for choice in choices]
