"""The bodies that linalg's named operations leave out of their custom syntax."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import AnyFloat, FloatAttr, IndexType, IntegerType, f32, i1
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from neura.dialects.elements import bit_width
from neura.isa.types import HALF_FLOATS

_Kind = type[Operation]

_MATH: dict[str, _Kind] = {
    "abs": math.AbsFOp,
    "ceil": math.CeilOp,
    "erf": math.ErfOp,
    "exp": math.ExpOp,
    "floor": math.FloorOp,
    "log": math.LogOp,
    "negf": arith.NegfOp,
    "round": math.RoundOp,
    "rsqrt": math.RsqrtOp,
    "sqrt": math.SqrtOp,
    "tanh": math.TanhOp,
}
UNARY = (*_MATH, "reciprocal", "square")

_BINARY: dict[str, tuple[_Kind | None, _Kind | None, _Kind | None]] = {
    "add": (arith.AddfOp, arith.AddiOp, arith.OrIOp),
    "sub": (arith.SubfOp, arith.SubiOp, None),
    "mul": (arith.MulfOp, arith.MuliOp, arith.AndIOp),
    "div": (arith.DivfOp, arith.DivSIOp, None),
    "div_unsigned": (None, arith.DivUIOp, None),
    "max_signed": (arith.MaximumfOp, arith.MaxSIOp, arith.MaxSIOp),
    "min_signed": (arith.MinimumfOp, arith.MinSIOp, arith.MinSIOp),
    "max_unsigned": (arith.MaximumfOp, arith.MaxUIOp, arith.MaxUIOp),
    "min_unsigned": (arith.MinimumfOp, arith.MinUIOp, arith.MinUIOp),
    "powf": (math.PowFOp, None, None),
}
"""Each function on floats, on integers and on `i1`."""


@dataclass
class BodyBuilder:
    """Adds ops to `block`, whose arguments are an element of each operand, the output's last."""

    block: Block
    unsigned: bool = False
    function: str | None = None
    """The attribute `fun`."""

    def cast(self, value: SSAValue) -> SSAValue:
        """`value` in the output's type."""
        source, target = value.type, self.block.args[-1].type
        if source == target:
            return value
        if {source.name, target.name} == HALF_FLOATS:
            return self.cast(self._add(arith.ExtFOp, [value], f32))
        wider = bit_width(target) > bit_width(source)
        kinds: tuple[_Kind, _Kind]
        if isinstance(source, AnyFloat) and isinstance(target, AnyFloat):
            kinds = (arith.ExtFOp, arith.ExtFOp) if wider else (arith.TruncFOp, arith.TruncFOp)
        elif isinstance(source, AnyFloat) and isinstance(target, IntegerType):
            kinds = arith.FPToSIOp, arith.FPToUIOp
        elif isinstance(source, IntegerType) and isinstance(target, AnyFloat):
            kinds = arith.SIToFPOp, arith.UIToFPOp
        elif isinstance(source, IntegerType) and isinstance(target, IntegerType):
            kinds = (arith.ExtSIOp, arith.ExtUIOp) if wider else (arith.TruncIOp, arith.TruncIOp)
        elif isinstance(source, IndexType) and isinstance(target, IntegerType):
            kinds = arith.IndexCastOp, arith.IndexCastOp
        else:
            raise VerifyException(f"it cannot cast {source} to {target}")
        signed, unsigned = kinds
        return self._add(unsigned if self.unsigned else signed, [value], target)

    def call(self, function: str, *values: SSAValue) -> SSAValue:
        type = values[-1].type
        if function == "select" and len(values) == 3:
            return self._add(arith.SelectOp, values, type)
        if values[0].type != type:
            raise VerifyException(f"its inputs must have one type, not {values[0].type} and {type}")
        if function not in {1: UNARY, 2: _BINARY}.get(len(values), ()):
            raise VerifyException(f"it has no function '{function}'")
        if len(values) == 2:
            on_floats, on_integers, on_i1 = _BINARY[function]
            kind = on_floats if isinstance(type, AnyFloat) else on_i1 if type == i1 else on_integers
        elif not isinstance(type, AnyFloat):
            kind = None
        elif function == "square":
            return self.call("mul", *values, *values)
        elif function == "reciprocal":
            self.block.add_op(one := arith.ConstantOp(FloatAttr(1.0, type)))
            return self.call("div", one.result, *values)
        else:
            kind = _MATH[function]
        if kind is None:
            raise VerifyException(f"'{function}' does not take {type}")
        return self._add(kind, values, type)

    def _add(self, kind: _Kind, operands: Sequence[SSAValue], type: Attribute) -> SSAValue:
        self.block.add_op(op := kind.create(operands=operands, result_types=[type]))
        return op.results[0]


Body = Callable[[BodyBuilder], SSAValue]
"""Builds a body, and gives the output's new element."""


def first_input(b: BodyBuilder) -> SSAValue:
    return b.block.args[0]


def convert(b: BodyBuilder) -> SSAValue:
    return b.cast(b.block.args[0])


def apply(function: str, b: BodyBuilder) -> SSAValue:
    return b.call(function, *b.block.args[:-1])


def convert_and_apply(default: str, b: BodyBuilder) -> SSAValue:
    return b.call(b.function or default, *map(b.cast, b.block.args[:-1]))


def multiply_add(b: BodyBuilder) -> SSAValue:
    left, right, total = b.block.args
    return b.call("add", total, b.call("mul", b.cast(left), b.cast(right)))


def unsigned_multiply_add(b: BodyBuilder) -> SSAValue:
    b.unsigned = True
    return multiply_add(b)


def quantized_multiply_add(b: BodyBuilder) -> SSAValue:
    *inputs, total = b.block.args
    left, right = (b.call("sub", b.cast(x), b.cast(zero)) for x, zero in zip(inputs, inputs[2:]))
    return b.call("add", total, b.call("mul", left, right))


def pool(function: str, b: BodyBuilder) -> SSAValue:
    element, _, total = b.block.args
    b.unsigned = function.endswith("_unsigned")
    return b.call(function, total, b.cast(element))
