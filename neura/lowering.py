"""The first part of any compile: reading a program, and lowering its loops to dataflow graphs."""

from xdsl.dialects.builtin import ModuleOp

from neura.checking import Approximation, Reference
from neura.files import Preprocessing
from neura.frontend.context import NeuraContext
from neura.frontend.parser import parse_program
from neura.passes.expand_math import ExpandMath
from neura.passes.generate_code import reference_bundle
from neura.passes.pipeline import lowering
from neura.passes.schedule_tasks import ScheduleTasks


def lower_program(
    ctx: NeuraContext,
    text: str,
    name: str,
    entry: str | None,
    schedule: ScheduleTasks,
    preprocessing: Preprocessing,
    approximate: bool,
) -> tuple[ModuleOp, Reference]:
    """The IR, ready to be mapped, and what a run of it must equal."""
    ctx.show(f"reading {name}")
    module = parse_program(ctx, text, name, entry, preprocessing)
    source, approximation = reference_bundle(ctx, module, entry), None
    for module_pass in lowering(entry, schedule, approximate):
        ctx.show(module_pass.name)
        module_pass.apply(ctx, module)
        if isinstance(module_pass, ExpandMath) and ctx.approximated:
            approximation = Approximation(sorted(ctx.approximated), reference_bundle(ctx, module))
    witness = ctx.witnesses.get(source.host.name)
    return module, Reference(name, source, schedule.fast_math, witness, approximation)
