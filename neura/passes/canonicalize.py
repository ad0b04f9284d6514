"""The pass `canonicalize`."""

from dataclasses import dataclass

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from neura.analysis.kernels import is_dataflow
from neura.analysis.linear import Linearizer
from neura.analysis.loops import inits_of, is_for, level_of
from neura.analysis.values import constant_of, integer_of
from neura.dialects import neura
from neura.dialects.cf import AssertOp
from neura.dialects.patterns import apply_patterns
from neura.dialects.scalars import buffer_type, opcodes_of, scalar_type
from neura.dialects.writer import Writer, move_body
from neura.frontend.context import NeuraContext
from neura.isa.folding import fold
from neura.isa.ops import OPS
from neura.isa.types import Constant
from neura.passes.base import Pass, functions
from neura.rewrite.dead_code import remove_dead_code


@dataclass(frozen=True)
class Canonicalize(Pass):
    """Folds constants, decided conditionals and loops of no trips, and removes dead code.

    It folds by the operation table, not by xDSL's patterns, so a folded result has the same bits
    as a computed one.
    """

    name = "canonicalize"

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        for function in functions(module):
            simplify(function)


def simplify(function: Operation) -> None:
    apply_patterns(function, _PATTERNS)
    remove_dead_code(function)


class FoldScalarOp(RewritePattern):
    """Replaces a scalar op by a constant, or by an operand that it leaves unchanged."""

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        opcodes = opcodes_of(op)
        if not opcodes or len(opcodes) > 1 or _is_in_dataflow_kernel(op):
            return
        operands = [constant_of(value) or value for value in op.operands]
        found = fold(OPS[opcodes[0]], operands, scalar_type(op.results[0].type))
        if isinstance(found, Constant):
            rewriter.replace(op, (), [Writer.before(op).constant(found)])
        elif found is not None:
            rewriter.replace(op, (), [found])


class FoldStaticDim(RewritePattern):
    """Replaces a `memref.dim` by the size, if the type states it."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: memref.DimOp, rewriter: PatternRewriter, /) -> None:
        shape, dimension = buffer_type(op.source.type).shape, integer_of(op.index)
        if dimension is None or not 0 <= dimension < len(shape):
            return
        if (size := shape[dimension]) is not None:
            rewriter.replace(op, (), [Writer.before(op).index(size)])


class InlineDecidedIf(RewritePattern):
    """Replaces an `scf.if` on a constant by the arm that runs."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: scf.IfOp, rewriter: PatternRewriter, /) -> None:
        if (condition := integer_of(op.cond)) is None:
            return
        region = op.true_region if condition else op.false_region
        results = move_body(region.block, [], Writer.before(op)) if region.blocks else []
        rewriter.replace(op, (), results)


class RemoveZeroTripLoop(RewritePattern):
    """Replaces a loop that makes no trip by its initial values."""

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if is_for(op) and level_of(op, Linearizer()).most_trips == 0:
            rewriter.replace(op, (), inits_of(op))


class RemoveTrueAssertion(RewritePattern):
    """Erases a `cf.assert` that cannot fail."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: AssertOp, rewriter: PatternRewriter, /) -> None:
        if integer_of(op.arg):
            rewriter.erase(op)


_PATTERNS = (
    FoldScalarOp(),
    FoldStaticDim(),
    InlineDecidedIf(),
    RemoveZeroTripLoop(),
    RemoveTrueAssertion(),
)


def _is_in_dataflow_kernel(op: Operation) -> bool:
    """There each op is a node of the graph, and may have been mapped."""
    parent = op.parent_op()
    return isinstance(parent, neura.KernelOp) and is_dataflow(parent)
