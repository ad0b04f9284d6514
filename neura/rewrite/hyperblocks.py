"""Forms the hyperblocks of a task: each innermost loop, and the loops around it that coalesce."""

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, Region

from neura.analysis.independence import hand_on
from neura.analysis.kernels import chain_of, nest_of
from neura.analysis.loops import (
    body_of,
    enclosing_loops,
    inits_of,
    innermost_loops,
    is_for,
)
from neura.analysis.placement import array_for, fabric_for, reaches_its_data
from neura.arch.model import Architecture
from neura.dataflow.fit import Estimate, coalescing_pays, estimate
from neura.dataflow.graph import Unsupported
from neura.dataflow.limits import is_limited
from neura.dialects import neura, taskflow
from neura.dialects.scalars import constant_made_by
from neura.dialects.writer import (
    Values,
    Writer,
    clone,
    erase,
    move_body,
    replace,
)
from neura.mapper.memo import MappingMemo
from neura.rewrite.coalesce import Coalescing, write_hyperblock
from neura.rewrite.dead_code import remove_dead_code
from neura.rewrite.lower_affine import lower_affine_in, to_scf, write_bounds


def form_hyperblocks(task: Operation, arch: Architecture, mappings: MappingMemo) -> None:
    """A nest's kernel is lowered and mapped anew for each loop that it takes in, which is slow.

    So a first attempt hopes for the best, and checks only the kernels that it ends with.
    """
    untouched = clone(task, {})
    if not _form(task, arch, mappings, is_hopeful=True):
        [region], [original] = task.regions, untouched.regions
        region.erase_block(region.block, safe_erase=False)
        original.move_blocks(region)
        _form(task, arch, mappings, is_hopeful=False)
    untouched.erase(safe_erase=False)
    remove_dead_code(task)


def maps_coalesced(loop: Operation, arch: Architecture, mappings: MappingMemo) -> bool:
    """Whether an innermost loop would take in a loop around it, and then map. It is not changed."""
    around = enclosing_loops(loop)
    if not (arch.support_counter and around):
        return False
    values: Values = {}
    holder = Writer.before(around[0]).add(scf.ExecuteRegionOp([], Region(Block())))
    holder.region.block.add_op(clone(around[0], values))
    copy = values[body_of(loop).args[0]].owner.parent_op()
    assert copy is not None
    lower_affine_in(copy)
    growth = _Growth(copy, arch, None)
    has_grown = growth.grow()
    maps = has_grown and _estimate(growth.hyperblock, growth.hyperblock, arch, mappings) is not None
    erase(holder)
    return maps


def _form(task: Operation, arch: Architecture, mappings: MappingMemo, is_hopeful: bool) -> bool:
    """False if it has hoped in vain."""
    for loop in innermost_loops(task):
        if _is_taken(loop) or not (is_for(loop) or loop.name == "scf.while"):
            continue
        if array_for(loop, arch) is None:
            continue
        lower_affine_in(loop)
        if fabric_for(loop, arch).support_counter and is_for(loop):
            growth = _Growth(loop, arch, None if is_hopeful else mappings)
            growth.grow()
            if is_hopeful and not growth.is_as_hoped(mappings):
                return False
        else:
            _wrap(loop)
    return True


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


class _Growth:
    """The hyperblock of an innermost loop, as it takes in the loops around it.

    Without `mappings` it is hopeful: it maps nothing, and takes a kernel to have room for the
    counters of a perfect nest, unless the array has limits.
    """

    def __init__(self, loop: Operation, arch: Architecture, mappings: MappingMemo | None) -> None:
        self.arch, self.mappings = arch, mappings
        self.carried = len(loop.results)
        """How many values the hyperblock's outermost loop carries."""
        self.hyperblock = with_counter(loop)
        self.latest: Estimate | None = None
        self.is_unchecked = False
        self.has_weighed = False
        """Whether a choice has rested on the kernel's II."""

    def grow(self) -> bool:
        """Takes in as many loops as it can. False if that is none."""
        has_grown = False
        while self._step():
            has_grown = True
        return has_grown

    def _step(self) -> bool:
        """Takes in the loop around the hyperblock, if that is legal and pays."""
        arch, loop = self.arch, self.hyperblock.parent_op()
        if loop is None or not is_for(loop):
            return False
        coalescing = Coalescing(loop, self.hyperblock, self.carried)
        if not coalescing.is_legal():
            return False
        coalesced = coalescing.build()
        in_reach = arch.is_lone or reaches_its_data(coalesced, arch)
        if not in_reach or not self._accepts(coalescing, coalesced):
            for op in [coalesced, *reversed(chain_of(coalesced))]:
                erase(op)
            return False
        self.hyperblock, self.carried = coalesced, len(loop.results)
        replace(loop, coalesced.results[: self.carried])
        return True

    def _accepts(self, coalescing: Coalescing, coalesced: taskflow.HyperblockOp) -> bool:
        arch = self.arch
        if not self.mappings and coalescing.is_perfect and not is_limited(arch):
            self.is_unchecked = True
            return True
        if (together := _estimate(coalesced, coalescing.loop, arch, self.mappings)) is None:
            return False
        if not coalescing.is_perfect and (apart := self._as_it_stands()):
            self.has_weighed, self.latest = True, apart
            host_ops = sum(constant_made_by(op) is None for op in coalescing.between)
            if not coalescing_pays(together.ii, apart, coalescing.trips, host_ops, arch):
                return False
        self.latest, self.is_unchecked = together, False
        return True

    def _as_it_stands(self) -> Estimate | None:
        known = None if self.is_unchecked else self.latest
        return known or _estimate(self.hyperblock, self.hyperblock, self.arch, self.mappings)

    def is_as_hoped(self, mappings: MappingMemo) -> bool:
        doubted = self.latest if self.latest and self.latest.is_doubtful else None
        if not (self.is_unchecked or doubted):
            return True
        real = _estimate(self.hyperblock, self.hyperblock, self.arch, mappings)
        return real is not None and not (doubted and self.has_weighed and real.ii > doubted.ii)


def _estimate(
    hyperblock: taskflow.HyperblockOp,
    stands_for: Operation,
    arch: Architecture,
    mappings: MappingMemo | None,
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
