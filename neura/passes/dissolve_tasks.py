"""The pass `dissolve-tasks`."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from neura.dialects.location import location_of
from neura.dialects.marks import ALL, AXIS, ITERATIONS, forget
from neura.dialects.taskflow import TaskOp
from neura.errors import Diagnostic
from neura.frontend.context import NeuraContext
from neura.passes.base import Pass
from neura.rewrite.dissolve import dissolve_all
from neura.rewrite.unplace import unplace

_PLACING = ("arrays", "on_host", "overlap", "transfer_at")


@dataclass(frozen=True)
class DissolveTasks(Pass):
    """Turns tasks, kernels and transfers back into loops, so that IR of any stage compiles."""

    name = "dissolve-tasks"

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        for op in module.walk():
            if isinstance(op, TaskOp) and any(name in op.attributes for name in _PLACING):
                note = f"the placement of {op.task_name.data} is dropped, and will be chosen again"
                fix = "to keep it, carry on from split-loops with neura-opt"
                ctx.diagnostics.append(Diagnostic("remark", note, location_of(op), fix))
        dissolve_all(module)
        unplace(module)
        forget(module, *ALL, ITERATIONS, AXIS)
