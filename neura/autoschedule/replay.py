"""Forecasts a schedule that is already written, as the search forecasts its candidates."""

import math
from collections.abc import Sequence

from neura.autoschedule.trees import chains_in
from neura.cost.forecast import Forecast, forecast
from neura.cost.model import CostModel
from neura.cost.timing import Estimates, Steps
from neura.placement.planner import TransferPlanner
from neura.placement.tiling_space import PlanRules
from neura.schedule.directives import Directive
from neura.schedule.from_ir import read_task
from neura.schedule.program import Program
from neura.schedule.stage import Stage, trial_task
from neura.schedule.tree import Body, computed_in, loops_in


class Replay:
    """A program after some directives, with the nest that each `interleave` replaced."""

    def __init__(
        self, program: Program, directives: Sequence[Directive], estimates: Estimates
    ) -> None:
        """Changes `program`. Raises NeuraError if a directive is refused."""
        self.program, self.estimates = program, estimates
        self._steps: dict[str, Steps] = {}
        done = 0
        for position, directive in enumerate(directives):
            if directive.kind == "interleave" and len(directive.numbers) == 2:
                program.run(directives[done:position])
                self._note(directive)
                done = position
        program.run(directives[done:])

    def _note(self, interleave: Directive) -> None:
        rows, width = interleave.numbers
        for stage in self.program.standing():
            for chain in chains_in(stage.body):
                for depth, loop in enumerate(chain):
                    if loop.name == interleave.loops[0]:
                        made = computed_in(stage.body)
                        self._steps[stage.name] = Steps(loop, chain[:depth], made, rows, width)

    def in_reach(self, model: CostModel) -> list[Forecast]:
        """Of each stage, were all its data in the array's reach."""
        return [
            self._forecast(stage, stage.body, model, self._steps.get(stage.name))
            for stage in self.program.standing()
        ]

    def cycles(self, model: CostModel) -> float:
        """Of the whole program, with stalls and transfers, and with each stage on one array."""
        added = sum(self._added(stage, model) for stage in self.program.standing())
        return sum(stage.cycles for stage in self.in_reach(model)) + added

    def _forecast(
        self, stage: Stage, body: Body, model: CostModel, steps: Steps | None = None
    ) -> Forecast:
        fabric = self.program.setting(stage).arch
        return forecast(body, fabric, model, self.estimates, False, steps)

    def _added(self, stage: Stage, model: CostModel) -> float:
        arch, array, body = self.program.arch, stage.arrays[0] if stage.arrays else 0, stage.body
        if arch.reaches_home(array):
            return 0
        with trial_task(stage, body) as task:
            if any(loop.is_while for loop in loops_in(body)):  # Placement does not open those.
                body = read_task(task, stage.name)
            planner = TransferPlanner(body, arch, array, model, self.estimates)
            planned = planner.plan(PlanRules((array,))).cycles
            added = planned - sum(self._forecast(stage, body, model).parts)
        return added if math.isfinite(added) else 0
