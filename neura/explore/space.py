"""The points of a sweep: the base architecture with a combination of the varied values."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, product

from neura.arch.model import Architecture
from neura.arch.reader import read_spec
from neura.arch.resolve import resolve
from neura.arch.settings import Settings, read_settings
from neura.arch.writer import dump_architecture
from neura.errors import Diagnostic, Location, NeuraError, UsageError
from neura.explore.axes import MAX_POINTS, SOURCE, Axis, AxisValue
from neura.explore.tile_units import TileUnits
from neura.physical.circuit import Circuit, estimate_circuit
from neura.physical.technology import Technology

Choice = tuple[int, ...]
"""A step of each axis, and then 0 or 1 for each unit of each tile that is varied."""


@dataclass(frozen=True)
class Point:
    """One combination of the varied values.

    `spec` is its architecture file. An invalid point has none, nor the rest, but a `problem`.
    """

    number: int
    values: dict[str, str]
    spec: str = ""
    cost: float | None = None
    problem: str = ""
    arch: Architecture | None = None
    circuit: Circuit | None = None


def fused_names(base: str | None) -> list[str]:
    """Those of the fused ops that the base declares, whether or not a tile has them."""
    return [op.name for op in read_settings(*read_spec(base))[0].fused_ops()]


class Space:
    """All the points. `sizes` has the number of values for each place in a choice.

    Each kind of warning is given once.
    """

    def __init__(
        self,
        base: str | None,
        axes: Sequence[Axis],
        units: Sequence[str],
        cost: Callable[[Architecture], float],
        technology: Technology,
        warn: Callable[[Diagnostic], None],
    ) -> None:
        self.axes, self.cost, self.technology, self.warn = axes, cost, technology, warn
        self.keys, self.warned = [key for axis in axes for key in axis.keys], set[str]()
        _check(self.keys)
        self.settings, self.unused = read_settings(*read_spec(base))
        self.units = TileUnits(units, self.settings, axes)
        self.sizes = [*(len(axis.steps) for axis in axes), *[2] * self.units.count]

    def every_point(self) -> list[Point]:
        """Numbered from 1, with the last axis moving fastest."""
        if (count := math.prod(self.sizes)) > MAX_POINTS:
            many = f"{count:,}" if count < 10**30 else "over 10³⁰"
            raise UsageError(
                f"the sweep has {many} points, and the limit is {MAX_POINTS:,}",
                fix="search it with --budget, give fewer values, or move keys together with '+'",
            )
        choices = product(*map(range, self.sizes))
        return [self.point(number, choice) for number, choice in enumerate(choices, 1)]

    def point(self, number: int, choice: Choice) -> Point:
        steps, has = (axis.steps[n] for axis, n in zip(self.axes, choice)), choice[len(self.axes) :]
        values = dict(zip(self.keys, chain(*steps)))
        texts, varied = {key: value.text for key, value in values.items()}, self.settings
        for key, value in values.items():
            varied = _with(varied, key, value)
        try:
            arch, warnings = resolve(varied, self.unused)
            if has:
                overrides = self.units.overrides(varied, arch, has)
                arch = resolve(_with(varied, "tile_overrides", overrides), self.unused)[0]
        except NeuraError as error:
            return Point(number, texts | self.units.texts(None), problem=error.diagnostic.cause)
        for warning in warnings:
            if (kind := re.sub(r"\d+", "", warning.fix or warning.cause)) not in self.warned:
                self.warned.add(kind)
                where = None if warning.where and warning.where.file == SOURCE else warning.where
                self.warn(
                    replace(warning, cause=f"at point {number}, {warning.cause}", where=where)
                )
        texts |= self.units.texts(arch)
        circuit = estimate_circuit(arch, self.technology)
        return Point(number, texts, dump_architecture(arch), self.cost(arch), "", arch, circuit)


def _check(keys: Sequence[str]) -> None:
    for outer, inner in combinations(sorted(keys), 2):
        if f"{inner}.".startswith(f"{outer}."):
            fix = "give all its values in one --vary"
            raise UsageError(f"--vary sets '{inner}' twice", fix=fix)


def _with(settings: Settings, key: str, value: AxisValue) -> Settings:
    name, _, rest = key.partition(".")
    changed = Settings(settings.where, dict(settings.values), dict(settings.places))
    if value.checked is None and not (rest and name in settings.values):
        changed.values.pop(name, None)
        changed.places.pop(name, None)
    else:
        changed.values[name] = _with(settings.section(name), rest, value) if rest else value.checked
        changed.places[name] = Location(SOURCE)
    return changed
