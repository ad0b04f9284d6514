"""What xDSL's math dialect lacks of MLIR 22's. The front end expands all of it but `erfc`."""

from typing import ClassVar

from xdsl.dialects import math
from xdsl.dialects.arith import FastMathFlagsAttr
from xdsl.dialects.builtin import I1, AnyFloatConstr
from xdsl.ir import Dialect
from xdsl.irdl import (
    IRDLOperation,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure

_FLAGS = "(`fastmath` `` $fastmath^)? attr-dict"


class _FloatOp(IRDLOperation):
    """An operation on floats of one type."""

    T: ClassVar = VarConstraint("T", AnyFloatConstr)
    fastmath = prop_def(FastMathFlagsAttr, default_value=FastMathFlagsAttr("none"))


@irdl_op_definition
class ErfcOp(_FloatOp):
    """1 - erf(x), without the cancellation."""

    name = "math.erfc"
    operand = operand_def(_FloatOp.T)
    result = result_def(_FloatOp.T)
    traits = traits_def(Pure())
    assembly_format = f"$operand {_FLAGS} `:` type($operand)"


class ClassifyOp(_FloatOp):
    """Whether a float is of the class that the operation is named after."""

    operand = operand_def(_FloatOp.T)
    result = result_def(I1)
    assembly_format = f"$operand {_FLAGS} `:` type($operand)"


@irdl_op_definition
class ClampFOp(_FloatOp):
    """The float nearest to `value` from `low` to `high`."""

    name = "math.clampf"
    value = operand_def(_FloatOp.T)
    low = operand_def(_FloatOp.T)
    high = operand_def(_FloatOp.T)
    result = result_def(_FloatOp.T)
    assembly_format = f"$value `to` `[` $low `,` $high `]` {_FLAGS} `:` type($result)"


@irdl_op_definition
class SincosOp(_FloatOp):
    """The sine and the cosine."""

    name = "math.sincos"
    operand = operand_def(_FloatOp.T)
    sin = result_def(_FloatOp.T)
    cos = result_def(_FloatOp.T)
    assembly_format = f"$operand {_FLAGS} `:` type($operand)"


def _classify(kind: str) -> type[ClassifyOp]:
    return irdl_op_definition(
        type(f"Is{kind.title()}Op", (ClassifyOp,), {"name": f"math.is{kind}"})
    )


Math = Dialect(
    "math",
    [
        *math.Math.operations,
        *(ClampFOp, ErfcOp, SincosOp),
        *map(_classify, ("finite", "inf", "nan", "normal")),
    ],
)
