"""Results that are known without running the op."""

from collections.abc import Sequence
from typing import TypeVar

from neura.isa.ops import Op
from neura.isa.types import FALSE, TRUE, WIDTH, Constant

T = TypeVar("T")

_RIGHT_IDENTITY = {
    **dict.fromkeys(("add", "sub", "or", "xor", "shl", "lshr", "ashr"), 0),
    **dict.fromkeys(("mul", "div", "divu", "floordiv", "ceildiv", "ceildivu"), 1),
    "and": -1,
}
_ABSORBING = {"mul": 0, "and": 0, "or": -1}


def fold(op: Op, operands: Sequence[T | Constant], type: str) -> T | Constant | None:
    """A constant or one of the operands, if the op always gives that."""
    constants = [operand for operand in operands if isinstance(operand, Constant)]
    if len(constants) == len(operands) and op.exact and not (op.divides and not constants[1].word):
        word = op.evaluate(
            [constant.type for constant in constants], type, [c.word for c in constants]
        )
        return Constant(type, word)
    if op.name == "sel":
        condition, yes, no = operands
        if isinstance(condition, Constant):
            return yes if condition.word else no
        if (yes, no) == (TRUE, FALSE):
            return condition
        return yes if yes == no else None
    if op.name in ("and", "or", "min", "max", "minu", "maxu") and operands[0] == operands[1]:
        return operands[0]
    if op.name in _RIGHT_IDENTITY:
        mask = (1 << WIDTH[type]) - 1
        orders = [operands, operands[::-1]] if op.commutes else [operands]
        for value, other in orders:
            if isinstance(other, Constant):
                if other.word == _RIGHT_IDENTITY[op.name] & mask:
                    return value
                if op.name in _ABSORBING and other.word == _ABSORBING[op.name] & mask:
                    return other
    return None
