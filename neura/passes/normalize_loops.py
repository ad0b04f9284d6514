"""The pass `normalize-loops`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import IndexType, ModuleOp, UnitAttr
from xdsl.ir import Operation, Region, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from neura.analysis.loops import body_of
from neura.analysis.memory import touched
from neura.dialects import affine
from neura.dialects.dataflow import BY_OPCODE
from neura.dialects.marks import INDEPENDENT, ORDERED
from neura.dialects.patterns import apply_patterns
from neura.dialects.reductions import OPCODES
from neura.dialects.scalars import buffer_type, scalar_type
from neura.dialects.writer import Writer, move_body
from neura.frontend.context import NeuraContext
from neura.isa.types import WIDTH, Constant
from neura.passes.base import Pass, functions
from neura.rewrite.independent_loops import move_independence_to_accesses

_Bound = tuple[AffineMap, Sequence[SSAValue]]
_Body = Callable[[Writer, list[SSAValue], Sequence[SSAValue]], Sequence[SSAValue]]

# The identity of each kind of reduction, given half the type's range.
_IDENTITIES: dict[str, Callable[[int], float]] = {
    "addi": lambda half: 0,
    "addf": lambda half: 0,
    "muli": lambda half: 1,
    "mulf": lambda half: 1,
    "andi": lambda half: -1,
    "ori": lambda half: 0,
    "xori": lambda half: 0,
    "maxs": lambda half: -half,
    "mins": lambda half: half - 1,
    "maxu": lambda half: 0,
    "minu": lambda half: -1,
    "maximumf": lambda half: -math.inf,
    "minimumf": lambda half: math.inf,
    "maxnumf": lambda half: math.nan,
    "minnumf": lambda half: math.nan,
}


@dataclass(frozen=True)
class NormalizeLoops(Pass):
    """Leaves no loops but for loops over `index`, and while loops.

    Parallel loops become nests that run, and reduce, in row-major order. `memref.copy` becomes
    a nest, and `memref.extract_strided_metadata` one op for each figure that is used.

    The mark `independent` moves from a loop to its accesses.
    """

    name = "normalize-loops"

    def run(self, ctx: NeuraContext, module: ModuleOp) -> None:
        patterns = [SerializeAffineParallel(), SerializeScfParallel(), ExpandCopy(), CountInIndex()]
        apply_patterns(module, [*patterns, SplitMetadata()])
        for function in functions(module):
            move_independence_to_accesses(function)


def _keep_independent(old: Operation, new: Operation) -> None:
    if INDEPENDENT in old.attributes:
        new.attributes[INDEPENDENT] = old.attributes[INDEPENDENT]


def _affine_nest(
    w: Writer,
    levels: Sequence[tuple[_Bound, _Bound, int]],
    inits: Sequence[SSAValue],
    body: _Body,
    indices: Sequence[SSAValue] = (),
    parallel: Operation | None = None,
) -> Sequence[SSAValue]:
    if not levels:
        return body(w, list(indices), inits)
    inner = w.inside([IndexType(), *(value.type for value in inits)])
    index, *carried = inner.block.args
    results = _affine_nest(inner, levels[1:], carried, body, [*indices, index], parallel)
    inner.add(affine.YieldOp(*results))
    lower, upper, step = levels[0]
    loop = w.add(affine.ForOp(*lower, *upper, step, inits, Region(inner.block)))
    if parallel:
        _keep_independent(parallel, loop)
    return loop.results


class SerializeAffineParallel(RewritePattern):
    """Turns an `affine.parallel` into a nest of `affine.for` that carries its reductions."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: affine.ParallelOp, rewriter: PatternRewriter, /) -> None:
        w, inits = Writer.before(op), []
        for kind, result in zip(op.reductions, op.results):
            type = scalar_type(result.type)
            inits.append(w.constant(Constant.of(type, _IDENTITIES[kind](1 << WIDTH[type] - 1))))

        def body(
            inner: Writer, indices: list[SSAValue], totals: Sequence[SSAValue]
        ) -> list[SSAValue]:
            values = move_body(body_of(op), indices, inner)
            return [inner.op(OPCODES[k], a, b) for k, a, b in zip(op.reductions, totals, values)]

        levels = list(zip(op.lower_bounds, op.upper_bounds, op.steps))
        rewriter.replace(op, (), _affine_nest(w, levels, inits, body, parallel=op))


class SerializeScfParallel(RewritePattern):
    """Turns an `scf.parallel` into a nest of `scf.for`, with the reduction regions inlined."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: scf.ParallelOp, rewriter: PatternRewriter, /) -> None:
        levels, terminator = list(zip(op.lowerBound, op.upperBound, op.step)), body_of(op).last_op
        assert terminator is not None
        for reducing in terminator.walk():  # It runs for one iteration at a time.
            if any(touched(reducing)):
                reducing.attributes[ORDERED] = UnitAttr()

        def nest(
            w: Writer, indices: list[SSAValue], totals: Sequence[SSAValue]
        ) -> Sequence[SSAValue]:
            if len(indices) < len(levels):
                bounds = levels[len(indices)]
                loop = w.loop(bounds, totals, lambda x, i, rest: nest(x, [*indices, i], rest))
                _keep_independent(op, loop)
                return loop.results
            pairs = zip(totals, move_body(body_of(op), indices, w))
            return [
                move_body(region.block, pair, w)[0]
                for region, pair in zip(terminator.regions, pairs)
            ]

        rewriter.replace(op, (), nest(Writer.before(op), [], op.initVals))


class ExpandCopy(RewritePattern):
    """Turns a `memref.copy` into a nest that loads and stores each element."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: memref.CopyOp, rewriter: PatternRewriter, /) -> None:
        w, (source, target) = Writer.before(op), op.operands
        levels: list[tuple[_Bound, _Bound, int]] = []
        for n, sizes in enumerate(
            zip(buffer_type(source.type).shape, buffer_type(target.type).shape)
        ):
            known = next((size for size in sizes if size is not None), None)
            upper: _Bound = (AffineMap.constant_map(known or 0), [])
            if None in sizes:
                # The larger of the two, so that sizes that differ fault and do not copy a part.
                both = [
                    w.size(x, n) if size is None else w.index(size)
                    for x, size in zip(op.operands, sizes)
                ]
                upper = (AffineMap.identity(0, 1), [w.reduce("max", both)])
            levels.append(((AffineMap.constant_map(0), []), upper, 1))

        def body(inner: Writer, indices: list[SSAValue], _: object) -> list[SSAValue]:
            same = AffineMap.identity(len(indices))
            value = inner.add(affine.LoadOp(source, same, indices)).result
            inner.add(affine.StoreOp(value, target, same, indices))
            return []

        _affine_nest(w, levels, [], body)
        rewriter.erase(op)


class CountInIndex(RewritePattern):
    """Makes an `scf.for` over an integer type count in `index`, and cast back in its body."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: scf.ForOp, rewriter: PatternRewriter, /) -> None:
        if op.lb.type == IndexType():
            return
        w, block = Writer.before(op), body_of(op)
        loop = w.loop(
            [w.cast(bound, IndexType()) for bound in op.operands[:3]],
            op.operands[3:],
            lambda inner, i, rest: move_body(
                block, [inner.cast(i, block.args[0].type), *rest], inner
            ),
        )
        _keep_independent(op, loop)
        rewriter.replace(op, (), loop.results)


class SplitMetadata(RewritePattern):
    """Turns each result of a `memref.extract_strided_metadata` into a constant or an op."""

    @op_type_rewrite_pattern
    def match_and_rewrite(
        self, op: memref.ExtractStridedMetaDataOp, rewriter: PatternRewriter, /
    ) -> None:
        w, source, type = Writer.before(op), op.source, buffer_type(op.source.type)

        def read(position: int) -> SSAValue:
            if 1 <= position <= type.rank:
                return w.size(source, position - 1)
            operands = [source, w.index(position - 1 - type.rank)] if position else [source]
            kind = BY_OPCODE["stride" if position else "offset"]
            return w.add(kind.of(operands, IndexType())).results[0]

        base, *figures = op.results
        if base.uses:
            view = memref.ReinterpretCastOp.from_dynamic(source, [0], [], [], base.type)
            base.replace_all_uses_with(w.add(view).result)
        for position, known in enumerate((type.offset, *type.shape, *type.strides)):
            if figures[position].uses:
                found = read(position) if known is None else w.index(known)
                figures[position].replace_all_uses_with(found)
        rewriter.erase(op)
