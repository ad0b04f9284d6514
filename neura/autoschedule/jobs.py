"""The search of one stage as a job, and the running of many: each shape once, on all cores."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from neura.arch.model import corners_of
from neura.autoschedule.choice import DISAPPOINTS, Choice, Transfers
from neura.autoschedule.search import Search
from neura.autoschedule.shapes import Shape
from neura.autoschedule.trees import Trees
from neura.cores import cores, in_any_order
from neura.cost.lacking import is_futile
from neura.cost.model import CostModel
from neura.cost.timing import Estimates
from neura.dataflow.limits import is_limited
from neura.errors import Diagnostic, HostRemark
from neura.mapper.memo import MappingMemo
from neura.progress import Progress
from neura.schedule.directives import Directive
from neura.schedule.stage import Stage
from neura.schedule.tree import Body

_WORK = 28_000
"""The statements that the search may look at, for each of its beam, in a program's only stage."""
_WORK_PER_CYCLE = 8
"""The same for each cycle that a stage takes as written, since a short one has little to gain."""
_MINOR = 0.3
"""A stage with a smaller share of the work has at most two candidates mapped."""
_WORTH_FORKING = 3
"""The fewest searches that are shared out among processes."""


@dataclass(frozen=True)
class Options:
    """The search's settings. `candidates` is how many of a stage's best may be mapped for real."""

    model: CostModel
    beam_width: int = 2
    candidates: int = 3
    progress: Progress = None
    mappings: MappingMemo = field(default_factory=MappingMemo)
    remarks: list[Diagnostic] = field(default_factory=list)
    host_choices: list[HostRemark] = field(default_factory=list)


@dataclass(frozen=True)
class Found:
    """The schedule that a search chose for a stage, its cycles, and what was mapped on the way."""

    cycles: float
    directives: list[Directive]
    mappings: MappingMemo = field(default_factory=MappingMemo)


@dataclass(eq=False)
class Job:
    """A stage to search. It takes `cost` cycles as written, which is a `share` of the program's.

    `price` is the cycles that a kernel must gain for each of its ops.
    """

    stage: Stage
    trees: Trees
    estimates: Estimates
    transfers: Transfers | None
    cost: float
    share: float
    price: float

    @cached_property
    def shape(self) -> Shape:
        return Shape(self.trees)

    @property
    def key(self) -> Hashable:
        """Jobs with the same key would find the same schedule."""
        arrays = self.transfers and (self.transfers.arrays, self.transfers.must_spread)
        return self.shape.key, arrays, self.cost

    def run(self, options: Options, share: float) -> Found:
        """Changes neither the stage nor the program. `share` includes that of equal stages."""
        trees, fabric, effort = self.trees, self.trees.setting.arch, math.sqrt(share)
        trials = options.candidates if effort > _MINOR else min(options.candidates, 2)
        if is_futile(trees.written, fabric):
            effort, trials = effort / 4, 1
        broad = self.transfers is not None or is_limited(fabric)
        work = int(min(_WORK * effort, _WORK_PER_CYCLE * self.cost) * options.beam_width)
        work //= 2 if broad else 1

        def search_in(trees: Trees) -> Search:
            model = self.transfers.ranking if self.transfers else options.model
            return Search(trees, model, self.estimates, options.beam_width, broad, self.price)

        with options.mappings.additions() as added:
            search = search_in(trees)
            choice = Choice(self.stage, search, self.transfers, options.mappings)
            choice.among(ranked := search.run(work), trials)
            # Where ops have a price, the search may have ended with its first guess.
            if (
                self.price
                and not broad
                and ranked
                and choice.cycles > DISAPPOINTS * ranked[0].forecast.cycles
            ):
                choice.among(sorted(search.near(ranked[0]), key=lambda near: near.cycles), 1)
            # A kernel that fills a large array may map badly, or take long to fill. What suits a
            # corner of the array competes too, so that more tiles are not slower.
            for corner in () if self.transfers else reversed(corners_of(fabric)):
                setting = replace(trees.setting, arch=corner)
                smaller = Trees(trees.stage, trees.written, setting, trees.fixed)
                choice.among(search_in(smaller).run(work), trials)
            cycles = choice.cycles
        trees.forget_all_but(tuple(choice.directives))
        return Found(cycles, choice.directives, added)


def run_jobs(jobs: Sequence[Job], options: Options) -> dict[Job, tuple[Found, Body]]:
    """What each job finds, with its tree. That does not depend on the number of cores."""
    equals: dict[Hashable, list[Job]] = {}
    for job in jobs:
        equals.setdefault(job.key, []).append(job)
    groups = sorted(equals.values(), key=lambda group: -group[0].cost)
    calls = [partial(group[0].run, options, sum(job.share for job in group)) for group in groups]
    processes = min(cores(), len(calls) if len(calls) >= _WORTH_FORKING else 1)
    if processes > 1:
        options.mappings.prepare()

    def hear(found: Found) -> None:
        options.mappings.learn(found.mappings, 1 / processes)

    def show(done: int) -> None:
        if options.progress and done < len(groups):
            name = groups[done][0].stage.name
            options.progress(f"scheduling {name}: {done} of {len(groups)} searches done")

    show(0)
    results: dict[Job, tuple[Found, Body]] = {}
    for done, (position, found) in enumerate(in_any_order(calls, processes, hear), 1):
        show(done)
        for job in groups[position]:
            results[job] = _carried_out(job, groups[position][0], found, options)
    return results


def _carried_out(job: Job, searched: Job, found: Found, options: Options) -> tuple[Found, Body]:
    """The schedule of the job that was `searched`, on an equal one, if it is legal there too."""
    directives = job.shape.renamed(found.directives, searched.shape)
    if (body := job.trees.body(tuple(directives))) is None:
        assert job is not searched
        return _carried_out(job, job, job.run(options, job.share), options)
    return Found(found.cycles, directives), body
