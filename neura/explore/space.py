"""The points of a sweep: the base architecture with a combination of the varied values."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, filterfalse, product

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

_SIZES = {
    "per_cgra_defaults",
    "per_cgra_defaults.rows",
    "per_cgra_defaults.columns",
    "cgra_overrides",
}
"""The keys that can change the size of an array."""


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
        self.warned = set[str]()
        _check([key for axis in axes for key in axis.keys])
        self.settings, self.unused = read_settings(*read_spec(base))
        sizing = [axis for axis in axes if units and not _SIZES.isdisjoint(axis.keys)]
        sized = (_values(sizing, steps) for steps in product(*(axis.steps for axis in sizing)))
        self.units = TileUnits(units, [self._varied(values) for values in sized])
        self.sizes = [*(len(axis.steps) for axis in axes), *[2] * self.units.count]

    @property
    def count(self) -> int:
        return math.prod(self.sizes)

    def every_point(self) -> list[Point]:
        """Numbered from 1, with the last axis moving fastest."""
        if self.count > MAX_POINTS:
            many = f"{self.count:,}" if self.count < 10**30 else "over 10³⁰"
            raise UsageError(
                f"the sweep has {many} points, and the limit is {MAX_POINTS:,}",
                fix="search it with --budget, give fewer values, or move keys together with '+'",
            )
        choices = product(*map(range, self.sizes))
        return [self.point(number, choice) for number, choice in enumerate(choices, 1)]

    def point(self, number: int, choice: Choice) -> Point:
        steps, has = (axis.steps[n] for axis, n in zip(self.axes, choice)), choice[len(self.axes) :]
        values = _values(self.axes, steps)
        texts, varied = {key: value.text for key, value in values.items()}, self._varied(values)
        try:
            arch, warnings = resolve(varied, self.unused)
            if has:
                overrides = self.units.overrides(varied, arch, has)
                arch = resolve(_with(varied, "tile_overrides", overrides), self.unused)[0]
        except NeuraError as error:
            return Point(number, texts | self.units.texts(None), problem=error.diagnostic.cause)
        for warning in filterfalse(self.units.settles, warnings):
            if (kind := re.sub(r"\d+", "", warning.fix or warning.cause)) not in self.warned:
                self.warned.add(kind)
                where = None if warning.where and warning.where.file == SOURCE else warning.where
                self.warn(
                    replace(warning, cause=f"at point {number}, {warning.cause}", where=where)
                )
        texts |= self.units.texts(arch)
        circuit = estimate_circuit(arch, self.technology)
        return Point(number, texts, dump_architecture(arch), self.cost(arch), "", arch, circuit)

    def _varied(self, values: Mapping[str, AxisValue]) -> Settings:
        settings = self.settings
        for key, value in values.items():
            settings = _with(settings, key, value)
        return settings


def _values(axes: Sequence[Axis], steps: Iterable[Sequence[AxisValue]]) -> dict[str, AxisValue]:
    """The value of each key, given one step of each axis."""
    return dict(zip(chain(*(axis.keys for axis in axes)), chain(*steps)))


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
