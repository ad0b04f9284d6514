"""Replaces the index dialect, and the math operations that others can stand for exactly."""

from collections.abc import Sequence

from xdsl.dialects import arith
from xdsl.dialects.math import AbsFOp, CosOp, SinOp
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from neura.dialects import index, math
from neura.dialects.arith import IndexCastUIOp
from neura.dialects.scalars import scalar_type
from neura.dialects.writer import Writer
from neura.isa.types import WIDTH, Constant, least_exponent


class ExpandScalarOp(RewritePattern):
    """Turns such an op into ops of the operation table."""

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if op.dialect_name() in ("index", "math") and (values := _expanded(op, Writer.before(op))):
            rewriter.replace(op, (), values)


def _expanded(op: Operation, w: Writer) -> Sequence[SSAValue]:
    match op:
        case index.BinaryOp() | index.CmpOp():
            return [w.op(op.opcode, op.lhs, op.rhs)]
        case index.CastSOp():
            return [w.cast(op.input, op.result.type)]
        case index.CastUOp():
            return w.add(IndexCastUIOp(op.input, op.result.type)).results
        case index.ConstantOp() | index.BoolConstantOp():
            return w.add(arith.ConstantOp(op.value)).results
        case index.SizeOfOp():
            return [w.index(WIDTH["index"])]
        case math.ClassifyOp():
            return [_classify(op, w)]
        case math.ClampFOp():
            return [w.op("fmax", w.op("fmin", op.value, op.high), op.low)]
        case math.SincosOp():
            return [w.add(kind(op.operand)).result for kind in (SinOp, CosOp)]
    return ()


def _classify(op: math.ClassifyOp, w: Writer) -> SSAValue:
    if op.name == "math.isnan":
        return w.add(arith.CmpfOp(op.operand, op.operand, "uno")).result
    type, size = scalar_type(op.operand.type), w.add(AbsFOp(op.operand)).result

    def size_is(predicate: str, bound: float) -> SSAValue:
        return w.add(arith.CmpfOp(size, w.constant(Constant.of(type, bound)), predicate)).result

    if op.name == "math.isinf":
        return size_is("oeq", float("inf"))
    finite = size_is("olt", float("inf"))
    if op.name == "math.isfinite":
        return finite
    return w.op("and", finite, size_is("oge", 2.0 ** least_exponent(type)))
