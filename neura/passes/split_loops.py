"""The pass `split-loops`."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from neura.analysis.placement import arrays_of_task, fabric_of
from neura.arch.model import Architecture
from neura.dialects.taskflow import TaskOp
from neura.dialects.writer import Writer, clone, erase
from neura.frontend.context import NeuraContext
from neura.mapper.memo import MappingMemo
from neura.passes.base import Pass, functions
from neura.rewrite.flatten import flatten_marked, has_flatten_marks
from neura.rewrite.split import LoopTest, obstacles_in, split_loops
from neura.rewrite.tasks import top_level_tasks


@dataclass(frozen=True)
class SplitLoops(Pass):
    """Splits an innermost loop that its task's array cannot hold, or cannot run all of.

    Before:  for i { b[i] = exp(a[i] - m) * s }
    After:   for i { t[i] = a[i] - m }   for i { u[i] = exp(t[i]) }   for i { b[i] = u[i] * s }

    Ops on one cycle of dependences stay together. The loops that still do not fit are left for
    `lower-kernel-to-dataflow` to put on the host.
    """

    name = "split-loops"

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        arch, target_runs = ctx.architecture, ctx.target_runs
        for function in functions(module):
            if tasks := top_level_tasks(function):
                for task in tasks:
                    _split_task(task, arch, ctx.mappings, target_runs)
            elif arch.reaches_home(0):
                split_loops(function, fabric_of(arch, 0), ctx.mappings, target_runs)


def _split_task(
    task: TaskOp, arch: Architecture, mappings: MappingMemo, target_runs: LoopTest | None
) -> None:
    if task.on_host is not None:
        return
    fabric = fabric_of(arch, arrays_of_task(task, arch)[0])
    if has_flatten_marks(task):
        # Tiling needs the nest as it is, so it is flattened early only if it must be split.
        trial = Writer.before(task).place(clone(task, {}))
        flatten_marked(trial)
        all_fit = not obstacles_in(trial, fabric, mappings)
        erase(trial)
        if all_fit:
            return
        flatten_marked(task)
    split_loops(task, fabric, mappings, target_runs)
