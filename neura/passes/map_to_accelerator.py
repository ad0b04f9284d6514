"""The pass `map-to-accelerator`."""

from contextlib import suppress
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp, UnitAttr

from neura.analysis.kernels import is_dataflow
from neura.analysis.placement import fabric_for, reaches_its_data
from neura.arch.model import Architecture
from neura.dataflow.graph import KernelGraph, Unsupported
from neura.dataflow.instructions import kernel_of
from neura.dataflow.ir import read_kernel, write_mapping
from neura.dataflow.limits import past_limit
from neura.dataflow.mapping import map_kernel
from neura.dialects import neura
from neura.dialects.location import error_at, location_of
from neura.errors import Diagnostic
from neura.frontend.context import NeuraContext
from neura.mapper.bounds import lower_bounds
from neura.mapper.explain import explain
from neura.mapper.graph import Mapping, MappingError
from neura.passes.base import OUT_OF_REACH, Pass
from neura.progress import Progress
from neura.rewrite.dissolve import dissolve


@dataclass(frozen=True)
class MapToAccelerator(Pass):
    """Gives each op of a kernel a `tile` and a `time`, and each value its `routes`.

    `effort` multiplies the work spent on a hard II. With `exact`, a solver looks for the least II.
    Otherwise accesses that would meet in a bank are kept in different cycles, where that pays.
    A kernel that does not map within the array's limits turns back into loops, with a remark.
    """

    name = "map-to-accelerator"
    effort: int = 1
    exact: bool = False

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        mapped: dict[neura.KernelOp, tuple[KernelGraph, Mapping]] = {}
        kernels = [op for op in module.walk() if isinstance(op, neura.KernelOp)]
        for number, kernel in enumerate(kernels, 1):
            progress = _headed(f"mapping kernel {number} of {len(kernels)}", ctx)
            if not is_dataflow(kernel):
                cause = "the kernel is not in dataflow form"
                raise error_at(kernel, cause, "run lower-kernel-to-dataflow first")
            fabric = fabric_for(kernel, ctx.architecture)
            graph = read_kernel(kernel, fabric)
            if not reaches_its_data(kernel, ctx.architecture):
                ctx.diagnostics.append(Unsupported(kernel, *OUT_OF_REACH).remark())
                dissolve(kernel)
                continue
            try:
                mapped[kernel] = graph, self._map(ctx, kernel, graph, progress)
            except MappingError as error:
                ctx.diagnostics.append(_failure(kernel, graph, fabric, error).remark())
                dissolve(kernel)
        if not self.exact and any(array.scratchpad for array in ctx.architecture.arrays):
            from neura.banks.mapping import around_banks

            mapped = around_banks(mapped, ctx.architecture, ctx.mappings, self.effort)
        for kernel, (graph, mapping) in mapped.items():
            write_mapping(kernel, graph, mapping)

    def _map(
        self, ctx: NeuraContext, kernel: neura.KernelOp, graph: KernelGraph, progress: Progress
    ) -> Mapping:
        kernel.attributes.pop("optimal", None)
        fabric = fabric_for(kernel, ctx.architecture)
        if not self.exact:
            return map_kernel(graph, fabric, ctx.mappings, self.effort, progress)
        from neura.mapper.exact import map_exact

        with ctx.mappings.timing():
            found = map_exact(graph.for_mapper(), fabric, effort=self.effort, progress=progress)
        if past := past_limit(kernel_of(graph, found.mapping, fabric), fabric):
            note = f"the solver's mapping is not used: {past.reason}"
            ctx.diagnostics.append(Diagnostic("remark", note, location_of(kernel)))
            return map_kernel(graph, fabric, ctx.mappings, self.effort, progress)
        if found.optimal:
            kernel.attributes["optimal"] = UnitAttr()
        else:
            ctx.diagnostics.append(Diagnostic("remark", found.note, location_of(kernel)))
        return found.mapping


def _headed(heading: str, ctx: NeuraContext) -> Progress:
    """Shows the heading, and gives a function that shows the mapper's attempts after it."""
    ctx.show(heading)
    return (lambda attempt: ctx.show(f"{heading}: {attempt}")) if ctx.progress else None


def _failure(
    kernel: neura.KernelOp, graph: KernelGraph, arch: Architecture, error: MappingError
) -> Unsupported:
    """For a bound past the control memory, the ops behind it."""
    cause, fix, plain = error.diagnostic.cause, error.diagnostic.fix, graph.for_mapper()
    with suppress(MappingError):
        if (bound := lower_bounds(plain, arch).mii) > arch.ctrl_mem_items:
            limit = explain(plain, arch, bound, graph.label)
            cause, fix = f"it needs II {bound}, past the control memory: {limit.cause}", limit.fix
    return Unsupported(kernel, cause, fix)
