"""The pass `lower-kernel-to-dataflow`."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from neura.analysis.kernels import chain_of, is_dataflow, nest_of
from neura.analysis.placement import fabric_for, reaches_its_data
from neura.dataflow.graph import Unsupported
from neura.dataflow.ir import write_kernel
from neura.dataflow.lower import lower
from neura.dialects import neura
from neura.dialects.writer import Writer, erase
from neura.frontend.context import NeuraContext
from neura.passes.base import OUT_OF_REACH, Pass, functions, kernel_names, tasks
from neura.rewrite.dead_code import remove_dead_code
from neura.rewrite.dissolve import dissolve
from neura.rewrite.kernels import form_kernels, reform


@dataclass(frozen=True)
class LowerKernelToDataflow(Pass):
    """Turns each kernel's body into straight-line ops of the array.

    Conditionals become predicates, a loop becomes carried values and an exit, and accesses get the
    order that their dependences need. What is the same in every iteration moves to the host. A
    kernel that the array cannot run turns back into loops, with a remark.
    """

    name = "lower-kernel-to-dataflow"

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        arch, names = ctx.architecture, kernel_names()
        for task in tasks(module):
            reform(task, arch)
            form_kernels(task, arch, kernel_names())
        for kernel in [op for op in module.walk() if isinstance(op, neura.KernelOp)]:
            if is_dataflow(kernel):
                continue
            wanted = [bool(result.uses) for result in kernel.results]
            fabric = fabric_for(kernel, arch)
            nest = nest_of(kernel, fabric.support_counter)
            try:
                if nest is None:
                    raise Unsupported(kernel, "it is in no task", "run dissolve-tasks first")
                graph = lower(nest, fabric, wanted)
                if not reaches_its_data(kernel, arch):
                    raise Unsupported(nest.scope, *OUT_OF_REACH)
            except Unsupported as failure:
                ctx.diagnostics.append(failure.remark())
                dissolve(kernel)
                continue
            chain = chain_of(kernel)
            if graph.nodes:
                results = write_kernel(graph, Writer.before(kernel), next(names)).results
                for old, new in zip((x for x in kernel.results if x.uses), results):
                    old.replace_all_uses_with(new)
            for op in [kernel, *reversed(chain)]:
                erase(op)
        for function in functions(module):
            remove_dead_code(function)
