"""The points of a sweep: the base architecture with every combination of the varied values."""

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


@dataclass(frozen=True)
class Point:
    """One combination of the varied values.

    `spec` is its architecture file. An invalid point has none, no cost, and a `problem`.
    """

    number: int
    values: dict[str, str]
    spec: str = ""
    cost: float | None = None
    problem: str = ""


def fused_names(base: str | None) -> list[str]:
    """Those of the fused ops that the base declares, whether or not a tile has them."""
    return [op.name for op in read_settings(*read_spec(base))[0].fused_ops()]


def make_points(
    base: str | None,
    axes: Sequence[Axis],
    cost: Callable[[Architecture], float],
    warn: Callable[[Diagnostic], None],
) -> list[Point]:
    """Numbered from 1, with the last axis moving fastest. Each kind of warning is given once."""
    keys = [key for axis in axes for key in axis.keys]
    _check(keys, math.prod(len(axis.steps) for axis in axes))
    settings, unused = read_settings(*read_spec(base))
    points, warned = [], set[str]()
    for number, steps in enumerate(product(*(axis.steps for axis in axes)), 1):
        values = dict(zip(keys, chain(*steps)))
        texts, varied = {key: value.text for key, value in values.items()}, settings
        for key, value in values.items():
            varied = _with(varied, key, value)
        try:
            arch, warnings = resolve(varied, unused)
        except NeuraError as error:
            points.append(Point(number, texts, problem=error.diagnostic.cause))
            continue
        for warning in warnings:
            if (kind := re.sub(r"\d+", "", warning.fix or warning.cause)) not in warned:
                warned.add(kind)
                where = None if warning.where and warning.where.file == SOURCE else warning.where
                warn(replace(warning, cause=f"at point {number}, {warning.cause}", where=where))
        points.append(Point(number, texts, dump_architecture(arch), cost(arch)))
    return points


def _check(keys: Sequence[str], count: int) -> None:
    for outer, inner in combinations(sorted(keys), 2):
        if f"{inner}.".startswith(f"{outer}."):
            fix = "give all its values in one --vary"
            raise UsageError(f"--vary sets '{inner}' twice", fix=fix)
    if count > MAX_POINTS:
        raise UsageError(
            f"the sweep has {count:,} points, and the limit is {MAX_POINTS:,}",
            fix="give fewer values, or move keys together with '+'",
        )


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
