"""Promising unroll factors for a nest, from counting its ops alone. The search starts here."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from operator import attrgetter
from typing import NamedTuple

from neura.arch.model import Architecture
from neura.arch.units import MEMORY_UNITS
from neura.autoschedule.census import Census, Count
from neura.autoschedule.price import charge_for
from neura.dataflow.fusing import most_shrinkage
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
        return not self.exact or self.trips % factor > 0

    def tests(self, factor: int) -> int:
        """How many of its copies need a mask."""
        return -self.trips % factor if self.exact and not self.masked else factor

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


class Seed(NamedTuple):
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

    The chain runs from the outermost loop to an innermost one. Each op is charged `price` cycles.
    """

    def __init__(
        self, chain: Sequence[Loop], axes: Sequence[Axis], arch: Architecture, price: float
    ) -> None:
        self.axes, self.arch, self.price = axes, arch, price
        self.memory_tiles = max(sum(bool(tile.units & MEMORY_UNITS) for tile in arch.tiles), 1)
        forks = (n for n, loop in enumerate(chain) if sum(map(holds_loop, loop.body)) > 1)
        self.bounding = max((k + 1 for axis in axes for k in axis.follows), default=0)
        self.on_host = max(self.bounding, max(forks, default=-1) + 1)
        """How many loops stay outside the kernel, for the bounds or siblings of those inside."""
        self.census = Census(chain, self.on_host, arch)
        self.is_ragged = any(not axis.exact and axis.trips < LONG for axis in axes)
        self.capacity = capacity(arch)
        self.removing = [axis.trips if axis.exact and not axis.follows else 0 for axis in axes]
        """For each loop, the factor that unrolls it away."""
        self.always_masked = [n for n, axis in enumerate(axes) if axis.masked]
        self.seed = cache(self._best)
        self.points = math.prod(axis.trips for axis in axes)

    def _best(self, factors: Factors) -> Seed | None:
        """The best way to run the chain so unrolled."""
        axes = self.axes
        left = [n for n in range(self.on_host, len(axes)) if factors[n] != self.removing[n]]
        if not left:
            return None
        uneven = [
            n for n, factor in enumerate(factors) if factor > 1 and axes[n].leaves_rest(factor)
        ]
        # A rest inside the kernel's loops would keep those around it on the host.
        usual = {n for n in uneven if n > left[0] and axes[n].trips < LONG}
        usual.update(n for n in self.always_masked if factors[n] > 1)
        maskings = [usual, usual | {left[0]}] if left[0] in set(uneven) - usual else [usual]
        found = []
        for kernel in self._kernels(left):
            count = self.census.count(factors, kernel)
            unfused = (count.ops + count.packed) / most_shrinkage(self.arch)
            if count.ops > 2 * self.capacity or (count.packed and unfused > self.capacity):
                continue
            for masked in maskings:
                found.append(self._seed(factors, masked, uneven, kernel, count, False))
            # A window is filled whenever its loop starts, so that must be the kernel's only one.
            is_plain = axes[kernel[0]].exact and not kernel[1:] and not usual
            if is_plain and (kept := self.census.window(factors, kernel[0])):
                count = Count(count.ops - kept, count.accesses - kept, count.hoisted + kept)
                found.append(self._seed(factors, usual, uneven, kernel, count, True))
        return min(filter(None, found), key=attrgetter("cycles"), default=None)

    def _kernels(self, left: list[int]) -> list[list[int]]:
        """The loops that one launch may run: all, the innermost, or a plane of a deep nest."""
        plane = left[-2:]
        if left[3:] and all(mask >> n & 1 for mask in self.census.stores for n in plane):
            return [left, plane, left[-1:]]
        return [left, left[-1:]][: len(left)]

    def _seed(
        self,
        factors: Factors,
        masked: set[int],
        uneven: Sequence[int],
        kernel: Sequence[int],
        count: Count,
        windows: bool,
    ) -> Seed | None:
        """`kernel` are the loops that the array runs, and `uneven` those that leave a rest."""
        axes, census, tiles = self.axes, self.census, len(self.arch.tiles)
        ops = count.ops + (len(kernel) if self.arch.support_counter else 4 + 2 * len(kernel))
        if ops > self.capacity:
            return None
        masks, tests = (False,) * len(axes), list[int]()
        if masked:
            masks = tuple([n in masked for n in range(len(axes))])
            tests = [axes[n].tests(factors[n]) for n in masked]
            ops += sum(tests) + (math.prod(tests) if tests[1:] and not self.bounding else 0)
            if (ops := ops + self._under_masks(factors, masks, kernel)) > self.capacity:
                return None
        ii = max(-(-ops // tiles), -(-count.accesses // self.memory_tiles))
        ii = max(ii, self._recurrence(factors, masks, kernel))
        each, covered = [], 1.0
        for axis, factor, is_masked in zip(axes, factors, masks):
            widening = sum([factors[k] - 1 for k in axis.follows]) if axis.follows else 0
            each.append(rounds := axis.rounds(factor, widening, is_masked))
            covered *= min(rounds * factor, axis.trips)
        launches = math.prod(each[: kernel[0]])
        cycles = ii * math.prod(each) * (_WINDOW_RISK if windows else 1) + 1.1 * ops
        cycles += launches * (LAUNCH + 2 * count.hoisted + ii) + charge_for(ops, self.price)
        if not masked.issuperset(uneven):
            slowest = _THROUGH_MEMORY if self.is_ragged else axes[-1].recurrence[0]
            pace = max(slowest / max(math.prod(tests), 1), census.size / tiles)
            cycles += (self.points - covered) * pace + LAUNCH * launches + census.size
            cycles += charge_for(census.size, self.price)
            ii += math.ceil(pace * max(math.prod(tests), 1))
        return Seed(cycles, ii, factors, masks, windows)

    def _recurrence(self, factors: Factors, masks: Sequence[bool], kernel: Sequence[int]) -> int:
        """The II that the updates of one element take, one after another."""
        ii, last, (alone, each_copy) = 1, kernel[-1], self.axes[-1].recurrence
        restart = 1 if each_copy and kernel[1:] else 0
        if last == len(factors) - 1:
            ii = math.ceil(alone + each_copy * (factors[-1] - 1)) + restart
        elif each_copy:  # A sum may go on through the loops that are unrolled away.
            for mask in self.census.stores:
                if not mask >> last:
                    ii = math.ceil(alone + each_copy * (math.prod(factors[last:]) - 1)) + restart
        for mask in self.census.stores if self.is_ragged and kernel[1:] else ():
            # Rows of unknown length may be so short that the next iteration updates the same.
            if chained := [n for n in kernel if not mask >> n & 1]:
                each_update = _THROUGH_MEMORY if any(masks[n] for n in chained) else 1
                updates = math.prod(factors[n] for n in chained)
                ii = max(ii, _THROUGH_MEMORY + each_update * (updates - 1))
        return ii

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
