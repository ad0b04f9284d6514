"""Checks the order of tasks, which users may have moved by hand."""

from collections.abc import Iterable

from xdsl.dialects import func
from xdsl.ir import Operation

from neura.dialects.location import error_at
from neura.dialects.taskflow import TaskOp


def check_task_order(ops: Iterable[Operation]) -> None:
    """Refuses a task that stands before one in its `after` list. `ops` are in the text's order."""
    earlier: set[str] = set()
    for op in ops:
        if isinstance(op, func.FuncOp):
            earlier = set()
        elif isinstance(op, TaskOp):
            for name in op.after or ():
                if name.string_value() not in earlier:
                    raise error_at(
                        op,
                        f"{op.task_name.data} must follow {name.string_value()}, "
                        "which does not come before it",
                        "keep the tasks in an order that their 'after' lists allow",
                    )
            earlier.add(op.task_name.data)
