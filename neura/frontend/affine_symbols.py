"""MLIR's rule for the symbols of affine operations.

Neura takes any index as a symbol. The front end's own expansions keep to the rule all the same, so
that what `neura-opt` prints is valid for `mlir-opt`. In doubt, the answer is no.
"""

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Operation, SSAValue
from xdsl.traits import IsolatedFromAbove

from neura.dialects import affine, memref

_FOLLOWED = (
    *(arith.ConstantOp, arith.AddiOp, arith.SubiOp, arith.MuliOp),
    *(affine.ApplyOp, affine.MinOp, affine.MaxOp),
)


def is_symbol(value: SSAValue) -> bool:
    """Whether MLIR can tell that no loop around the index changes it."""
    pending, seen = [value], {value}
    while pending:
        if (sources := _sources(pending.pop())) is None:
            return False
        pending += [source for source in sources if source not in seen]
        seen.update(sources)
    return True


def _sources(value: SSAValue) -> list[SSAValue] | None:
    """The indices that must be symbols for `value` to be one, or None if it cannot be."""
    if _is_at_top(value):
        return []
    if isinstance(op := value.owner, _FOLLOWED):
        return list(op.operands)
    if not isinstance(op, memref.DimOp):
        return None
    if _is_at_top(op.source):
        return []
    maker = op.source.owner
    if not isinstance(op.index.owner, arith.ConstantOp):
        return None
    if isinstance(maker, memref.SubviewOp):
        return list(maker.sizes)
    if isinstance(maker, memref.AllocOp | memref.ViewOp):
        return [operand for operand in maker.operands if operand.type == IndexType()]
    return None


def _is_at_top(value: SSAValue) -> bool:
    holder: Operation | None = value.owner.parent_op()
    return holder is not None and holder.has_trait(IsolatedFromAbove)
