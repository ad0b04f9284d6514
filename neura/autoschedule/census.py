"""How many ops an innermost loop would have once the loops of its chain are unrolled."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from xdsl.ir import SSAValue

from neura.arch.model import Architecture
from neura.autoschedule.savings import absorbed, packings
from neura.schedule.tree import (
    Compute,
    Load,
    Loop,
    Statement,
    Store,
    holds_loop,
    operands_of,
    results_of,
    variables_in,
    walk,
)


class Count(NamedTuple):
    """The ops of a kernel, how many of them are accesses, and the ops that move in front of it.

    `packed` are the further ops that it has until its packed loads and their fused ops are made.
    """

    ops: int
    accesses: int
    hoisted: int
    packed: int = 0


@dataclass(frozen=True)
class _Stencil:
    """Loads of one buffer whose subscripts differ by constants, so that their copies overlap.

    For each dimension there is the `spread` of the constants, and the levels that move it, each
    with how far, in units of the least step that it takes. `levels` has all that move any.
    """

    loads: int
    levels: tuple[int, ...]
    dimensions: tuple[tuple[int, tuple[tuple[int, int], ...]], ...]

    @property
    def overlaps(self) -> bool:
        return any(spread or moves[1:] for spread, moves in self.dimensions)

    def elements(self, factors: Sequence[int], sliding: int | None = None) -> int:
        """Those that the copies read, or those that the `sliding` loop's last trip did not."""
        copies, box = self.loads, 1
        for level in self.levels:
            copies *= factors[level]
        for spread, moves in self.dimensions:
            extent, fresh = 1 + spread, copies
            for level, move in moves:
                extent += move * (factors[level] - 1)
                if level == sliding:
                    fresh = move * factors[level]
            box *= extent if extent < fresh else fresh
        return min(copies, box)


class Census:
    """The ops of a chain of loops, grouped by a mask of the loops that each depends on.

    An op is copied once for each unrolled loop in its mask. Code between the loops counts too,
    from level `first` inwards.
    """

    def __init__(self, chain: Sequence[Loop], first: int, arch: Architecture) -> None:
        masks = {loop.index: 1 << n for n, loop in enumerate(chain)}
        self.restarts = {n: len(loop.carries) for n, loop in enumerate(chain) if loop.carries}
        """By level, the values that its loop carries."""
        for n, loop in enumerate(chain):
            masks |= {carry.variable: (2 << n) - 1 for carry in loop.carries}
            masks |= {carry.result: (1 << n) - 1 for carry in loop.carries}
        own: dict[Statement, int] = {}
        for loop in chain[min(first, len(chain) - 1) :]:
            for statement in walk(x for x in loop.body if not holds_loop(x)):
                operands, mask = operands_of(statement), 0
                for value in variables_in(
                    operands[1:] if isinstance(statement, Store) else operands
                ):
                    mask |= masks.get(value, 0)
                masks.update((result, mask) for result in results_of(statement))
                own[statement] = mask
        self.groups: Counter[tuple[int, bool]] = Counter()
        regular: dict[object, dict[object, Load]] = defaultdict(dict)
        self.negations: list[tuple[int, int]] = []
        fused = _fused(list(own), arch)
        packed = packings(list(own), chain, arch)
        self.packings = [(own[x], isinstance(x, Load), packing) for x, packing in packed.items()]
        saved = {*fused, *(absorbed(list(own), arch) - packed.keys())}
        for statement, mask in own.items():
            if isinstance(statement, Load) and _is_regular(statement, masks, chain):
                terms = tuple(subscript - subscript.constant for subscript in statement.subscripts)
                regular[statement.buffer, terms, mask][statement.subscripts] = statement
            elif statement not in saved and not isinstance(statement, Store):
                self.groups[mask, isinstance(statement, Load)] += 1
        for product in (op for op, user in fused.items() if user.opcode == "fsub"):
            # To be subtracted, it needs the negation of a factor: the one with fewer copies.
            factors = [masks.get(x, 0) if isinstance(x, SSAValue) else 0 for x in product.operands]
            self.negations.append((factors[0], factors[1]))
        stores = {(x.buffer, x.subscripts): mask for x, mask in own.items() if isinstance(x, Store)}
        self.groups.update((mask, True) for mask in stores.values())
        self.stencils: list[tuple[int, _Stencil]] = []
        for loads in (list(group.values()) for group in regular.values()):
            if (stencil := _stencil(loads, chain)).overlaps:
                self.stencils.append((own[loads[0]], stencil))
            else:
                self.groups[own[loads[0]], True] += 1
        self.size = self.groups.total() + sum(stencil.loads for _, stencil in self.stencils)
        inner = list(walk(chain[-1].body))
        self.stores = {own[statement] for statement in inner if isinstance(statement, Store)}

    def count(self, factors: Sequence[int], left: Sequence[int]) -> Count:
        """With only the loops `left`, since the others are unrolled away."""
        moving = ops = accesses = hoisted = packed = 0
        for level in left:
            moving |= 1 << level
        for (mask, is_access), count in self.groups.items():
            copies = count * _copies(mask, factors)
            if mask & moving:
                ops += copies
                accesses += copies if is_access else 0
            else:
                hoisted += copies
        for mask, stencil in self.stencils:
            if mask & moving:
                accesses += (elements := stencil.elements(factors))
                ops += elements
            else:
                hoisted += stencil.elements(factors)
        for mask, is_access, (level, lanes, kept) in self.packings:
            if mask & moving and factors[level] % lanes == 0:
                fewer = _copies(mask, factors) // lanes * (lanes - kept)
                ops, accesses = ops - fewer, accesses - (fewer if is_access else 0)
                packed += fewer
        for choices in self.negations:
            if all(mask & moving for mask in choices):
                ops += min(_copies(mask, factors) for mask in choices)
        # A carried value is passed at the launch, or else restarted by a select.
        for level, carried in self.restarts.items():
            if level == left[0]:
                hoisted += carried * math.prod(factors[:level])
            elif level in left:
                ops += carried * math.prod(factors[:level])
        # An element that the innermost loop updates needs tests for its first and last update.
        for mask in self.stores:
            if mask & moving and not mask >> left[-1] & 1:
                return Count(ops + 2, accesses, hoisted, packed)
        return Count(ops, accesses, hoisted, packed)

    def window(self, factors: Sequence[int], sliding: int) -> int:
        """The loads that `keep_windows` saves in that loop."""
        return sum(
            stencil.elements(factors) - stencil.elements(factors, sliding)
            for mask, stencil in self.stencils
            if mask >> sliding & 1
        )


def _copies(mask: int, factors: Sequence[int]) -> int:
    copies = 1
    for level in _levels(mask):
        copies *= factors[level]
    return copies


@lru_cache(1024)
def _levels(mask: int) -> list[int]:
    return [level for level in range(mask.bit_length()) if mask >> level & 1]


def _is_regular(load: Load, masks: dict[SSAValue, int], chain: Sequence[Loop]) -> bool:
    """Whether all that changes in its subscripts is the indices."""
    indices = {loop.index for loop in chain}
    return all(
        atom in indices or (isinstance(atom, SSAValue) and not masks.get(atom))
        for subscript in load.subscripts
        for atom in subscript.terms
    )


def _stencil(loads: Sequence[Load], chain: Sequence[Loop]) -> _Stencil:
    dimensions = []
    for subscripts in zip(*(load.subscripts for load in loads)):
        steps = [abs(subscripts[0].terms.get(x.index, 0)) * (x.step.value or 1) for x in chain]
        offsets = [subscript.constant - subscripts[0].constant for subscript in subscripts]
        unit = math.gcd(*steps, *offsets) or 1
        moves = tuple((level, step // unit) for level, step in enumerate(steps) if step)
        dimensions.append(((max(offsets) - min(offsets)) // unit, moves))
    levels = {level for _, moves in dimensions for level, _ in moves}
    return _Stencil(len(loads), tuple(levels), tuple(dimensions))


def _fused(statements: Sequence[Statement], arch: Architecture) -> dict[Compute, Compute]:
    """The float ops that would share a slot, each with the add that takes it."""
    uses = Counter(x for statement in statements for x in variables_in(operands_of(statement)))
    free = {
        op.result: op
        for op in statements
        if isinstance(op, Compute) and f"{op.opcode}_fadd" in arch.units and uses[op.result] == 1
    }
    fused: dict[Compute, Compute] = {}
    for op in (x for x in statements if isinstance(x, Compute) and x.opcode in ("fadd", "fsub")):
        firsts = (free[x] for x in variables_in(op.operands) if x in free)
        if first := next((x for x in firsts if op.opcode == "fadd" or x.opcode == "fmul"), None):
            fused[first] = op
            free.pop(op.result, None)
    return fused
