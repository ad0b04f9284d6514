"""The autoscheduler: searches each stage, and keeps what really maps and is really quicker."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from neura.analysis.placement import fabric_of
from neura.arch.model import Architecture, corners_of
from neura.autoschedule.choice import CLOSE, LARGE, Choice, Transfers
from neura.autoschedule.fusing import fuse_stages
from neura.autoschedule.merging import with_inlined, with_tiled
from neura.autoschedule.search import Search
from neura.autoschedule.trees import Trees
from neura.cost.forecast import forecast, on_host
from neura.cost.lacking import is_futile, is_largely_wide
from neura.cost.model import CostModel
from neura.cost.timing import Estimates, with_starts
from neura.dataflow.limits import is_limited
from neura.dialects.location import location_of
from neura.errors import Diagnostic
from neura.mapper.memo import MappingMemo
from neura.placement.placer import best_array, nearest_arrays
from neura.placement.planner import TransferPlanner
from neura.placement.tiling_space import PlanRules
from neura.schedule.apply import loop_names
from neura.schedule.directives import Directive
from neura.schedule.program import Program
from neura.schedule.stage import Stage
from neura.schedule.tree import Body, loops_in, walk

_WORK = 28_000
"""The statements that the search may look at, for each of its beam, in a program's only stage."""
_WORK_PER_CYCLE = 8
"""The same for each cycle that a stage takes as written, since a short one has little to gain."""
_NOT_WORTH_IT = 60
_MINOR = 0.3
"""A stage with a smaller share of the work has at most two candidates mapped."""
_KEPT_ON_CHIP = 0.95
"""An intermediate stays in the scratchpad even if that is a little slower."""


@dataclass(frozen=True)
class Options:
    """The search's settings. `candidates` is how many of a stage's best may be mapped for real."""

    model: CostModel
    beam_width: int = 2
    candidates: int = 3
    progress: Callable[[str], None] | None = None
    mappings: MappingMemo = field(default_factory=MappingMemo)
    remarks: list[Diagnostic] = field(default_factory=list)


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
    names = [stage.name for stage in program.standing()]
    while names:
        name = names.pop(0)
        may_merge = names and {name, names[0]} <= untouched
        if may_merge and (merged := scheduler.merged(name, names[0])):
            added += scheduler.together_or_apart(name, names.pop(0), *merged)
        else:
            added += scheduler.schedule(program, name, scheduler.costs[name])[1]
    for stage in program.standing():
        if stage.name in scheduler.searched and stage.changed is None and not stage.placing:
            fabric = program.setting(stage).arch
            options.remarks.extend(_kept(stage, fabric, options.model, scheduler.estimates))
    return added


class _Scheduler:
    """The searches for one program's stages. `costs` has their cycles as written."""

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
        self.searched: set[str] = set()

    def merged(self, producer: str, consumer: str) -> tuple[Program, list[Directive]] | None:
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

    def together_or_apart(
        self, producer: str, consumer: str, merged: Program, moves: list[Directive]
    ) -> list[Directive]:
        """Both ways are searched, and the quicker stays."""
        first, earlier = self.schedule(self.program, producer, self.costs[producer])
        second, later = self.schedule(self.program, consumer, self.costs[consumer])
        both, rest = self.schedule(merged, consumer, self.costs[producer] + self.costs[consumer])
        if both * (_KEPT_ON_CHIP if self.arch.scratchpad else CLOSE) >= first + second:
            return earlier + later
        self.program.adopt(merged)
        return moves + rest

    def schedule(self, within: Program, name: str, cost: float) -> tuple[float, list[Directive]]:
        """Changes a stage, and gives its cycles and directives. It may go to the host.

        On a system, it is `place-tasks` that weighs the host against the arrays.
        """
        stage, arch = within.stages[name], self.arch
        before = stage.changed
        cycles, directives = self._on_array(within, stage, cost)
        if not arch.is_lone or arch.buses or stage.placing or stage.has_transfers:
            return cycles, directives
        alone = on_host(before or stage.original, arch, self.estimates)
        if alone * CLOSE >= cycles or not loops_in(stage.body) or is_futile(stage.body, arch):
            return cycles, directives
        stage.changed = before
        within.apply(directive := Directive("on_host", stage=stage.name))
        return alone, [directive]

    def _on_array(
        self, within: Program, stage: Stage, cost: float
    ) -> tuple[float, list[Directive]]:
        options, is_settled = self.options, stage.directive("on_host") or stage.has_transfers
        if cost <= _NOT_WORTH_IT or is_settled or is_largely_wide(stage.body, self.arch):
            return cost, []
        if _is_too_long(stage.body, within.setting(stage).arch):
            within.apply(directive := Directive("forward", stage=stage.name))
            return cost, [directive]
        if options.progress:
            options.progress(f"scheduling {stage.name}")
        self.searched.add(stage.name)
        array = stage.arrays[0] if stage.arrays else best_array(stage.body, self.arch, cost > LARGE)
        setting, transfers = within.setting(stage, array), self._transfers(stage, array, cost)
        fixed = self.fixed
        if within is not self.program:  # Its tiles were made to fit the scratchpad.
            fixed |= {name for name in loop_names(stage.body) if name.endswith("_outer")}
        share = math.sqrt(cost / sum(self.costs.values()))
        trials = options.candidates if share > _MINOR else min(options.candidates, 2)
        if is_futile(stage.body, setting.arch):
            share, trials = share / 4, 1
        broad, body = transfers is not None or is_limited(self.arch), stage.body
        work = int(min(_WORK * share, _WORK_PER_CYCLE * cost) * options.beam_width)
        work //= 2 if broad else 1

        def search_on(fabric: Architecture) -> Search:
            trees = Trees(stage.name, body, replace(setting, arch=fabric), fixed)
            return Search(trees, options.model, self.estimates, options.beam_width, broad)

        search = search_on(setting.arch)
        choice = Choice(stage, search, transfers, options.mappings)
        choice.among(search.run(work), trials)
        # A kernel that fills a large array may map badly, or take long to fill. What suits a corner
        # of the array competes too, so that more tiles are not slower.
        for corner in () if transfers else reversed(corners_of(setting.arch)):
            choice.among(search_on(corner).run(work), trials)
        return choice.cycles, choice.directives

    def _transfers(self, stage: Stage, array: int, cost: float) -> Transfers | None:
        """None if the stage will run on one array that has its data in reach."""
        arch, fabric = self.arch, fabric_of(self.arch, array)
        alike = tuple(n for n in nearest_arrays(arch) if fabric_of(arch, n) == fabric)
        arrays = stage.arrays or (alike[:4] if cost > LARGE else (array,))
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
