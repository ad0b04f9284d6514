"""Replaces the operations that are read but not kept, so that no pass meets them."""

from collections.abc import Sequence
from typing import TypeVar

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IndexType, IntegerAttr, MemRefType, ModuleOp
from xdsl.ir import Block, BlockArgument, Operation, Region, SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineExpr, AffineMap
from xdsl.ir.affine import AffineBinaryOpKind as Kind
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint, Rewriter

from neura.dialects import affine, taskflow
from neura.dialects.affine_shorthand import inner_sizes
from neura.dialects.affine_syntax import in_order_of_use
from neura.dialects.memref_shorthand import AllocaScopeOp
from neura.dialects.patterns import apply_patterns
from neura.dialects.undefined import UNDEFINED
from neura.dialects.writer import Writer
from neura.frontend.affine_symbols import is_symbol
from neura.frontend.expand_loops import ExpandForall, ExpandUnsignedFor
from neura.frontend.expand_memrefs import (
    DropMemorySpace,
    EraseHint,
    ExpandAtomic,
    ExpandClone,
    ExpandRealloc,
    ExpandTranspose,
    empty_view,
)
from neura.frontend.expand_scalars import ExpandScalarOp
from neura.frontend.linalg_loops import ExpandLinalg

OpT = TypeVar("OpT", bound=Operation)


def expand_shorthands(module: ModuleOp) -> None:
    patterns = [
        OrderSubscripts(),
        EraseHint(),
        ExpandDelinearizeIndex(),
        ExpandLinearizeIndex(),
        DropMemorySpace(),
        ExpandAtomic(),
        ExpandClone(),
        ExpandRealloc(),
        ExpandTranspose(),
        ExpandScalarOp(),
        ExpandForall(),
        ExpandUnsignedFor(),
        InlineRegion(),
        ExpandIndexSwitch(),
        ExpandLinalg(),
        DropReadOutputs(),
        ZeroUndefined(),
    ]
    # Outside in, so that a linalg op counts the loops of those around it in its depth.
    apply_patterns(module, patterns, regions_first=False)


def _insert(new: OpT, before: Operation) -> OpT:
    new.location = before.location
    Rewriter.insert_op(new, InsertPoint.before(before))
    return new


class InlineRegion(RewritePattern):
    """Replaces an `scf.execute_region` or a `memref.alloca_scope` by its body."""

    @op_type_rewrite_pattern
    def match_and_rewrite(
        self, op: scf.ExecuteRegionOp | AllocaScopeOp, rewriter: PatternRewriter, /
    ) -> None:
        rewriter.replace(op, (), _inline(op.region, op, rewriter))


class OrderSubscripts(RewritePattern):
    """Lists an access's indices in order of use.

    The generic form may list them in any order; the custom form cannot.
    """

    @op_type_rewrite_pattern
    def match_and_rewrite(
        self, op: affine.LoadOp | affine.StoreOp, rewriter: PatternRewriter, /
    ) -> None:
        map, indices = in_order_of_use(op.map.data, op.indices)
        if map != op.map.data:
            op.operands = [*op.operands[: len(op.operands) - len(op.indices)], *indices]
            op.map = type(op.map)(map)
            rewriter.notify_op_modified(op)


class ZeroUndefined(RewritePattern):
    """Replaces an undefined scalar by zero, and an undefined memref by one with no memory."""

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if not isinstance(op, UNDEFINED):
            return
        w, type = Writer.before(op), op.results[0].type
        value = empty_view(type, w) if isinstance(type, MemRefType) else w.zero(type)
        rewriter.replace(op, (), [value])


def _apply(
    op: Operation, kind: Kind, value: SSAValue, size: int | SSAValue, plus: SSAValue | None = None
) -> SSAValue:
    """`value <kind> size + plus`, computed before `op`."""
    dims = [value] if plus is None else [value, plus]
    symbols = [] if isinstance(size, int) else [size]
    rhs = AffineExpr.constant(size) if isinstance(size, int) else AffineExpr.symbol(0)
    expr: AffineExpr = AffineBinaryOpExpr(kind, AffineExpr.dimension(0), rhs)
    if plus is not None:
        expr += AffineExpr.dimension(1)
    map = AffineMap(len(dims), len(symbols), (expr,))
    if not all(is_symbol(symbol) for symbol in symbols):
        return Writer.before(op).apply(map, [*dims, *symbols])[0]
    return _insert(affine.ApplyOp(map, [*dims, *symbols]), op).result


class ExpandDelinearizeIndex(RewritePattern):
    """Turns an `affine.delinearize_index` into remainders and quotients."""

    @op_type_rewrite_pattern
    def match_and_rewrite(
        self, op: affine.DelinearizeIndexOp, rewriter: PatternRewriter, /
    ) -> None:
        rest: SSAValue = op.linear_index
        coordinates = []
        for size in reversed(inner_sizes(op)):
            coordinates.append(_apply(op, Kind.Mod, rest, size))
            rest = _apply(op, Kind.FloorDiv, rest, size)
        rewriter.replace(op, (), [rest, *reversed(coordinates)])


class ExpandLinearizeIndex(RewritePattern):
    """Turns an `affine.linearize_index` into products and sums, by Horner's rule."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: affine.LinearizeIndexOp, rewriter: PatternRewriter, /) -> None:
        position, *inner = op.multi_index
        for coordinate, size in zip(inner, inner_sizes(op)):
            position = _apply(op, Kind.Mul, position, size, coordinate)
        rewriter.replace(op, (), [position])


def _inline(region: Region, before: Operation, rewriter: PatternRewriter) -> Sequence[SSAValue]:
    """Move a region's operations out, and give what it yielded."""
    end = region.block.last_op
    assert end is not None
    values = tuple(end.operands)
    rewriter.erase(end)
    rewriter.inline_block(region.block, InsertPoint.before(before))
    return values


class ExpandIndexSwitch(RewritePattern):
    """Turns a switch into a balanced tree of `scf.if`, so that many cases do not nest deeply."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: scf.IndexSwitchOp, rewriter: PatternRewriter, /) -> None:
        matches: list[SSAValue] = []
        for case in op.cases.get_values():
            constant = _insert(arith.ConstantOp(IntegerAttr(case, IndexType())), op)
            matches.append(_insert(arith.CmpiOp(op.arg, constant, "eq"), op).result)
        regions = [*op.case_regions, op.default_region]

        def choose(first: int, end: int, before: Operation) -> Sequence[SSAValue]:
            if end - first == 1:
                return _inline(regions[first], before, rewriter)
            middle = (first + end) // 2
            condition = matches[first]
            for match in matches[first + 1 : middle]:
                condition = _insert(arith.OrIOp(condition, match), before).result
            branches = []
            for half in ((first, middle), (middle, end)):
                end_op = scf.YieldOp()
                end_op.location = op.location
                branches.append(Region(Block([end_op])))
                end_op.operands = choose(*half, end_op)
            then, otherwise = branches
            return _insert(scf.IfOp(condition, op.result_types, then, otherwise), before).results

        rewriter.replace(op, (), choose(0, len(regions), op))


class DropReadOutputs(RewritePattern):
    """Replaces the results of a task that stand for memrefs it only reads by those memrefs."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: taskflow.TaskOp, rewriter: PatternRewriter, /) -> None:
        if not op.read_outputs:
            return
        end = op.body.block.last_op
        assert isinstance(end, taskflow.YieldOp)
        aliased = [op.inputs[read.index] for read in end.reads if isinstance(read, BlockArgument)]
        _insert(taskflow.YieldOp(end.writes, end.values), end)
        rewriter.erase(end)
        task = taskflow.TaskOp(
            op.task_name,
            op.read_memrefs,
            op.write_memrefs,
            op.value_inputs,
            op.original_read_memrefs,
            op.original_write_memrefs,
            op.value_outputs.types,
            op.detach_region(op.body),
        )
        task.attributes |= op.attributes
        for new, old in zip(task.results, op.results[len(aliased) :]):
            new.name_hint = old.name_hint
        rewriter.replace(op, (), [*aliased, *_insert(task, op).results])
