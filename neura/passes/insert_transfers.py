"""The pass `insert-transfers`."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from neura.cost.model import load_model
from neura.dialects import marks
from neura.dialects.location import location_of
from neura.dialects.taskflow import TaskOp
from neura.errors import Diagnostic
from neura.frontend.context import NeuraContext
from neura.passes.base import Pass, functions
from neura.placement.placer import Placer
from neura.placement.transfers import insert_transfers


@dataclass(frozen=True)
class InsertTransfers(Pass):
    """Carries out each task's placement: cuts its loops into tiles, and moves their data.

    Before:  taskflow.task ... {arrays = array<i64: 1>} { loop on %A }
    After:   taskflow.task ... { %a = neura.local array 1;  neura.transfer_in %A, %a
                                 neura.on array 1 { loop on %a };  neura.transfer_out %A, %a }

    It follows the `tiling` of each loop that has one, and plans the others itself. The attributes
    that it has carried out are removed. A task that `overlap`s the next becomes one with it.
    """

    name = "insert-transfers"
    cost_model: str = "learned"

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        for function in functions(module):
            ctx.diagnostics += _misspellings(function)
            placer = Placer(function, ctx, load_model(self.cost_model), is_split=True)
            ctx.diagnostics += insert_transfers(placer, ctx.host_choices)


def _misspellings(function: Operation) -> Iterator[Diagnostic]:
    """A warning for each attribute whose name is nearly that of a decision."""
    on_tasks = TaskOp.get_irdl_definition().attributes
    for op in function.walk():
        known = on_tasks if isinstance(op, TaskOp) else marks.ALL
        for name in op.attributes:
            if name not in known and (near := difflib.get_close_matches(name, known, 1, 0.85)):
                note, fix = f"the attribute '{name}' has no effect", f"did you mean '{near[0]}'?"
                yield Diagnostic("warning", note, location_of(op), fix)
