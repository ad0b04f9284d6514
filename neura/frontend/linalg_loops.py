"""Writes a linalg operation as the nest of affine loops that it stands for."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IndexType, MemRefType, UnknownLoc
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from neura.dialects import affine
from neura.dialects.affine_control import Bound
from neura.dialects.linalg_shapes import Extent, loop_extents
from neura.dialects.linalg_structured import IndexOp, StructuredOp
from neura.dialects.location import error_at
from neura.dialects.writer import Writer
from neura.frontend.limits import MAX_REGION_DEPTH


class ExpandLinalg(RewritePattern):
    """Turns a linalg op into a nest of affine loops.

    The loops, loads and stores come in the order that MLIR's own lowering gives them.
    """

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: StructuredOp, rewriter: PatternRewriter, /) -> None:
        maps, body = op.maps(), op.regions[0].block
        _check_depth(op, maps[0].num_dims)
        writer = Writer.before(op)
        bounds = [_bound(writer, extents) for extents in loop_extents(op, maps)]
        indices: list[SSAValue] = []
        for name, bound in zip(op.loop_names(), bounds, strict=True):
            block = Block(arg_types=[IndexType()])
            writer.add(affine.ForOp(AffineMap.constant_map(0), (), *bound, 1, (), Region(block)))
            writer = Writer.before(Writer(block, op).add(affine.YieldOp()))
            indices.append(block.args[0])
            indices[-1].name_hint = name

        for argument, operand, map in zip(body.args, op.operands, maps):
            if argument.uses and isinstance(operand.type, MemRefType):
                operand = writer.add(affine.LoadOp(operand, map, indices)).result
            argument.replace_all_uses_with(operand)
        for inner in list(body.walk()):
            if isinstance(inner, IndexOp) and inner.nest is op:
                inner.result.replace_all_uses_with(indices[inner.dim.value.data])
                rewriter.erase(inner)
            elif isinstance(inner.location, UnknownLoc):
                inner.location = op.location
        *computed, end = body.ops
        for inner in computed:
            writer.place(body.detach_op(inner))
        for value, output, map in zip(end.operands, op.outputs, maps[-len(op.outputs) :]):
            writer.add(affine.StoreOp(value, output, map, indices))
        rewriter.erase(op)


def _bound(writer: Writer, extents: Sequence[Extent]) -> Bound:
    """A constant size, or else the greatest, so that sizes that differ at run time fault."""
    if extents[0].size is not None:
        return AffineMap.constant_map(extents[0].size), ()
    sizes = [writer.size(extent.operand, extent.dimension) for extent in dict.fromkeys(extents)]
    if len(sizes) > 1:
        symbols = tuple(AffineExpr.symbol(n) for n in range(len(sizes)))
        sizes = [writer.add(affine.MaxOp(AffineMap(0, len(sizes), symbols), sizes)).result]
    return AffineMap(0, 1, (AffineExpr.symbol(0),)), sizes


def _check_depth(op: Operation, loops: int) -> None:
    depth = loops + _height(op) - 2  # Neither its own region nor the module's counts.
    outer = op.parent_op()
    while outer is not None:
        depth, outer = depth + 1, outer.parent_op()
    if depth > MAX_REGION_DEPTH:
        raise error_at(
            op,
            f"the loops of '{op.name}' nest deeper than the limit of {MAX_REGION_DEPTH}",
            "merge dimensions",
        )


def _height(op: Operation) -> int:
    blocks = (block for region in op.regions for block in region.blocks)
    return max((1 + _height(inner) for block in blocks for inner in block.ops), default=0)
