"""The pass `convert-affine-to-taskflow`."""

from collections import defaultdict
from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, ModuleOp, SymbolRefAttr
from xdsl.ir import Operation, Region, SSAValue

from neura.analysis.loops import holds_loop
from neura.analysis.memory import Root, may_overlap, origin, root_of, touched, written_roots
from neura.analysis.values import free_values
from neura.dialects import taskflow
from neura.dialects.scalars import is_memref
from neura.dialects.writer import Values, Writer, clone, erase, mapped
from neura.frontend.context import NeuraContext
from neura.passes.base import Pass, functions
from neura.passes.normalize_loops import NormalizeLoops


@dataclass(frozen=True)
class ConvertAffineToTaskflow(Pass):
    """Puts each top-level loop nest in a task.

    A task's memref results stand for its written memrefs from there on, which orders a reader or a
    writer after a writer. `after = [...]` names the other tasks that it must follow: those that
    read what it writes, and those that reach the same memory through another view.
    """

    name = "convert-affine-to-taskflow"

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        NormalizeLoops().run(ctx, module)
        for function in functions(module):
            _convert(function)


def _convert(function: func.FuncOp) -> None:
    latest: Values = {}
    order = _Order()
    taken = {op.task_name.data for op in function.walk() if isinstance(op, taskflow.TaskOp)}
    number = 0
    for op in list(function.body.block.ops):
        is_task = any(isinstance(each, taskflow.TaskOp) for each in op.walk())
        if is_task or not holds_loop(op):
            for each in op.walk():
                each.operands = mapped(latest, each.operands)
            continue
        while f"Task_{number}" in taken:
            number += 1
        read = {root_of(x) for each in op.walk() for x, writes in touched(each) if not writes}
        written = written_roots([op])
        task = _to_task(op, f"Task_{number}", read, written, latest)
        order.add(task, read, written)
        number += 1


def _to_task(
    op: Operation, name: str, read: set[Root], written: set[Root], latest: Values
) -> taskflow.TaskOp:
    used = free_values([op])
    buffers = list(filter(is_memref, used))
    writes = [x for x in buffers if any(may_overlap(root_of(x), root) for root in written)]
    reads = [x for x in buffers if x not in writes or any(may_overlap(root_of(x), r) for r in read)]
    values = [x for x in used if not is_memref(x)]
    w = Writer.before(op)
    inner = w.inside(x.type for x in (*reads, *writes, *values))
    inside: Values = dict(zip([*reads, *writes, *values], inner.block.args))
    inner.place(clone(op, inside))
    needed = [result for result in op.results if result.uses]
    inner.add(taskflow.YieldOp(mapped(inside, writes), mapped(inside, needed)))
    task = taskflow.TaskOp(
        name, mapped(latest, reads), mapped(latest, writes), values,
        list(map(origin, reads)), list(map(origin, writes)), [x.type for x in needed],
        Region(inner.block),
    )  # fmt: skip
    outputs: list[tuple[str, list[SSAValue]]] = [
        ("write_outputs", list(task.write_outputs)),
        ("value_outputs", list(task.value_outputs)),
    ]
    for hint, group in outputs:
        for result in group:
            result.name_hint = hint
    latest.update(zip(writes, task.write_outputs))
    for old, new in zip(needed, w.add(task).value_outputs):
        old.replace_all_uses_with(new)
    erase(op)
    return task


class _Order:
    """For each piece of memory, its last writer and the tasks that have read it since."""

    def __init__(self) -> None:
        self.position: dict[taskflow.TaskOp, int] = {}
        self.writer: dict[Root, list[taskflow.TaskOp]] = defaultdict(list)
        self.readers: dict[Root, list[taskflow.TaskOp]] = defaultdict(list)

    def add(self, task: taskflow.TaskOp, read: set[Root], written: set[Root]) -> None:
        earlier: set[Operation] = set()
        for roots, table in ((read | written, self.writer), (written, self.readers)):
            for root in list(table) if None in roots else [*roots, None] * bool(roots):
                earlier.update(table[root])
        hidden = [
            each
            for each in earlier - {x.owner for x in task.operands}
            if isinstance(each, taskflow.TaskOp)
        ]
        if hidden:
            hidden.sort(key=self.position.__getitem__)
            task.attributes["after"] = ArrayAttr([SymbolRefAttr(x.task_name) for x in hidden])
        self.position[task] = len(self.position)
        for root in read:
            self.readers[root].append(task)
        for root in written:
            self.writer[root], self.readers[root] = [task], []
