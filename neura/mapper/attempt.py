"""One try at one II: seat, anneal in space, schedule, anneal in time, then route and repair."""

from dataclasses import dataclass
from enum import Enum, auto
from math import isqrt

from neura.mapper.engine.anneal import anneal
from neura.mapper.engine.repair import polish, repair
from neura.mapper.engine.schedule import push_late, schedule, set_deadline
from neura.mapper.engine.seat import seat_all
from neura.mapper.engine.state import HUGE
from neura.mapper.engine.trees import clear_routes, reset_prices
from neura.mapper.fabric import filled
from neura.mapper.native import run
from neura.mapper.problem import Problem

_WORK_PER_MOVE = 50
"""Roughly. Like every guess at work here, it only picks between Python and native code."""


@dataclass(frozen=True, slots=True)
class Recipe:
    """How hard to try, and how much to care for a short schedule."""

    moves: int  # of annealing, for each node
    repair: int  # work, for each edge
    haste: int  # the cost of a node's cycle outside the critical path's span; 0 for next to none


class Outcome(Enum):
    MAPPED = auto()
    CLOSE = auto()
    """A few conflicts were left, so more effort may do."""
    CONGESTED = auto()
    NO_SEATS = auto()
    NO_STORAGE = auto()


def attempt(problem: Problem, recipe: Recipe, seed: int) -> Outcome:
    """Works on a fresh problem, which holds a legal mapping afterwards if the outcome is MAPPED."""
    s = problem.state
    s.random = seed & 0xFFFFFFFF
    if not run(seat_all, s, work=6 * s.nodes * s.tiles):
        return Outcome.NO_SEATS
    _place(problem, recipe)
    if problem.values_in_flight() > problem.fabric.storage(s.ii):
        return Outcome.NO_STORAGE
    return _route(problem, recipe)


def tidy(problem: Problem) -> None:
    """Shortens the routes and the schedule of a legal mapping."""
    s = problem.state
    start = min(s.time)
    s.haste = 12
    for node in range(s.nodes):
        last = s.earliest[node] if s.is_exit[node] else problem.critical_path - s.latency[node]
        s.due[node] = max(start, 0) + last
    moves = s.nodes * min(s.nodes, 40)
    run(polish, s, moves, work=4 * _WORK_PER_MOVE * moves)


def _place(problem: Problem, recipe: Recipe) -> None:
    s = problem.state
    # Small graphs have few arrangements, so they settle in fewer moves.
    per_node = recipe.moves * min(s.nodes, 64) // 64
    steps = min(max(isqrt(per_node), 4), 40)
    moves = s.nodes * per_node // steps
    work = _WORK_PER_MOVE * s.nodes * per_node
    s.least_strain, s.spread = 30, 10
    s.strain = filled(s.edges, s.least_strain)
    run(anneal, s, 800, 80, steps, moves // (4 if recipe.haste else 2), work=work)
    run(schedule, s, work=0)
    run(set_deadline, s, HUGE if recipe.haste else 2, work=0)
    s.timed, s.haste = 1, recipe.haste or 4
    if recipe.haste:
        run(anneal, s, 600, 40, steps, moves * 3 // 4, work=work * 3 // 4)
    else:
        run(anneal, s, 260, 60, steps, moves // 2, work=work // 2)
    run(push_late, s, work=0)


def _route(problem: Problem, recipe: Recipe) -> Outcome:
    s = problem.state
    run(clear_routes, s, problem.points, work=len(s.users) // 8)
    run(reset_prices, s, 60, work=len(s.users) // 4)
    s.strain, s.fewest = filled(s.edges, 80), HUGE
    size, start, stint = s.edges + 8, s.work, 500
    while True:
        if run(repair, s, stint * size, 50, work=stint * size):
            return Outcome.MAPPED
        spent = (s.work - start) // size
        # Runs that end well shed conflicts about as fast as this. The others are cut short.
        if s.fewest > 3 + 30 * size // isqrt(spent):
            return Outcome.CONGESTED
        if spent >= recipe.repair * (3 if s.fewest <= 3 else 1):
            return Outcome.CLOSE
        stint = max(stint, spent // 4)
