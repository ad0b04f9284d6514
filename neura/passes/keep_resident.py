"""The pass `keep-resident`."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from neura.cost.model import load_model
from neura.frontend.context import NeuraContext
from neura.passes.base import Pass, functions
from neura.placement.placer import Placer
from neura.placement.residency import choose_residents
from neura.rewrite.tasks import connect


@dataclass(frozen=True)
class KeepResident(Pass):
    """Marks the buffers that stay in the arrays' memories from one loop or task to the next.

    After:  taskflow.task @Task_0 ... write_memrefs(%t) {resident = array<i64: 1>}
            taskflow.task @Task_1 read_memrefs(%t) ...  {resident = array<i64: 0>}

    The numbers count the task's operands. A buffer that is allocated inside a task is marked there.
    The loops of these tasks get new tilings, since they have less to move and less room for it.
    """

    name = "keep-resident"
    cost_model: str = "learned"

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        for function in () if ctx.architecture.is_lone else functions(module):
            choose_residents(Placer(function, ctx, load_model(self.cost_model), is_split=True))
            connect(function)
