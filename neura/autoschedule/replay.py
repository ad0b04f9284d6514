"""Forecasts a schedule that is already written, as the search forecasts its candidates."""

import math
from collections.abc import Sequence

from neura.autoschedule.choice import Transfers
from neura.autoschedule.trees import chains_in
from neura.cost.forecast import Forecast, forecast
from neura.cost.model import CostModel
from neura.cost.timing import Estimates, Steps
from neura.schedule.directives import Directive
from neura.schedule.program import Program
from neura.schedule.stage import Stage
from neura.schedule.tree import computed_in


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
            forecast(
                stage.body,
                self.program.setting(stage).arch,
                model,
                self.estimates,
                False,
                self._steps.get(stage.name),
            )
            for stage in self.program.standing()
        ]

    def cycles(self, model: CostModel) -> float:
        """Of the whole program, with stalls and transfers, and with each stage on one array."""
        added = sum(self._added(stage, model) for stage in self.program.standing())
        return sum(stage.cycles for stage in self.in_reach(model)) + added

    def _added(self, stage: Stage, model: CostModel) -> float:
        arch, arrays = self.program.arch, stage.arrays[:1] or (0,)
        if arch.reaches_home(arrays[0]):
            return 0
        transfers = Transfers(arch, arrays, model, self.estimates, False, stage)
        planned, plain = transfers.cycles(stage.body)
        return planned - plain if math.isfinite(planned - plain) else 0
