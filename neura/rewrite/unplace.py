"""Turns local buffers and transfers into allocations and loops, and forgets where code runs."""

from collections.abc import Sequence

from xdsl.dialects import memref
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from neura.dialects.patterns import apply_patterns
from neura.dialects.system import LocalOp, OnOp, Transfer, TransferInOp
from neura.dialects.writer import Writer, move_body


def unplace(parent: Operation) -> None:
    apply_patterns(parent, [InlineOn(), AllocateLocal(), ExpandTransfer()])


class InlineOn(RewritePattern):
    """Replaces a `neura.on` by its body."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: OnOp, rewriter: PatternRewriter, /) -> None:
        rewriter.replace(op, (), move_body(op.body.block, (), Writer.before(op)))


class AllocateLocal(RewritePattern):
    """Turns a `neura.local` into a `memref.alloc`."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: LocalOp, rewriter: PatternRewriter, /) -> None:
        allocation = Writer.before(op).add(memref.AllocOp([], [], op.result.type))
        rewriter.replace(op, (), allocation.results)


class ExpandTransfer(RewritePattern):
    """Turns a transfer into a nest that copies the elements that lie inside the home buffer."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: Transfer, rewriter: PatternRewriter, /) -> None:
        _copy(op, Writer.before(op), [])
        rewriter.erase(op)


def _copy(op: Transfer, w: Writer, indices: list[SSAValue]) -> Sequence[SSAValue]:
    if (dimension := len(indices)) < len(op.starts):
        start = op.starts[dimension]
        first = w.op("max", w.op("sub", 0, start), 0)
        end = w.op("min", op.sizes[dimension], w.op("sub", w.size(op.home, dimension), start))
        w.loop((first, end, 1), (), lambda inner, index, _: _copy(op, inner, [*indices, index]))
        return ()
    at_home = [w.op("add", start, index) for start, index in zip(op.starts, indices)]
    if op.local_starts:
        indices = [w.op("add", start, index) for start, index in zip(op.local_starts, indices)]
    if isinstance(op, TransferInOp):
        w.store(w.load(op.home, at_home), op.local, indices)
    else:
        w.store(w.load(op.local, indices), op.home, at_home)
    return ()
