"""Affine expressions as ops of the operation table."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineConstraintKind,
    AffineDimExpr,
    AffineExpr,
    AffineSymExpr,
)

T = TypeVar("T")

AFFINE_RELATIONS = {
    AffineConstraintKind.ge: "icmp_sge",
    AffineConstraintKind.le: "icmp_sle",
    AffineConstraintKind.eq: "icmp_eq",
}

_OPCODES = {
    AffineBinaryOpKind.Add: "add",
    AffineBinaryOpKind.Mul: "mul",
    AffineBinaryOpKind.Mod: "mod",
    AffineBinaryOpKind.FloorDiv: "floordiv",
    AffineBinaryOpKind.CeilDiv: "ceildiv",
}


def evaluate(
    expr: AffineExpr,
    operands: Sequence[T],
    dims: int,
    constant: Callable[[int], T],
    binary: Callable[[str, T, T], T],
) -> T:
    """`operands` are the `dims` dimensions, then the symbols. a + b × -1 is one `sub`."""
    if isinstance(expr, AffineConstantExpr):
        return constant(expr.value)
    if isinstance(expr, AffineDimExpr | AffineSymExpr):
        return operands[dims + expr.position if isinstance(expr, AffineSymExpr) else expr.position]
    assert isinstance(expr, AffineBinaryOpExpr)
    opcode, right = _OPCODES[expr.kind], expr.rhs
    match opcode, right:
        case "add", AffineBinaryOpExpr(
            kind=AffineBinaryOpKind.Mul, rhs=AffineConstantExpr(value=-1), lhs=negated
        ):
            opcode, right = "sub", negated
    a, b = (evaluate(side, operands, dims, constant, binary) for side in (expr.lhs, right))
    return binary(opcode, a, b)
