"""Affine ops as arith, memref and scf ops."""

from functools import partial

from xdsl.dialects import scf
from xdsl.ir import Operation, Region, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from neura.analysis.independence import hand_on
from neura.analysis.linear import Linearizer
from neura.analysis.loops import Bounds, body_of, inits_of, level_of
from neura.dialects import affine
from neura.dialects.expressions import AFFINE_RELATIONS
from neura.dialects.patterns import apply_patterns
from neura.dialects.writer import Writer, move_body
from neura.isa.types import TRUE, Constant


def write_bounds(loop: Operation) -> Bounds:
    """A for loop's start, end and step. Those that are not constants are computed before it."""
    level, writer = level_of(loop, Linearizer()), Writer.before(loop)
    starts, ends = ([x.value for x in side] for side in (level.lower, level.upper))
    start: int | SSAValue
    end: int | SSAValue
    if isinstance(loop, scf.ForOp):
        step = level.step.value
        start, end = (
            given if known[0] is None or known[1:] else Constant.of("index", known[0]).signed
            for given, known in ((loop.lb, starts), (loop.ub, ends))
        )
        return start, end, loop.step if step is None else Constant.of("index", step).signed
    assert isinstance(loop, affine.ForOp)
    if None in starts:
        start = writer.reduce("max", writer.apply(loop.lower_map.data, loop.lower_operands))
    else:
        start = max(Constant.of("index", x or 0).signed for x in starts)
    if None in ends:
        end = writer.reduce("min", writer.apply(loop.upper_map.data, loop.upper_operands))
    else:
        end = min(Constant.of("index", x or 0).signed for x in ends)
    return start, end, loop.step.value.data


def to_scf(loop: Operation, bounds: Bounds, writer: Writer) -> scf.ForOp:
    """Moves a for loop's body into a new scf.for. The caller replaces the loop."""
    body = body_of(loop)
    new = writer.loop(bounds, inits_of(loop), lambda w, i, rest: move_body(body, [i, *rest], w))
    for old, argument in zip(body.args, body_of(new).args):
        argument.name_hint = old.name_hint
    hand_on(loop, new)
    return new


def lower_affine_in(parent: Operation) -> None:
    """Lowers every affine op inside `parent`."""
    apply_patterns(parent, _PATTERNS)


class LowerLoad(RewritePattern):
    """Turns an `affine.load` into arithmetic and a `memref.load`."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: affine.LoadOp, rewriter: PatternRewriter, /) -> None:
        w = Writer.before(op)
        value = w.load(op.memref, w.apply(op.map.data, op.indices))
        hand_on(op, value.owner)
        rewriter.replace(op, (), [value])


class LowerStore(RewritePattern):
    """Turns an `affine.store` into arithmetic and a `memref.store`."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: affine.StoreOp, rewriter: PatternRewriter, /) -> None:
        w = Writer.before(op)
        hand_on(op, w.store(op.value, op.memref, w.apply(op.map.data, op.indices)))
        rewriter.erase(op)


class LowerMap(RewritePattern):
    """Turns an `affine.apply`, `affine.min` or `affine.max` into arithmetic."""

    @op_type_rewrite_pattern
    def match_and_rewrite(
        self, op: affine.ApplyOp | affine.MinOp | affine.MaxOp, rewriter: PatternRewriter, /
    ) -> None:
        w = Writer.before(op)
        rewriter.replace(op, (), [w.reduce(op.REDUCTION, w.apply(op.map.data, op.inputs))])


class LowerFor(RewritePattern):
    """Turns an `affine.for` into an `scf.for`."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: affine.ForOp, rewriter: PatternRewriter, /) -> None:
        rewriter.replace(op, (), to_scf(op, write_bounds(op), Writer.before(op)).results)


class LowerIf(RewritePattern):
    """Turns an `affine.if` into comparisons and an `scf.if`."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: affine.IfOp, rewriter: PatternRewriter, /) -> None:
        def arm(region: Region, inner: Writer) -> list[SSAValue]:
            return list(move_body(region.block, [], inner)) if region.blocks else []

        w, (then, otherwise) = Writer.before(op), op.regions
        results = w.branch(_write_condition(op, w), partial(arm, then), partial(arm, otherwise))
        rewriter.replace(op, (), results)


_PATTERNS = (LowerLoad(), LowerStore(), LowerMap(), LowerFor(), LowerIf())


def _write_condition(op: affine.IfOp, w: Writer) -> SSAValue:
    condition, tests = op.condition.data, []
    for constraint in condition.constraints:
        left, right = (
            w.expression(x, op.inputs, condition.num_dims) for x in (constraint.lhs, constraint.rhs)
        )
        tests.append(w.op(AFFINE_RELATIONS[constraint.kind], left, right))
    return w.reduce("and", tests or [w.constant(TRUE)])
