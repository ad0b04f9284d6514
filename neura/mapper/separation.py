"""Attempts at a mapping that keeps conflicting accesses in different cycles."""

from neura.arch.model import Architecture
from neura.mapper.attempt import Outcome, Recipe, attempt, tidy
from neura.mapper.domains import domains
from neura.mapper.engine.repair import separate
from neura.mapper.fabric import corners
from neura.mapper.graph import Conflicts, Graph, Mapping
from neura.mapper.native import run
from neura.mapper.problem import Problem

RECIPES = (
    (Recipe("brisk", layout=100, timing=450, heat=600, haste=8, strain=60, repair=8_000), 200),
    (Recipe("patient", layout=200, timing=900, heat=600, haste=4, strain=60, repair=16_000), 320),
)
"""Each with what a certain conflict costs until the mapping is legal."""
_AVERSION = 600
"""What it costs from then on."""
_MOVES = 60
"""For each node, to get rid of the conflicts that are left."""


def try_separating(
    graph: Graph, arch: Architecture, conflicts: Conflicts, ii: int, number: int
) -> Mapping | None:
    """The mapping at `ii` that the attempt with this `number` finds, if any."""
    fabric, (recipe, aversion) = corners(arch)[-1], RECIPES[number % len(RECIPES)]
    problem = Problem(graph, fabric, domains(graph, fabric), ii)
    problem.avoid(conflicts, aversion)
    if attempt(problem, recipe, number + 1) is not Outcome.MAPPED:
        return None
    problem.avoid(conflicts, _AVERSION)
    moves = _MOVES * len(graph.nodes)
    run(separate, problem.state, moves, work=200 * moves)
    tidy(problem)
    return problem.mapping()
