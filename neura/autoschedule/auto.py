"""The autoscheduler: searches each stage, and keeps what really maps and is really quicker."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from neura.analysis.placement import fabric_of
from neura.arch.model import Architecture
from neura.autoschedule.choice import CLOSE, LARGE, Transfers, choose
from neura.autoschedule.fusing import fuse_stages
from neura.autoschedule.merging import with_inlined, with_tiled
from neura.autoschedule.search import Search
from neura.autoschedule.trees import Trees
from neura.cost.forecast import forecast, on_host
from neura.cost.lacking import is_futile, is_largely_wide
from neura.cost.model import CostModel
from neura.cost.timing import Estimates, with_starts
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
from neura.schedule.tree import loops_in

_WORK = 40_000
"""The statements that the search may look at, for each of its beam, in a program's only stage."""
_WORK_PER_CYCLE = 8
"""The same for each cycle that a stage takes as written, since a short one has little to gain."""
_NOT_WORTH_IT = 60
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
    fixed = frozenset(name for directive in given for name in directive.loops)
    arch = program.arch
    untouched = {
        stage.name
        for stage in program.standing()
        if stage.changed is None and not stage.placing and not stage.has_transfers
    }
    added = fuse_stages(program, untouched, options.mappings)
    estimates = with_starts((stage.body for stage in program.standing()), estimates)
    costs = {
        stage.name: forecast(
            stage.body, program.setting(stage).arch, options.model, estimates, False
        ).cycles
        for stage in program.standing()
    }
    total = sum(costs.values())

    searched: set[str] = set()

    def schedule(within: Program, stage: Stage, cost: float) -> tuple[float, list[Directive]]:
        """On a system, `place-tasks` weighs the host against the arrays."""
        before = stage.changed
        cycles, directives = on_array(within, stage, cost)
        if not arch.is_lone or arch.buses or stage.placing or stage.has_transfers:
            return cycles, directives
        alone = on_host(before or stage.original, arch, estimates)
        if alone * CLOSE >= cycles or not loops_in(stage.body) or is_futile(stage.body, arch):
            return cycles, directives
        stage.changed = before
        within.apply(directive := Directive("on_host", stage=stage.name))
        return alone, [directive]

    def on_array(within: Program, stage: Stage, cost: float) -> tuple[float, list[Directive]]:
        is_settled = stage.directive("on_host") or stage.has_transfers
        if cost <= _NOT_WORTH_IT or is_settled or is_largely_wide(stage.body, arch):
            return cost, []
        if options.progress:
            options.progress(f"scheduling {stage.name}")
        array = stage.arrays[0] if stage.arrays else best_array(stage.body, arch, cost > LARGE)
        setting = within.setting(stage, array)
        searched.add(stage.name)
        tiles = {
            name
            for name in loop_names(stage.body)
            if name.endswith("_outer") and within is not program
        }
        trees = Trees(stage.name, stage.body, setting, fixed | tiles)
        search = Search(trees, options.model, estimates, options.beam_width)
        share = math.sqrt(cost / total)
        futile = is_futile(stage.body, setting.arch)
        share /= 4 if futile else 1
        work = min(_WORK * share, _WORK_PER_CYCLE * cost) * options.beam_width
        ranked = search.run(int(work))
        trials = options.candidates if share > 0.3 else min(options.candidates, 2)
        trials = 1 if futile else trials
        alike = [n for n in nearest_arrays(arch) if fabric_of(arch, n) == setting.arch]
        arrays = stage.arrays or ((*alike[:4],) if cost > LARGE else (array,))
        transfers = Transfers(arch, arrays, options.model, estimates, len(stage.arrays) > 1, stage)
        in_reach = len(arrays) == 1 and arch.reaches_home(arrays[0])
        return choose(
            stage, search, ranked, trials, None if in_reach else transfers, options.mappings
        )

    def tiled(producer: str, consumer: str) -> tuple[Program, list[Directive]] | None:
        def cycles(merged: tuple[Program, list[Directive]]) -> float:
            body = merged[0].stages[consumer].body
            return TransferPlanner(body, arch, 0, options.model, estimates).plan(PlanRules()).cycles

        tilings = (
            with_tiled(program, producer, consumer, arch.scratchpad.bytes)
            if arch.scratchpad
            else ()
        )
        return min(tilings, key=cycles, default=None)

    names = list(costs)
    while names:
        name = names.pop(0)
        merged = None
        if names and {name, names[0]} <= untouched:
            merged = with_inlined(program, name, names[0]) or tiled(name, names[0])
        cycles, directives = schedule(program, program.stages[name], costs[name])
        if merged:
            # Both ways are searched, and the quicker stays.
            (other, moves), consumer = merged, names.pop(0)
            more, later = schedule(program, program.stages[consumer], costs[consumer])
            together, rest = schedule(other, other.stages[consumer], costs[name] + costs[consumer])
            directives += later
            if together * (_KEPT_ON_CHIP if arch.scratchpad else CLOSE) < cycles + more:
                program.adopt(other)
                directives = moves + rest
        added += directives
    for stage in program.standing():
        if stage.name in searched and stage.changed is None and not stage.placing:
            options.remarks.extend(
                _kept(stage, program.setting(stage).arch, options.model, estimates)
            )
    return added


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
