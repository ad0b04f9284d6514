"""A mapped kernel of the IR as the bundle holds it, once its mapping has been checked."""

from dataclasses import replace

from xdsl.ir import Operation, SSAValue

from neura.arch.model import Architecture
from neura.dataflow.graph import Outside
from neura.dataflow.instructions import kernel_of
from neura.dataflow.ir import AGAIN, read_kernel, read_mapping
from neura.dataflow.limits import past_limit
from neura.dialects import neura
from neura.dialects.location import error_at, location_of
from neura.dialects.scalars import is_memref, scalar_type, type_of
from neura.errors import Location
from neura.isa.kernel import Kernel
from neura.mapper.bounds import lower_bounds
from neura.mapper.check import IllegalMapping, check_mapping
from neura.mapper.explain import explain


def portable_location(op: Operation) -> Location | None:
    """Without the folder, so that a bundle is the same wherever it is compiled."""
    where = location_of(op)
    return where and where.without_folder()


def generate_kernel(op: neura.KernelOp, name: str, arch: Architecture) -> Kernel:
    graph = read_kernel(op, arch)
    mapping, plain = read_mapping(op, graph), graph.for_mapper()
    fix = f"pass the architecture that it was mapped for, or {AGAIN}"
    try:
        check_mapping(plain, arch, mapping)
    except IllegalMapping as error:
        cause = f"the kernel's mapping does not suit this array: {error.diagnostic.cause}"
        raise error_at(op, cause, fix) from None
    parameters = [Outside(argument, type_of(argument)) for argument in op.body.block.args]
    kernel = kernel_of(graph, mapping, arch, parameters)
    if past := past_limit(kernel, arch):
        raise error_at(op, f"the kernel does not fit this array: {past.reason}", fix)
    instructions = list(kernel.instructions)
    for number, node in enumerate(graph.nodes):
        instructions[number] = replace(
            instructions[number],
            types=tuple(map(_declared, node.origin.operands[: len(node.operands)])),
            location=portable_location(node.origin),
        )
    bounds = lower_bounds(plain, arch)
    limit = explain(plain, arch, mapping.ii, graph.label)
    return replace(
        kernel,
        name=name,
        rec_mii=bounds.rec_mii,
        res_mii=bounds.res_mii,
        instructions=tuple(instructions),
        location=portable_location(op),
        limit=limit.cause,
        advice=limit.fix,
        optimal=mapping.ii == bounds.mii or "optimal" in op.attributes,
    )


def _declared(value: SSAValue) -> str:
    return "buffer" if is_memref(value) else scalar_type(value.type)
