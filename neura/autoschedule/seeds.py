"""Promising unroll factors for a nest, from counting its ops alone. The search starts here."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product

from neura.arch.model import Architecture
from neura.arch.units import MEMORY_UNITS
from neura.autoschedule.census import Census, Count
from neura.schedule.tree import Loop, holds_loop

Factors = tuple[int, ...]

LONG = 128
"""From so many trips on, what a loop's last iterations waste hardly counts."""

_LARGEST_BODY = 420
LAUNCH = 16
"""About the cycles of launching a kernel, and of filling it."""
_THROUGH_MEMORY = 3
"""The II of a load, an op and a store of one element."""
_WINDOW_RISK = 1.03
"""Values that wait for several iterations make a kernel harder to map."""
_OF_EACH_SIZE = 3
"""How many choices of one II stay in the running from one loop to the next."""


@dataclass(frozen=True)
class Axis:
    """A loop of a chain, with its likely `trips`, which may be `exact`, and the factors to try.

    It can be unrolled around the loops inside by up to `largest_jam`; past that it needs those
    gone. It may have to be `masked`. Its bounds depend on the axes that it `follows`.
    """

    trips: int
    factors: Sequence[int]
    largest_jam: int
    exact: bool
    masked: bool
    follows: tuple[int, ...]
    recurrence: tuple[float, float] = (1, 0)
    """Of an innermost loop: its RecMII, and what each further copy of its body adds."""

    def leaves_rest(self, factor: int) -> bool:
        return factor > 1 and (not self.exact or self.trips % factor > 0)

    def rounds(self, factor: int, widening: int, masked: bool) -> float:
        """Its trips once unrolled, if jamming an outer loop has made it so much longer."""
        if not widening and (self.exact or not self.follows):
            return -(-self.trips // factor) if masked else self.trips // factor
        if self.exact:
            return -(-(self.trips + widening) // factor)
        spare = (factor - 1) / 2
        return (self.trips + widening / 2 + (spare if masked else -spare)) / factor


def capacity(arch: Architecture) -> int:
    """The most ops worth putting in a kernel."""
    return min(len(arch.tiles) * arch.ctrl_mem_items, _LARGEST_BODY)


@dataclass(frozen=True)
class Seed:
    """Factors for a chain's loops, with a rough count of cycles and of the control memory taken.

    It may rest on `keep_windows`, and on `masks` for some of the loops.
    """

    cycles: float
    slots: int
    factors: Factors
    masks: tuple[bool, ...]
    windows: bool


def seeds(model: "SeedModel") -> list[Seed]:
    """The best first."""
    axes, found = model.axes, list[Seed]()
    choices: list[Factors] = [(1,) * len(axes)]
    trips = [axis.trips for axis in axes]
    for n in reversed(range(len(axes))):
        grown: list[Seed] = []
        for choice in choices:
            is_whole = list(choice[n + 1 :]) == trips[n + 1 :]
            fits = True
            for factor in axes[n].factors:
                # Past one that is too large, only the factor that removes the loop may fit.
                if (fits or factor == trips[n]) and (
                    is_whole or factor <= max(axes[n].largest_jam, 1)
                ):
                    seed = model.seed((*choice[:n], factor, *choice[n + 1 :]))
                    grown += filter(None, [seed])
                    fits = seed is not None
        found = _varied(grown)
        choices = [seed.factors for seed in found] or choices
    return found


def _varied(found: Iterable[Seed]) -> list[Seed]:
    """The best few of each size, the best first."""
    kept, counts = [], Counter[int]()
    for seed in sorted(found, key=lambda seed: (seed.cycles, seed.factors)):
        counts[seed.slots] += 1
        if counts[seed.slots] <= _OF_EACH_SIZE:
            kept.append(seed)
    return kept


def allotted(choices: Sequence[Sequence[Seed]], slots: int) -> list[Seed] | None:
    """One seed of each list, the quickest whose kernels all stay in so many slots. A knapsack."""
    best: dict[int, tuple[float, list[Seed]]] = {0: (0, [])}
    for options in choices:
        grown: dict[int, tuple[float, list[Seed]]] = {}
        for (used, (cycles, chosen)), seed in product(best.items(), options):
            total = used + seed.slots
            if total <= slots and cycles + seed.cycles < grown.get(total, (math.inf,))[0]:
                grown[total] = cycles + seed.cycles, [*chosen, seed]
        best = grown
    return min(best.values(), key=lambda entry: entry[0])[1] if best else None


class SeedModel:
    """The cycles of a chain for any factors, from a census of its ops. No tree is made.

    The chain runs from the outermost loop to an innermost one.
    """

    def __init__(self, chain: Sequence[Loop], axes: Sequence[Axis], arch: Architecture) -> None:
        self.axes, self.arch = axes, arch
        self.memory_tiles = max(sum(bool(tile.units & MEMORY_UNITS) for tile in arch.tiles), 1)
        forks = (n for n, loop in enumerate(chain) if sum(map(holds_loop, loop.body)) > 1)
        self.bounding = max((k + 1 for axis in axes for k in axis.follows), default=0)
        self.on_host = max(self.bounding, max(forks, default=-1) + 1)
        """How many loops stay outside the kernel, for the bounds or siblings of those inside."""
        self.census = Census(chain, self.on_host, arch)
        self.is_ragged = any(not axis.exact and axis.trips < LONG for axis in axes)
        self.seed = cache(self._best)
        self.points = math.prod(axis.trips for axis in axes)

    def _best(self, factors: Factors) -> Seed | None:
        """The best way to run the chain so unrolled."""
        left = [
            n
            for n, (factor, axis) in enumerate(zip(factors, self.axes))
            if n >= self.on_host and (factor != axis.trips or not axis.exact or axis.follows)
        ]
        if not left:
            return None
        # A rest inside the kernel's loops would keep those around it on the host.
        uneven = [axis.leaves_rest(factor) for factor, axis in zip(factors, self.axes)]
        usual = tuple(
            (factor > 1 and axis.masked) or (uneven[n] and n > left[0] and axis.trips < LONG)
            for n, (factor, axis) in enumerate(zip(factors, self.axes))
        )
        everywhere = tuple(masked or (uneven[n] and n == left[0]) for n, masked in enumerate(usual))
        found = []
        for kernel in (left, left[-1:])[: len(left)]:
            count = self.census.count(factors, kernel)
            if count.ops > 2 * capacity(self.arch):
                continue
            for masks in dict.fromkeys((usual, everywhere)):
                found.append(self._seed(factors, masks, kernel, count, False))
            # A window is filled whenever its loop starts, so that must be the kernel's only one.
            axis = self.axes[kernel[0]]
            is_plain = axis.exact and not kernel[1:] and not any(usual)
            if is_plain and (kept := self.census.window(factors, kernel[0])):
                count = Count(count.ops - kept, count.accesses - kept, count.hoisted + kept)
                found.append(self._seed(factors, usual, kernel, count, True))
        return min(filter(None, found), key=lambda seed: seed.cycles, default=None)

    def _seed(
        self,
        factors: Factors,
        masks: tuple[bool, ...],
        kernel: Sequence[int],
        count: Count,
        windows: bool,
    ) -> Seed | None:
        """`kernel` are the loops that the array runs."""
        axes, census, tiles = self.axes, self.census, len(self.arch.tiles)
        tests = [
            -axis.trips % factor if axis.exact and not axis.masked else factor
            for factor, axis, masked in zip(factors, axes, masks)
            if masked and factor > 1
        ]
        ops = count.ops + (len(kernel) if self.arch.support_counter else 4 + 2 * len(kernel))
        ops += sum(tests) + (math.prod(tests) if tests[1:] and not self.bounding else 0)
        ops += self._under_masks(factors, masks, kernel) if tests else 0
        if ops > capacity(self.arch):
            return None
        ii = max(-(-ops // tiles), -(-count.accesses // self.memory_tiles))
        alone, each_copy = axes[-1].recurrence
        if kernel[-1] == len(axes) - 1:
            restart = 1 if each_copy and kernel[1:] else 0
            ii = max(ii, math.ceil(alone + each_copy * (factors[-1] - 1)) + restart)
        for mask in census.stores if self.is_ragged and kernel[1:] else ():
            # Rows of unknown length may be so short that the next iteration updates the same.
            if chained := [n for n in kernel if not mask >> n & 1]:
                each_update = _THROUGH_MEMORY if any(masks[n] for n in chained) else 1
                updates = math.prod(factors[n] for n in chained)
                ii = max(ii, _THROUGH_MEMORY + each_update * (updates - 1))
        each = [
            axis.rounds(factor, sum(factors[k] - 1 for k in axis.follows), masked)
            for axis, factor, masked in zip(axes, factors, masks)
        ]
        launches = math.prod(each[: kernel[0]])
        cycles = ii * math.prod(each) * (_WINDOW_RISK if windows else 1) + 1.1 * ops
        cycles += launches * (LAUNCH + 2 * count.hoisted + ii)
        covered = (min(n * factor, axis.trips) for n, factor, axis in zip(each, factors, axes))
        rest = self.points - math.prod(covered)
        if any(a.leaves_rest(f) and not masked for a, f, masked in zip(axes, factors, masks)):
            slowest = _THROUGH_MEMORY if self.is_ragged else alone
            pace = max(slowest / max(math.prod(tests), 1), census.size / tiles)
            cycles += rest * pace + LAUNCH * launches + census.size
            ii += math.ceil(pace * max(math.prod(tests), 1))
        return Seed(cycles, ii, factors, masks, windows)

    def _under_masks(self, factors: Factors, masks: Sequence[bool], kernel: Sequence[int]) -> int:
        """What masks add where several copies, or several iterations, update one element."""
        ops = 0
        for store in self.census.stores:
            elements = math.prod(factor for n, factor in enumerate(factors) if store >> n & 1)
            for n in (n for n in kernel if kernel[1:] and not store >> n & 1):
                if masks[n]:  # Each masked copy has a load, a store and a guard of its own.
                    ops += 3 * elements * (factors[n] - 1)
                elif n == kernel[-1]:  # The mask meets the tests for the first and the last.
                    ops += 2 * elements
        return ops
