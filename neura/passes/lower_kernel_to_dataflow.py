"""The pass `lower-kernel-to-dataflow`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from neura.analysis.kernels import chain_of, is_dataflow, nest_of
from neura.analysis.placement import fabric_for, reaches_its_data
from neura.dataflow.graph import Unsupported
from neura.dataflow.ir import write_kernel
from neura.dataflow.lower import lower
from neura.dataflow.proofs import USUAL_CHECK
from neura.dialects import neura
from neura.dialects.location import location_of
from neura.dialects.taskflow import task_name_of
from neura.dialects.writer import Values, Writer, erase
from neura.errors import HostRemark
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

    For an array of 32 bits or fewer, wide integers narrow to its words. Where the proof rests on
    launch values, an `scf.if` checks them, and its other arm has the loops.
    """

    name = "lower-kernel-to-dataflow"

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        arch, names = ctx.architecture, kernel_names()
        for task in tasks(module):
            reform(task, arch, ctx.mappings)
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
                if graph.checked_size and graph.checked_size < USUAL_CHECK:
                    ctx.diagnostics.append(
                        _checked(nest.scope, graph.checked_size, fabric.limits.data_width)
                    )
                fallback = partial(_as_loops, kernel, chain)
                results = write_kernel(graph, Writer.before(kernel), next(names), fallback)
                for old, new in zip((x for x in kernel.results if x.uses), results):
                    old.replace_all_uses_with(new)
            for op in [kernel, *reversed(chain)]:
                erase(op)
        for function in functions(module):
            remove_dead_code(function)


def _as_loops(kernel: neura.KernelOp, chain: Sequence[Operation], w: Writer) -> list[SSAValue]:
    """Writes a copy of the kernel for the host, and gives the results that are used."""
    values: Values = {}
    w.copy([*chain, kernel], values)
    copy = w.block.last_op
    assert isinstance(copy, neura.KernelOp)
    return [new for old, new in zip(kernel.results, dissolve(copy)) if old.uses]


def _checked(loop: Operation, size: int, bits: int | None) -> HostRemark:
    reason = f"an index that it is given reaches {size:,}, since {bits} bits may then be too few"
    cause = f"this loop runs on the host whenever {reason}"
    fix = f"compute in i{bits}, or bound its indices"
    return HostRemark("remark", cause, location_of(loop), fix, task_name_of(loop))
