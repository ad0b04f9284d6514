"""A point with its runs, its figures, and the designs that no other beats."""

import operator
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from neura.explore.figures import FIGURES, Goal
from neura.explore.space import Point
from neura.explore.trial import Outcome
from neura.physical.energy import energy_by_part
from neura.physical.technology import Technology
from neura.views.silicon import significant


def figures_without_runs(point: Point) -> dict[str, float]:
    """By their names in `FIGURES`, and as the tables give them."""
    if point.cost is None or point.circuit is None:
        return {}
    area, clock = significant(point.circuit.area), significant(point.circuit.clock_mhz)
    return {"cost": significant(point.cost, 10), "area": area, "clock": clock}


@dataclass(frozen=True)
class Design:
    """A point, with the outcome of each program by name."""

    point: Point
    outcomes: dict[str, Outcome]
    technology: Technology
    goal: Goal

    @property
    def passed(self) -> int:
        return sum(outcome.status == "ok" for outcome in self.outcomes.values())

    @cached_property
    def runs(self) -> dict[str, dict[str, float]]:
        """For each program, the figures that its run has."""
        arch, circuit = self.point.arch, self.point.circuit
        found = {name: dict[str, float]() for name in self.outcomes}
        for name, outcome in self.outcomes.items():
            if arch and circuit and outcome.status == "ok":
                cycles = max(outcome.figures[0], 1)
                found[name] |= {"cycles": cycles, "time": cycles / circuit.clock_mhz}
                if outcome.events:
                    parts = energy_by_part(outcome.events, arch, circuit, self.technology)
                    found[name]["energy"] = sum(parts.values()) or 1e-12
        return found

    @cached_property
    def figures(self) -> dict[str, float]:
        """Those of runs are geometric means. A mean over fewer than all could not be compared."""
        found = figures_without_runs(self.point)
        for name in FIGURES:
            if all(name in run for run in self.runs.values()):
                mean = statistics.geometric_mean(run[name] for run in self.runs.values())
                found[name] = round(mean, 1) if name == "cycles" else significant(mean)
        return found

    @cached_property
    def score(self) -> tuple[float, ...] | None:
        """The ranked figures. None unless every program ran, and it keeps to the limits."""
        if self.passed < len(self.outcomes) or self.goal.passed_limit(self.figures):
            return None
        return tuple(self.figures[name] for name in self.goal.ranked)


def pareto_front(designs: Sequence[Design]) -> list[Design]:
    """Those that no other beats in one figure without losing in another, by their first figure."""

    def losses(design: Design) -> list[float]:
        return [FIGURES[name].sign * x for name, x in zip(design.goal.ranked, design.score or ())]

    front: list[tuple[list[float], Design]] = []
    for own, design in sorted(((losses(x), x) for x in designs if x.score), key=lambda x: x[0]):
        if not any(other != own and all(map(operator.le, other, own)) for other, _ in front):
            front.append((own, design))
    return [design for _, design in front]
