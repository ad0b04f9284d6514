"""The pass `construct-hyperblock-from-task`."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from neura.analysis.placement import arrays_of_task
from neura.dialects.location import error_at
from neura.frontend.context import NeuraContext
from neura.passes.base import Pass, tasks
from neura.rewrite.flatten import flatten_marked
from neura.rewrite.hyperblocks import form_hyperblocks
from neura.rewrite.kernels import reform


@dataclass(frozen=True)
class ConstructHyperblockFromTask(Pass):
    """Makes a hyperblock of each part of a task that pipelines as one loop.

    With counters, that is an innermost loop and the loops around it that can be coalesced with it:
    their indices become a chain of counters, and code between them runs under a test for the first
    or the last inner iteration. Without counters, and for a while loop, the hyperblock holds the
    loop itself. A nest that is marked `flatten` first becomes one loop.
    """

    name = "construct-hyperblock-from-task"

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        for number, task in enumerate(found := tasks(module), 1):
            ctx.show(f"forming the kernels of task {number} of {len(found)}")
            if task.on_host is not None or arrays_of_task(task, ctx.architecture) != (0,):
                cause = f"the placement of {task.task_name.data} has not been carried out"
                raise error_at(task, cause, "run insert-transfers first")
            flatten_marked(task)
            if not reform(task, ctx.architecture, ctx.mappings):
                form_hyperblocks(task, ctx.architecture, ctx.mappings)
