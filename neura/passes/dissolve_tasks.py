"""The pass `dissolve-tasks`."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from neura.dialects.marks import forget
from neura.frontend.context import NeuraContext
from neura.passes.base import Pass
from neura.rewrite.dissolve import dissolve_all
from neura.rewrite.unplace import unplace


@dataclass(frozen=True)
class DissolveTasks(Pass):
    """Turns tasks, kernels and transfers back into loops, so that IR of any stage compiles."""

    name = "dissolve-tasks"

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        dissolve_all(module)
        unplace(module)
        forget(module)
