"""Promising unroll factors for a nest, from counting its ops alone. The search starts here."""

import math
from collections import Counter
from collections.abc import Sequence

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

_LARGEST_BODY = 420
_PARTIAL = 400
"""How many partial choices stay in the running from one loop to the next."""


def capacity(arch: Architecture, share: int = 1) -> int:
    """The most ops worth putting in a kernel that has 1/`share` of the control memory."""
    return min(len(arch.tiles) * max(arch.ctrl_mem_items // share, 1), _LARGEST_BODY)


def seeds(
    chain: Sequence[Loop],
    trips: Sequence[int],
    options: Sequence[Sequence[int]],
    jams: Sequence[bool],
    arch: Architecture,
    room: int,
) -> list[Factors]:
    """The best first. `chain` runs from the outermost loop to an innermost one.

    A loop that `jams` can be unrolled around the loops inside it. Another needs those gone first.

    An op is copied once for each unrolled loop whose index it depends on, so the ops are grouped by
    a mask of those loops. A count of copies then gives the II for any factors, with no tree made.
    """
    leaf, last = chain[-1], len(chain) - 1
    masks: dict[SSAValue, int] = {loop.index: 1 << n for n, loop in enumerate(chain)}
    everything = (1 << len(chain)) - 1
    masks |= {carry.variable: everything for loop in chain for carry in loop.carries}
    groups: Counter[tuple[int, bool]] = Counter()
    serial = bool(leaf.carries)
    for statement in walk(leaf.body):
        mask, operands = 0, operands_of(statement)
        for value in variables_in(operands[1:] if isinstance(statement, Store) else operands):
            mask |= masks.get(value, 0)
        masks.update((result, mask) for result in results_of(statement))
        serial |= isinstance(statement, Store) and not mask >> last
        groups[mask, not isinstance(statement, Compute)] += 1
    # Only a float recurrence grows with its loop's factor.
    serial &= any(
        isinstance(op, Compute) and op.opcode in ("fadd", "fsub") for op in walk(leaf.body)
    )
    tiles = len(arch.tiles)
    memory_tiles = max(sum(bool(tile.units & MEMORY_UNITS) for tile in arch.tiles), 1)
    control, ops_per_index = (0, 1) if arch.support_counter else (4, 2)

    def cost(factors: Factors) -> float:
        whole = sum(
            1 << n for n, (factor, count) in enumerate(zip(factors, trips)) if factor == count
        )
        ops, memory, hoisted = control + (len(chain) - whole.bit_count()) * ops_per_index, 0, 0
        for (mask, accesses), count in groups.items():
            copies = count * math.prod(factor for n, factor in enumerate(factors) if mask >> n & 1)
            if mask & ~whole or whole == everything:
                ops += copies
                memory += copies if accesses else 0
            else:
                hoisted += copies
        if ops > room or whole == everything:
            return math.inf
        ii = max(-(-ops // tiles), -(-memory // memory_tiles))
        if serial and factors[last] != trips[last]:
            ii = max(ii, factors[last] + 1)
        rounds = math.prod(count // factor for factor, count in zip(factors, trips))
        left = math.prod(trips) - rounds * math.prod(factors)
        rest = 40 + left * max(3 if serial else 1, groups.total() / tiles) if left else 0
        return ii * rounds + 1.3 * ops + 2 * hoisted + rest

    choices: list[Factors] = [(1,) * len(chain)]
    for n in reversed(range(len(chain))):
        grown = [
            (*choice[:n], factor, *choice[n + 1 :]) for choice in choices for factor in options[n]
        ]
        if not jams[n]:
            grown = [
                choice
                for choice in grown
                if choice[n] == 1 or list(choice[n + 1 :]) == list(trips[n + 1 :])
            ]
        scored = sorted((score, choice) for choice in grown if (score := cost(choice)) < math.inf)
        choices = [choice for _, choice in scored[:_PARTIAL]] or choices
    return choices
