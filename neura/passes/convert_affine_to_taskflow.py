"""The pass `convert-affine-to-taskflow`."""

from dataclasses import dataclass
from itertools import count

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation

from neura.analysis.loops import holds_loop
from neura.dialects.taskflow import TaskOp
from neura.dialects.writer import Values, Writer, clone, erase, mapped
from neura.frontend.context import NeuraContext
from neura.passes.base import Pass, functions
from neura.passes.normalize_loops import NormalizeLoops
from neura.rewrite.tasks import connect, disconnect, outline


@dataclass(frozen=True)
class ConvertAffineToTaskflow(Pass):
    """Puts each top-level loop nest in a task.

    A task's memref results stand for its written memrefs from there on, which orders a reader or a
    writer after a writer. `after = [...]` names the other tasks that it must follow: those that
    read what it writes, and those that it depends on through another view or the host's ops.
    """

    name = "convert-affine-to-taskflow"

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        NormalizeLoops().run(ctx, module)
        for function in functions(module):
            _convert(function)


def _is_bare_nest(op: Operation) -> bool:
    return holds_loop(op) and not any(isinstance(inner, TaskOp) for inner in op.walk())


def _convert(function: func.FuncOp) -> None:
    if not (nests := list(filter(_is_bare_nest, function.body.block.ops))):
        return
    taken = {op.task_name.data for op in function.walk() if isinstance(op, TaskOp)}
    names = (name for number in count() if (name := f"Task_{number}") not in taken)
    disconnect(function)
    for nest, name in zip(nests, names):
        copies: Values = {}
        body, needed = Block([clone(nest, copies)]), [value for value in nest.results if value.uses]
        task = outline(name, body, mapped(copies, needed), Writer.before(nest))
        for old, new in zip(needed, task.value_outputs):
            old.replace_all_uses_with(new)
        erase(nest)
    connect(function)
