"""Replaces the operations of memref that are read but not kept."""

from xdsl.dialects.builtin import MemRefType, UnitAttr
from xdsl.dialects.memref import MemorySpaceCastOp
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from neura.dialects import affine, memref
from neura.dialects import memref_shorthand as shorthand
from neura.dialects.bufferization import CloneOp
from neura.dialects.checks import memref_type
from neura.dialects.marks import ORDERED
from neura.dialects.reductions import KINDS, OPCODES
from neura.dialects.writer import Writer, move_body
from neura.frontend.layouts import Figure, offset_of, sizes_of, strides_of

_HINTS = (
    *(affine.PrefetchOp, shorthand.PrefetchOp),
    *(shorthand.AssumeAlignmentOp, shorthand.DistinctObjectsOp),
)


class EraseHint(RewritePattern):
    """Erases a prefetch or a promise about memrefs. Any results are just its operands."""

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if isinstance(op, _HINTS):
            rewriter.replace(op, (), op.operands[: len(op.results)])


class DropMemorySpace(RewritePattern):
    """Turns a cast between memory spaces into a plain `memref.cast`."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: MemorySpaceCastOp, rewriter: PatternRewriter, /) -> None:
        cast = memref.CastOp.create(operands=op.operands, result_types=op.result_types)
        rewriter.replace(op, (), Writer.before(op).add(cast).results)


class ExpandAtomic(RewritePattern):
    """Turns an atomic update into a load and a store, which stay in order in any loop."""

    @op_type_rewrite_pattern
    def match_and_rewrite(
        self, op: shorthand.AtomicRMWOp | shorthand.GenericAtomicRMWOp, rewriter: PatternRewriter, /
    ) -> None:
        w = Writer.before(op)
        old = w.load(op.memref, op.indices)
        if isinstance(op, shorthand.GenericAtomicRMWOp):
            [new] = move_body(op.body.block, [old], w)
        elif (kind := KINDS[op.kind.value.data]) == "assign":
            new = op.value
        else:
            new = w.op(OPCODES[kind], old, op.value)
        store = w.store(new, op.memref, op.indices)
        assert isinstance(old.owner, Operation)
        old.owner.attributes[ORDERED] = store.attributes[ORDERED] = UnitAttr()
        rewriter.replace(op, (), [old])


class ExpandRealloc(RewritePattern):
    """Turns a `memref.realloc` into an allocation, a loop that copies, and a `memref.dealloc`."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: shorthand.ReallocOp, rewriter: PatternRewriter, /) -> None:
        w = Writer.before(op)
        new = w.add(memref.AllocOp(op.operands[1:], [], op.result.type)).memref

        def copy(inner: Writer, at: SSAValue, _: object) -> list[SSAValue]:
            inner.store(inner.load(op.source, [at]), new, [at])
            return []

        w.loop((0, w.op("min", w.size(op.source, 0), w.size(new, 0)), 1), [], copy)
        w.add(memref.DeallocOp.get(op.source))
        rewriter.replace(op, (), [new])


class ExpandClone(RewritePattern):
    """Turns a `bufferization.clone` into an allocation and a copy."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: CloneOp, rewriter: PatternRewriter, /) -> None:
        w, type = Writer.before(op), op.result.type
        sizes = [w.size(op.source, n) for n, size in enumerate(sizes_of(type)) if size is None]
        new = w.add(memref.AllocOp(sizes, [], MemRefType(type.element_type, type.shape))).memref
        w.add(memref.CopyOp(op.source, new))
        cast = new if new.type == type else w.add(memref.CastOp.get(new, type)).dest
        rewriter.replace(op, (), [cast])


class ExpandTranspose(RewritePattern):
    """Turns a `memref.transpose` into a `memref.reinterpret_cast`."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: shorthand.TransposeOp, rewriter: PatternRewriter, /) -> None:
        w, type = Writer.before(op), memref_type(op.source)
        known: list[Figure] = [offset_of(type), *sizes_of(type), *strides_of(type)]
        read = w.add(memref.ExtractStridedMetaDataOp(op.source)).results if None in known else ()
        offset, *rest = (read[n] if x is None else x for n, x in enumerate(known, 1))
        sizes, strides = ([rest[first + n] for n in op.order] for first in (0, len(op.order)))
        view = memref.ReinterpretCastOp.from_dynamic(
            op.source, [offset], sizes, strides, op.result.type
        )
        rewriter.replace(op, (), w.add(view).results)


def empty_view(type: MemRefType, w: Writer) -> SSAValue:
    """A memref of the type with no memory behind it, so that any access faults."""
    nothing = w.add(memref.AllocaOp.get(type.element_type, shape=[0])).memref
    offset, sizes, strides = (
        [w.index(0) if figure is None else figure for figure in figures]
        for figures in ([offset_of(type)], sizes_of(type), strides_of(type))
    )
    view: Operation = memref.ReinterpretCastOp.from_dynamic(nothing, offset, sizes, strides, type)
    return w.add(view).results[0]
