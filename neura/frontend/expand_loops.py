"""Replaces the loops of scf that are read but not kept."""

from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Region, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from neura.dialects.arith import IndexCastUIOp
from neura.dialects.elements import bit_width
from neura.dialects.scf import UNSIGNED
from neura.dialects.scf_forall import ForallOp
from neura.dialects.writer import Writer, move_body

_WIDEST_SIGNED = 61
"""The bits of an unsigned bound that a loop over `index` can take as it is."""


class ExpandForall(RewritePattern):
    """Turns an `scf.forall` into an `scf.parallel`."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ForallOp, rewriter: PatternRewriter, /) -> None:
        w, block = Writer.before(op), op.body.block
        starts, ends, steps = ([w.index(x) for x in figures] for figures in op.bounds())
        inner = w.inside(block.arg_types)
        for old, new in zip(block.args, inner.block.args):
            new.name_hint = old.name_hint
        move_body(block, inner.block.args, inner)
        inner.add(scf.ReduceOp())
        w.add(scf.ParallelOp(starts, ends, steps, Region(inner.block)))
        rewriter.erase(op)


class ExpandUnsignedFor(RewritePattern):
    """Turns an `scf.for unsigned` into a signed loop over `index`.

    Narrow bounds are extended with zeros. With wide ones, the loop counts its trips.
    """

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: scf.ForOp, rewriter: PatternRewriter, /) -> None:
        if UNSIGNED not in op.attributes:
            return
        w, block, type = Writer.before(op), op.body.block, op.lb.type
        start, end, step = (
            bound if type == IndexType() else w.add(IndexCastUIOp(bound, IndexType())).result
            for bound in (op.lb, op.ub, op.step)
        )
        bounds: Sequence[SSAValue | int] = start, end, step
        if counts_trips := bit_width(type) > _WIDEST_SIGNED:
            span = w.op("sub", w.op("maxu", start, end), start)
            bounds = 0, w.op("ceildivu", span, step), 1

        def body(inner: Writer, at: SSAValue, carried: Sequence[SSAValue]) -> Sequence[SSAValue]:
            at.name_hint = block.args[0].name_hint
            if counts_trips:
                at = inner.op("add", start, inner.op("mul", at, step))
            return move_body(block, [inner.cast(at, type), *carried], inner)

        rewriter.replace(op, (), w.loop(bounds, op.iter_args, body).results)
