"""The pass `map-to-accelerator`."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from neura.analysis.kernels import is_dataflow
from neura.dataflow.fit import mapping_of
from neura.dataflow.graph import Unsupported
from neura.dataflow.ir import read_kernel, write_mapping
from neura.dialects import neura
from neura.dialects.location import error_at
from neura.frontend.context import NeuraContext
from neura.mapper.graph import MappingError
from neura.passes.base import Pass, remark_on_host
from neura.rewrite.dissolve import dissolve


@dataclass(frozen=True)
class MapToAccelerator(Pass):
    """Gives each op of a kernel a `tile` and a `time`, and each value its `routes`.

    A kernel that does not map turns back into loops, with a remark.
    """

    name = "map-to-accelerator"

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        for kernel in [op for op in module.walk() if isinstance(op, neura.KernelOp)]:
            if not is_dataflow(kernel):
                cause = "the kernel is not in dataflow form"
                raise error_at(kernel, cause, "run lower-kernel-to-dataflow first")
            graph = read_kernel(kernel)
            try:
                write_mapping(kernel, graph, mapping_of(graph.for_mapper(), ctx.architecture))
            except MappingError as error:
                failure = Unsupported(kernel, error.diagnostic.cause, error.diagnostic.fix)
                remark_on_host(ctx, failure, kernel)
                dissolve(kernel)
