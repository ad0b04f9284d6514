"""The pass `construct-hyperblock-from-task`."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from neura.frontend.context import NeuraContext
from neura.passes.base import Pass, tasks
from neura.rewrite.hyperblocks import form_hyperblocks
from neura.rewrite.kernels import reform


@dataclass(frozen=True)
class ConstructHyperblockFromTask(Pass):
    """Makes a hyperblock of each part of a task that pipelines as one loop.

    With counters, that is an innermost loop and the loops around it that can be coalesced with it:
    their indices become a chain of counters, and code between them runs under a test for the first
    or the last inner iteration. Without counters, and for a while loop, the hyperblock holds the
    loop itself.
    """

    name = "construct-hyperblock-from-task"

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        for task in tasks(module):
            if not reform(task, ctx.architecture):
                form_hyperblocks(task, ctx.architecture)
