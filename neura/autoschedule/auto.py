"""The autoscheduler: searches each stage, and keeps what really maps and is really quicker."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from neura.analysis.dependence import LATER, SAME
from neura.autoschedule.forecast import forecast
from neura.autoschedule.measure import measure
from neura.autoschedule.model import CostModel
from neura.autoschedule.search import Candidate, Search
from neura.autoschedule.timing import Estimates
from neura.schedule.apply import apply
from neura.schedule.directives import Directive
from neura.schedule.legality import Region, roots_touched
from neura.schedule.program import Program, Stage
from neura.schedule.reorder import band_of
from neura.schedule.tree import Loop, Refusal, loops_in

_WORK = 30_000
"""The statements that the search may look at, for each of its beam, in a program's only stage."""
_NOT_WORTH_IT = 60
_CLOSE = 1.04
_LARGEST_FUSED = 40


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
    added = _fuse_neighbours(program)
    arch, stages = program.arch, program.standing()
    costs = [forecast(each.body, arch, options.model, estimates, False).cycles for each in stages]
    total = sum(costs)
    for stage, cost in zip(stages, costs):
        if cost > _NOT_WORTH_IT:
            if options.progress:
                options.progress(f"scheduling {stage.name}")
            search = Search(
                stage.name, stage.body, program.setting(stage), options.model, estimates, fixed
            )
            share = math.sqrt(cost / total)
            ranked = search.run(int(_WORK * options.beam_width * share), options.beam_width)
            trials = options.candidates if share > 0.3 else min(options.candidates, 2)
            added += _choose(stage, search, ranked, trials)
    return added


def _choose(stage: Stage, search: Search, ranked: list[Candidate], trials: int) -> list[Directive]:
    arch, estimates = search.setting.arch, search.estimates
    standing = measure(stage, stage.changed, arch, estimates)
    if standing is None:
        return []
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
    return chosen


def _pointwise(stage: Stage) -> list[Loop]:
    """The loops of a perfect nest of fixed size whose iterations are independent."""
    if len(stage.body) != 1 or not isinstance(outer := stage.body[0], Loop):
        return []
    band = band_of(outer)
    body = band[-1].body
    if (
        loops_in(body)
        or any(x.carries or not x.level.trips or len(x.body) > 1 for x in band[:-1])
        or band[-1].carries
    ):
        return []
    region = Region(band, body)
    boxes = [[*[SAME] * k, LATER] for k in range(len(band))]
    serial = any(region.distances(a, b, box) for a, b, _ in region.pairs() for box in boxes)
    return [] if serial else band


def _fuse_neighbours(program: Program) -> list[Directive]:
    """Fuses element-wise stages where one reads what the one before wrote, which saves the load."""
    added, stages = [], program.standing()
    free = {stage for stage in stages if stage.changed is None}
    for first, second in pairwise(stages):
        if (
            not {first, second} <= free
            or not (a := _pointwise(first))
            or not (b := _pointwise(second))
        ):
            continue
        alike = [x.bounds for x in a] == [x.bounds for x in b] and a[-1].level.trips
        feeds = roots_touched(first.body, True) & roots_touched(second.body, False)
        if not alike or not feeds or len(a[-1].body) + len(b[-1].body) > _LARGEST_FUSED:
            continue
        fusions = [Directive("fuse", (x.name, y.name)) for x, y in zip(a, b)]
        fusions.append(Directive("forward", stage=second.name))
        try:
            body = (*first.body, *second.body)
            for each in fusions:
                body = apply(body, each, program.setting(second))
            drafts = [
                measure(second, x, program.arch, {}) for x in (body, (*first.body, *second.body))
            ]
            if not drafts[0] or not drafts[1] or drafts[0].cycles > drafts[1].cycles:
                continue
            for each in fusions:
                program.apply(each)
        except Refusal:
            continue
        added += fusions
    return added
