"""The pass `simplify-buffers`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from neura.analysis.bounds import asked_sizes, stays_below
from neura.analysis.linear import Linearizer
from neura.analysis.loops import (
    body_of,
    enclosing_loops,
    inits_of,
    innermost_loops,
    is_for,
    is_loop,
    level_of,
)
from neura.analysis.memory import (
    ALLOCATIONS,
    Root,
    holds_assertion,
    overlaps,
    root_of,
    touched,
    written_roots,
)
from neura.analysis.values import constant_of, integer_of, is_inside, is_pure, is_speculatable
from neura.codegen.layouts import kept_dimensions
from neura.dialects import affine
from neura.dialects.patterns import apply_patterns
from neura.dialects.scalars import buffer_type, constant_made_by, is_memref
from neura.dialects.writer import Writer, body_ops, erase, yielded
from neura.frontend.context import NeuraContext
from neura.isa.types import OUTSIDE_VIEW
from neura.passes.base import Pass, functions
from neura.rewrite.arenas import split_arenas
from neura.rewrite.dead_code import remove_dead_code
from neura.rewrite.dissolve import whole_allocation
from neura.rewrite.local_arrays import make_tables, split_scratch_arrays

_Access = memref.LoadOp | memref.StoreOp | affine.LoadOp | affine.StoreOp


@dataclass(frozen=True)
class SimplifyBuffers(Pass):
    """Takes the making of memrefs out of innermost loops, since the array cannot do it.

    Allocations, globals and sizes move in front of the loop. An access through a subview goes to
    the subview's source instead if the view is made in the loop, or if the loop also reaches that
    memory another way and writes it: only then can the two be told apart. Unless its indices
    are proved to stay in the view, a compare and a select make it fault when they leave. An access
    to a memref that the loop chooses becomes a choice between accesses. The `memref.view`s of an
    allocation get an allocation each, if they do not overlap.

    Allocations leave outer loops too, so that those can be unrolled and launched whole. A local
    array that only ever holds constants becomes a constant global, and a small one that several
    nests use as scratch becomes one for each.
    """

    name = "simplify-buffers"

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        for function in functions(module):
            split_arenas(function)
            make_tables(function)
            for loop in innermost_loops(function):
                _drop_unchanged(loop)
                _hoist(loop, allocations=False)
                apply_patterns(loop, [FoldViewIntoAccess(loop)])
                remove_dead_code(loop)
                _hoist(loop, allocations=True)
                # A view left between two loops would keep them from being reordered or joined.
                for outer in reversed(enclosing_loops(loop)):
                    _hoist_from(outer, body_ops(body_of(outer)), allocations=False)
            for loop in filter(is_loop, list(function.walk(region_first=True))):
                allocations = [op for op in loop.walk() if op.name in ALLOCATIONS]
                _hoist_from(loop, allocations, allocations=True)
            split_scratch_arrays(function)
            remove_dead_code(function)


def _drop_unchanged(loop: Operation) -> None:
    """A memref that the loop only hands on is replaced by its first value."""
    if is_for(loop):
        block = body_of(loop)
        cycles = [
            [*cycle] for cycle in zip(inits_of(loop), block.args[1:], loop.results, yielded(block))
        ]
    elif isinstance(loop, scf.WhileOp):
        before, after = loop.before_region.block, loop.after_region.block
        cycles = [
            [first, argument, passed, result, back if given is argument else first]
            for first, argument, back in zip(loop.arguments, before.args, yielded(after))
            for given, passed, result in zip(yielded(before)[1:], after.args, loop.results)
            if given is argument
        ]
    else:
        return
    for first, *names, back in cycles:
        if is_memref(first) and back in names:
            for name in names:
                name.replace_all_uses_with(first)


def _runs_each_trip(op: Operation, loop: Operation) -> bool:
    return op.parent_op() is loop and not holds_assertion(loop)


def _can_precede(op: Operation, loop: Operation) -> bool:
    if is_speculatable(op):
        return True
    if not is_pure(op) and op.name != "memref.reshape":
        return False
    surely_runs = _runs_each_trip(op, loop) and bool(level_of(loop, Linearizer()).trips)
    if op.name == "memref.reshape":
        return surely_runs and not overlaps(op.operands[1], written_roots([loop]))
    return surely_runs


def _hoist(loop: Operation, allocations: bool) -> None:
    apply_patterns(loop, [FoldDimOfSubview()])
    _hoist_from(loop, list(loop.walk())[1:], allocations)


def _hoist_from(loop: Operation, ops: list[Operation], allocations: bool) -> None:
    w = Writer.before(loop)
    for op in ops:
        if op.parent is None or any(is_inside(x, loop) and not constant_of(x) for x in op.operands):
            continue
        if op.name in ALLOCATIONS:
            # One buffer can serve every iteration if none hands it on to the next.
            users = [use.operation for use in op.results[0].uses]
            plain = all(isinstance(user, _Access | memref.DeallocOp) for user in users)
            if not allocations or not plain or (op.operands and not _runs_each_trip(op, loop)):
                continue
            for user in users:
                if isinstance(user, memref.DeallocOp):
                    erase(user)
        elif not any(map(is_memref, (*op.operands, *op.results))) or not _can_precede(op, loop):
            continue
        for position, operand in enumerate(op.operands):
            if is_inside(operand, loop) and (constant := constant_made_by(operand.owner)):
                op.operands[position] = w.constant(constant)
        if op.name in ALLOCATIONS:
            op.operands = [w.op("max", size, 0) for size in op.operands]  # The loop may not run.
        op.detach()
        w.place(op)


class FoldDimOfSubview(RewritePattern):
    """Replaces the `memref.dim` of a subview by the size that the subview was given."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: memref.DimOp, rewriter: PatternRewriter, /) -> None:
        view, dimension = op.source.owner, constant_of(op.index)
        if (
            isinstance(view, memref.SubviewOp)
            and dimension
            and dimension.word < len(kept_dimensions(view))
        ):
            size = _figures(view)[1][kept_dimensions(view)[dimension.word]]
            rewriter.replace(op, (), [Writer.before(op).index(size)])


def _figures(view: memref.SubviewOp | memref.ReinterpretCastOp) -> list[list[int | SSAValue]]:
    """The offsets, sizes and strides."""
    given = iter(view.operands[1:])
    return [
        [next(given) if x == DYNAMIC_INDEX else int(x) for x in known.get_values()]
        for known in (view.static_offsets, view.static_sizes, view.static_strides)
    ]


class FoldViewIntoAccess(RewritePattern):
    """Makes an access in `loop` go straight to the memref that its own is a view or a choice of."""

    def __init__(self, loop: Operation) -> None:
        aliases: dict[Root, set[SSAValue]] = defaultdict(set)
        for op in loop.walk():
            for buffer, _ in touched(op):
                aliases[root_of(buffer)].add(buffer)
        written = written_roots([loop])
        self.loop = loop
        self.shared = {root for root in aliases if root in written and len(aliases[root]) > 1}
        """The memory that the loop writes, and reaches through more than one memref."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: _Access, rewriter: PatternRewriter, /) -> None:
        shared = root_of(op.memref) in self.shared
        if not _is_foldable(op.memref, self.loop, shared):
            return
        w = Writer.before(op)
        indices: list[SSAValue] = list(op.indices)
        if isinstance(op, affine.LoadOp | affine.StoreOp):
            indices = w.apply(op.map.data, indices)
        rewriter.replace(op, (), _access(op, op.memref, indices, w, self.loop, shared))


def _choices(buffer: SSAValue) -> Sequence[SSAValue]:
    """The condition and the two memrefs, if `buffer` is just one of two."""
    op = buffer.owner
    if isinstance(op, scf.IfOp) and not any(body_ops(region.block) for region in op.regions):
        return [
            op.cond,
            *(yielded(region.block)[op.results.index(buffer)] for region in op.regions),
        ]
    return tuple(op.operands) if isinstance(op, arith.SelectOp) else ()


def _is_foldable(buffer: SSAValue, loop: Operation, shared: bool) -> bool:
    if isinstance(buffer.owner, memref.SubviewOp | memref.CastOp):
        return shared or is_inside(buffer, loop)
    chosen = [x for x in _choices(buffer)[1:] if not is_inside(x, loop) or not _choices(x)]
    return is_inside(buffer, loop) and (
        len(chosen) == 2 or isinstance(buffer.owner, memref.ReinterpretCastOp)
    )


def _access(
    op: Operation,
    buffer: SSAValue,
    indices: list[SSAValue],
    w: Writer,
    loop: Operation,
    shared: bool,
) -> Sequence[SSAValue]:
    """Writes `op` anew, on what `buffer` is a view of."""
    while _is_foldable(buffer, loop, shared):
        view = buffer.owner
        if choices := _choices(buffer):
            return w.branch(
                choices[0],
                *(partial(_access, op, x, indices, loop=loop, shared=shared) for x in choices[1:]),
            )
        assert isinstance(view, Operation)
        buffer = view.operands[0]
        if isinstance(view, memref.SubviewOp):
            indices = _in_source(view, indices, w, op)
        elif isinstance(view, memref.ReinterpretCastOp):
            [offset], sizes, strides = _figures(view)
            steps = [w.op("mul", index, stride) for index, stride in zip(indices, strides)]
            position = w.reduce("add", [w.index(offset), *steps])
            for n, (index, size) in enumerate(zip(indices, sizes)):
                if not stays_below(index, [size, *asked_sizes(view.result, n)], op):
                    position = _guarded(position, index, size, w)
            indices, buffer = [position], whole_allocation(buffer, w)
            break
    if op.results:
        return [w.load(buffer, indices)]
    w.store(op.operands[0], buffer, indices)
    return []


def _in_source(
    view: memref.SubviewOp, indices: list[SSAValue], w: Writer, access: Operation
) -> list[SSAValue]:
    starts, sizes, steps = _figures(view)
    kept = kept_dimensions(view)
    found = {n: w.index(start) for n, start in enumerate(starts)}
    for dimension, (n, index) in enumerate(zip(kept, indices)):
        found[n] = w.op("add", found[n], w.op("mul", index, steps[n]))
        limits = [sizes[n], *asked_sizes(view.result, dimension)]
        if not _spans_source(view, n) and not stays_below(index, limits, access):
            found[n] = _guarded(found[n], index, sizes[n], w)
    return list(found.values())


def _spans_source(view: memref.SubviewOp, n: int) -> bool:
    """Whether the view has all of dimension `n`, so that the source's bounds are its own."""
    start, size, step = (figures[n] for figures in _figures(view))
    known = buffer_type(view.source.type).shape[n]
    whole = size in asked_sizes(view.source, n) if known is None else integer_of(size) == known
    return whole and (integer_of(start), integer_of(step)) == (0, 1)


def _guarded(folded: SSAValue, index: SSAValue, size: int | SSAValue, w: Writer) -> SSAValue:
    """`folded` while the view's `index` is in bounds, and otherwise an index that faults."""
    return w.select(w.op("icmp_ult", index, size), folded, w.index(OUTSIDE_VIEW))
