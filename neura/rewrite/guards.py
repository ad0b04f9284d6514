"""Puts ops under conditions of their own."""

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, SSAValue

from neura.analysis.values import is_speculatable
from neura.dialects.writer import Writer, body_ops, move_body, replace


def flatten_conditionals(block: Block) -> None:
    """Leaves one op in each conditional, so that the ops can go separate ways."""
    for op in body_ops(block):
        if isinstance(op, scf.IfOp):
            _flatten(op, None)


def _flatten(op: scf.IfOp, outer: SSAValue | None) -> None:
    w, arms = Writer.before(op), []
    for region in (region for region in op.regions if region.blocks):
        guard = op.cond if region is op.true_region else w.op("xor", op.cond, 1)
        guard = w.op("and", outer, guard) if outer else guard
        ops, terminator = body_ops(region.block), region.block.last_op
        move_body(region.block, [], w)
        for inner in ops:
            if isinstance(inner, scf.IfOp):
                _flatten(inner, guard)
            elif not is_speculatable(inner):
                guard_with(inner, guard)
        arms.append(tuple(terminator.operands) if terminator else ())
    replace(op, [w.select(op.cond, *choices) for choices in zip(*arms)])


def guard_with(op: Operation, guard: SSAValue) -> None:
    """Has the op run only if `guard` holds. Otherwise its results, all scalars, are zero."""
    results = Writer.before(op).branch(
        guard, lambda w: w.add(op.clone()).results, lambda w: [w.zero(x) for x in op.result_types]
    )
    replace(op, results)
