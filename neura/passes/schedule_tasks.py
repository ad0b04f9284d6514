"""The pass `schedule-tasks`."""

import copy
from dataclasses import dataclass, field

from xdsl.dialects.builtin import ModuleOp, StringAttr

from neura.autoschedule.auto import Options, autoschedule
from neura.cost.model import load_model
from neura.errors import UsageError
from neura.frontend.context import NeuraContext
from neura.passes.base import SCHEDULE_ATTRIBUTE, Pass, only_function
from neura.schedule.estimates import estimates_for, write_estimates
from neura.schedule.program import Program
from neura.schedule.reader import load_schedule
from neura.schedule.schedule import Schedule, schedule_of, suggestion


@dataclass(frozen=True)
class ScheduleTasks(Pass):
    """Fuses tasks and transforms their loops by a schedule: `none`, `auto` or a file.

    `params` is `NAME=VALUE;NAME=VALUE`. Each task gets its `stage` name, and the attributes that
    the schedule's placing directives stand for. The directives that ran are left on the module,
    for `generate-code` to put in the bundle.
    """

    name = "schedule-tasks"
    schedule: str = "auto"
    params: str = ""
    fast_math: bool = False
    cost_model: str = "learned"
    beam_width: int = Options.beam_width
    candidates: int = Options.candidates

    def load(self) -> Schedule:
        if self.schedule in ("none", "auto"):
            return Schedule(auto=self.schedule == "auto")
        return load_schedule(self.schedule)

    def _bound(self) -> Schedule:
        schedule = self.load()
        for binding in filter(None, self.params.split(";")):
            name, equals, value = binding.partition("=")
            if not equals:
                raise UsageError(f"'{name}' has no value", fix="write NAME=VALUE")
            if name.strip() not in schedule.types:
                cause = f"the schedule has no parameter '{name}'"
                raise UsageError(cause, fix=suggestion(name, schedule.types))
            schedule.bind(**{name.strip(): value})
        return schedule

    def scheduled(self, ctx: NeuraContext, module: ModuleOp) -> Program:
        """The stages after the schedule, which are not yet written back to their tasks."""
        schedule = self._bound()
        if min(self.beam_width, self.candidates) < 1:
            raise UsageError("the beam width and the candidates must be at least 1")
        function, arch = only_function(module), ctx.architecture
        directives, sizes = schedule.resolve()
        estimates = estimates_for(function, sizes)
        program = Program(function, arch, self.fast_math)
        program.run(directives)
        model = load_model(self.cost_model)
        if schedule.auto:
            options = Options(model, self.beam_width, self.candidates, ctx.progress, ctx.mappings)
            directives += autoschedule(program, directives, estimates, options)
            ctx.diagnostics += options.remarks
            ctx.host_choices += options.host_choices
        for stage in program.standing():
            stage.as_written = self.schedule == "none" or (arch.is_lone and not schedule.auto)
        write_estimates(function, estimates)
        done = schedule_of(directives)
        if not arch.is_lone:  # There they also size the tiles.
            done.estimate(**{name: figures for name, (figures, _) in sizes.items()})
        if self.schedule != "none":
            module.attributes[SCHEDULE_ATTRIBUTE] = StringAttr(done.text())
        return program

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        self.scheduled(ctx, module).commit()


@dataclass(frozen=True)
class ScheduleTasksAsGiven(ScheduleTasks):
    """`schedule-tasks` for a schedule that was made in Python."""

    given: Schedule = field(default_factory=Schedule)

    def load(self) -> Schedule:
        return copy.deepcopy(self.given)
