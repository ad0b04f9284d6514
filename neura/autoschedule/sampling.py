"""Schedules drawn from the search, compiled for real and run on the simulator."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from random import Random

from neura.arch.model import Architecture
from neura.autoschedule.search import Candidate, Search
from neura.cost.forecast import Forecast
from neura.cost.model import Analytic, CostModel, features
from neura.cost.timing import Estimates
from neura.isa.kernel import Kernel
from neura.schedule.directives import Directive
from neura.schedule.program import Program

_WORK = 25_000
_NEAR_BEST = 2.0
"""Schedules forecast to be slower than this many times the best teach little."""


@dataclass(frozen=True)
class KernelSample:
    """A kernel to learn from: its II, length and configuration, `plain` (analytic) and `real`."""

    features: list[float]
    plain: list[float]
    real: list[float]


def draw(
    program: Program, model: CostModel, estimates: Estimates, random: Random
) -> Iterator[list[Directive]]:
    """Without end: for each stage, one of the candidates that the search finds."""
    pools: list[list[Candidate]] = []
    for stage in program.standing():
        search = Search(stage.name, stage.body, program.setting(stage), model, estimates)
        ranked = search.run(_WORK, 2)
        shapes: dict[tuple[int, ...], Candidate] = {}
        for candidate in ranked:
            if candidate.forecast.cycles <= _NEAR_BEST * ranked[0].forecast.cycles:
                shapes.setdefault(
                    tuple(len(kernel.graph.nodes) for kernel in candidate.forecast.kernels),
                    candidate,
                )
        pools.append(random.sample(list(shapes.values()), len(shapes)))
    for n in count():
        yield [directive for pool in pools if pool for directive in pool[n % len(pool)].directives]


def kernel_samples(
    forecasts: Sequence[Forecast], kernels: Mapping[str, Kernel], arch: Architecture
) -> list[KernelSample]:
    """Empty unless the estimates can be matched with the kernels that were really made."""
    expected = [estimate for forecast in forecasts for estimate in forecast.kernels]
    if len(expected) != len(kernels):
        return []
    return [
        KernelSample(
            list(map(float, features(estimate, arch))),
            list(Analytic().kernel(estimate, arch)),
            [kernel.ii, kernel.length(arch), kernel.configuration_cycles(arch)],
        )
        for estimate, kernel in zip(expected, kernels.values())
        if 0.75 < len(kernel.ops) / max(len(estimate.graph.nodes), 1) < 1.33
    ]
