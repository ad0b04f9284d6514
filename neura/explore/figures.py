"""The figures that designs are ranked and limited by."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from neura.arch.document import quote
from neura.errors import UsageError


class Figure(NamedTuple):
    """`column` is its name in the tables, and `label` on a plot. Most are better when lower."""

    column: str
    heading: str
    label: str
    needs_runs: bool = False
    sign: int = 1


FIGURES = {
    "cost": Figure("hardware_cost", "cost", "hardware cost"),
    "cycles": Figure("geomean_cycles", "cycles", "cycles", True),
    "area": Figure("area_mm2", "mm²", "area in mm², before layout"),
    "clock": Figure("clock_mhz", "MHz", "clock in MHz, before layout", sign=-1),
    "time": Figure("geomean_run_time_us", "µs", "run time in µs", True),
    "energy": Figure("geomean_energy_uj", "µJ", "energy in µJ", True),
}


@dataclass(frozen=True)
class Goal:
    """The two or more figures that a front is `ranked` by, and the worst that some may be."""

    ranked: tuple[str, ...]
    limits: tuple[tuple[str, float], ...] = ()

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys((*self.ranked, *dict(self.limits))))

    def excesses(self, figures: Mapping[str, float]) -> list[float]:
        """For each limit, the share by which it is passed; 0 if its figure is not known."""
        return [
            FIGURES[name].sign * (figures.get(name, worst) / worst - 1)
            for name, worst in self.limits
        ]

    def passed_limit(self, figures: Mapping[str, float]) -> str:
        """Says which, if there is one."""
        for (name, worst), excess in zip(self.limits, self.excesses(figures)):
            if excess > 0:
                return f"its {name} is {figures[name]:.10g}, and the limit is {worst:.10g}"
        return ""


def parse_goal(rank: str, limits: Sequence[str]) -> Goal:
    ranked = tuple(dict.fromkeys(_figure(name, "--rank") for name in rank.split(",")))
    if len(ranked) < 2:
        raise UsageError("--rank needs two figures or more", fix="write area,time for example")
    return Goal(ranked, tuple(map(_limit, limits)))


def _figure(word: str, option: str) -> str:
    if (name := word.strip().lower()) not in FIGURES:
        fix = f"choose from {', '.join(FIGURES)}"
        raise UsageError(f"{option}: {quote(word)} is not a figure", fix=fix)
    return name


def _limit(text: str) -> tuple[str, float]:
    word, _, number = text.partition("=")
    name = _figure(word, "--limit")
    try:
        if 0 < (worst := float(number)) < math.inf:
            return name, worst
    except ValueError:
        pass
    raise UsageError(
        f"--limit {quote(text)} gives no number above 0", fix="write area=5 or clock=150"
    )
