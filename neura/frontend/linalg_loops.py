"""Writes a linalg operation as the nest of loops that it stands for."""

from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.dialects.builtin import IndexType, MemRefType, UnknownLoc
from xdsl.ir import Operation, Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from neura.dialects import affine
from neura.dialects.affine_control import Bound
from neura.dialects.linalg_shapes import Extent, loop_extents
from neura.dialects.linalg_structured import IndexOp, StructuredOp
from neura.dialects.location import error_at
from neura.dialects.writer import Writer
from neura.frontend.affine_symbols import is_symbol
from neura.frontend.limits import MAX_REGION_DEPTH


class ExpandLinalg(RewritePattern):
    """Turns a linalg op into a nest of affine loops.

    The loops, loads and stores come in the order that MLIR's own lowering gives them. Where a size
    may not bound an affine loop, as with the tiles of a tiled op, the nest is of `scf.for`.
    """

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: StructuredOp, rewriter: PatternRewriter, /) -> None:
        maps, body = op.maps(), op.regions[0].block
        _check_depth(op, maps[0].num_dims)
        writer = Writer.before(op)
        bounds = [_bound(writer, extents) for extents in loop_extents(op, maps)]
        is_affine = all(is_symbol(size) for _, sizes in bounds for size in sizes)
        nest = _AffineNest(writer, bounds) if is_affine else _ScfNest(writer, bounds)
        for name, index in zip(op.loop_names(), nest.indices, strict=True):
            index.name_hint = name

        for argument, operand, map in zip(body.args, op.operands, maps):
            if argument.uses and isinstance(operand.type, MemRefType):
                operand = nest.load(operand, map)
            argument.replace_all_uses_with(operand)
        for inner in list(body.walk()):
            if isinstance(inner, IndexOp) and inner.nest is op:
                inner.result.replace_all_uses_with(nest.indices[inner.dim.value.data])
                rewriter.erase(inner)
            elif isinstance(inner.location, UnknownLoc):
                inner.location = op.location
        *computed, end = body.ops
        for inner in computed:
            nest.body.place(body.detach_op(inner))
        for value, output, map in zip(end.operands, op.outputs, maps[-len(op.outputs) :]):
            nest.store(value, output, map)
        rewriter.erase(op)


class _AffineNest:
    """New affine loops from zero to each bound. `body` writes into the innermost."""

    def __init__(self, writer: Writer, bounds: Sequence[Bound]) -> None:
        self.indices: list[SSAValue] = []
        for bound in bounds:
            inner = writer.inside([IndexType()])
            start = AffineMap.constant_map(0)
            writer.add(affine.ForOp(start, (), *bound, 1, (), Region(inner.block)))
            writer = Writer.before(inner.add(affine.YieldOp()))
            self.indices.append(inner.block.args[0])
        self.body = writer

    def load(self, buffer: SSAValue, map: AffineMap) -> SSAValue:
        return self.body.add(affine.LoadOp(buffer, map, self.indices)).result

    def store(self, value: SSAValue, buffer: SSAValue, map: AffineMap) -> None:
        self.body.add(affine.StoreOp(value, buffer, map, self.indices))


class _ScfNest:
    """The same nest in `scf.for`, with the loads and stores of memref."""

    def __init__(self, writer: Writer, bounds: Sequence[Bound]) -> None:
        self.indices: list[SSAValue] = []
        zero, one = writer.index(0), writer.index(1)
        ends = [writer.apply(*bound)[0] for bound in bounds]
        for end in ends:
            inner = writer.inside([IndexType()])
            writer.add(scf.ForOp(zero, end, one, (), inner.block))
            writer = Writer.before(inner.add(scf.YieldOp()))
            self.indices.append(inner.block.args[0])
        self.body = writer

    def load(self, buffer: SSAValue, map: AffineMap) -> SSAValue:
        return self.body.load(buffer, self.body.apply(map, self.indices))

    def store(self, value: SSAValue, buffer: SSAValue, map: AffineMap) -> None:
        self.body.store(value, buffer, self.body.apply(map, self.indices))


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
