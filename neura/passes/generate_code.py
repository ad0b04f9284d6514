"""The pass `generate-code`."""

from dataclasses import dataclass, replace

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.ir import Operation

from neura.analysis.kernels import is_dataflow
from neura.analysis.placement import array_for, fabric_for, reaches_its_data
from neura.banks.places import place_locals
from neura.codegen.host import generate_host
from neura.codegen.locals import on_its_locals, read_places
from neura.codegen.tiles import generate_kernel, portable_location
from neura.dialects import neura, taskflow
from neura.dialects.location import error_at, location_of
from neura.dialects.writer import clone
from neura.frontend.context import NeuraContext
from neura.isa.bundle import Bundle, write_bundle
from neura.isa.kernel import Kernel
from neura.passes.base import OUT_OF_REACH, SCHEDULE_ATTRIBUTE, Pass, functions, kernel_names
from neura.passes.inline import Inline
from neura.passes.normalize_loops import NormalizeLoops
from neura.rewrite.dissolve import dissolve_all
from neura.rewrite.unplace import unplace


@dataclass(frozen=True)
class GenerateCode(Pass):
    """Checks every mapping, and writes the bundle to `dir` if given. The IR stays as it is."""

    name = "generate-code"
    dir: str | None = None

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        bundle = generate_bundle(ctx, module)
        if self.dir is not None:
            write_bundle(bundle.files(), self.dir)


def entry_function(ctx: NeuraContext, module: ModuleOp, entry: str | None = None) -> func.FuncOp:
    Inline(entry).run(ctx, module)
    NormalizeLoops().run(ctx, module)
    return functions(module)[0]


def generate_bundle(ctx: NeuraContext, module: ModuleOp) -> Bundle:
    function = entry_function(ctx, clone(module, {}))
    arch, names = ctx.architecture, dict[Operation, str]()
    kernels, fresh = dict[str, Kernel](), kernel_names()
    twins: dict[Kernel, str] = {}
    place_locals(function, arch)  # For a pipeline without lay-out-banks.
    places = read_places(function, arch)
    for op in function.walk():
        if isinstance(op, taskflow.HyperblockOp):
            raise error_at(op, "a hyperblock cannot run", "run convert-taskflow-to-neura first")
        if isinstance(op, neura.KernelOp):
            if not is_dataflow(op) or op.ii is None:
                fix = "run lower-kernel-to-dataflow and map-to-accelerator first"
                raise error_at(op, "the kernel is not mapped", fix)
            if not reaches_its_data(op, arch):
                raise error_at(op, f"the kernel cannot run: {OUT_OF_REACH[0]}", OUT_OF_REACH[1])
            kernel = generate_kernel(op, "", fabric_for(op, arch))
            kernel = replace(on_its_locals(kernel, op), array=array_for(op, arch) or 0)
            # The two halves of a double buffer share one configuration.
            if arch.is_lone or kernel not in twins:
                twins[kernel] = next(fresh)
            names[op] = twins[kernel]
            kernels[names[op]] = replace(kernel, name=names[op])
    host = generate_host(
        function, names, portable_location, ctx.names, places, None if arch.is_lone else kernels
    )
    schedule = module.attributes.get(SCHEDULE_ATTRIBUTE)
    return Bundle(arch, host, kernels, schedule.data if isinstance(schedule, StringAttr) else None)


def reference_bundle(ctx: NeuraContext, module: ModuleOp, entry: str | None = None) -> Bundle:
    """The program, op for op and in its own order, with nothing on the array."""
    module = clone(module, {})
    dissolve_all(module)
    unplace(module)
    host = generate_host(entry_function(ctx, module, entry), {}, location_of, ctx.names)
    return Bundle(ctx.architecture, host, {})
