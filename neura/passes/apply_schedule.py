"""The pass `apply-schedule`."""

from dataclasses import dataclass, fields

from xdsl.dialects.builtin import ModuleOp

from neura.dialects.marks import FOR_SCHEDULING, forget
from neura.frontend.context import NeuraContext
from neura.passes.base import only_function
from neura.passes.convert_affine_to_taskflow import ConvertAffineToTaskflow
from neura.passes.insert_transfers import InsertTransfers
from neura.passes.keep_resident import KeepResident
from neura.passes.place_tasks import PlaceTasks
from neura.passes.schedule_tasks import ScheduleTasks
from neura.passes.split_loops import SplitLoops
from neura.rewrite.dissolve import dissolve_task
from neura.rewrite.flatten import flatten_marked
from neura.rewrite.tasks import top_level_tasks


@dataclass(frozen=True)
class ApplySchedule(ScheduleTasks):
    """Stands for the passes from `convert-affine-to-taskflow` to `insert-transfers`.

    It takes the options of `schedule-tasks`, and leaves loops in place of the tasks.
    """

    name = "apply-schedule"

    @property
    def scheduling(self) -> ScheduleTasks:
        return ScheduleTasks(*(getattr(self, option.name) for option in fields(self)))

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        if self.schedule == "none" and ctx.architecture.is_lone and not self.params:
            return
        function = only_function(module)
        for step in (ConvertAffineToTaskflow(), self.scheduling, PlaceTasks(self.cost_model)):
            step.run(ctx, module)
        if not ctx.architecture.is_lone:  # Data is laid out for the loops as they will be.
            SplitLoops().run(ctx, module)
        KeepResident(self.cost_model).run(ctx, module)
        InsertTransfers(self.cost_model).run(ctx, module)
        flatten_marked(function)
        forget(function, *FOR_SCHEDULING)
        for task in top_level_tasks(function):
            dissolve_task(task)
