"""One try at one II: place, anneal in space, schedule, anneal in time, then route and repair."""

from dataclasses import dataclass
from enum import Enum, auto
from math import isqrt

from neura.mapper.engine.anneal import anneal
from neura.mapper.engine.place import place_all
from neura.mapper.engine.repair import polish, repair
from neura.mapper.engine.schedule import push_late, schedule, set_deadline
from neura.mapper.engine.state import HUGE, State
from neura.mapper.engine.trees import clear_routes, reset_prices
from neura.mapper.fabric import filled
from neura.mapper.native import run
from neura.mapper.problem import Problem

_WORK_PER_MOVE = 50
"""Roughly. Like every guess at work here, it only picks between Python and native code."""


@dataclass(frozen=True, slots=True)
class Recipe:
    """How hard to try, and how much to care for a short schedule."""

    name: str
    layout: int  # annealing moves for each node, in space
    timing: int  # and then in space and time
    heat: int  # at which the second annealing starts
    haste: int  # the cost of a node's cycle outside the critical path's span; 0 for next to none
    strain: int  # the least cost of each cycle by which an edge is late
    repair: int  # work for each edge


class Outcome(Enum):
    """How an attempt at one II ended."""

    MAPPED = auto()
    CLOSE = auto()
    """A few conflicts were left, so more effort may do."""
    CONGESTED = auto()
    NO_SLOTS = auto()
    NO_STORAGE = auto()
    TOO_LONG = auto()
    """The mapping is legal but for the machine's number of instructions."""


def attempt(problem: Problem, recipe: Recipe, seed: int) -> Outcome:
    """Works on a fresh problem, which holds a legal mapping afterwards if the outcome is MAPPED."""
    s = problem.state
    s.random = seed & 0xFFFFFFFF
    if not run(place_all, s, work=6 * s.nodes * s.tiles):
        return Outcome.NO_SLOTS
    _place(problem, recipe)
    if problem.values_in_flight() > problem.fabric.storage(s.ii):
        return Outcome.NO_STORAGE
    outcome = _route(problem, recipe)
    if outcome is Outcome.CLOSE and recipe.haste and recipe.timing:
        # What is left is often a late edge in a long chain, which no local move can absorb.
        s.haste = 2
        run(push_late, s, work=0)
        outcome = _route(problem, recipe)
    return outcome


def tidy(problem: Problem) -> None:
    """Shortens the routes and the schedule of a legal mapping."""
    s = problem.state
    start = min(s.time)
    s.haste = 24
    for node in range(s.nodes):
        last = s.earliest[node] if s.is_exit[node] else problem.critical_path - s.latency[node]
        s.due[node] = max(start, 0) + last
    moves = s.nodes * min(s.nodes // 2, 40)
    run(polish, s, moves, work=4 * _WORK_PER_MOVE * moves)


def _place(problem: Problem, recipe: Recipe) -> None:
    s = problem.state
    s.least_strain, s.spread = recipe.strain, 10
    s.strain = filled(s.edges, recipe.strain)
    _anneal(s, 800, 80, recipe.layout)
    run(schedule, s, work=0)
    # Values need time to cross the tiles that the graph fills, however short its critical path.
    shortest = max(problem.critical_path, 2 * isqrt(s.nodes // s.ii) - 2)
    length = shortest if recipe.haste else max(shortest, problem.length() - 2)
    run(set_deadline, s, length, work=0)
    # In a small graph few nodes lie outside the span, so each must pull harder.
    s.timed, s.haste = 1, max(recipe.haste, min(600 // s.nodes, 40)) if recipe.haste else 4
    _anneal(s, recipe.heat, 50, recipe.timing)
    if not recipe.haste:
        run(push_late, s, work=0)


def _anneal(s: State, hot: int, cold: int, per_node: int) -> None:
    # Small graphs have few arrangements, so they settle in fewer moves.
    per_node = per_node * min(s.nodes, 64) // 64
    steps = min(isqrt(2 * per_node), 40)
    if steps:
        moves = s.nodes * per_node
        run(anneal, s, hot, cold, steps, moves // steps, work=_WORK_PER_MOVE * moves)


def _route(problem: Problem, recipe: Recipe) -> Outcome:
    s = problem.state
    run(clear_routes, s, problem.points, work=len(s.users) // 8)
    run(reset_prices, s, 60, work=len(s.users) // 4)
    s.strain, s.fewest = filled(s.edges, 80), HUGE
    size, start, stint = s.edges + 8, s.work, 250
    history = [HUGE] * 3
    while True:
        if run(repair, s, stint * size, 50, work=stint * size):
            return Outcome.MAPPED
        spent = (s.work - start) // size
        # Runs that end well shed conflicts about as fast as this. The others are cut short.
        if s.fewest > 3 + 30 * size // isqrt(spent):
            return Outcome.CONGESTED
        # A run that is nearly there, or still gaining fast, may overdraw its budget.
        history.append(s.fewest)
        gaining = s.fewest <= 3 or 4 * s.fewest <= 3 * history[-4]
        if spent >= recipe.repair * (4 if gaining else 1):
            return Outcome.CLOSE
        stint = max(stint, spent // 4)
