"""What the passes share."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from neura.dialects import taskflow
from neura.dialects.location import error_at
from neura.frontend.context import NeuraContext

SCHEDULE_ATTRIBUTE = "neura.schedule"
OUT_OF_REACH = (
    "its data is not in the array's memory",
    "run insert-transfers first, which moves it",
)


@dataclass(frozen=True)
class Pass(ModulePass):
    """A pass that can see the architecture, and leave remarks."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        assert isinstance(ctx, NeuraContext)
        self.run(ctx, op)

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        raise NotImplementedError


def functions(module: ModuleOp) -> list[func.FuncOp]:
    """Those that have a body."""
    return [op for op in module.ops if isinstance(op, func.FuncOp) and op.body.blocks]


def only_function(module: ModuleOp) -> func.FuncOp:
    if len(found := functions(module)) != 1:
        raise error_at(module, "a schedule is for one function", "run inline first")
    return found[0]


def tasks(module: ModuleOp) -> list[taskflow.TaskOp]:
    return [op for op in module.walk() if isinstance(op, taskflow.TaskOp)]


def kernel_names() -> Iterator[str]:
    return (f"kernel_{n}" for n in count())
