"""The pass `split-loops`."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from neura.frontend.context import NeuraContext
from neura.passes.base import Pass, functions
from neura.rewrite.split import split_loops


@dataclass(frozen=True)
class SplitLoops(Pass):
    """Splits an innermost loop that the array cannot hold, or cannot run all of.

    Before:  for i { b[i] = exp(a[i] - m) * s }
    After:   for i { t[i] = a[i] - m }   for i { u[i] = exp(t[i]) }   for i { b[i] = u[i] * s }

    Ops on one cycle of dependences stay together. The loops that still do not fit are left for
    `lower-kernel-to-dataflow` to put on the host.
    """

    name = "split-loops"

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        for function in functions(module):
            split_loops(function, ctx.architecture)
