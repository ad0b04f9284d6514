"""The pass `convert-taskflow-to-neura`."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from neura.frontend.context import NeuraContext
from neura.passes.base import Pass, kernel_names, tasks
from neura.rewrite.kernels import form_kernels, reform


@dataclass(frozen=True)
class ConvertTaskflowToNeura(Pass):
    """Turns each hyperblock into a `neura.kernel`, with a `neura.counter` for each of its counters.

    A hyperblock that is not as we form it for this array is formed anew first.
    """

    name = "convert-taskflow-to-neura"

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        names = kernel_names()
        for task in tasks(module):
            reform(task, ctx.architecture, ctx.mappings)
            form_kernels(task, ctx.architecture, names)
