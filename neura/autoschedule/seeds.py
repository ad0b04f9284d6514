"""Promising unroll factors for a nest, from counting its ops alone. The search starts here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from neura.arch.model import Architecture
from neura.arch.units import MEMORY_UNITS
from neura.autoschedule.census import Census, Count
from neura.schedule.tree import Loop

Factors = tuple[int, ...]

LONG = 128
"""From so many trips on, what a loop's last iterations waste hardly counts."""

_LARGEST_BODY = 420
_LAUNCH = 22
"""About the cycles of launching a kernel, and of filling it."""
_THROUGH_MEMORY = 3
"""The II of a load, an op and a store of one element."""
_WINDOW_RISK = 1.03
"""Values that wait for several iterations make a kernel harder to map."""
_PARTIAL = 150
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
        if not widening and (self.exact or not self.follows):
            return -(-self.trips // factor) if self.masked else self.trips // factor
        if self.exact:
            return -(-(self.trips + widening) // factor)
        spare = (factor - 1) / 2
        return (self.trips + widening / 2 + (spare if self.masked else -spare)) / factor


def capacity(arch: Architecture, share: int = 1) -> int:
    """The most ops worth putting in a kernel that has 1/`share` of the control memory."""
    return min(len(arch.tiles) * max(arch.ctrl_mem_items // share, 1), _LARGEST_BODY)


@dataclass(frozen=True)
class Seed:
    """Factors for a chain's loops, with a rough count of cycles, perhaps with `keep_windows`."""

    cycles: float
    factors: Factors
    windows: bool = False


def seeds(chain: Sequence[Loop], axes: Sequence[Axis], arch: Architecture, room: int) -> list[Seed]:
    """The best first. `chain` runs from the outermost loop to an innermost one."""
    model, found = _Model(Census(chain, arch), axes, arch, room), list[Seed]()
    choices: list[Factors] = [(1,) * len(chain)]
    trips = [axis.trips for axis in axes]
    for n in reversed(range(len(chain))):
        grown = (
            (*choice[:n], factor, *choice[n + 1 :])
            for choice in choices
            for factor in axes[n].factors
            if factor <= max(axes[n].largest_jam, 1) or list(choice[n + 1 :]) == trips[n + 1 :]
        )
        found = sorted(filter(None, map(model.seed, grown)), key=lambda x: (x.cycles, x.factors))
        choices = [seed.factors for seed in found[:_PARTIAL]] or choices
    return found or [Seed(math.inf, choice) for choice in choices]


class _Model:
    """The cycles of a chain for any factors, from a census of its ops. No tree is made."""

    def __init__(self, census: Census, axes: Sequence[Axis], arch: Architecture, room: int) -> None:
        self.census, self.axes, self.arch, self.room = census, axes, arch, room
        self.memory_tiles = max(sum(bool(tile.units & MEMORY_UNITS) for tile in arch.tiles), 1)
        self.on_host = max((k + 1 for axis in axes for k in axis.follows), default=0)
        """How many loops stay outside the kernel, since bounds depend on them."""
        self.is_ragged = any(not axis.exact and axis.trips < LONG for axis in axes)
        self.points = math.prod(axis.trips for axis in axes)

    def seed(self, factors: Factors) -> Seed | None:
        left = [
            n
            for n, (factor, axis) in enumerate(zip(factors, self.axes))
            if factor != axis.trips or not axis.exact or axis.follows
        ]
        if not left:
            return None
        count = self.census.count(factors, left)
        found = [Seed(self._cycles(factors, left, count), factors)]
        if self.axes[left[-1]].exact and (kept := self.census.window(factors, left[-1])):
            # A window is filled whenever its loop starts, so the loops around stay on the host.
            count = Count(count.ops - kept, count.accesses - kept, count.hoisted)
            cycles = self._cycles(factors, left[-1:], count) * _WINDOW_RISK + 2 * kept
            if left[1:]:
                rows = math.prod(self.axes[n].rounds(factors[n], 0) for n in left[:-1])
                cycles += rows * (_LAUNCH + 2 * kept + count.ops / len(self.arch.tiles))
            found.append(Seed(cycles, factors, True))
        best = min(found, key=lambda seed: seed.cycles)
        return best if best.cycles < math.inf else None

    def _cycles(self, factors: Factors, left: Sequence[int], count: Count) -> float:
        """`left` are the loops that are not unrolled away."""
        axes, census, tiles = self.axes, self.census, len(self.arch.tiles)
        tests = [factor for factor, axis in zip(factors, axes) if axis.masked and factor > 1]
        ops = count.ops + (len(left) if self.arch.support_counter else 4 + 2 * len(left))
        ops += sum(tests) + (math.prod(tests) if tests[1:] and not self.on_host else 0)
        if ops > self.room:
            return math.inf
        ii = max(-(-ops // tiles), -(-count.accesses // self.memory_tiles))
        if census.is_serial and left[-1] == len(axes) - 1:
            ii = max(ii, factors[-1] + 1)
        for mask in census.stores if self.is_ragged else ():
            # Rows of unknown length may be so short that the next iteration updates the same.
            if chained := [factors[n] for n in range(self.on_host, len(axes)) if not mask >> n & 1]:
                ii = max(ii, _THROUGH_MEMORY + math.prod(chained) - 1)
        each = [
            axis.rounds(factor, sum(factors[k] - 1 for k in axis.follows))
            for axis, factor in zip(axes, factors)
        ]
        covered = (min(n * factor, axis.trips) for n, factor, axis in zip(each, factors, axes))
        cycles = ii * math.prod(each) + 1.3 * ops + 2 * count.hoisted
        if rest := self.points - math.prod(covered):
            slowest = _THROUGH_MEMORY if census.is_serial or self.is_ragged else 1
            cycles += 40 + rest * max(slowest / math.prod(tests), census.size / tiles)
        if self.on_host:
            cycles += _LAUNCH * math.prod(each[: self.on_host]) * (2 if rest else 1)
        return cycles
