"""The autoscheduler: searches each stage, and keeps what really maps and is really quicker."""

from collections.abc import Sequence
from dataclasses import dataclass

from neura.analysis.placement import fabric_of
from neura.arch.model import Architecture
from neura.autoschedule.choice import CLOSE, LARGE, Transfers
from neura.autoschedule.fusing import fuse_stages
from neura.autoschedule.jobs import Found, Job, Options, run_jobs
from neura.autoschedule.merging import with_inlined, with_tiled
from neura.autoschedule.price import charge_for, price_of_an_op
from neura.autoschedule.trees import Trees
from neura.cost.forecast import forecast, on_host
from neura.cost.lacking import is_futile, is_largely_wide
from neura.cost.model import CostModel
from neura.cost.timing import Estimates, with_starts
from neura.dialects.location import location_of
from neura.errors import Diagnostic, HostRemark
from neura.placement.placer import best_array, nearest_arrays
from neura.placement.planner import TransferPlanner
from neura.placement.reasons import quicker_on_host
from neura.placement.tiling_space import PlanRules
from neura.schedule.apply import loop_names
from neura.schedule.directives import Directive
from neura.schedule.program import Program
from neura.schedule.stage import Stage
from neura.schedule.tree import Body, loops_in, walk

__all__ = ["Options", "autoschedule"]

_NOT_WORTH_IT = 60
_KEPT_ON_CHIP = 0.95
"""An intermediate stays in the scratchpad even if that is a little slower."""


def autoschedule(
    program: Program, given: Sequence[Directive], estimates: Estimates, options: Options
) -> list[Directive]:
    """Changes `program`, which has carried out `given` already. Returns the directives added."""
    untouched = {
        stage.name
        for stage in program.standing()
        if stage.changed is None and not stage.placing and not stage.has_transfers
    }
    added = fuse_stages(program, untouched, options.mappings)
    fixed = frozenset(name for directive in given for name in directive.loops)
    scheduler = _Scheduler(program, fixed, estimates, options)
    steps = scheduler.steps(untouched)
    scheduler.search()
    for step in steps:
        added += scheduler.take(step)
    options.remarks.extend(scheduler.remarks())
    return added


@dataclass(frozen=True)
class _Subject:
    """A stage, its cycles as written, and its search if it is worth one."""

    stage: Stage
    cost: float
    job: Job | None


@dataclass(frozen=True)
class _Step:
    """One stage; or a producer and its consumer, with what `moves` make of them `together`."""

    apart: Sequence[_Subject]
    together: _Subject | None = None
    moves: Sequence[Directive] = ()


@dataclass(frozen=True)
class _Verdict:
    """A stage's schedule and its cycles. Without a `body`, the directives are yet to be run."""

    cycles: float
    directives: Sequence[Directive] = ()
    body: Body | None = None
    why_on_host: HostRemark | None = None


class _Scheduler:
    """The searches for one program's stages. `costs` has their cycles as written.

    All are planned before any is run, so that none depends on another's result.
    """

    def __init__(
        self, program: Program, fixed: frozenset[str], estimates: Estimates, options: Options
    ) -> None:
        self.program, self.arch, self.fixed, self.options = program, program.arch, fixed, options
        self.estimates = with_starts((stage.body for stage in program.standing()), estimates)
        self.costs = {
            stage.name: forecast(
                stage.body, program.setting(stage).arch, options.model, self.estimates, False
            ).cycles
            for stage in program.standing()
        }
        self.total = sum(self.costs.values())
        self.price = price_of_an_op(list(self.costs.values()), self.arch)
        self.jobs: list[Job] = []
        self.found: dict[Job, tuple[Found, Body]] = {}

    def steps(self, untouched: set[str]) -> list[_Step]:
        steps, names = list[_Step](), list(self.costs)
        while names:
            name = names.pop(0)
            apart = [self._subject(self.program, name, self.costs[name])]
            may_merge = names and {name, names[0]} <= untouched
            if may_merge and (merged := self._merged(name, names[0])):
                consumer = names.pop(0)
                apart.append(self._subject(self.program, consumer, self.costs[consumer]))
                together = self._subject(merged[0], consumer, apart[0].cost + apart[1].cost)
                steps.append(_Step(apart, together, merged[1]))
            else:
                steps.append(_Step(apart))
        return steps

    def search(self) -> None:
        self.found = run_jobs(self.jobs, self.options)

    def take(self, step: _Step) -> list[Directive]:
        """Changes the program in the quicker way, and gives the directives."""
        chosen, added = [(x.stage, self._verdict(x)) for x in step.apart], list[Directive]()
        if step.together:
            both, margin = self._verdict(step.together), CLOSE
            if self.arch.scratchpad:
                margin = _KEPT_ON_CHIP
            if both.cycles * margin < sum(verdict.cycles for _, verdict in chosen):
                self.program.take_over(step.together.stage)
                chosen, added = [(step.together.stage, both)], list(step.moves)
        for stage, verdict in chosen:
            if verdict.body is None:
                for directive in verdict.directives:
                    self.program.apply(directive)
            elif verdict.directives:
                stage.changed = verdict.body
            added += verdict.directives
            if verdict.why_on_host:
                self.options.host_choices.append(verdict.why_on_host)
        return added

    def remarks(self) -> list[Diagnostic]:
        searched, remarks = {job.stage.name for job in self.jobs}, list[Diagnostic]()
        for stage in self.program.standing():
            if stage.name in searched and stage.changed is None and not stage.placing:
                fabric = self.program.setting(stage).arch
                remarks += _kept(stage, fabric, self.options.model, self.estimates)
        return remarks

    def _merged(self, producer: str, consumer: str) -> tuple[Program, list[Directive]] | None:
        """The producer inside its consumer: where it is read, or else in tiles that fit."""
        program, arch = self.program, self.arch

        def cycles(merged: tuple[Program, list[Directive]]) -> float:
            body = merged[0].stages[consumer].body
            planner = TransferPlanner(body, arch, 0, self.options.model, self.estimates)
            return planner.plan(PlanRules()).cycles

        if (inlined := with_inlined(program, producer, consumer)) or not arch.scratchpad:
            return inlined
        tilings = with_tiled(program, producer, consumer, arch.scratchpad.bytes)
        return min(tilings, key=cycles, default=None)

    def _verdict(self, subject: _Subject) -> _Verdict:
        """It may be the host. On a system, it is `place-tasks` that weighs that."""
        stage, arch, verdict = subject.stage, self.arch, _Verdict(subject.cost)
        if subject.job:
            found, body = self.found[subject.job]
            verdict = _Verdict(found.cycles, found.directives, body)
        elif self._may_gain(stage, subject.cost):
            verdict = _Verdict(subject.cost, [Directive("forward", stage=stage.name)])
        if not arch.is_lone or arch.buses or stage.placing or stage.has_transfers:
            return verdict
        alone, body = on_host(stage.body, arch, self.estimates), verdict.body or stage.body
        if alone * CLOSE >= verdict.cycles or not loops_in(body) or is_futile(body, arch):
            return verdict
        why = quicker_on_host(stage, alone, verdict.cycles)
        return _Verdict(alone, [Directive("on_host", stage=stage.name)], why_on_host=why)

    def _may_gain(self, stage: Stage, cost: float) -> bool:
        is_settled = stage.directive("on_host") or stage.has_transfers
        is_brief = cost <= _NOT_WORTH_IT + charge_for(0, self.price)
        return not (is_brief or is_settled or is_largely_wide(stage.body, self.arch))

    def _subject(self, within: Program, name: str, cost: float) -> _Subject:
        stage = within.stages[name]
        if not self._may_gain(stage, cost) or _is_too_long(stage.body, within.setting(stage).arch):
            return _Subject(stage, cost, None)
        array = stage.arrays[0] if stage.arrays else best_array(stage.body, self.arch, cost > LARGE)
        fixed = self.fixed
        if within is not self.program:  # Its tiles were made to fit the scratchpad.
            fixed |= {name for name in loop_names(stage.body) if name.endswith("_outer")}
        trees = Trees(name, stage.body, within.setting(stage, array), fixed)
        transfers, share = self._transfers(stage, array, cost), cost / self.total
        self.jobs.append(Job(stage, trees, self.estimates, transfers, cost, share, self.price))
        return _Subject(stage, cost, self.jobs[-1])

    def _transfers(self, stage: Stage, array: int, cost: float) -> Transfers | None:
        """None if the stage will run on one array that has its data in reach."""
        arch, fabric = self.arch, fabric_of(self.arch, array)
        alike = tuple(n for n in nearest_arrays(arch) if fabric_of(arch, n) == fabric)
        arrays = stage.arrays or (alike if cost > LARGE else (array,))
        if len(arrays) == 1 and arch.reaches_home(arrays[0]):
            return None
        model, must_spread = self.options.model, len(stage.arrays) > 1
        return Transfers(arch, arrays, model, self.estimates, must_spread, stage)


def _is_too_long(body: Body, fabric: Architecture) -> bool:
    """Whether each innermost loop is far more than a kernel holds, so that it will be split.

    Such a loop fills the array as it is, and only needs to lose the loads that it repeats.
    """
    innermost = [loop for loop in loops_in(body) if not loops_in(loop.body)]
    sizes = [len(list(walk(loop.body))) for loop in innermost]
    return min(sizes, default=0) > 2 * len(fabric.tiles) * fabric.ctrl_mem_items


def _kept(
    stage: Stage, arch: Architecture, model: CostModel, estimates: Estimates
) -> list[Diagnostic]:
    """A remark on a stage that the search could not improve, with what holds it back."""
    kernels, loops = (
        forecast(stage.body, arch, model, estimates, False).kernels,
        loops_in(stage.body),
    )
    if not kernels or not loops:
        return []  # The loops are on the host, and other remarks say why.
    slowest = max(kernels, key=lambda kernel: kernel.least_ii)
    cause, fix = "this loop is kept as written: no legal schedule that was tried is quicker", None
    if slowest.bounds.rec_mii > slowest.bounds.res_mii:
        cause += f", and each iteration waits {slowest.bounds.rec_mii} cycles for an earlier one"
        if any(edge.kind == "order" and edge.distance for edge in slowest.graph.edges):
            fix = "if its iterations touch different elements, say so with '#pragma GCC ivdep'"
    return [Diagnostic("remark", cause, location_of(loops[0].origin), fix)]
