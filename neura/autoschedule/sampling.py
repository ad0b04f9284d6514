"""Schedules drawn from the search, to be compiled for real and run on the simulator."""

from collections.abc import Iterator
from itertools import count
from random import Random

from neura.autoschedule.plans import Candidate
from neura.autoschedule.search import Search
from neura.autoschedule.trees import Trees
from neura.cost.model import CostModel
from neura.cost.timing import Estimates
from neura.schedule.directives import Directive
from neura.schedule.program import Program

_WORK = 25_000
_NEAR_BEST = 2.0
"""Schedules forecast to be slower than this many times the best teach little."""


def draw(
    program: Program, model: CostModel, estimates: Estimates, random: Random
) -> Iterator[list[Directive]]:
    """Without end: for each stage, one of the candidates that the search finds."""
    pools: list[list[Candidate]] = []
    for stage in program.standing():
        trees = Trees(stage.name, stage.body, program.setting(stage), frozenset())
        ranked = Search(trees, model, estimates, width=2, broad=True).run(_WORK)
        shapes: dict[tuple[int, ...], Candidate] = {}
        for candidate in ranked:
            if candidate.cycles <= _NEAR_BEST * ranked[0].forecast.cycles:
                shapes.setdefault(
                    tuple(len(kernel.graph.nodes) for kernel in candidate.forecast.kernels),
                    candidate,
                )
        pools.append(random.sample(list(shapes.values()), len(shapes)))
    for n in count():
        yield [directive for pool in pools if pool for directive in pool[n % len(pool)].directives]
