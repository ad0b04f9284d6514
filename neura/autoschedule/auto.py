"""The autoscheduler: searches each stage, and keeps what really maps and is really quicker."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from neura.autoschedule.forecast import forecast
from neura.autoschedule.measure import measure
from neura.autoschedule.merging import fuse_neighbours, with_inlined
from neura.autoschedule.model import CostModel
from neura.autoschedule.search import Candidate, Search
from neura.autoschedule.timing import Estimates, Guesses
from neura.schedule.directives import Directive
from neura.schedule.program import Program, Stage
from neura.schedule.tree import Compute, loops_in, walk

_WORK = 30_000
"""The statements that the search may look at, for each of its beam, in a program's only stage."""
_NOT_WORTH_IT = 60
_CLOSE = 1.04


@dataclass(frozen=True)
class Options:
    """`candidates` is how many of a stage's best may be mapped for real."""

    model: CostModel
    beam_width: int = 2
    candidates: int = 3
    progress: Callable[[str], None] | None = None


def autoschedule(
    program: Program, given: Sequence[Directive], estimates: Estimates, options: Options
) -> list[Directive]:
    """Changes `program`, which has carried out `given` already. Returns the directives added."""
    fixed = frozenset(name for each in given for name in each.loops)
    untouched = {each.name for each in program.standing() if each.changed is None}
    added = fuse_neighbours(program)
    estimates = {**_starts(program, estimates), **estimates}
    costs = {
        each.name: forecast(each.body, program.arch, options.model, estimates, False).cycles
        for each in program.standing()
    }
    total = sum(costs.values())

    def schedule(within: Program, stage: Stage, cost: float) -> tuple[float, list[Directive]]:
        if cost <= _NOT_WORTH_IT:
            return cost, []
        if options.progress:
            options.progress(f"scheduling {stage.name}")
        search = Search(
            stage.name, stage.body, within.setting(stage), options.model, estimates, fixed
        )
        share = math.sqrt(cost / total)
        ranked = search.run(int(_WORK * options.beam_width * share), options.beam_width)
        return _choose(
            stage, search, ranked, options.candidates if share > 0.3 else min(options.candidates, 2)
        )

    names = list(costs)
    while names:
        name = names.pop(0)
        inlined = (
            with_inlined(program, name, names[0])
            if names and {name, names[0]} <= untouched
            else None
        )
        cycles, directives = schedule(program, program.stages[name], costs[name])
        if inlined:
            # Both ways are searched, and the quicker stays.
            (other, moves), consumer = inlined, names.pop(0)
            more, later = schedule(program, program.stages[consumer], costs[consumer])
            together, rest = schedule(other, other.stages[consumer], costs[name] + costs[consumer])
            directives += later
            if together * _CLOSE < cycles + more:
                program.adopt(other)
                directives = moves + rest
        added += directives
    return added


def _starts(program: Program, estimates: Estimates) -> Estimates:
    """The arguments without an estimate that only start loops."""
    sides = Guesses(estimates), Guesses(estimates)
    for stage in program.standing():
        made = {x.result: x for x in walk(stage.body) if isinstance(x, Compute)}
        for loop in loops_in(stage.body):
            for guesses, bounds in zip(sides, (loop.lower, loop.upper)):
                guesses.made = made
                for bound in bounds:
                    guesses.value(bound)
    return dict.fromkeys(sides[0].guessed - sides[1].guessed, ())


def _choose(
    stage: Stage, search: Search, ranked: list[Candidate], trials: int
) -> tuple[float, list[Directive]]:
    """Changes the stage to the quickest as measured. Gives its cycles and directives."""
    arch, estimates = search.setting.arch, search.estimates
    standing = measure(stage, stage.changed, arch, estimates)
    if standing is None:
        return math.inf, []
    best, chosen = standing.cycles, list[Directive]()
    tried: list[list[int]] = []
    refusals = 0
    for each in ranked:
        shape = [len(sketch.graph.nodes) for sketch in each.forecast.sketches]
        if (
            len(tried) >= trials + (not chosen)
            or each.forecast.cycles * _CLOSE >= best
            or refusals > 8
        ):
            break
        if shape in tried:
            continue
        if (body := search.body(each.directives)) is None:
            refusals += 1
            continue
        tried.append(shape)
        found = measure(stage, body, arch, estimates)
        if (
            found
            and found.unmapped <= standing.unmapped
            and found.cycles < min(best, standing.cycles / _CLOSE)
        ):
            best, chosen, stage.changed = found.cycles, list(each.directives), body
    return best, chosen
