"""Forms the hyperblocks of a task: each innermost loop, and the loops around it that coalesce."""

from xdsl.ir import Operation, Region

from neura.analysis.independence import hand_on
from neura.analysis.kernels import chain_of, nest_of
from neura.analysis.loops import (
    body_of,
    inits_of,
    innermost_loops,
    is_for,
)
from neura.analysis.placement import array_for, fabric_for, reaches_its_data
from neura.arch.model import Architecture
from neura.dataflow.fit import Estimate, coalescing_pays, estimate
from neura.dataflow.graph import Unsupported
from neura.dialects import neura, taskflow
from neura.dialects.scalars import constant_made_by
from neura.dialects.writer import (
    Writer,
    erase,
    move_body,
    replace,
)
from neura.mapper.memo import MappingMemo
from neura.rewrite.coalesce import Coalescing, write_hyperblock
from neura.rewrite.dead_code import remove_dead_code
from neura.rewrite.lower_affine import lower_affine_in, to_scf, write_bounds

_Grown = tuple[taskflow.HyperblockOp, int]
"""A hyperblock, and how many values its outermost loop carries."""


def form_hyperblocks(task: Operation, arch: Architecture, mappings: MappingMemo) -> None:
    for loop in innermost_loops(task):
        if _is_taken(loop) or not (is_for(loop) or loop.name == "scf.while"):
            continue
        if array_for(loop, arch) is None:
            continue
        lower_affine_in(loop)
        if fabric_for(loop, arch).support_counter and is_for(loop):
            carried = len(loop.results)
            grown: _Grown | None = with_counter(loop), carried
            while grown:
                grown = _grow(*grown, arch, mappings)
        else:
            _wrap(loop)
    remove_dead_code(task)


def _is_taken(loop: Operation) -> bool:
    """Whether it is inside a hyperblock or a kernel already, or around one."""
    op: Operation | None = loop
    while op is not None and not isinstance(op, taskflow.HyperblockOp | neura.KernelOp):
        op = op.parent_op()
    inside = (isinstance(x, taskflow.HyperblockOp | neura.KernelOp) for x in loop.walk())
    return op is not None or any(inside)


def _wrap(loop: Operation) -> None:
    """The loop, whole, in a hyperblock that runs once."""
    bounds = write_bounds(loop) if is_for(loop) else None
    w = Writer.before(loop)
    inner = w.inside()
    results = (to_scf(loop, bounds, inner) if bounds else inner.add(loop.clone())).results
    inner.add(taskflow.HyperblockYieldOp([], results))
    replace(
        loop, w.add(taskflow.HyperblockOp([], [], loop.result_types, Region(inner.block))).results
    )


def with_counter(loop: Operation) -> taskflow.HyperblockOp:
    bounds, w = write_bounds(loop), Writer.before(loop)
    inner = w.inside(body_of(loop).arg_types)
    following = move_body(body_of(loop), inner.block.args, inner)
    hyperblock = write_hyperblock(w, [bounds], inits_of(loop), inner, following)
    hand_on(loop, hyperblock.indices[0].owner)
    replace(loop, hyperblock.results)
    return hyperblock


def _estimate(
    hyperblock: taskflow.HyperblockOp,
    stands_for: Operation,
    arch: Architecture,
    mappings: MappingMemo,
) -> Estimate | None:
    """Its first results are those of the op that it `stands_for`, and the rest are not used."""
    wanted = [bool(result.uses) for result in stands_for.results]
    wanted += [False] * (len(hyperblock.results) - len(wanted))
    nest = nest_of(hyperblock, counters=True)
    assert nest is not None
    try:
        return estimate(nest, fabric_for(hyperblock, arch), mappings, wanted)
    except Unsupported:
        return None


def _grow(
    hyperblock: taskflow.HyperblockOp, carried: int, arch: Architecture, mappings: MappingMemo
) -> _Grown | None:
    """Takes in the loop around the hyperblock, if that is legal and pays."""
    loop = hyperblock.parent_op()
    if loop is None or not is_for(loop):
        return None
    coalescing = Coalescing(loop, hyperblock, carried)
    if not coalescing.is_legal():
        return None
    coalesced = coalescing.build()
    in_reach = arch.is_lone or reaches_its_data(coalesced, arch)
    together = _estimate(coalesced, loop, arch, mappings) if in_reach else None
    if (
        together
        and not coalescing.is_perfect
        and (apart := _estimate(hyperblock, hyperblock, arch, mappings))
    ):
        host_ops = sum(constant_made_by(op) is None for op in coalescing.between)
        if not coalescing_pays(together.ii, apart, coalescing.trips, host_ops, arch):
            together = None
    if together is None:
        for op in [coalesced, *reversed(chain_of(coalesced))]:
            erase(op)
        return None
    carried = len(loop.results)
    replace(loop, coalesced.results[:carried])
    return coalesced, carried
